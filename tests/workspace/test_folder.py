import os

import pytest

from bot.errors import ConfigError
from bot.tree import SUBMODULE, SYMLINK, File
from bot.work.apply_reply import apply_reply
from bot.workspace.folder import Folder
from tests.edits.replies import CART, FIX, FIXED, create, diff


def contents(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_text() for p in root.rglob("*")}


def test_a_reply_is_written_and_permissions_are_kept(tmp_path):
    (tmp_path / "cart.py").write_text(CART)
    (tmp_path / "cart.py").chmod(0o750)
    apply_reply(tmp_path, diff(FIX) + create("new/a.py", "x"))
    assert contents(tmp_path) == {"cart.py": FIXED, "new": False, "new/a.py": "x\n"}
    assert (tmp_path / "cart.py").stat().st_mode & 0o777 == 0o750


def test_a_file_keeps_its_owner(tmp_path):
    file = tmp_path / "cart.py"
    file.write_text(CART)
    owner = (os.getuid(), max([os.getgid(), *os.getgroups()])) if os.getuid() else (1234, 1234)
    os.chown(file, *owner)
    apply_reply(tmp_path, diff(FIX))
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == (FIXED, *owner)


def test_a_check_writes_nothing(tmp_path):
    assert apply_reply(tmp_path, create("a.py", "x"), check=True)[0].status == "placed"
    assert contents(tmp_path) == {}


def test_links_and_nested_repositories_are_listed_but_never_entered(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    for folder in (root / "nested/.git", root / ".git", root / "empty", outside):
        folder.mkdir(parents=True)
    (root / "link").symlink_to(outside)
    (outside / "a.py").write_text("x\n")
    (root / ".gitmodules").write_text('[submodule "e"]\n\tpath = empty\n')
    folder = Folder(root)
    assert sorted(folder.paths()) == [".gitmodules", "empty", "link", "nested"]
    assert (folder.entry("link").mode, folder.entry("nested").mode) == (SYMLINK, SUBMODULE)
    assert folder.entry("link/a.py") is folder.entry("../outside/a.py") is None
    reply = "".join(create(f"{name}/b.py", "x") for name in ("link", "nested", "empty"))
    assert [verdict.status for verdict in apply_reply(root, reply)] == ["refused"] * 3
    assert contents(outside) == {"a.py": "x\n"}


def test_a_failed_write_leaves_everything_as_it_was(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/gone.py").write_text("gone")
    (tmp_path / "kept.py").write_text("kept")
    os.mkfifo(tmp_path / "pipe")
    before = contents(tmp_path)
    changes = {"old/gone.py": None, "kept.py": File(b"x"), "a/b.py": File(b"x"), "pipe": File(b"")}
    with pytest.raises(OSError):
        Folder(tmp_path).write(changes)
    assert contents(tmp_path) == before


def test_a_file_can_give_way_to_a_folder_and_back(tmp_path):
    (tmp_path / "a").write_text("1")
    Folder(tmp_path).write({"a/b": File(b"2"), "a": None})
    assert contents(tmp_path) == {"a": False, "a/b": "2"}
    Folder(tmp_path).write({"a": File(b"3"), "a/b": None})
    assert contents(tmp_path) == {"a": "3"}


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match="not a folder"):
        apply_reply(tmp_path / "nowhere", "")
