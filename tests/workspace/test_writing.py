"""`--write` keeps all that is on disk, also where git's view of a file differs from it."""

import os
import shlex
import sys

import pytest

from bot.errors import GitError
from bot.tree import EXECUTABLE, SYMLINK, File
from bot.workspace import Workspace

LINES = b"one\ntwo\nthree\nfour\nfive\n"
EDITED = File(LINES.replace(b"five", b"5\n6"))


def write(repo, changes):
    workspace = Workspace.find(repo.path)
    base = workspace.snapshot()
    workspace.write(base, workspace.change(base, changes))


def hide_from_git(repo, how, data):
    """Commits LINES as `a`, and leaves `data` on disk where git does not see it."""
    repo.commit({"a": LINES, "b": "1\n", ".gitattributes": "a filter=local\n"})
    if how == "filter":
        repo.git("config", "filter.local.clean", "sed '/# mine/d'")
    else:
        repo.git("update-index", how, "a")
    repo.write({"a": data})


WAYS = pytest.mark.parametrize("how", ["filter", "--assume-unchanged", "--skip-worktree"])


@WAYS
def test_lines_that_git_does_not_see_outlast_an_edit(repo, how):
    hide_from_git(repo, how, b"# mine\n" + LINES)
    write(repo, {"a": EDITED})
    assert (repo.path / "a").read_bytes() == b"# mine\n" + EDITED.data


@WAYS
@pytest.mark.parametrize("change", [EDITED, None])
def test_nothing_is_written_where_such_lines_are_in_the_way(repo, how, change):
    hide_from_git(repo, how, LINES + b"# mine\n")
    with pytest.raises(GitError, match="git does not show"):
        write(repo, {"a": change, "b": File(b"2\n")})
    assert [(repo.path / name).read_bytes() for name in "ab"] == [LINES + b"# mine\n", b"1\n"]


@pytest.mark.parametrize("autocrlf", ["true", "input"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (LINES, EDITED.data),
        (LINES.replace(b"\n", b"\r\n"), EDITED.data.replace(b"\n", b"\r\n")),
        (b"one\ntwo\r\nthree\r\nfour\r\nfive\n", b"one\ntwo\r\nthree\r\nfour\r\n5\r\n6\r\n"),
    ],
)
def test_each_line_keeps_its_ending(repo, autocrlf, before, after):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.commit({"a": before})
    write(repo, {"a": EDITED})
    assert (repo.path / "a").read_bytes() == after


def test_uncommitted_contents_behind_an_lfs_pointer_may_move_but_not_go(repo):
    repo.git("config", "filter.big.clean", "sed '1i version https://git-lfs'")
    repo.git("config", "filter.big.smudge", "sed 1d")
    repo.commit({".gitattributes": "*.csv filter=big\n", "a.csv": "1\n", "b.csv": "2\n"})
    repo.write({"a.csv": "1\nmine\n"})
    for change in (None, File(b"")):
        with pytest.raises(GitError, match="uncommitted contents"):
            write(repo, {"a.csv": change})
    pointer = File(b"version https://git-lfs\n1\nmine\n")
    write(repo, {"a.csv": None, "b.csv": None, "c.csv": pointer})
    assert {file.name: file.read_text() for file in repo.path.glob("*.csv")} == {
        "c.csv": "1\nmine\n"
    }


def test_a_smudged_file_is_written_smudged(repo):
    repo.git("config", "filter.loud.clean", "tr A-Z a-z")
    repo.git("config", "filter.loud.smudge", "tr a-z A-Z")
    repo.commit({".gitattributes": "a filter=loud\n", "a": LINES.upper()})
    write(repo, {"a": EDITED})
    assert (repo.path / "a").read_bytes() == EDITED.data.upper()


