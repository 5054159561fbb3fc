"""Delivery into a person's own files, who may be working on them meanwhile."""

import pytest

from bot.errors import GitError
from bot.run import Run, Task
from bot.tree import File
from bot.work.local_destinations import LocalBranch, WorkTree
from bot.workspace import Workspace

LINES = "one\ntwo\nthree\nfour\nfive\n"
EDITED = LINES.replace("five", "5")


def solved(destination, text):
    workspace, start = destination.workspace, destination.start().base
    base = workspace.tree(start)
    tree = workspace.change(base, {"a": File(text.encode())})
    patch = workspace.diff(base, tree)
    return Run(task=Task(prompt="Edit"), outcome="untested", base=start, tree=tree.id, patch=patch)


@pytest.fixture
def checked_out(repo):
    repo.commit({"a": LINES, "b": "1\n", ".gitattributes": "a filter=local\n"})
    repo.git("config", "filter.local.clean", "sed '/# mine/d'")
    repo.git("switch", "-c", "gpte/edit")
    return LocalBranch(Workspace.find(repo.path), "gpte/edit", exists=True)


def test_a_checked_out_branch_keeps_hidden_lines_and_staged_work(repo, checked_out):
    repo.write({"a": f"# mine\n{LINES}", "b": "staged\n"})
    repo.git("add", "a", "b")
    run = solved(checked_out, EDITED)
    checked_out.deliver(run, None)
    assert (repo.path / "a").read_text() == f"# mine\n{EDITED}"
    assert repo.git("rev-parse", "HEAD^{tree}") == run.tree
    assert repo.git("status", "--porcelain") == "M  b"


@pytest.mark.parametrize("obstacle", ["hidden", "staged", "committed"])
def test_a_checked_out_branch_stays_as_it_is_if_something_is_in_the_way(
    repo, checked_out, obstacle
):
    run = solved(checked_out, EDITED)
    mine = f"{LINES}# mine\n" if obstacle == "hidden" else f"zero\n{LINES}"
    repo.write({"a": mine})
    repo.git("add", "a")
    if obstacle == "committed":
        repo.commit({"b": "2\n"})
    before = repo.git("rev-parse", "HEAD"), repo.git("write-tree")
    with pytest.raises(GitError):
        checked_out.deliver(run, None)
    assert (repo.git("rev-parse", "HEAD"), repo.git("write-tree")) == before
    assert (repo.path / "a").read_text() == mine


def test_a_branch_that_is_being_rebased_gets_no_commit(repo, checked_out):
    head = repo.commit({"b": "2\n"})
    run = solved(checked_out, EDITED)
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD^")
    for step in (checked_out.check_reachable, lambda: checked_out.deliver(run, None)):
        with pytest.raises(GitError, match="is being rebased"):
            step()
    assert repo.git("rev-parse", "gpte/edit") == head


def test_a_change_to_lines_that_were_edited_meanwhile_does_not_land_in_their_twin(repo):
    block = "1\n2\n3\nsize = 1\n4\n5\n6\n"
    text = f"[first]\n{block}[second]\n{block}"
    repo.commit({"a": text})
    destination = WorkTree(Workspace.find(repo.path))
    run = solved(destination, text.replace("size = 1", "size = 2", 1))
    mine = text.replace("size = 1", "size = 3", 1)
    repo.write({"a": mine})
    with pytest.raises(GitError):
        destination.deliver(run, None)
    assert (repo.path / "a").read_text() == mine


@pytest.mark.parametrize("meanwhile", ["", "zero\n"])
def test_edits_made_during_the_run_are_kept_and_said_to_be_unchecked(repo, meanwhile):
    repo.commit({"a": LINES})
    destination = WorkTree(Workspace.find(repo.path))
    run = solved(destination, EDITED)
    repo.write({"a": meanwhile + LINES})
    destination.deliver(run, None)
    assert (repo.path / "a").read_text() == meanwhile + EDITED
    assert any("changed during the run" in note for note in run.notes) == bool(meanwhile)
