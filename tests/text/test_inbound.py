import pytest

from bot.text.inbound import outside_code, visible


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- SECRET -->",
        "\n\n<!--\n\nSECRET\n\n```\nSECRET\n```\n-->\n\n",
        "<?SECRET ?>",
        "<![CDATA[SECRET]]>",
        '<span title="SECRET">b</span>',
        '<span title="a > SECRET">b</span>',
        "<span hidden><span>b</span>SECRET</span>",
        '\n\n<div style="display:none">\n\n```\nSECRET\n```\n\n</div>\n\n',
        "\n\n<div>`<!-- SECRET -->`</div>\n\n",
        "<note SECRET is here>",
        '<img alt="SECRET" src="https://example.com/a.png">',
        "![SECRET](https://example.com/a.png)",
        "![SECRET [b] c](https://example.com/a.png 'SECRET')",
        '[b](https://example.com "SECRET")',
        "[](https://example.com/SECRET)",
        "\n\n[//]: # (SECRET)\n\n",
        "\n\n> [note]: <> 'a\n> SECRET'\n\n",
        "\n\n[^note]: SECRET is here\n\n",
        "\n\n```python SECRET\nb\n```\n\n",
        "\n\n| b |\n|---|\n| c | SECRET |\n\n",
        "\\`<!-- SECRET -->`",
        "`b\n\n<!-- SECRET --> `",
        "\n    <!-- SECRET -->",
    ],
)
def test_what_github_hides_is_dropped(hidden):
    seen = visible(f"start {hidden} end")
    assert "SECRET" not in seen
    assert seen.startswith("start") and seen.endswith("end")


def test_an_unclosed_comment_hides_the_rest():
    assert visible("a\n\n<!-- b\n\nc").strip() == "a"


@pytest.mark.parametrize(
    "mark", ["\u200b", "\u200d", "\u202e", "\U000e0041", "\ufe01", "&#8203;", "&#xE0041;", "&zwnj;"]
)
def test_invisible_characters_are_dropped(mark):
    assert visible(f"a{mark}b") == "ab"


def test_a_message_cannot_ride_on_an_emoji():
    assert visible("\U0001f600\U000e0148\U000e0149") == "\U0001f600"


@pytest.mark.parametrize(
    "text",
    [
        "```html\n<!-- kept -->\n<b hidden>&#8203;</b>\n```",
        "1. Step\n\n   ```\n   <!-- kept -->\n   ```\n",
        "Text\n\n    <!-- kept -->\n",
        "Use `<!-- kept -->` or ``a ` <i x='y'>``.",
        "List<T>, Map<String, Int>, vector<unsigned int>, Box<T extends Foo>, a < b && c > d",
        "The <script> tag and an open <!-- are shown.",
        "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 \u0915\u094d\u200d\u0937 日本語",
        "\U0001f469\u200d\U0001f4bb \u2764\ufe0f\u200d\U0001f525 1\ufe0f\u20e3",
        "See [the docs][1] and [this](https://example.com/a_(b)).\n\n[1]: https://example.com\n",
        "| a | b |\n|---|---|\n| `c` | d |\n",
        "<details><summary>Log</summary>\n\nshown on a click\n\n</details>",
    ],
)
def test_what_github_shows_is_intact(text):
    assert visible(text) == text


def test_an_image_keeps_its_address():
    assert visible('<img alt="a" src="https://example.com/a">') == "![](https://example.com/a)"


@pytest.mark.parametrize(
    "text",
    [
        "> /gpte",
        "    /gpte",
        "\t/gpte",
        "```\n/gpte\n```",
        "~~~\r\n/gpte\r\n",
        "````\n```\n/gpte\n````",
        "- ```\n  /gpte\n  ```",
        "<!--\n/gpte\n-->",
        "<pre>\n/gpte\n</pre>",
    ],
)
def test_quotes_code_and_comments_hold_no_command(text):
    assert not [line for _, line in outside_code(text) if "/gpte" in line]


@pytest.mark.parametrize(
    "before",
    ["> quoted", "```\r\na\r\n```\r", "```a```", "<!-- a -->", "`<!--`", "> ```", "a <prefix>"],
)
def test_the_line_after_them_is_outside(before):
    assert outside_code(f"{before}\n  /gpte fix")[-1] == (before.count("\n") + 1, "  /gpte fix")
