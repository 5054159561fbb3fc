"""Look-ups and commands as turns of the conversation, on a scripted shell."""

import pytest

import bot
from bot.agent.opening import facts
from bot.agent.running import MAX_OUTPUT
from bot.errors import ContextOverflow, OverBudget
from bot.report.comparison import comparison
from tests.agent.scripted import play
from tests.shop import BUGGY, FIX, FIXED, NEW_TEST, REPAIR, WRONG_FIX, change

LAST_TURN = "This is your last turn"
DONE = "# Round once\n\nTotals are rounded once."
REVIEW = {"review": {"max_tokens": 900}}


def run_block(script, kind=""):
    return f"```run {kind}\n{script}\n```\n"


def costing(text, dollars):
    return bot.Reply(text, bot.Usage(output=int(dollars * 100_000)))


@pytest.mark.parametrize(("repair", "noted"), [(REPAIR, False), ("", True), ("I cannot.", True)])
def test_a_repair_that_ends_the_work_lifts_the_note_that_it_is_unfinished(repair, noted):
    run, _ = play(WRONG_FIX + run_block("count 1"), "", "", repair, shell=True)

    assert any("may be unfinished" in note for note in run.notes) == noted == run.cut_short


@pytest.mark.parametrize(
    ("last", "undone"),
    [
        (f"{DONE}\n\nLeft undone: the docs.", True),
        (f"{DONE}\n\n- **Left undone:** the docs.", True),
        (f"{DONE}\n\n## Left undone\n\nThe docs.", True),
        ("Left undone: the docs.", True),
        (f"{DONE} Nothing is left undone: all is there.", False),
        (f"{DONE}\n\nLeft undone: nothing.", False),
        (f"{DONE}\n\n- **Left undone:** N/A\n- The docs needed no change.", False),
        (f"{DONE}\n\n## Left undone\n\nNone.", False),
        (f"{DONE}\n\nLeft undone: none of the docs are updated.", True),
        (f"{DONE}\n\nLeft undone: nothing, except the docs.", True),
    ],
)
def test_work_that_the_model_leaves_undone_is_noted_and_not_finished(last, undone):
    run, _ = play(FIX + run_block("count 1"), last, shell=True)

    assert run.outcome == "passed"
    assert any("undone" in note for note in run.notes) == undone == run.cut_short


@pytest.mark.parametrize(
    ("first", "rest", "summary"),
    [
        (f"{NEW_TEST}# Round\n\nEach price was", DONE, "Totals are rounded once."),
        (f"{NEW_TEST}# Round\n\nEach price was", "", "Each price was […]"),
        (f"# Round\n\nIt is whole.\n{NEW_TEST}", "# More edits\n\nThe rest.", "It is whole."),
    ],
)
def test_a_summary_that_was_cut_off_is_replaced_or_marked(first, rest, summary):
    cut = bot.Reply(first, bot.Usage(), stop="length")
    run, _ = play(cut, f"{rest}\n{change('cart.py', BUGGY, FIXED)}")

    assert (run.outcome, run.summary) == ("passed", summary)


def test_edits_are_applied_before_the_command_and_the_last_words_are_the_summary():
    run, model = play(f"Let me try.\n\n{FIX}{run_block('cat cart.py')}", DONE, shell=True)

    assert "Command 1: exit code 0" in model.heard(1)
    assert FIXED in model.heard(1)
    assert (run.outcome, run.title) == ("passed", "Round once")
    assert run.summary == "Totals are rounded once."
    assert [(c.script, c.role, c.tree) for c in run.commands] == [("cat cart.py", "edit", run.tree)]


@pytest.mark.parametrize(
    ("script", "kind", "told"),
    [
        ("write README.md x", "", True),
        ("rm README.md", "both", True),
        ("write README.md x", "--keep", True),
        ("write README.md x", "keep", False),
        ("write build/a.txt x\ncat README.md", "", False),
    ],
)
def test_the_model_is_told_which_writes_are_dropped(script, kind, told):
    _, model = play(FIX + run_block(script, kind), DONE, shell=True)

    assert ("is not in the change: README.md" in model.heard(1)) == told
    assert ("is undone" in model.heard(1)) == told


