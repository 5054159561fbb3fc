import pytest

from bot.errors import ForgeError
from bot.tree import EXECUTABLE, SYMLINK, File


def commit_on(server, github, branch, changes):
    tip, tree = server.git.tip(branch), server.git.tip(f"{branch}^{{tree}}")
    tree = github.create_tree(tree, changes)
    return github.create_commit([tip], tree, "Change files\n\nCo-authored-by: A <a@b.c>")


def test_a_verified_commit_keeps_bytes_and_modes(server, github):
    changes = {
        "a.txt": File("\ufeffé\r\nno newline".encode()),
        "bin/run": File(b"#!/bin/sh\n", EXECUTABLE),
        "empty": File(b""),
        "latin.txt": File(b"\xe9\n"),
        "link": File(b"a.txt", SYMLINK),
        "logo.png": File(b"\x00\x01"),
    }
    commit = commit_on(server, github, "main", changes | {"old.txt": None})
    github.move_branch("gpte/issue-1", commit, new=True)

    rows = server.git.git("ls-tree", "-r", "--format=%(path) %(objectmode)", "gpte/issue-1")
    files = map(str.split, rows.splitlines())
    assert {path: File(server.git.read(commit, path), mode) for path, mode in files} == changes
    assert server.git.tip(f"{commit}^") == server.git.tip("main")
    assert commit in server.signed


def test_many_text_files_take_two_requests(server, github):
    commit_on(server, github, "main", {f"{number}.txt": File(b"text\n") for number in range(10)})
    assert server.lines() == ["POST /git/trees", "POST /git/commits"]


def test_a_branch_moves_forward(server, github):
    commit = commit_on(server, github, "work", {"b.txt": File(b"b\n")})
    github.move_branch("work", commit, new=False)
    assert server.git.tip("work") == commit


@pytest.mark.parametrize("new", [False, True])
def test_a_persons_commit_is_never_overwritten(server, github, new):
    commit = commit_on(server, github, "work", {"b.txt": File(b"b\n")})
    theirs = server.push("work", {"c.txt": "c\n"})
    with pytest.raises(ForgeError) as caught:
        github.move_branch("work", commit, new=new)
    assert (caught.value.status, server.git.tip("work")) == (422, theirs)
