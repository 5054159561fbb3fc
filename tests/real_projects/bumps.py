"""Changes that Node's package managers are apt to leave uninstalled. Name this file to run it.

In each, a test holds the old version, so `passed` would mean that the new one never arrived.
"""

import json

import pytest

from tests.checks.projects import checking, host_env
from tests.packages import package_json, shell
from tests.real_projects.test_kinds import node_test

TOOLS = {"npm": "", "pnpm": "pnpm@10.12.1", "yarn": "yarn@1.22.22"}
IS_OLD = "require('is-number/package.json').version == '6.0.0'"
PATCH = """diff --git a/{0}index.js b/{0}index.js
--- a/{0}index.js
+++ b/{0}index.js
@@ -8,4 +8,5 @@
 'use strict';
 \n+global.patch = {1};
 module.exports = function isNumber(num) {{
   var number = +num;
"""


def wants(version, **keys):
    return {"package.json": package_json(dependencies={"is-number": version}, **keys)}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    env = host_env()
    shell(f"npm install --global --prefix . {' '.join(TOOLS.values())}", folder, env)
    return env | {"PATH": f"{folder}/bin:{env['PATH']}"}


@pytest.fixture
def changed(repo, env):
    def check(tool, old, new, condition=IS_OLD, ignored=""):
        repo.write({".gitignore": f"node_modules/\n{ignored}\n"} | old)
        shell(f"{tool} install", repo.path, env)
        test = {"a.test.js": node_test("old", condition)}
        with checking(repo, test, env=env, test="node --test") as subject:
            evidence = subject.check(new)
        assert evidence.before.status == "passed"
        return evidence

    return check


@pytest.mark.parametrize("tool", TOOLS)
def test_a_bump(changed, tool):
    assert changed(tool, wants("6.0.0"), wants("7.0.0")).blamed == ("test",)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_wider_range_without_a_committed_lock(changed, tool):
    assert changed(tool, wants("^6"), wants("^6 || ^7"), ignored="*lock*").blamed == ("test",)


def test_a_wider_range_where_each_pnpm_member_has_an_uncommitted_lock(changed):
    def member(version):
        return {"a/package.json": package_json(name="a", dependencies={"is-number": version})}

    old = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: [a]\nsharedWorkspaceLockfile: false",
    }
    is_old = IS_OLD.replace("is-number", "./a/node_modules/is-number")
    evidence = changed("pnpm", old | member("^6"), member("^6 || ^7"), is_old, "*lock*")
    assert evidence.blamed == ("test",)


def test_an_override_in_an_npm_workspace(changed):
    member = {"a/package.json": package_json(name="a", dependencies={"is-odd": "3.0.1"})}
    old = {"package.json": package_json(workspaces=["a"])}
    new = {"package.json": package_json(workspaces=["a"], overrides={"is-number": "7.0.0"})}
    assert changed("npm", old | member, new).blamed == ("test",)


@pytest.mark.parametrize("tool", TOOLS)
def test_an_edited_patch(changed, tool):
    path, folder = "patches/is-number+6.0.0.patch", "node_modules/is-number/"
    keys = {"scripts": {"postinstall": f"patch -p1 --forward < {path}"}}
    if tool == "pnpm":
        path, folder = "patches/is-number.patch", ""
        keys = {"pnpm": {"patchedDependencies": {"is-number": path}}}
    old, new = ({path: PATCH.format(folder, number)} for number in (1, 2))
    evidence = changed(tool, wants("6.0.0", **keys) | old, new, "require('is-number') && patch < 2")
    assert evidence.blamed == ("test",)


@pytest.mark.parametrize("tool", ["pnpm", "yarn"])
def test_a_local_package_that_was_installed_as_a_copy(changed, tool):
    old = wants("file:own") | {"own/package.json": package_json(name="is-number", version="1.0.0")}
    old["own/index.js"], new = "exports.a = 1;\n", {"own/index.js": "exports.a = 2;\n"}
    evidence = changed(tool, old, new, "require('is-number').a == 1")
    assert evidence.verdict == "untested"
    assert "`node_modules/is-number`" in evidence.reason


def test_a_lock_that_conflicts_is_made_again_for_the_merge(world, env, tmp_path):
    def locked(first, last):
        keys = {"dependencies": {"is-number": first}, "a": 1, "b": 2, "c": 3}
        (folder := tmp_path / f"{first}-{last}").mkdir()
        (folder / "package.json").write_text(package_json(**keys, devDependencies={"ms": last}))
        shell("npm install --package-lock-only", folder, env)
        lock = json.loads((folder / "package-lock.json").read_text())  # On one line, it conflicts.
        manifest = (folder / "package.json").read_text()
        return {"package.json": manifest, "package-lock.json": json.dumps(lock)}

    config = {".github/gpte.yml": "test: node --test\n", ".gitignore": "node_modules/\n"}
    world.push("main", locked("6.0.0", "2.1.2") | config | {"a.test.js": node_test("a", "true")})
    test = {"b.test.js": node_test("new", f"!({IS_OLD})")}
    number = world.open_pull("work", locked("7.0.0", "2.1.2") | test)
    world.push("main", locked("6.0.0", "2.1.3"))
    plain = world.runner
    machine = {name: value for name, value in env.items() if "CERT" in name or name == "HOME"}
    world.runner = lambda *arguments: plain(*arguments) | machine
    world.model.default = "Nothing to do."
    result = world.say(number, "/gpte fix")
    assert result.outcome == "passed", result.summary
    assert world.github.git.contains(world.tip("work"), world.tip("main"))
    packages = json.loads(world.file("work", "package-lock.json"))["packages"]
    versions = [packages[f"node_modules/{name}"]["version"] for name in ("is-number", "ms")]
    assert versions == ["7.0.0", "2.1.3"]