def test_a_mistagged_script_in_the_last_turn_is_named():
    last = f"{DONE}\n```bash run keep\nwrite a.txt x\n```"
    run, _ = play(costing(FIX + run_block("count 1"), 0.44), last, shell=True, budget=0.5)

    assert run.notes == [
        "The model's last script was not run, as its tag is `bash run keep`.",
        "The model was told to finish as the budget ran low, so the change may be unfinished. "
        "Raise `budget` in the config, or continue with a new one.",
    ]


def test_words_beside_a_command_do_not_take_the_place_of_the_answer():
    looking = "# Looking into it\n\nFirst the code.\n\n" + run_block("cat cart.py")
    run, _ = play(looking, "The code already does this.", shell=True)

    assert (run.outcome, run.title) == ("unchanged", "")
    assert run.summary == "The code already does this."


@pytest.mark.parametrize("script", ["cat \0", "count 1\n" * 20_000, "crash"], ids=len)
def test_a_script_that_cannot_run_does_not_end_the_work(script):
    run, model = play(run_block(script), FIX, shell=True)

    assert "Not run: " in model.heard(1)
    assert run.outcome == "passed"


@pytest.mark.parametrize("tag", ["bash", "run-both"])
def test_a_probe_with_the_wrong_tag_is_asked_for_again_and_is_not_the_summary(tag):
    probe = f"```{tag}\ncat cart.py\n```"
    run, model = play(FIX + probe, run_block("cat cart.py"), DONE, shell=True)

    assert "your script was not run" in model.heard(1)
    assert (len(run.commands), run.summary) == (1, "Totals are rounded once.")
    assert len(play(FIX + probe, probe, shell=True)[1].requests) == 2
    titled = play(f"{DONE}\n\n{FIX}{probe}", DONE, shell=True)[1]
    assert len(titled.requests) == (1 if tag == "bash" else 2)


@pytest.mark.parametrize(
    ("tag", "named"),
    [("bash run both", True), ("sh run", True), ("run-keep", True), ("bash", False), ("", False)],
)
def test_a_wrong_tag_beside_a_right_one_is_named(tag, named):
    blocks = f"```{tag}\ncat cart.py\n```\n" + run_block("count 1")
    run, model = play(FIX + blocks, DONE, shell=True)

    assert len(run.commands) == 1
    assert ("Not run: the block tagged" in model.heard(1)) == named


def test_a_wrong_tag_in_a_reply_with_a_title_is_asked_about():
    wrong = f"{DONE}\n\n{FIX}```bash run keep\nwrite table.txt new\n```"
    run, model = play(wrong, run_block("write table.txt new", "keep"), DONE, shell=True)

    assert "your script was not run" in model.heard(1)
    assert b"table.txt" in run.patch


@pytest.mark.parametrize("script", [run_block("write table.txt new", "keep"), ""])
def test_the_commands_of_a_reply_that_was_cut_off_are_asked_for_again(script):
    _, model = play(bot.Reply(f"{FIX}{script}\nAnd then", stop="length"), DONE, shell=True)

    assert ("Send them again" in model.heard(1)) == bool(script)


def test_a_script_answers_no_hunk_of_its_own_reply():
    edit = change("sums.py", "a = 1", "a = 2")
    first = FIX + edit + run_block("mv old.py sums.py", "keep")
    keys = {"extra": {"old.py": "a = 1\n"}, "shell": True, "attempts": 1}

    run, _ = play(first, DONE, **keys)
    assert (run.outcome, [hunk.path for hunk in run.missing]) == ("partial", ["sums.py"])

    run, _ = play(first, f"{DONE}\n\n{edit}", **keys)
    assert (run.outcome, b"+a = 2" in run.patch) == ("passed", True)


@pytest.mark.parametrize(("kind", "title"), [("keep", "Test it too"), ("", "Round once")])
def test_a_description_above_a_last_command_replaces_only_an_outdated_one(kind, title):
    first, second = f"{DONE}\n\n{FIX}" + run_block("count 1"), run_block("write t.txt a", kind)
    last = "# Test it too\n\nWith a test.\n\n" + run_block("count 3")
    run, _ = play(first, second, last, "All is well.", shell=True)

    assert (run.title, run.diagnosis) == (title, "All is well.")


@pytest.mark.parametrize("earlier", [{"notes.txt": "A note.\n"}, {}])
def test_the_model_is_told_when_a_comparison_spans_earlier_commits(earlier):
    _, model = play(FIX + run_block("cat cart.py", "both"), DONE, earlier=earlier, shell=True)

    assert ("earlier commits" in model.heard(1)) == bool(earlier)


