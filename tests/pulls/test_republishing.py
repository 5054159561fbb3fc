import pytest

from bot.agent import Start
from bot.pulls.branches import Branch
from bot.pulls.connection import Connection, Host
from bot.pulls.push import push
from bot.pulls.republishing import PUSHED_BEFORE
from bot.work.journal import Journal
from bot.workspace import Remote
from tests import shop
from tests.work.test_tested_tree import ForAnotherJob, Witness, solved


@pytest.mark.parametrize("how", ["revert", "reset"])
def test_a_saved_run_that_was_taken_back_is_not_pushed_again(repo, how):
    head = repo.commit({"db.txt": "last\n"})
    reply = shop.change("db.txt", "last", "next")
    saved, tools = solved(repo, reply, ForAnotherJob, Journal(), Witness())
    workspace, address = tools.workspace, "http://127.0.0.1"
    remote = Remote(workspace, str(repo.path), address, "")
    host = Host(Connection(workspace, None, remote, "a/b", address), {}, print, stage="publish")

    def publish(tip, pushed=()):
        commits, run = tuple(workspace.log(tip, since=head)), saved.model_copy(deep=True)
        branch = Branch("gpte/x", "main", head, Start(tip), (tip,), remote, tip, commits)
        push(host, run, lambda: branch, tools, pushed)
        return run

    first = publish(head).delivery.commit
    assert publish(first, [saved.id]).delivery.commit == first
    tip = workspace.commit(workspace.tree(head), [first], "Revert") if how == "revert" else head
    workspace.move_branch("gpte/x", tip, first)

    again = publish(tip, [saved.id] if how == "reset" else [])

    assert (workspace.resolve("gpte/x"), again.undelivered) == (tip, True)
    assert PUSHED_BEFORE in again.notes
