import hashlib
import os
import subprocess
import threading

import pytest

from bot.text.secrets import Redactor
from bot.tree import SYMLINK, File
from bot.workspace import Workspace, secret_files
from bot.workspace.lfs import damaged_pointers, lacking_pointers, moving_across
from bot.workspace.scratch import Scratch
from tests.repos import Repo

TOKEN = f"ghp_{'aB3d' * 9}"


@pytest.fixture
def lay():
    """Lays a workspace's snapshot in a new scratch copy."""
    made = []

    def lay(workspace):
        tree = workspace.snapshot()
        made.append(Scratch(workspace, tree, threading.Event()))
        made[-1].lay(tree)
        return made[-1], tree

    yield lay
    for scratch in made:
        scratch.remove()
        assert not scratch.directory.exists()


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def sh(scratch, command):
    subprocess.run(["sh", "-ec", command], cwd=scratch.directory, check=True)


def test_dependencies_and_generated_files_are_copied_but_secrets_are_not(repo, lay):
    kept = ["node_modules/a/ca.pem", "web/node_modules/b.js", "src/_version.py", "env/pyvenv.cfg"]
    left = [".env", "src/key.pem", "env/.env", ".tool/login", "src/__pycache__/a.pyc", "out/.env"]
    repo.commit(
        {".gitignore": "\n".join([*kept, *left, "env/", "out/", "local.py"]), "src/a.py": ""}
    )
    repo.write(dict.fromkeys(kept + left, "x") | {"local.py": f"KEY = 'ghp_{'aB3d' * 9}'"})
    scratch, _ = lay(Workspace.find(repo.path))
    assert files(scratch.directory).keys() == {".gitignore", "src/a.py", *kept}


def test_the_copy_is_a_clean_repository_without_the_checkouts_credentials(repo, lay):
    repo.commit({"a": "1", ".gitattributes": "*.bat eol=crlf\n", "run.bat": "a\n"})
    repo.git("tag", "v1.2")
    repo.git("config", "http.extraheader", "CANARY")
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)
    tree = workspace.change(tree, {"b": File(b"2")})
    scratch.lay(tree)
    repo.path.rename(repo.path.with_name("out-of-sight"))
    copy = Repo(scratch.directory)
    copy.git("fsck")
    assert copy.git("describe", "--tags", "--dirty") == "v1.2"
    assert copy.git("rev-parse", "HEAD^{tree}") == tree.id
    assert "CANARY" not in copy.git("config", "--list")
    assert files(scratch.directory)["run.bat"] == b"a\r\n"


def test_the_trees_that_were_laid_before_are_not_the_copys_history(repo, lay):
    repo.commit({"a": "1", "b": "same"})
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)
    scratch.lay(workspace.change(tree, {"a": File(b"spoilt")}))
    scratch.lay(tree)
    copy = Repo(scratch.directory)
    copy.git("fsck")
    assert copy.git("rev-list", "--count", "--all", "--reflog") == "1"


@pytest.mark.parametrize("state", ["commit-less", "adopted", "shallow", "linked"])
def test_any_kind_of_workspace_can_be_copied(repo, tmp_path, lay, state):
    content = {"a b": "1", os.fsdecode(b"caf\xe9"): "2"}
    folder = repo.path if state == "commit-less" else tmp_path / "other"
    if state in ("shallow", "linked"):
        repo.commit({})
        repo.commit(content)
        clone = ["clone", "--depth=1", repo.path.as_uri()]
        repo.git(*(clone if state == "shallow" else ["worktree", "add"]), str(folder))
    else:
        Repo(folder).write(content)
    scratch, _ = lay(Workspace.adopt(folder))
    assert files(scratch.directory) == {name: text.encode() for name, text in content.items()}
    assert Repo(scratch.directory).git("status", "--porcelain") == ""


def test_submodules_and_large_files_have_their_contents(repo, tmp_path, lay):
    library = Repo.create(tmp_path / "library")
    library.commit({"lib.c": "int x;"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "third")
    digest = hashlib.sha256(b"pixels").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 6\n"
    repo.commit({".gitattributes": "*.png filter=lfs\n", "a.png": pointer})
    repo.git("update-index", "--assume-unchanged", "a.png")
    repo.write({"a.png": "pixels"})
    scratch, tree = lay(Workspace.find(repo.path))
    scratch.lay(tree)
    assert files(scratch.directory) == files(repo.path)
    assert scratch.changed(tree).id == tree.id


def test_laying_again_undoes_a_command_and_leaves_the_rest_untouched(repo, lay):
    repo.commit({".gitignore": "gen\n", "same": "1", "edited": "1", "dir/gone": "1", "gen": "1"})
    scratch, tree = lay(Workspace.find(repo.path))
    untouched = (scratch.directory / "same").stat()
    sh(scratch, "cp -p edited old; echo -n 2 | tee edited gen; touch -r old edited; rm -r dir")
    sh(scratch, "mkdir -p new/deep built/node_modules; touch built/node_modules/a; chmod 0 new")
    scratch.lay(tree)
    assert files(scratch.directory) == files(repo.path) | {"built/node_modules/a": b""}
    assert (scratch.directory / "same").stat().st_mtime_ns == untouched.st_mtime_ns


def test_an_earlier_trees_files_go_even_from_a_folder_named_like_dependencies(repo, lay):
    repo.commit({"go.mod": "module m"})
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)
    scratch.lay(workspace.change(tree, {"vendor/lib/a.go": File(b"1")}))
    scratch.lay(tree)
    assert files(scratch.directory) == files(repo.path)