def test_a_hunk_that_was_rejected_is_named_with_the_commands_output():
    invented = change("cart.py", "    return tally(items, precision=2)", FIXED)
    run, model = play(invented + run_block("count 1"), FIX, shell=True)

    assert "<rejected>\ncart.py" in model.heard(1)
    assert (run.outcome, run.missing) == ("passed", [])


@pytest.mark.parametrize("earlier", [[], [f"# Fix it\n\nA start.\n\n{FIX}{run_block('count 1')}"]])
def test_the_words_that_come_with_a_run_keep_describe_the_change(earlier):
    described = f"{DONE}\n\nLeft undone: the docs.\n\n{run_block('write a.txt new', 'keep')}"
    run, _ = play(*earlier, described, "The script worked.", shell=True)

    assert (run.title, run.diagnosis) == ("Round once", "The script worked.")
    assert "Left undone: the docs." in run.summary
    assert run.cut_short


def test_the_words_of_a_run_keep_that_kept_nothing_describe_no_change():
    run, _ = play(f"{DONE}\n\n{run_block('count 1', 'keep')}", "It was right already.", shell=True)

    assert (run.outcome, run.summary) == ("unchanged", "It was right already.")


def test_only_run_keep_makes_what_a_command_writes_part_of_the_change():
    blocks = run_block("write a.txt dropped") + run_block("write b.txt kept", "keep")
    run, model = play(blocks, DONE, shell=True)

    assert "Kept: b.txt" in model.heard(1)
    assert b"+kept" in run.patch
    assert b"dropped" not in run.patch
    assert (run.outcome, run.title) == ("passed", "Round once")


@pytest.mark.parametrize(
    "write",
    [
        "docs/a.md protected",
        "private/a.txt excluded",
        ".env secret",
        ".github/gpte.yml own",
        "image.bin NUL",
        "README.md unseen",
        "cart.py/inner.txt blocked",
    ],
)
def test_run_keep_is_bound_by_the_rules_for_a_hunk(write):
    files = {"protect": "docs/", "exclude": "private/", "include": ["*.py", "*.txt"]}
    run, model = play(FIX + run_block(f"write {write}", "keep"), DONE, shell=True, files=files)

    path = write.split()[0]
    assert f"Not kept: {path}" in model.heard(1)
    assert (run.outcome, [verdict.path for verdict in run.missing]) == ("partial", [path])
    assert path.encode() not in run.patch


@pytest.mark.parametrize(
    ("target", "moved"), [("docs/notes.md", False), ("build/README.md", False), ("notes.md", True)]
)
def test_run_keep_moves_a_file_whole_or_not_at_all(target, moved):
    script = run_block(f"mv README.md {target}", "keep")
    run, _ = play(FIX + script, DONE, shell=True, files={"protect": "docs/"})

    assert (b"a/README.md" in run.patch, target.encode() in run.patch) == (moved, moved)
    assert run.outcome == ("passed" if moved else "partial")


def test_run_keep_names_what_it_deleted_and_what_git_ignores():
    _, model = play(run_block("mv README.md build/notes.md", "keep"), DONE, shell=True)

    told = "Kept: README.md (deleted)\nNot kept, as git ignores them: build/notes.md"
    assert told in model.heard(1)


def test_a_dropped_write_is_told_to_the_user_only_if_the_file_is_tracked():
    script = run_block("write build/cart.js new\nwrite build/cart.map new", "keep")
    run, _ = play(FIX + script, DONE, shell=True, extra={"build/cart.js": "old\n"})

    note = "What a script wrote to `build/cart.js` is left out: tracked, but git-ignored."
    assert (run.outcome, run.notes) == ("passed", [note])


def test_a_refused_hunk_is_named_beside_the_output_that_lacks_it():
    _, model = play(FIX + run_block("cat cart.py"), DONE, shell=True, files={"protect": "cart.py"})

    assert "Not kept: cart.py" in model.heard(1)


def test_a_probe_that_comes_with_another_try_at_a_hunk_is_no_repeat():
    tries = [change("cart.py", f"absent {n}", "new") + run_block("count 1") for n in range(2)]
    _, model = play(*tries, FIX, DONE, DONE, shell=True)

    assert "<rejected>" in model.heard(2)
    assert LAST_TURN not in model.heard(2)


