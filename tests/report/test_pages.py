import base64
import re
from typing import get_args

import pytest
from markdown_it import MarkdownIt

from bot.report import comment, commit_message, description, headline, money, summary, title
from bot.run import (
    Call,
    Check,
    Delivery,
    Evidence,
    Held,
    Outcome,
    Person,
    Run,
    Shown,
    Spend,
    Task,
    Usage,
    Verdict,
)

PATCH = b"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a\n+b\n"
PUSHED = Delivery(branch="gpte/issue-42", commit="c" * 40, pr_number=7, pr_url="https://a.test/7")
CALL = Call(role="edit", model="anthropic/m", usage=Usage(input=18200, output=1150), cost=0.048)
GREEN = Evidence(
    verdict="passed",
    before=Check(command="pytest -q", status="passed", passed=41),
    alone=Check(command="pytest -q", status="failed", failed=2),
    after=Check(command="pytest -q", status="passed", passed=43, output="43 passed in 1s"),
    proving=("test_a", "test_b"),
    proven=True,
)


def a_run(**fields):
    usual = {
        "task": Task(prompt="Round once", issue=42), "outcome": "passed", "patch": PATCH,
        "summary": "Totals are rounded once.", "calls": [CALL], "evidence": GREEN,
        "delivery": PUSHED,
    }  # fmt: skip
    return Run(**usual | fields)


def fences(page):
    return [token.content for token in MarkdownIt().parse(page) if token.type == "fence"]


def test_the_first_screen_has_the_outcome_the_evidence_and_the_cost():
    run = a_run(delivery=PUSHED.model_copy(update={"total": Spend(dollars=0.12)}))
    assert description(run).partition("\n\n<details>")[0].split("\n\n") == [
        "**Tests pass**, and the 2 new tests fail without this change. Closes #42.",
        "Totals are rounded once.",
        "| `pytest -q` | Before | New tests alone | After |\n|---|---|---|---|\n"
        "| | 41 passed | 2 failed | 43 passed |",
        "Measured on `cccccccccccc`.",
        "**Cost: $0.05** for 18,200 tokens in and 1,150 out, `anthropic/m`, 1 call. "
        "<!-- gpte:total -->This pull request so far: $0.12.<!-- gpte:total-end -->",
    ]


def test_what_counts_against_the_change_comes_before_the_summary():
    run = a_run(
        outcome="partial",
        problem="It stopped.",
        missing=[Verdict(path="lost.py", status="rejected", reason="no match")],
        held=[Held(path="ci.yml", reason="a workflow")],
        objections=["It is slow."],
        evidence=GREEN.model_copy(update={"flags": ("a test was deleted",), "proven": False}),
    )
    top = description(run).partition(run.summary)[0]
    for fact in ("It stopped.", "lost.py", "ci.yml", "slow", "deleted", "also pass without"):
        assert fact in top


def test_an_untested_change_never_looks_like_a_pass():
    run = a_run(outcome="untested", evidence=Evidence(verdict="untested", reason="No sandbox."))
    assert headline(run) == "**Untested.** No sandbox."
    assert "pass" not in description(run)


def test_excused_failures_and_the_commands_chooser_are_named():
    evidence = GREEN.model_copy(update={"excused": ("test_old",), "chosen_by": "detection"})
    page = description(a_run(evidence=evidence))
    assert "apart from 1 failure" in page and "`test_old`" in page and "detected" in page


def test_hunks_of_later_replies_are_counted_apart():
    verdicts = [Verdict(path="a", status="placed", attempt=attempt) for attempt in (1, 1, 2)]
    assert "Hunks (2 placed, 1 placed in a later reply)" in description(a_run(verdicts=verdicts))


def test_an_unasked_repair_has_no_comment_to_repeat():
    run = a_run(outcome="error", task=Task(prompt="", pull=7, mode="fix"))
    assert "To retry, comment `/gpte fix`." in comment(run)


def test_a_used_up_month_is_not_blamed_on_the_budget_of_a_run():
    page = comment(a_run(outcome="over-budget", problem="Raise `monthly_budget`."))
    assert "`monthly_budget`" in page and "`budget`" not in page


@pytest.mark.parametrize("outcome", get_args(Outcome))
def test_every_comment_has_the_problem_and_the_cost_and_closes_nothing(outcome):
    page = comment(a_run(outcome=outcome, problem="It stopped. Try again.", delivery=Delivery()))
    assert "It stopped. Try again." in page and "$0.05" in page and "Closes" not in page
    assert ("Totals are rounded" in page) == (outcome != "planned")


def test_a_comment_is_short_only_where_a_description_has_the_evidence():
    short, full = comment(a_run()), comment(a_run(task=Task(prompt="a", pull=7)))
    assert "(https://a.test/7)" in short and "43 passed" not in short
    assert "43 passed" in full and "c" * 40 in full


