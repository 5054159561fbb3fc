"""A partial request is not finished by the model's word alone."""

import pytest

import bot
from bot.agent.reply import WITHDRAWAL
from bot.report import commit_message
from bot.run import Marks, Run, Verdict
from bot.work.equip import equip
from bot.work.journal import Journal
from bot.work.local_destinations import LocalBranch
from bot.work.orchestrator import Session, carry_out
from bot.work.shortfall import left_by, left_on
from bot.workspace import Workspace
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel
from tests.work.test_tested_tree import Witness

HALF = shop.change("db.txt", "last", "next") + shop.change("b.txt", "no such line", "new")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("# Done\n\nIt is already done.", "partial"),
        (shop.change("db.txt", "next", "other"), "partial"),
        (shop.change("b.txt", "old", "new"), "passed"),
        (f"# Done\n\n{WITHDRAWAL}", "unchanged"),
    ],
)
def test_what_a_partial_run_lacks_stands_until_it_is_supplied_or_withdrawn(repo, reply, outcome):
    repo.commit({"db.txt": "last\n", "b.txt": "old\n"})
    workspace, model = Workspace.find(repo.path), ScriptedModel([HALF, reply])
    config = bot.Config(test="true", prices=PRICES, attempts=1)
    tools = equip(workspace, config, workspace.tree("HEAD"), {}, model=model, sandbox=Witness())
    task, branch = bot.Task(prompt="Change both"), LocalBranch(workspace, "gpte/x")
    owed = left_by(carry_out(task, Session(tools, branch, Journal())), None)
    assert owed.paths == left_on(branch.commits())[0].paths == ("b.txt",)

    run = carry_out(task, Session(tools, branch, Journal(), shortfalls=[owed]))

    assert (run.outcome, bool(left_by(run, owed))) == (outcome, outcome == "partial")
    assert "<rejected>\nb.txt" in model.heard(1)
    assert owed.open_paths(workspace, "gpte/x") == ([] if outcome == "passed" else ["b.txt"])


@pytest.mark.parametrize("step", [None, "abc"])
def test_a_branch_names_every_lacking_file_exactly_whatever_came_after(repo, step):
    head, workspace = repo.commit({"a": "1\n"}), Workspace.find(repo.path)
    paths = ("packages/@acme/ü😀.js", 'a,  "b".md', "fixes #1.md", *(f"{n}.go" for n in range(30)))
    gaps = [Verdict(path=path, status="rejected", reason="No") for path in paths]
    partial = Run(task=bot.Task(prompt="All"), outcome="partial", missing=gaps)
    partial.mark(Marks(step=step))
    tip = head
    for run in (partial, Run(task=bot.Task(prompt="Other"), outcome="passed")):
        tip = workspace.commit(workspace.tree(head), [tip], commit_message(run))

    (owed,) = left_on(workspace.log(tip, since=head))

    assert (owed.paths, owed.step) == (paths, step)
    assert not {"@", "#"} & set(commit_message(partial))