def test_a_repair_may_run_a_script_of_the_first_attempt_again():
    script = run_block("count 1")
    run, model = play(WRONG_FIX + script, DONE, script, REPAIR, shell=True)

    assert LAST_TURN not in model.heard(3)
    assert run.outcome == "passed"


def test_a_timeout_is_named_and_nothing_of_that_command_is_kept():
    script = run_block("write a.txt half\nhang", "keep")
    run, model = play(script, "It hangs.", shell=True, timeout=7)

    assert "timed out after 7 s" in model.heard(1)
    assert run.patch == b""


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("empty README.md", False),
        ("rm README.md\nload README.md", False),
        ("mv README.md b.md\nwrite b.md half\nload README.md", False),
        ("mv README.md b.md\nload README.md", True),
        ("rm README.md", True),
        ("empty new.txt", True),
        ("empty __init__.py", True),
        ("empty api/__init__.py", False),
        ("write README.md fixed-by-the-linter\nload README.md", True),
        ("write README.md header\nload README.md", False),
        ("write README.md header", True),
    ],
)
def test_what_a_broken_generator_destroyed_is_not_kept(script, kept):
    block = run_block(f"write a.txt new\n{script}", "keep")
    packages = {
        "__init__.py": "# coding: utf-8\n\nfrom __future__ import division\n",
        "api/__init__.py": "from .cart import Cart\nfrom .tax import Tax\n",
    }
    run, model = play(block, DONE, extra=packages, shell=True)

    assert bool(run.patch) == kept
    assert ("Nothing was kept" in model.heard(1)) != kept


@pytest.mark.parametrize(
    ("last", "title"), [("That confirms it.", "Round once"), ("# Round less\n\nSo.", "Round less")]
)
def test_a_description_that_ends_in_one_more_command_is_not_lost(last, title):
    edits = change("cart.py", BUGGY, FIXED) + run_block("count 1")
    run, _ = play(edits, f"{DONE}\n{run_block('count 2')}", last, shell=True)

    assert run.title == title
    assert last.split("\n")[-1] in (run.summary, run.diagnosis)


def test_what_is_said_of_edits_that_follow_the_description_is_posted():
    described = f"{DONE}\n{NEW_TEST}{run_block('count 1')}"
    run, _ = play(described, f"That was not enough.\n{change('cart.py', BUGGY, FIXED)}", shell=True)

    assert (run.title, run.diagnosis) == ("Round once", "That was not enough.")


@pytest.mark.parametrize(("last", "title"), [(DONE, "Round once"), ("", "")])
def test_an_empty_reply_after_edits_is_asked_for_again_and_is_no_error(last, title):
    run, model = play(change("cart.py", BUGGY, FIXED) + run_block("count 1"), "", last, shell=True)

    assert LAST_TURN in model.heard(2)
    assert (run.outcome, run.title) == ("passed", title)
    assert any("may be unfinished" in note for note in run.notes) == (not last)


def test_a_repair_follows_empty_replies():
    run, model = play(NEW_TEST + run_block("count 1"), "", "", FIX, shell=True)

    assert run.outcome == "passed"
    assert LAST_TURN not in model.heard(3)
    assert all(message.text for message in model.requests[3].messages)


def test_an_empty_reply_before_any_edit_is_an_error():
    run, _ = play(run_block("count 1"), "", shell=True)

    assert run.outcome == "error"
    assert "empty reply" in run.problem


def test_a_marker_above_a_command_is_no_title():
    edits = change("cart.py", BUGGY, FIXED) + run_block("count 1")
    run, _ = play(edits, f"# Environment\n\nMaybe.\n{run_block('count 2')}", "Fixed.", shell=True)

    assert (run.title, run.summary) == ("", "Fixed.")


@pytest.mark.parametrize(
    ("script", "kind", "ending"),
    [
        ("load README.md", "both", "It exited with 1 without the change, and exited with 1 with"),
        ("load test_rounding.py", "both", "It exited with 1 without the change, and exited with 0"),
        ("hang", "", "It timed out."),
    ],
)
def test_a_cited_command_is_posted_with_how_it_failed(script, kind, ending):
    review = [run_block(script, kind), "- It is wrong. [command 1]"]
    run, _ = play(FIX + NEW_TEST, *review, "It is right.", shell=True, roles=REVIEW)

    assert ending in run.objections[0]