def test_links_in_the_copy_are_never_followed(repo, tmp_path, lay):
    outside = Repo(tmp_path / "outside")
    outside.write({"a": "CANARY", "report.xml": "CANARY"})
    repo.commit({"dir/a": "1", "b": "1"})
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)
    sh(scratch, f"rm -r dir b .git; for n in dir .git; do ln -s {outside.path} $n; done")
    sh(scratch, f"ln -s {outside.path}/a b; ln -s {outside.path}/report.xml r.xml")
    assert list(scratch.reports(100)) == []
    assert scratch.rewritten(tree, ["dir/a", "b"]).id == tree.id
    assert scratch.changed(tree).entry("b").mode == SYMLINK
    scratch.lay(workspace.change(tree, {"dir/a": File(b"2")}))
    assert files(scratch.directory) == {"dir/a": b"2", "b": b"1"}
    assert files(outside.path) == {"a": b"CANARY", "report.xml": b"CANARY"}


def test_the_copys_own_git_settings_never_run_on_the_host(repo, tmp_path, lay):
    repo.commit({"a": "1"})
    scratch, tree = lay(Workspace.find(repo.path))
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge"):
        Repo(scratch.directory).git("config", key, f"touch {tmp_path}/ran")
    sh(scratch, "echo '* filter=x' > .gitattributes; echo 2 > a; mkfifo .gitignore")
    assert scratch.changed(tree).read("a") == b"2\n"
    scratch.lay(tree)
    assert not (tmp_path / "ran").exists()
    assert "ran" not in (scratch.directory / ".git/config").read_text()