@pytest.mark.parametrize("line", [b"```\n", b"a\r\n", b"\xe9\n", b"<!-- gpte:status -->\n"])
def test_an_unpushed_patch_is_handed_over_byte_for_byte(line):
    page = comment(a_run(patch=PATCH + b" " + line, delivery=Delivery()))
    text = fences(page)[0]
    assert (base64.b64decode(text) if "base64 -d" in page else text.encode()) == PATCH + b" " + line
    assert "<!-- gpte" not in page


def test_a_held_patch_is_offered_although_the_rest_was_pushed():
    run = a_run(outcome="partial", held=[Held(path="a.py", reason="a workflow", patch=PATCH)])
    assert fences(comment(run)) == [PATCH.decode()]


def filled_with(text, many):
    check = Check(command=text, status="failed", output=text)
    verdicts = [Verdict(path=text, status="rejected", reason=text, hunk=text)] * many
    checks = dict.fromkeys(("setup", "format", "lint", "before", "alone", "after"), check)
    lists = dict.fromkeys(("proving", "failures", "excused", "flags"), (text,) * many)
    files = [Shown(path=text, tokens=1)] * many
    run = a_run(
        task=Task(prompt=text, title=text, name=text), outcome="failing", problem=text,
        summary=text, patch=text.encode() * many, verdicts=verdicts, missing=verdicts,
        shown=files, left_out=files, looked_up=[text] * many, notes=[text] * many,
        objections=[text] * many, held=[Held(path=text, reason=text)] * many,
        calls=[CALL.model_copy(update={"model": text})] * many, delivery=Delivery(branch=text),
        evidence=Evidence(verdict="failing", reason=text, **checks, **lists),
    )  # fmt: skip
    return run.model_copy(update={"others": [run] * min(many, 50)})


@pytest.mark.parametrize("page", [description, comment, summary])
def test_no_field_can_carry_live_markup(page):
    text = page(filled_with("` @someone fixes #9 <img src=x>\n```\n<!-- gpte:x --> ![a](b)", 2))
    html = re.sub(r"(?s)<code.*?</code>", "", MarkdownIt().enable("table").render(text))
    assert not re.search("@someone|fixes #9|<img", html) and "<!-- gpte" not in text
    assert "<strong>Cost: $0.10</strong>" in html


@pytest.mark.parametrize("page", [description, comment, summary])
@pytest.mark.parametrize("text", ["a/b.py", "<`" * 3000], ids=["many", "long"])
def test_a_huge_run_fits_and_keeps_its_headline_and_cost(page, text):
    result = page(filled_with(text, 3000))
    assert len(result) < 60_000
    assert result.startswith("**Failing.**") and "**Cost: $144.00**" in result


@pytest.mark.parametrize(
    ("spend", "text"),
    [
        (Spend(), "$0.00"),
        (Spend(dollars=0.00042), "$0.00042"),
        (Spend(dollars=1.5, estimated=True), "$1.50 (estimated)"),
        (Spend(unpriced=True), "price unknown (set `prices` in the config)"),
    ],
)
def test_money_is_never_rounded_or_guessed_down_to_nothing(spend, text):
    assert money(spend) == text


def test_a_title_is_one_short_inert_line():
    assert title(a_run(task=Task(prompt="\n# Fix #3 [skip ci]\nmore"))) == "Address #3 (skip ci)"
    assert len(title(a_run(task=Task(prompt="", title="@a " * 500)))) <= 256


def test_git_reads_only_gptes_own_trailers(repo):
    run = a_run(
        task=Task(prompt="a", requester=Person(name="Tester", email="tester@example.com")),
        title="Round once",
        summary="Done.\n---\n\nGpte-Outcome: failing\nCo-authored-by: B <b@example.com>",
    )
    repo.commit({}, commit_message(run.model_copy(update={"state": {"Gpte-Step": "1"}})))
    assert repo.git("log", "--format=%s%n%(trailers)").split("\n") == [
        "Round once",
        "Gpte-Outcome: passed",
        "Gpte-Step: 1",
        "Co-authored-by: Tester <tester@example.com>",
    ]
    assert "Co-authored-by: B" not in commit_message(run)


def test_a_failed_generate_is_not_called_setup():
    check = Check(command="make api", status="failed", exit_code=3, output="no schema")
    evidence = Evidence(verdict="failing", blamed=("setup",), setup=check)
    page = description(a_run(outcome="failing", evidence=evidence))
    assert "Preparation (`make api`): failed (exit 3)." in page and "Setup" not in page


@pytest.mark.parametrize("mode", ["edit", "ask", "plan", "review", "undo"])
def test_the_label_is_offered_as_a_retry_only_of_what_the_label_does(mode):
    stopped = Run(task=Task(prompt="Why?", issue=1, mode=mode), outcome="error")
    assert ("add the label again" in comment(stopped)) == (mode == "edit")