@pytest.mark.parametrize("thinking", ["", "<think>\n- Is it?\n</think>\n", "- Is it?\n</think>\n"])
@pytest.mark.parametrize("margin", ["", "  ", "    "])
@pytest.mark.parametrize("quote", ["```diff\n- 1\n+ 2\n```", "```python\nif a:\n    b()\n```"])
def test_an_objection_that_looks_like_an_edit_is_kept_whole(thinking, margin, quote):
    claim = "`cart.py` (an empty cart now fails):"
    below = "".join(f"{margin}{line}\n" for line in quote.split("\n"))
    review = f"{thinking}- {claim}\n{below}- No test."
    run, _ = play(FIX, review, "It is right.", roles=REVIEW)

    assert run.objections == [f"{claim}\n\n{quote}", "No test."]


@pytest.mark.parametrize(
    ("citation", "numbers"),
    [
        ("[Command #2]", [2]),
        ("(command 2)", [2]),
        ("[commands 1-3]", [1, 2, 3]),
        ("[commands 3 and 1]", [3, 1]),
        ("[command 1, command 3]", [1, 3]),
        ("(command 4)", []),
        ("(command 2 of the README)", []),
    ],
)
def test_a_citation_is_read_in_its_usual_forms(citation, numbers):
    scripts = "".join(run_block(f"count {number}") for number in (1, 2, 3))
    run, _ = play(FIX, scripts, f"- Wrong. {citation}", "It is right.", shell=True, roles=REVIEW)

    claim, *shown = run.objections[0].split("\n\nShown by:\n\n```sh\ncount ")
    assert [int(script[0]) for script in shown] == numbers
    assert claim == ("Wrong." if numbers else f"Wrong. {citation}")


def test_a_review_that_was_asked_for_says_which_command_shows_which_item():
    review = "- Wrong. [command 2]\n- Slow. [command 1]\n- Untested."
    probes = run_block("count 1") + run_block("count 2")
    run, _ = play(probes, review, shell=True, task={"mode": "review"})

    assert run.summary.startswith(f"{review}\n\nCommand 2:\n\n```sh\ncount 2")
    assert "Command 1:\n\n```sh\ncount 1" in run.summary


def test_run_both_returns_only_what_differs():
    run, model = play(FIX + run_block("cat cart.py\ncount 50", "both"), DONE, shell=True)

    assert f"-{BUGGY}\n+{FIXED}" in model.heard(1)
    assert "line 25" not in model.heard(1)
    assert [command.kind for command in run.commands] == ["both"]


def test_a_comparison_without_differences_shows_that_the_script_ran():
    run, model = play(FIX + run_block("count 3", "both"), DONE, shell=True)

    assert "Nothing differs" in model.heard(1)
    assert "line 3" in model.heard(1)
    assert run.commands[0].output == ""
    assert "ends with:\n\n```\nline 1\nline 2\nline 3\n```" in comparison(run)


def test_an_objection_shows_the_output_that_is_the_same_on_both_sides():
    review = run_block("count 2", "both"), "- Still wrong. [command 1]"
    run, _ = play(FIX, *review, "It is right.", shell=True, roles=REVIEW)

    assert "ends with:\n\n```\nline 1\nline 2\n```" in run.objections[0]
    assert "even with nonsense in the changed source" in run.objections[0]


@pytest.mark.parametrize(("script", "misses"), [("count 3", True), ("load cart.py", False)])
def test_a_comparison_that_never_loads_the_change_is_not_called_the_same(script, misses):
    run, model = play(FIX + run_block(script, "both"), DONE, shell=True)

    assert ("build in the script" in model.heard(1)) == misses
    assert ("did not reach the changed source" in comparison(run)) == misses
    assert ("Before and after: the output is the same" in comparison(run)) != misses


def test_a_comparison_that_loads_a_moved_module_reaches_the_change(solve, repo):
    repo.commit({"tool.py": "print(1)\n"})
    move = "mkdir cart; mv cart.py cart/__init__.py; echo '# A package.' >> tool.py"
    probe = run_block("python3 -c 'import cart; print(cart.total([1]))'", "both")
    run, _ = solve(run_block(move, "keep") + probe, DONE)

    assert "Before and after: the output is the same" in comparison(run)


