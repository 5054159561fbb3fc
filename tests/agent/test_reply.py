import pytest

import bot
from bot.agent.reply import read_reply
from bot.tree import MemoryTree


def read(text, stop="done"):
    return read_reply(bot.Reply(text, stop=stop), MemoryTree({}))


@pytest.mark.parametrize(
    "text",
    [
        "```lookup\nread a.py:10-80\nsearch def total\n```",
        "I need more.\r\n\r\n~~~ LOOKUP\r\nREAD a.py:10-80\r\nSEARCH def total\r\n~~~\r\nThanks.",
        "read a.py:10-80\n\nsearch def total\n",
        '```lookup\n- read: `a.py` lines 10 to 80\n- search "def total"',
        "```lookup\nread a.py#L10-L80  # the cart\n```\n```lookup\ngrep def total\n```",
        "<lookup>\nread a.py:80-10\nread a.py 10-80\nsearch def total\n</lookup>",
        "```\nlookup\nread a.py:10-80\nsearch def total\n```",
    ],
)
def test_look_ups_are_read_however_they_are_fenced(text):
    assert list(map(str, read(text).lookups)) == ["read a.py:10-80", "search def total"]


@pytest.mark.parametrize(
    "text",
    [
        "Read the guide.",
        "Search is now case-insensitive",
        "read a.py\nand you will see that nothing needs to change.",
        "```sh\nread name\n```",
        "Use the shell's own command:\n```\nread name\n```",
        "```diff\n--- a/a.sh\n+++ b/a.sh\n@@ -1 +1 @@\n read a.py\n-search x\n```",
        "````markdown\n```lookup\nread a.py\n```\n````",
    ],
)
def test_prose_and_edits_are_not_look_ups(text):
    assert read(text).lookups == ()


@pytest.mark.parametrize(
    "text",
    [
        "No objections.",
        "**No objections**",
        "I read the callers too.\n\nNo objections.",
        "<think>\n- Is it negative?\n</think>\nNo objections.",
    ],
)
def test_a_review_approves_by_ending_with_the_marker(text):
    assert read(text).objections == ()
    assert not read(text).unclear_as("review")


@pytest.mark.parametrize(
    "text",
    [
        "Looks good overall, but the total can be negative.",
        "No objections, except that the total can be negative.",
        "No objections.\n\nThe total can be negative, though.",
        "- The total can be negative.\n\nNo objections.",
    ],
)
def test_a_review_that_says_both_or_neither_is_unclear_and_approves_nothing(text):
    assert read(text).unclear_as("review")
    assert "can be negative" in read(text).objections[0]


def test_each_item_of_a_review_is_one_objection_with_its_further_lines():
    review = read("## Objections\n\n- Negative\n  totals.\n- No test.")

    assert review.objections == ("Negative\n  totals.", "No test.")


def test_what_a_review_says_above_its_list_stays_with_the_first_item():
    review = read(
        "# Review\n\nTotals can be negative. [command 2]\n\nMinor:\n- A typo.\n- No test."
    )

    first = "Totals can be negative. [command 2]\n\nMinor:\n\nA typo."
    assert review.objections == (first, "No test.")


def test_a_look_up_with_no_known_verb_is_not_a_final_reply():
    assert read("Let me see.\n\n```lookup\nround_half_up\nsrc/cart.py\n```").wants_more
    assert not read("Done.\n\n```lookup\n```").wants_more


def test_a_script_keeps_the_blocks_inside_it():
    script = "cat > usage.md <<'END'\n```python\ntotal([])\n```\nIt is zero.\nEND"
    reply = read(f"Done.\n\n```run keep\n{script}\n```\n\n```run\nls\n```")
    assert reply.summary == "Done."
    assert [found.text.strip() for found in reply.scripts] == [script, "ls"]


@pytest.mark.parametrize(
    "script",
    [
        "cat >> README.md <<'END'\nUse:\n\n```\ncart total\n```\nThat is all.\nEND",
        "cat <<END >> README.md\n```diff\n-old()\n+new()\n```\nThat is all.\nEND",
        'python render.py <<-"END"\n```python\nnever closed\n\tEND',
        "node render.js '\n```js\ntotal([])\n```\n'",
        "python -c 'print(1 << bits)'",
        "python <<END\nprint('the delimiter is missing')",
    ],
)
def test_a_script_ends_at_its_own_fence_whatever_a_here_document_holds(script):
    prose, following = "I expect:\n\n```\n0\n```", "cat <<END\nx\nEND"
    reply = read(f"```run keep\n{script}\n```\n\n{prose}\n\n```run\n{following}\n```")
    assert [found.text.strip() for found in reply.scripts] == [script, following]
    assert (reply.summary, reply.has_edits) == (prose, False)


def test_a_shift_in_a_script_swallows_no_edit_below_it():
    diff = "```diff\n--- a/cart.py\n+++ b/cart.py\n@@ ... @@\n bits\n-a\n+b\n```"
    reply = read(f"```run\npython -c 'print(1 << bits)'\n```\n\n{diff}")
    assert (len(reply.scripts), reply.has_edits) == (1, True)


def test_a_template_keeps_the_blocks_inside_it():
    template = "Note:\n```release-note\nNONE\n```\n- [x] Tried"
    reply = read(f"Done.\n\n```template\n{template}\n```\n\n```description\nAll\n```")
    assert (reply.summary, reply.block("template")) == ("Done.", template)
    assert reply.block("description") == "All"


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        ("Mends: `t.py::a` (it failed in `total`)", ("t.py::a", "total")),
        ("Mends: `a` (and `b`)", ("a", "b")),
        ("Mends: test_a (and `rounds once`)", ("test_a", "rounds once")),
        ("**Mends:** `a`, `b` and `c`.", ("a", "b", "c")),
        ("Mends:\n\n- `a`\n- `b`: it was off\n\nAlso:\n- `c` is left", ("a", "b")),
        ("It rounds once. Mends: `a`", ("a",)),
        ("Mends: t.py::a", ("t.py::a",)),
        ("Mends: `a` (it was off), `b (c)` - so did this; `d`", ("a", "b (c)", "d")),
        ("Mends: test_a[x], TestB as well", ("test_a[x]", "TestB")),
        ("Mends: T::a, b, T::c and U::d, which was off", ("T::a", "b", "T::c", "U::d")),
        ("Mends: none, as `a` needs the network.", ()),
        ("It mends `total`.", ()),
        ("Mends: _None_\n\nMends: no failing tests; `a` needs Redis", ()),
        ("Mends: **`a`**", ("a",)),
        ("Mends: the test `a`", ("a", "the test `a`")),
        ("Mends: a.test.js > rounds once", ("a.test.js > rounds once",)),
        ("Mends: `a`,\n`b`\n\n`c` is new", ("a", "b")),
        ("Mends: `a`\n`c` is new", ("a",)),
        ("### Mends\n\n```\nT::a\nT::b\n```\n\n`c` is new", ("T::a", "T::b")),
    ],
)
def test_a_claim_to_mend_a_test_is_read_beside_a_remark_and_in_a_list(text, tests):
    assert read(text).mends == tests


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("## Differences\n\nAll expected.\n\n# Round once\n\nSo.", "Round once"),
        ("## Round once\n\nSo.\n\n# Questions\n\n1. Why?", "Round once"),
        ("## Environment\n\nNo database.\n\n# Details\n\nSo.", "Environment"),
    ],
)
def test_a_section_above_the_title_is_not_the_title(text, title):
    assert read(text).title == title