@pytest.mark.parametrize("path", ["ignored", "prod.env", "ignored/inside", "link/inside"])
def test_an_ignored_or_secret_file_is_never_replaced(repo, tmp_path, path):
    repo.commit({".gitignore": "ignored\nlink\n"})
    repo.write({"ignored": "mine", "prod.env": "mine"})
    (repo.path / "link").symlink_to(tmp_path)
    with pytest.raises(GitError, match=path.partition("/")[0]):
        write(repo, {path: File(b"new\n")})
    assert {(repo.path / name).read_text() for name in ("ignored", "prod.env")} == {"mine"}
    assert not (tmp_path / "inside").exists()


def test_a_folder_with_an_ignored_file_does_not_give_way_to_a_file(repo):
    repo.commit({".gitignore": "*.log\n", "d/a": LINES})
    repo.write({"d/x.log": "mine"})
    with pytest.raises(GitError, match=r"\(d is a folder that still holds x\.log\)"):
        write(repo, {"d/a": None, "d": File(b"new\n")})
    assert {file.name for file in (repo.path / "d").iterdir()} == {"a", "x.log"}


def test_links_modes_renames_and_files_outside_a_sparse_checkout_are_written(repo):
    repo.commit({"far/a": LINES, "run": "1\n", "old": "2\n", "dir/x": "3\n"})
    repo.git("sparse-checkout", "set", "dir")
    (repo.path / "run").chmod(0o600)
    changes = {"far/a": EDITED, "run": File(b"1\n", EXECUTABLE), "old": File(b"run", SYMLINK)}
    write(repo, changes | {"dir/x": None, "dir": File(b"3\n")})
    assert (repo.path / "far/a").read_bytes() == EDITED.data
    assert (repo.path / "run").stat().st_mode & 0o777 == 0o700
    assert str((repo.path / "old").readlink()) == "run"
    assert (repo.path / "dir").read_text() == "3\n"


def test_a_renamed_file_and_its_folder_stay_private(repo):
    repo.commit({"conf/old": LINES})
    (repo.path / "conf").chmod(0o700)
    (repo.path / "conf/old").chmod(0o600)
    write(repo, {"conf/old": None, "conf/new": EDITED})
    assert (repo.path / "conf/new").stat().st_mode & 0o777 == 0o600
    assert (repo.path / "conf").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("driver", ["true", "cp %B %A"])
def test_a_merge_driver_drops_neither_side(repo, driver):
    repo.commit({"a": LINES, ".gitattributes": "a merge=one-side\n"})
    repo.git("config", "merge.one-side.driver", driver)
    workspace = Workspace.find(repo.path)
    base = workspace.snapshot()
    repo.write({"a": b"zero\n" + LINES})
    workspace.write(base, workspace.change(base, {"a": EDITED}))
    assert (repo.path / "a").read_bytes() == b"zero\n" + EDITED.data


def test_ctrl_c_does_not_reach_the_git_that_writes(repo, tmp_path):
    """A terminal signals its whole process group, also while cancelled work is being delivered."""
    repo.commit({"a": LINES, ".gitattributes": "a filter=spy\n"})
    groups = tmp_path / "groups"
    spy = shlex.join([sys.executable, "-c", "import os; print(os.getpgrp())"])
    repo.git("config", "filter.spy.smudge", f"{spy} >> {shlex.quote(str(groups))}; cat")
    write(repo, {"a": EDITED, "b/a": EDITED})
    assert groups.read_text() and str(os.getpgrp()) not in groups.read_text().split()


def test_git_sees_what_is_written_outside_a_sparse_checkout(repo):
    repo.commit({"far/a": LINES, "far/b": "2\n", "dir/x": "3\n"})
    repo.git("sparse-checkout", "set", "--sparse-index", "dir")
    write(repo, {"far/a": EDITED, "far/b": None})
    seen = repo.git("-c", "core.sparseCheckout=false", "diff", "--name-status", "HEAD")
    assert seen.split() == ["M", "far/a", "D", "far/b"]