def test_a_comparison_on_the_old_dependencies_is_not_called_the_same():
    blocks = run_block("write requirements.txt ms==2", "keep") + run_block("count 1", "both")
    run, model = play(blocks, DONE, shell=True)

    assert "No network." in model.heard(1)
    assert "may have run with the old ones" in model.heard(1)
    assert "Before and after: the dependencies could not be installed" in comparison(run)


def test_a_script_that_fails_on_both_sides_is_not_blamed_on_a_build():
    _, model = play(FIX + run_block("load README.md", "both"), DONE, shell=True)

    assert "failed on both sides" in model.heard(1)
    assert "build" not in model.heard(1)


def test_outputs_that_differ_only_in_colour_are_not_called_the_same():
    colour = run_block("write a.txt \x1b[31mred", "keep") + run_block("cat a.txt", "both")
    run, model = play(colour, DONE, shell=True, extra={"a.txt": "red\n"})

    assert "as in colour codes" in model.heard(1)
    assert "Before and after: what differs" in comparison(run)


def test_a_comparison_before_any_edit_says_so():
    _, model = play(run_block("count 3", "both"), FIX, shell=True)

    assert "There is no change yet" in model.heard(1)


def test_the_last_comparison_is_made_again_on_the_tree_that_is_delivered():
    early = NEW_TEST + run_block("cat cart.py", "both")
    run, _ = play(early, change("cart.py", BUGGY, FIXED), shell=True)

    first, last = run.commands
    assert (first.output, last.role, last.tree) == ("", "gpte", run.tree)
    assert f"+{FIXED}" in last.output


def test_a_cut_output_names_the_first_line_that_is_missing():
    _, model = play(run_block("count 5000"), FIX, shell=True)

    head, _, tail = model.heard(1).partition("\n[")
    last_shown = int(head.rpartition(" ")[2])
    assert f"sed -n '{last_shown + 1},$p'" in tail
    assert "line 5000" in tail
    assert len(model.heard(1)) < MAX_OUTPUT + 500


def test_a_reviewer_is_told_that_its_commands_ran_without_its_diff():
    trial = change("cart.py", FIXED, BUGGY) + run_block("cat cart.py")
    _, model = play(FIX, trial, "No objections.", shell=True, roles=REVIEW)

    assert "Your diffs were not applied" in model.heard(2)


def test_a_reviewers_objection_carries_the_command_that_shows_it():
    probe = run_block("cat cart.py", "both") + run_block("write a.txt mine", "keep")
    objection = "- It rounds differently. [command 1]"
    run, model = play(FIX, probe, objection, "That is the request.", shell=True, roles=REVIEW)

    assert run.objections[0].startswith("It rounds differently.\n\nShown by:\n\n```sh\ncat cart.py")
    assert f"+{FIXED}" in model.heard(3)
    assert b"mine" not in run.patch


@pytest.mark.parametrize(("cites", "shown"), [("command 1", []), ("commands 1, 2 and 3", [2, 3])])
def test_a_reviewer_can_cite_only_its_own_commands(cites, shown):
    probes = run_block("count 2") + run_block("count 3")
    replies = FIX + run_block("count 1"), DONE, probes, f"- It is wrong. [{cites}]", "It is not."
    run, _ = play(*replies, shell=True, roles=REVIEW)

    assert [n for n in (1, 2, 3) if f"count {n}" in run.objections[0]] == shown


@pytest.mark.parametrize(("shell", "mode"), [(False, "edit"), (True, "ask")])
def test_where_no_command_may_run_the_model_is_told_so(shell, mode):
    run, model = play(run_block("count 1"), FIX, shell=shell, task={"mode": mode})

    assert "```run" not in model.requests[0].system
    assert "You cannot run commands." in model.heard(0)
    assert "Not run" in model.heard(1)
    assert run.commands == []


def test_a_released_override_that_denies_commands_is_overruled_after_it():
    override = {".github/gpte/prompts/system.md": "You cannot run commands. Be terse."}
    _, model = play(FIX, shell=True, extra=override)

    system = model.requests[0].system
    assert system.index("Be terse.") < system.index("even where those above say")


