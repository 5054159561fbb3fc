import pytest

from bot.errors import GitError
from bot.tree import EXECUTABLE, File
from bot.workspace import Workspace


def test_a_patch_carries_any_bytes_and_modes_to_the_same_tree(repo):
    repo.commit({"a.txt": b"caf\xe9\r\nold", "gone": "x\n"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    changes = {"a.txt": File(b"caf\xe9\r\nnew"), "gone": None, "é b.sh": File(b"\0", EXECUTABLE)}
    changed = workspace.change(base, changes)

    assert workspace.apply(base, workspace.diff(base, changed)).id == changed.id
    assert list(changed.read_many(["a.txt", "é b.sh"])) == [b"caf\xe9\r\nnew", b"\0"]
    assert workspace.take(changed, base, workspace.changed(base, changed)).id == base.id
    assert repo.git("status", "--porcelain") == ""


def test_a_patch_quotes_no_line_from_above_its_hunks(repo):
    text = "PASSWORD = 'hunter2'\n" + " filler\n" * 9
    workspace = Workspace.find(repo.path)
    base = workspace.tree(repo.commit({"a": text}))
    changed = workspace.change(base, {"a": File(f"{text}@@ -1 +1 @@ text\n".encode())})

    patch = workspace.diff(base, changed)

    assert b"hunter2" not in patch
    assert workspace.apply(base, patch).id == changed.id


def test_a_snapshot_has_uncommitted_work_but_no_env_file(repo):
    repo.commit({"a": "1\n", "b": "1\n"})
    repo.write({"a": "2\n", "b": None, "new": "3\n", ".env": "KEY=1\n"})
    status = repo.git("status", "--porcelain")

    tree = Workspace.find(repo.path).snapshot()

    assert {path: tree.read(path) for path in tree.paths()} == {"a": b"2\n", "new": b"3\n"}
    assert repo.git("status", "--porcelain") == status


@pytest.mark.parametrize("how", [("add",), ("add", "-N")])
def test_a_snapshot_lacks_a_staged_secret_but_has_a_moved_fixture(repo, how):
    token = "ghp_" + "aB3dE6gH9jK2" * 3
    repo.commit({"fixture": f"Old: {token}\n"})
    repo.git("mv", "fixture", "moved")
    repo.write({"notes": f"{token}\n", "new": "3\n"})
    repo.git(*how, "notes", "new")
    status, workspace = repo.git("status", "--porcelain"), Workspace.find(repo.path)

    assert sorted(workspace.snapshot().paths()) == ["moved", "new"]
    assert workspace.left_out == {"notes": "holds a credential"}
    assert repo.git("status", "--porcelain") == status


def test_a_plain_folder_is_adopted_without_becoming_a_repository(tmp_path):
    (tmp_path / "a").write_text("1\n")
    workspace = Workspace.adopt(tmp_path)
    base = workspace.snapshot()

    workspace.write(base, workspace.change(base, {"a": File(b"2\n")}))

    assert list(base.paths()) == ["a"]
    assert (tmp_path / "a").read_text() == "2\n"
    assert Workspace.find(tmp_path) is None


def test_writing_stops_at_a_persons_edit(repo):
    repo.commit({"a": "1\n", "b": "1\n"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    changed = workspace.change(base, {"a": File(b"2\n"), "b": File(b"2\n")})
    repo.write({"b": "mine\n"})

    with pytest.raises(GitError):
        workspace.write(base, changed)
    assert [(repo.path / name).read_text() for name in "ab"] == ["1\n", "mine\n"]


def test_a_merge_names_its_conflicts(repo):
    repo.commit({"a": "1\n", "b": "1\n"})
    workspace = Workspace.find(repo.path)
    base = workspace.tree("HEAD")
    ours = workspace.change(base, {"a": File(b"2\n"), "b": File(b"2\n")})

    merged, conflicts = workspace.merge(base, ours, workspace.change(base, {"a": File(b"3\n")}))

    assert conflicts == ["a"]
    assert merged.read("b") == b"2\n"


def test_an_amended_commit_is_no_longer_gptes(repo):
    head = repo.commit({"a": "1\n"})
    workspace = Workspace.find(repo.path)
    commit = workspace.commit(workspace.tree(head), [head], "Fix\n\nGpte-Outcome: passed\n")
    repo.git("reset", "-q", commit)
    assert [c.by_gpte for c in workspace.log("HEAD")] == [True, False]

    repo.git("commit", "-q", "--amend", "--allow-empty", "--no-edit")
    assert [c.by_gpte for c in workspace.log("HEAD", since=head)] == [False]
