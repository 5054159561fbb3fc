from dataclasses import replace
from types import SimpleNamespace

import pytest

import bot
from bot.text import checklist
from bot.work.equip import equip
from bot.work.journal import Journal
from bot.work.local_destinations import LocalBranch
from bot.work.orchestrator import Session, resume
from bot.work.plans import PlanFile, current_plan, next_step
from bot.workspace import Commit, Workspace, standing
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel


@pytest.fixture
def follow(repo, tmp_path):
    """Follows a plan. `after_step` is called with the plan's path after each delivery."""
    repo.commit(shop.FILES)

    def follow(plan, names, after_step=lambda path: None, fork=None, first=()):
        path = tmp_path / "plan.md"
        path.write_text(plan)
        workspace = Workspace.find(repo.path)
        model = ScriptedModel([*first, *(shop.create(f"{name}.py", "x = 1") for name in names)])
        config = bot.Config(sandbox="none", prices=PRICES)
        tools = equip(workspace, config, workspace.tree("HEAD"), {}, model=model)
        branch = LocalBranch(workspace, "gpte/plan", fork=fork)
        session = Session(tools, branch, Journal(), PlanFile(path))
        follow.journal = session.journal
        with session.journal.catching(task := bot.Task(prompt="Go")):
            resume(task, replace(session, checkpoint=lambda run: after_step(path)), None)
        return [run.task.prompt.splitlines()[0] for run in session.journal.runs], path.read_text()

    return follow


def test_a_persons_edits_between_steps_are_kept_and_obeyed(follow):
    def edit(path):
        text = path.read_text().replace("Add b", "Add c instead").replace("[ ] Add d", "[x] Add d")
        path.write_text(text if "My notes" in text else f"My notes.\n\n{text}")

    steps, plan = follow("- [ ] Add a\n- [ ] Add b\n- [ ] Add d\n", "ac", edit)

    assert steps == ["Add a", "Add c instead"]
    assert plan.startswith("My notes.") and plan.count("[x]") == 3


LOOK = "```lookup\nread cart.py\n```"
HALF = shop.create("half.py", "x = 1") + LOOK


@pytest.mark.parametrize(
    ("first", "outcomes"),
    [
        ([bot.Reply(HALF, bot.Usage(output=194_000)), LOOK], ["over-budget"]),
        ([bot.Reply(HALF, bot.Usage(output=194_000)), "# Add a\n\nOnly half."], ["over-budget"]),
        ([HALF, "", ""], ["error"]),
        ([HALF, "# Add half\n\nIt is a start.\n\nLeft undone: the rest of a."], ["error"]),
        ([LOOK, LOOK, "I have not seen enough to edit."], ["error"]),
        ([HALF, LOOK, "# Add a\n\nIt is whole."], ["untested", "untested"]),
        ([LOOK, "It is there already."], ["unchanged", "untested"]),
    ],
)
def test_a_step_that_was_cut_short_is_delivered_and_stays_open(follow, first, outcomes):
    _, plan = follow("- [ ] Add a\n- [ ] Add b\n", "b", first=first)

    runs = follow.journal.runs
    assert [run.outcome for run in runs] == outcomes
    assert plan.count("[x]") == (2 if len(outcomes) == 2 else 0)
    assert bool(runs[0].delivery.commit) == (first[0] != LOOK)


def test_two_steps_with_the_same_words_are_both_done(follow):
    steps, plan = follow("- [ ] Add a module\n- [ ] Add a module\n", "ab")

    assert (len(steps), plan.count("[x]")) == (2, 2)


def test_a_branch_that_is_reset_between_steps_stops_the_plan(follow, repo):
    steps, _ = follow(
        "- [ ] Add a\n- [ ] Add b\n",
        "a",
        lambda path: repo.git("branch", "-f", "gpte/plan", "main"),
    )

    assert steps == ["Add a"]


def test_a_revert_still_undoes_its_commit_after_a_rebase_changed_the_ids():
    def commit(name, *trailers):
        return Commit(name, (), "noreply@github.com", "\n".join([f"{name}\n", *trailers]))

    first, second = (commit(name, "Gpte-Outcome: passed") for name in ("first", "second"))
    persons = commit("persons")
    revert = commit("revert", "Gpte-Outcome: passed", "Gpte-Undo: an-id-from-before")

    assert standing([revert, persons, second, first]) == [persons, first]


def test_steps_that_were_merged_halfway_are_not_done_again(follow, repo):
    fork = repo.git("rev-parse", "HEAD")
    _, plan = follow("- [ ] Add a\n", "a")
    repo.git("merge", "--ff-only", "gpte/plan")
    repo.git("branch", "-d", "gpte/plan")

    steps, plan = follow(f"{plan}- [ ] Add b\n- [ ] Add c\n", "bca", fork=fork)

    assert (steps, plan.count("[x]")) == (["Add b", "Add c"], 3)


@pytest.mark.parametrize(
    ("plan", "outcomes"),
    [("- [ ] Add a\n- [ ] Add b\n", ["untested", "error"]), ("- [ ] Add a\n", ["untested"])],
)
def test_a_step_that_is_cancelled_while_it_is_delivered_keeps_its_outcome(follow, plan, outcomes):
    def signal(path):
        follow.journal.runs[-1].cancelled = True

    _, plan = follow(plan, "a", signal)

    assert ([run.outcome for run in follow.journal.runs], plan.count("[x]")) == (outcomes, 1)


def test_a_checklist_in_a_plans_code_block_is_no_step(follow):
    example = "The format:\n\n```markdown\n- [ ] Buy milk\n```\n\n"

    steps, plan = follow(f"{example}- [ ] Add a\n", "a")

    assert steps == ["Add a"]
    assert plan.startswith(example)


def test_a_plan_that_is_all_in_one_code_block_has_its_steps():
    assert next_step("```markdown\n- [ ] Add a\n```\n").text == "Add a"


def test_an_open_step_that_names_a_commit_is_neither_ticked_nor_reworded(tmp_path):
    plan = "- [ ] Revert the rounding (a1b2c3d)\n- [ ] Add the migration (20260101)\n"
    store = PlanFile(tmp_path / "plan.md")
    store.write(plan)
    commits = [Commit("a1b2c3d".ljust(40, "0"), (), "maya@example.invalid", "Round\n")]
    branch = SimpleNamespace(merged=lambda plan: False, commits=lambda: commits)

    assert current_plan(store, branch) == plan


def test_a_box_counts_however_a_person_spaced_it():
    plan = "- [] a\n-[ ] b\n-\t[\xa0]\tc\n- [ x] d\n- [X] e\n- []string\n  - [ ] a detail\n- [ ] "
    found = [(step.text, step.ticked) for step in checklist.steps(plan)]
    assert found == [("a", False), ("b", False), ("c", False), ("d", True), ("e", True)]