@pytest.mark.parametrize("own", [{}, {".github/gpte/prompts/lookup.md": "Use a ```lookup block."}])
def test_beside_commands_only_a_repositorys_own_lookup_prompt_is_sent(own):
    _, model = play(FIX, shell=True, extra=own)

    system = model.requests[0].system
    assert ("```lookup" in system, "even where" in system) == (bool(own), bool(own))


def test_lookups_are_explained_once_when_commands_turn_out_not_to_run():
    _, model = play(run_block("crash"), run_block("crash again"), FIX, shell=True)

    assert ["```lookup" in model.heard(call) for call in range(3)] == [False, True, False]


def test_the_model_is_told_the_test_command_the_cap_and_the_money():
    _, model = play(costing(run_block("count 1"), 0.5), FIX, shell=True, test="make check")

    assert "The test command: make check" in model.heard(0)
    assert f"{MAX_OUTPUT:,} characters" in model.heard(0)
    assert "$2.00" in model.heard(0)
    assert "$1.50" in model.heard(1)


def test_turns_are_bounded_by_the_money_and_the_last_is_announced():
    looks = [costing(f"```lookup\nsearch word{n}\n```", 0.03) for n in range(30)]
    _, greedy = play(*looks, budget=0.6)
    last = next(n for n in range(30) if LAST_TURN in greedy.heard(n))
    run, _ = play(*looks[:last], costing(FIX, 0.03), budget=0.6)

    assert last > 10
    assert run.outcome == "passed"
    assert run.spend.dollars <= 0.6


def test_a_model_that_asks_past_its_last_turn_still_delivers_its_edits():
    probing = costing(FIX + run_block("count 1"), 0.44)
    run, model = play(probing, run_block("count 2"), DONE, shell=True, budget=0.5)

    assert (run.outcome, len(model.requests)) == ("passed", 2)
    assert "the budget ran low, so the change may be unfinished. Raise `budget`" in run.notes[-1]


@pytest.mark.parametrize("edits", [FIX, ""], ids=["edits", "none"])
@pytest.mark.parametrize(
    ("prices", "tokens", "cause", "remedy"),
    [
        ({"input": 2, "output": 10}, 44_000, "the budget ran low", "Raise `budget`"),
        (None, 493_000, "the token ceiling was near", "`prices`"),
        ({"input": 0, "output": 0}, 501_000, "the token ceiling was passed", "smaller change"),
    ],
)
def test_the_limit_that_stopped_the_model_is_named(edits, prices, tokens, cause, remedy):
    first = bot.Reply(edits + run_block("count 1"), bot.Usage(output=tokens))
    more = [run_block("count 2"), run_block("count 3")]
    prices = {"test/scripted": prices} if prices else {}
    run, _ = play(first, *more, shell=True, budget=0.5, prices=prices)
    said = run.notes[-1] if edits else run.problem

    assert cause in said
    assert remedy in said


@pytest.mark.parametrize(
    ("spent", "last", "outcome"),
    [
        (0.44, "I made no edits, as I have not seen the function.", "over-budget"),
        (0.44, "# Questions\n\n1. Round up?", "asked"),
        (0.44, FIX, "passed"),
        (0.01, "The code already does this.", "unchanged"),
    ],
)
def test_a_request_that_the_money_left_undone_is_not_finished(spent, last, outcome):
    run, _ = play(costing("```lookup\nsearch total\n```", spent), last, budget=0.5)

    assert run.outcome == outcome
    assert run.summary and run.summary[-12:] in last


def test_a_model_that_asks_for_the_same_again_and_again_is_stopped():
    run, model = play(*["```lookup\nread cart.py\n```"] * 9)

    assert (run.outcome, len(model.requests)) == ("error", 4)
    assert LAST_TURN in model.heard(2)


def test_a_model_that_ignores_its_last_turn_gets_no_answer_and_one_more_chance():
    again = run_block("count 1")
    run, model = play(again, again, run_block("count 2"), FIX, shell=True)

    assert (run.outcome, len(run.commands)) == ("passed", 2)
    assert "Nothing that you asked for was answered" in model.heard(3)


def test_run_keep_in_the_last_turn_is_an_edit():
    again = run_block("count 1")
    run, _ = play(again, again, run_block("write a.txt kept", "keep"), shell=True)

    assert b"+kept" in run.patch


