"""What locking and installing write is committed or named. A script stands in for Yarn."""

import pytest

from bot.checks import Suites
from bot.config import Config
from bot.project.package_managers import Packages, lock_command
from bot.run import Task
from bot.sandbox import choose_sandbox
from bot.tree import File, MemoryTree
from bot.workspace import Workspace
from tests.checks.projects import host_env
from tests.packages import package_json
from tests.programs import need

LOCK = "echo 'pad@2.0.0:' >yarn.lock"


def bumped(repo, yarn, files):
    """The paths that the bump changes, and its flags."""
    need("bwrap")
    tool = repo.path.parent / "tools/bin/yarn"
    tool.parent.mkdir(parents=True)
    tool.write_text(f'#!/bin/sh\n[ "$1" = install ] || exec echo 4.0.0\n{yarn}\n')
    tool.chmod(0o755)
    env = host_env()
    env["PATH"] = f"{tool.parent}:{env['PATH']}"
    old, new = (package_json(dependencies={"pad": version}) for version in ("1.0.0", "2.0.0"))
    config, workspace = Config(test="true"), Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"package.json": old, "yarn.lock": "pad@1.0.0:"} | files))
    sandbox = choose_sandbox(config.sandbox, workspace.root, env)
    tree = workspace.change(before, {"package.json": File(new.encode())})
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        tree, evidence = suites.check(tree)
        return workspace.changed(before, tree), "\n".join(suites.prove(tree, evidence).flags)


@pytest.mark.parametrize(
    ("settings", "old", "new"),
    [
        ({".yarnrc": 'yarn-offline-mirror "./mirror"\n'}, "mirror/1.tgz", "mirror/2.tgz"),
        ({".yarnrc.yml": "nodeLinker: node-modules\n"}, ".yarn/cache/1.zip", ".yarn/cache/2.zip"),
        ({".yarnrc.yml": "cacheFolder: ./zips\n"}, "zips/1.zip", "zips/2.zip"),
    ],
)
def test_committed_archives_follow_the_lock(repo, settings, old, new):
    changed, flags = bumped(repo, f"{LOCK}; rm -f {old}; echo 2 >{new}", settings | {old: "1"})
    assert set(changed) == {old, new, "package.json", "yarn.lock"}
    assert "did not" not in flags


@pytest.mark.parametrize("when", ["! grep -q 2 yarn.lock", "grep -q 2 yarn.lock"])
def test_other_files_that_the_lock_or_the_install_writes_are_named(repo, when):
    yarn = f"{when} && echo 2 >client.js; touch .pnp.cjs; {LOCK}"
    changed, flags = bumped(repo, yarn, {"client.js": "1"})
    assert changed == ["package.json", "yarn.lock"]
    assert "changed `client.js`, which gpte did not commit" in flags
    assert ".pnp" not in flags


def test_a_lock_that_ignores_a_bump_is_named(repo):
    _, flags = bumped(repo, "true", {})
    assert "the lock file did not follow `package.json`" in flags


def test_a_yarnrc_cannot_freeze_the_lock():
    files = {"yarn.lock": File(b""), ".yarnrc": File(b"--install.pure-lockfile true\n")}
    command = lock_command(MemoryTree(files), Packages("yarn"))
    assert "'--install.pure-lockfile false'" in command
    assert "--use-yarnrc" in command
