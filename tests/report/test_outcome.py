import pytest

from bot.report import description, headline
from bot.run import Check, Evidence, Hunks, Run, Task

COUNTED = Check(command="make test", status="passed", passed=3)


def a_run(verdict="passed", after=COUNTED, diagnosis="", **facts):
    evidence = Evidence(verdict=verdict, after=after, **facts)
    task = Task(prompt="Go.")
    return Run(task=task, outcome=verdict, patch=b"x", evidence=evidence, diagnosis=diagnosis)


def test_with_nothing_counted_the_first_line_does_not_say_that_tests_pass():
    line = headline(a_run(after=Check(command="make test", status="passed")))
    assert line.startswith("**The command `make test` succeeded.**")
    assert "Tests pass" not in line


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"proven": False}, "the bug was not reproduced"),
        ({"proven": True, "unstarted": True}, "pass**. The new tests do not build or load without"),
        ({"removed": ("test_a",), "removed_count": 1}, "removes or renames 1 test**: `test_a`"),
        (
            {"after": COUNTED.model_copy(update={"skipped": 4})},
            "Most tests were skipped:** 4, and 3",
        ),
        ({"flaky": ("test_net",)}, "**Flaky**, failing once and passing once: `test_net`"),
    ],
)
def test_what_qualifies_a_pass_stands_in_the_first_line(facts, said):
    assert said in headline(a_run(**facts))


def test_hunks_that_no_test_holds_are_named_and_so_is_running_out_of_time():
    page = description(a_run(hunks=Hunks(held=3, loose=("shop/tax.py:12",), untried=2)))
    assert "Tests hold 3 of 4 changes. Not held: `shop/tax.py:12`." in page
    assert "2 changes not tried" in page


def test_a_pass_says_so_if_the_base_did_not_get_to_every_test():
    said = "Not every test was seen to run before the change"
    assert said in description(a_run(partial_before=True))
    assert said not in description(a_run())


def test_a_hunk_that_the_tests_only_need_to_start_is_not_said_to_be_held():
    page = description(a_run(hunks=Hunks(held=1, needed=("shop/tax.go:3",))))
    assert "Tests hold 1 of 1 change. Not judged" in page
    assert "fails outside those tests: `shop/tax.go:3`." in page


def test_lost_tests_and_the_models_diagnosis_stand_above_the_details():
    run = a_run("failing", failures=("a", "b"), lost=("b",), diagnosis="Please run `uv lock`.")
    top = description(run).partition("<details")[0]
    assert "**Failures:** `a`.\n\n**Vanished or skipped:** `b`." in top
    assert "Please run `uv lock`." in top


@pytest.mark.parametrize(("edited", "kind"), [(False, "new"), (True, "changed")])
def test_an_edited_test_is_not_called_new(edited, kind):
    proven = headline(a_run(proven=True, proving=("test_a",), edited=edited))
    assert f"the {kind} test fails without" in proven
    some = headline(a_run(proven=True, proving=("test_a",), edited=edited, only_some=True))
    assert f"1 of the {kind} tests fails without" in some
    assert f"the {kind} tests also pass" in headline(a_run(proven=False, edited=edited))


def test_old_lint_problems_are_not_counted_among_the_failing_tests():
    lint = Check(command="ruff check", status="failed")
    line = headline(a_run(lint=lint, excused=("lint: its earlier problems",)))
    assert line == "**Tests pass**. `ruff check` finds only problems that the base has too."


@pytest.mark.parametrize(
    ("solved_as", "said"), [("passed", "delivery failed"), ("error", "so far")]
)
def test_work_whose_delivery_failed_is_not_called_unfinished(solved_as, said):
    run = Run(task=Task(prompt="Go."), outcome="error", patch=b"x")
    run.note_delivery(solved_as=solved_as)

    assert said in headline(run)


def test_no_change_to_a_bump_that_was_not_installed_says_so():
    run = a_run("untested", reason="The dependencies were not installed.")
    run.outcome, run.patch = "unchanged", b""
    assert headline(run).endswith("untested. The dependencies were not installed.")