@pytest.mark.parametrize("replies", [[run_block("count 1")] * 4, [run_block("count 1"), ""]])
def test_a_reviewer_that_never_finishes_costs_only_the_review(replies):
    run, _ = play(FIX, *replies, shell=True, roles=REVIEW)

    assert (run.outcome, run.problem) == ("passed", "")
    assert "no finished review" in run.notes[-1]


@pytest.mark.parametrize(
    "again", [[""], [run_block("count 1")] * 4, [OverBudget("No money.", "Raise it.")]]
)
def test_an_unclear_review_outlives_a_second_try_that_comes_to_nothing(again):
    run, _ = play(FIX, "This breaks refunds.", *again, "It does not.", shell=True, roles=REVIEW)

    assert run.objections == ["This breaks refunds."]


@pytest.mark.parametrize(
    ("script", "told"),
    [("write a.txt x", False), ("empty cart.py", True), ("write a.txt x\nload a.txt", True)],
)
def test_a_last_run_keep_that_falls_short_is_named(script, told):
    again = run_block("count 1")
    run, _ = play(FIX + again, again, run_block(script, "keep"), shell=True)

    assert any("failed or changed nothing" in note for note in run.notes) == told


@pytest.mark.parametrize(
    ("following", "noted"),
    [
        ("", True),
        (run_block("count 1", "keep"), True),
        (run_block("write b.txt x", "keep"), False),
        (FIX + run_block("count 1"), False),
    ],
)
def test_a_kept_script_that_failed_is_noted_unless_edits_follow(following, noted):
    failing = run_block("write a.txt x\nload a.txt", "keep")
    run, _ = play(*filter(None, [failing, following, DONE]), shell=True)

    assert any("stopped halfway" in note for note in run.notes) == noted


def test_results_that_overflow_the_window_on_their_own_are_cut():
    full = ContextOverflow("Too long.", "Send less.")
    run, model = play(run_block("count 1500") * 3, full, full, FIX, shell=True)

    assert run.outcome == "passed"
    assert len(model.heard(3)) < len(model.heard(1)) / 2
    assert "cut to fit your window" in model.heard(3)
    assert "line 1500" in model.heard(3)


def test_a_repair_that_never_finishes_leaves_the_attempt_before_it():
    run, _ = play(NEW_TEST, *[run_block("count 1")] * 4, shell=True)

    assert (run.outcome, run.problem) == ("failing", "")
    assert b"test_rounding.py" in run.patch


def test_a_model_that_costs_nothing_is_bounded_by_tokens():
    usage = bot.Usage(input=200_000)
    looks = [bot.Reply(f"```lookup\nsearch word{n}\n```", usage) for n in range(9)]
    run, model = play(*looks, prices={"test/scripted": {"input": 0, "output": 0}})

    assert (run.outcome, len(model.requests)) == ("error", 5)


def test_a_full_window_sheds_the_oldest_output_and_keeps_the_rest():
    turns = [run_block(f"count {n}") for n in (1500, 1501, 1502, 5)]
    full = ContextOverflow("Too long.", "Send less.")
    run, model = play(*turns, full, FIX, shell=True)

    before, after = model.requests[-2].messages, model.requests[-1].messages
    assert run.outcome == "passed"
    assert (len(after), after[0], after[1::2]) == (len(before), before[0], before[1::2])
    assert "dropped to make room" in after[2].text
    assert "line 5" in after[-1].text


def test_a_small_budget_with_a_reviewer_still_pays_for_a_probe():
    replies = [FIX + run_block("count 1"), DONE, "No objections."]
    replies = [costing(reply, 0.03) for reply in replies]
    run, model = play(*replies, shell=True, roles=REVIEW, budget=0.16)

    assert LAST_TURN not in model.heard(0)
    assert (run.outcome, len(run.commands), run.calls[-1].role) == ("passed", 1, "review")


@pytest.mark.parametrize("lite", [True, False])
def test_only_a_lite_run_says_that_no_call_follows(lite):
    _, model = play(FIX, task={"lite": lite})

    assert model.requests[0].last == lite


@pytest.mark.parametrize(("attempts", "promised"), [(1, False), (2, True)])
def test_the_model_is_promised_a_repair_only_if_it_gets_one(attempts, promised):
    config = bot.Config.model_validate({"test": "test", "attempts": attempts})
    told = facts(bot.Task(prompt="Fix"), config, checked=True, may_run=True)

    assert ("tells you of any new fault" in told) == promised
