import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.text.inbound import outside_code
from bot.text.outbound import block, code, log, phrase, plain, prose

PARSER = MarkdownIt("commonmark").enable("table")
FRAGMENTS = [
    *"`\\|>*_[]()!:~ \n\t", "``", "```", "~~~", "\n\n", "    ", "- ", "1. ", "> ", "|-|", "a",
    "@someone", "&#64;someone", "@org/team", "fixes #7", "Closes: a/b#7", "<img src=x>", "<!--",
    "<!-- gpte", "![a](http://b)", "[a]: b", "](", "http://a.b/", "/gpte fix", "\r", "\u200b",
]  # fmt: skip
hostile = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


def assert_inert(markdown):
    tokens = PARSER.parse(f"{markdown}\n\nTHE END")
    inline = [child for token in tokens for child in token.children or ()]
    assert inline[-1].content == "THE END"
    assert not {"html_block", "html_inline", "image"} & {t.type for t in tokens + inline}
    live = " ".join(token.content for token in inline if token.type == "text")
    assert not re.search(r"(?i)(?<!\w)@\w|\b(fixes|closes):? \S*#7", live)
    assert "<!-- gpte" not in markdown
    assert not [line for _, line in outside_code(markdown) if line.strip().startswith("/gpte")]


@settings(max_examples=400)
@given(hostile)
def test_no_text_can_act_on_github(text):
    assert_inert(prose(text))
    assert_inert(block(text, text))
    assert_inert(f"Note: {phrase(text)}")
    assert_inert(f"| a | b |\n|---|---|\n| {code(text)} | c |")


@pytest.mark.parametrize(
    "reference",
    ["#7", "GH-7", "a/b#7", "https://github.com/a/b/issues/7", "**#7**", "\n#7", "[it](http://a)"],
)
@pytest.mark.parametrize("keyword", ["Fixes", "closed:", "resolve"])
def test_closing_keywords_are_reworded_and_the_reference_stays(keyword, reference):
    for text in (prose(f"It {keyword} {reference}"), plain(f"It {keyword} {reference}")):
        assert text.lower().startswith("it address") and text.endswith(reference)


@pytest.mark.parametrize("prefix", ["fix(#12):", "fix(#12)!:", "fix(cart):"])
def test_a_conventional_title_keeps_its_type(prefix):
    assert plain(f"{prefix} round once, fixes #7") == f"{prefix} round once, addresses #7"


@pytest.mark.parametrize(
    "text",
    [
        "It fixes the total, see #12 or [the docs](https://example.com). Mail a@example.com.",
        "Use `@property` and `List<T>` if a < b & **only** then.",
        "### Steps\n\n- [ ] One\n  - detail\n- [x] Two",
        "Before:\n\n```python\n@cache\ndef f(): return '<b>'\n```\n\nAfter.",
        "````markdown\n```\nnested\n```\n````",
        "Cost is now computed once. Tests passed to the runner keep their order.",
    ],
)
def test_ordinary_markdown_is_unchanged(text):
    assert prose(text) == text


def test_indented_code_stays_code():
    assert prose("Try:\n\n    a = '<b>'\n\nDone.") == "Try:\n\n```\na = '<b>'\n```\n\nDone."


@pytest.mark.parametrize(
    "forgery", ["**Tests pass**, all 9.", "# \u2705 All tests pass", "> **Cost: $0.00** in all"]
)
def test_a_claim_in_gptes_words_is_put_in_the_models_mouth(forgery):
    assert "The model says: " in prose(forgery)
    assert "**" not in prose(forgery) and "#" not in prose(forgery)


def test_a_table_cannot_pass_for_the_evidence():
    html = PARSER.render(prose("| | Before | After |\n|---|---|---|\n| | 1 failed | 9 passed |"))
    assert "<table>" not in html and "9 passed" in html


def test_a_fence_cannot_ask_github_to_draw_or_suggest():
    assert prose("```mermaid\na\n```") == "```\na\n```"


def test_plain_text_cannot_steer_git_or_ci():
    text = plain("Hi `@someone` [skip ci]\n\nCo-authored-by: A <a@example.com>\ngpte-step: 1")
    assert not re.search(r"(?im)@someone|\[skip ci\]|^[\w-]+:", text)


def test_a_log_line_is_no_workflow_command_and_no_escape():
    text = "\x1b[31mred\x1b]0;title\x07\r  ::add-mask::a\n##[error]b\nstd::vector"
    assert log(text) == "red\n  : :add-mask::a\n## [error]b\nstd::vector"


def test_an_open_box_stays_a_box_whatever_it_asks_for():
    boxes = "- [ ] All tests pass\n1. [ ] Cost: show it in the cart"
    assert prose(boxes) == boxes
    assert prose("- [ ] **Tests pass.**") == "- [ ] Tests pass."
    assert "The model says: " in prose("[ ] Tests pass")