def test_what_is_hidden_is_in_neither_the_files_nor_the_objects(repo):
    repo.commit({".gitignore": "out/\nnode_modules/\n", "private/a": "CANARY\n", "b": "1\n"})
    repo.write({"out/private": "CANARY", "out/shown": "", "private/node_modules/c": "CANARY"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    scratch = Scratch(workspace, base, threading.Event(), hide=lambda path: "private" in path)
    scratch.lay(workspace.change(base, {"private/a": None}))
    assert files(scratch.directory).keys() == {".gitignore", "b", "out/shown"}
    sh(scratch, "! git cat-file --batch-all-objects --batch | grep -q CANARY")
    scratch.remove()


def test_no_untracked_or_ignored_secret_gets_in_whatever_its_size_or_place(repo, lay):
    secrets = {
        "prod.env": "A=1",
        "notes.txt": TOKEN,
        "auth.json": '{"password": "hunter2"}',
        "venv/pip.conf": "index-url = https://me:pw@packages.test/",
        "env.local": "A=1",
        "token.json": '{"token": "a", "refresh_token": "b"}',
        "gha-creds-1a2b.json": "{}",
        "login.cfg": "named by a variable",
        "out/settings.js": "password = 'the-jobs-own-1'",
        "out/big.log": "x\n" * (secret_files.PIECE // 2 - 5) + TOKEN,
        "out/powershell.log": TOKEN.encode("utf-16"),
        ".venv/pip.conf": "index-url = https://me:pw@packages.test/",
        ".venv/bin/activate": "export DB_PASSWORD=hunter2",
        ".venv/bin/activate.csh": "setenv API_TOKEN hunter2",
        ".venv/etc/conda/activate.d/vars.fish": "set -gx DB_PASSWORD 'hunter2'",
        ".venv/bin/deploy": f"#!/bin/sh\necho {TOKEN}",
        ".venv/lib/python3/site-packages/local.pth": "the-jobs-own-1",
        "out/prod.tfvars": 'db_password = "hunter2"',
        "out/target/classes/secrets.properties": "db=hunter2",
        "out/target/classes/config/app.yml": TOKEN,
        "node_modules/a/.npmrc": "",
        "node_modules/b/.git/config": "url = https://me:pw@git.test/b",
    }
    kept = {
        "wip.py": "",
        "venv/pyvenv.cfg": "",
        "venv/lib/certifi/cacert.pem": "",
        "out/app.js": "",
        "out/token.json": '{"token": "color.red", "value": "#f00"}',
        "out/pom.xml": "",
        "out/target/classes/app.properties": "port=80",
        ".venv/pyvenv.cfg": "",
        ".venv/bin/activate.fish": "set -gx PATH $PATH",
        ".venv/bin/secret": "#!/bin/sh\n# --proxy http://user:pass@host",
        "node_modules/.modules.yaml": "jsonwebtoken: private",
        "node_modules/a/test/fixture.js": TOKEN,
    }
    repo.commit({".gitignore": "out/\n"})
    repo.write(secrets | kept)
    workspace = Workspace.find(repo.path)
    workspace.withhold(Redactor(["the-jobs-own-1"]), {"AWS_CONFIG_FILE": "login.cfg"})
    scratch, tree = lay(workspace)
    assert set(tree.paths()) == {
        ".gitignore",
        "wip.py",
        "venv/pyvenv.cfg",
        "venv/lib/certifi/cacert.pem",
    }
    assert files(scratch.directory).keys() == {".gitignore", *kept}
    assert not (scratch.directory / "node_modules/b/.git/config").exists()
    assert scratch.explain("No such file: /work/prod.env.") == {
        "prod.env": "gpte kept prod.env out of the sandbox, because it is named like a secret. "
        "To let it in, list it in `sandbox.paths`."
    }


@pytest.mark.parametrize(
    ("tracked", "ignored", "installed"),
    [
        ("composer.json", "/vendor", "vendor/autoload.php"),
        ("Cargo.toml", "/vendor", "vendor/tax/.cargo-checksum.json"),
        ("api/Cargo.toml", "target", "api/target/debug/.fingerprint/a"),
        ("mix.exs", "deps\n_build", "deps/plug/mix.exs"),
        ("vendor/.keep", "/vendor/bundle", "vendor/bundle/ruby/ssl/ca.pem"),
        ("Gemfile", "", "vendor/bundle/ruby/ssl/ca.pem"),
        (".yarn/releases/yarn.cjs", ".yarn/unplugged", ".yarn/unplugged/a/.bin/tool"),
    ],
)
def test_what_an_earlier_step_installed_stays_and_is_no_change(repo, tracked, ignored, installed):
    repo.commit({tracked: "", ".gitignore": ignored})
    repo.write({installed: "1"})
    workspace = Workspace.find(repo.path)
    tree = workspace.tree("HEAD")
    scratch = Scratch(workspace, tree, threading.Event())
    scratch.lay(tree)
    scratch.lay(tree)
    assert files(scratch.directory) == files(repo.path)
    sh(scratch, f"echo 2 > {installed}")
    assert scratch.changed(tree).id == tree.id
    scratch.remove()


def test_bundlers_settings_come_without_its_logins(repo, lay):
    settings = '---\nBUNDLE_PATH: "vendor/bundle"\n'
    repo.commit({".gitignore": ".bundle/\n"})
    repo.write({".bundle/config": f'{settings}BUNDLE_GEMS__EXAMPLE__TEST: "me:CANARY"\n'})
    scratch, _ = lay(Workspace.find(repo.path))
    assert files(scratch.directory)[".bundle/config"] == settings.encode()


def test_a_command_may_add_hidden_folders_and_ignored_rejects_but_not_installs(repo, lay):
    repo.commit({".gitignore": "*.rej\n.yarn/cache\n", "go.mod": ""})
    scratch, tree = lay(Workspace.find(repo.path))
    kept = [".yarn/releases/yarn.cjs", ".build/ci.sh", "vendor/lib/a.go", "a.ini.rej"]
    dropped = [".yarn/cache/a.zip", "node_modules/a.js", ".tox/log"]
    Repo(scratch.directory).write(dict.fromkeys(kept + dropped, "1"))
    assert set(scratch.changed(tree).paths()) == {*tree.paths(), *kept}
    scratch.lay(tree)
    assert files(scratch.directory).keys().isdisjoint(kept)


@pytest.mark.parametrize("ignored", ["", "client/a.log"])
def test_a_generated_folder_is_kept_even_if_it_is_a_repository(repo, lay, ignored):
    repo.commit({".gitignore": "*.log\n"})
    scratch, tree = lay(Workspace.find(repo.path))
    sh(scratch, f"git init -q client; touch client/a.py {ignored}")
    assert set(scratch.changed(tree).paths()) == {".gitignore", "client/a.py"}


def test_only_git_ignores_new_files_in_node_modules_if_the_project_commits_some(repo, lay):
    repo.commit({".gitignore": "/node_modules\n", "samples/a/node_modules/a.js": ""})
    scratch, tree = lay(Workspace.find(repo.path))
    kept = ["samples/a/node_modules/b/b.js", "samples/b/node_modules/a.js"]
    Repo(scratch.directory).write(dict.fromkeys([*kept, "node_modules/a.js"], "1"))
    assert set(scratch.changed(tree).paths()) == {*tree.paths(), *kept}


def test_an_install_beside_committed_packages_outlasts_a_look_at_what_it_changed(repo, lay):
    repo.commit({"node_modules/a/a.js": ""})
    scratch, tree = lay(Workspace.find(repo.path))
    installed = ["node_modules/b/b.js", "node_modules/b/node_modules/c/c.js"]
    Repo(scratch.directory).write(dict.fromkeys(installed, "1"))
    scratch.changed(tree)
    scratch.keep()
    scratch.lay(tree)
    assert files(scratch.directory).keys() >= set(installed)


def test_a_large_file_counts_as_changed_only_if_it_is_and_then_lacks_a_pointer(repo, lay):
    digest = hashlib.sha256(b"pixels").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 6\n"
    repo.commit({".gitattributes": "*.png filter=lfs\n", "same.png": pointer, "b.png": pointer})
    repo.git("update-index", "--assume-unchanged", "same.png", "b.png")
    repo.write({"same.png": "pixels", "b.png": "pixels"})
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)
    sh(scratch, "printf pixels > same.png; echo 1 | tee b.png new.png new.txt; touch empty.png")
    changed = scratch.changed(tree)
    assert changed.read("same.png") == pointer.encode()
    assert lacking_pointers(workspace, changed, list(changed.paths())) == {"b.png", "new.png"}


def test_the_copy_is_made_in_the_runners_folder(repo, tmp_path, lay, monkeypatch):
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    repo.commit({"a": "1"})
    scratch, _ = lay(Workspace.find(repo.path))
    assert scratch.directory.is_relative_to(tmp_path)


def test_a_file_cannot_leave_or_enter_lfs_with_its_blob_as_it_was(repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 4\n"
    rule = "*.csv filter=lfs\n"
    repo.commit({".gitattributes": rule, "a.csv": pointer, "b.png": "raw"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")

    def crossing(path, text):
        tree = workspace.change(base, {path: File(text.encode())})
        return moving_across(workspace, base, tree, [path]) == {path}

    assert crossing("a.txt", pointer)
    assert crossing(".gitattributes", "")
    assert crossing(".gitattributes", rule + "*.png filter=lfs\n")
    assert not crossing("c.csv", pointer)
    assert not crossing("fixture.txt", pointer.replace("size 4", "size 5"))
    assert not crossing(".gitattributes", rule + "*.zip filter=lfs\n")


def test_a_pointer_is_damaged_even_if_it_still_looks_like_one_or_has_lost_its_id(repo):
    digest, other = (hashlib.sha256(data).hexdigest() for data in (b"1,2\n", b"3,4\n"))
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 4\n"
    repo.commit({".gitattributes": "*.csv filter=lfs\n", "a.csv": pointer})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")

    def damaged(path, text):
        tree = workspace.change(base, {path: File(text.encode())})
        return damaged_pointers(workspace, base, tree, [path]) == {path}

    assert damaged("a.csv", pointer.replace(digest[:2], "NA"))
    assert damaged("b.csv", pointer.replace("size 4", "size 5"))
    assert damaged("a.csv", pointer.replace(f"oid sha256:{digest}\n", ""))
    assert not damaged("b.csv", pointer)
    assert not damaged("a.csv", pointer.replace(digest, other))
    assert not damaged("a.csv", "3,4\n")
    assert not damaged("a.csv", "")


def test_a_file_that_moves_within_lfs_is_tested_with_its_contents(repo, lay):
    digest = hashlib.sha256(b"1,2\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 4\n"
    repo.commit({".gitattributes": "*.csv filter=lfs\n", "a.csv": pointer})
    repo.git("update-index", "--assume-unchanged", "a.csv")
    repo.write({"a.csv": "1,2\n"})
    workspace = Workspace.find(repo.path)
    scratch, tree = lay(workspace)

    scratch.lay(workspace.change(tree, {"a.csv": None, "data/b.csv": File(pointer.encode())}))

    assert (scratch.directory / "data/b.csv").read_text() == "1,2\n"
    assert not (scratch.directory / "a.csv").exists()


def test_a_value_beyond_ascii_is_found_in_a_utf_16_file(tmp_path):
    (tmp_path / "log.txt").write_text("login: made-üp-välue-1", encoding="utf-16")
    files = secret_files.SecretFiles(tmp_path, Redactor(["made-üp-välue-1"]), {})
    assert files.reason("log.txt") == "holds one of this job's secrets"
