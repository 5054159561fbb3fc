import hashlib
import os
import subprocess
import threading

import pytest

from bot.tree import SYMLINK, File
from bot.workspace import Workspace
from bot.workspace.scratch import Scratch
from tests.repos import Repo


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
