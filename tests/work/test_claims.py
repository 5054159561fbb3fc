"""A test that one run meant to mend is no old failure to the next."""

import bot
from bot.report import commit_message
from bot.run import Marks, Run
from bot.work.claims import claimed_on
from bot.work.equip import equip
from bot.work.journal import Journal
from bot.work.local_destinations import LocalBranch
from bot.work.orchestrator import Session, carry_out
from bot.workspace import Workspace
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel

TAP = "echo 1..3; echo ok 1 a; echo ok 2 b; echo not ok 3 old one"


def test_a_later_request_on_the_branch_still_answers_for_the_claim(repo):
    repo.commit({"a.txt": "1\n"})
    replies = ["Mends: `old one`\n" + shop.change("a.txt", "1", "2"), shop.create("N.md", "x")]
    workspace, model = Workspace.find(repo.path), ScriptedModel(replies)
    config = bot.Config(test=TAP, prices=PRICES, attempts=1, sandbox={"kind": "none"})
    tools = equip(workspace, config, workspace.tree("HEAD"), {}, model=model)
    session = Session(tools, LocalBranch(workspace, "gpte/x"), Journal())

    for prompt in ("Mend it", "Add notes"):
        run = carry_out(bot.Task(prompt=prompt), session)
        assert (run.outcome, run.evidence.excused) == ("failing", ())


def test_a_claim_reads_back_exactly_and_goes_with_its_commit(repo):
    head, workspace = repo.commit({"a": "1\n"}), Workspace.find(repo.path)
    names, task = ('t.py::test_a[1, "b"]', "fixes #1 > @ü"), bot.Task(prompt="All")

    def commit(parent, run):
        return workspace.commit(workspace.tree(head), [parent], commit_message(run))

    tip = commit(head, Run(task=task, outcome="failing", mends=list(names)))
    assert claimed_on(workspace.log(tip, since=head)) == names
    assert claimed_on(workspace.log(tip, since=head), undoing=True) == ()
    revert = Run(task=task, outcome="passed")
    revert.mark(Marks(undo=tip))
    assert claimed_on(workspace.log(commit(tip, revert), since=head)) == ()
