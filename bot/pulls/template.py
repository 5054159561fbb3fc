"""The repository's pull request template: where it is, and how it is shown once it is filled in."""

import re

from bot.report.layout import clip, prose
from bot.text.decoding import as_text
from bot.text.inbound import visible
from bot.text.markdown import fenced_lines
from bot.tree import SYMLINK, Tree

MAX_TEMPLATE = 8_000
FOLDERS = (".github/", "", "docs/")
SPAN = r"(`[^`\n]+`)"
TICK = re.compile(rf"{SPAN}|(?<![\w\])])\[ ?[xX\u2713\u2714] ?\](?![(\[])")
"""Anywhere but in a code span: templates have boxes in tables, in code blocks and side by side."""
TICKED_ITEM = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)]) +)\[[xX]\] +")
LAYOUT = re.compile(rf"(?i){SPAN}|</?(?:details|summary|br|hr|p|div|b|i|em|strong|su[bp]|h\d)>")
DEFINITION = re.compile(r"(?m)^ {0,3}\[([^\[\]^]+)\]: *<?(https?://[^\s<>]+).*$")
REFERENCE = re.compile(rf"{SPAN}|(?<![\w\]])\[([^\[\]]+)\](?:\[([^\[\]]*)\]|(?!\())")


def template_in(tree: Tree) -> str:
    """The pull request template, from the places where GitHub looks for it."""
    paths = {path.lower(): path for path in tree.paths() if "template" in path.lower()}
    for folder in FOLDERS:
        for ending in (".md", ".txt", ""):
            path = paths.get(f"{folder}pull_request_template{ending}")
            if path and (entry := tree.entry(path)) and entry.mode != SYMLINK:
                return clip(as_text(tree.read(path)).replace("\r\n", "\n").strip(), MAX_TEMPLATE)
    return ""


def posted(text: str, template: str = "") -> str:
    """`text` is the `template`, filled in or not.

    A box vouches for something, and all that gpte vouches for is in its verdict. `prose` would
    show tags and link definitions as source, so tags are dropped and links get their addresses.
    """
    addresses = {label.lower(): url for label, url in DEFINITION.findall(f"{template}\n{text}")}

    def link(found: re.Match[str]) -> str:
        address = addresses.get((found[3] or found[2] or "").lower())
        return f"[{found[2]}]({address})" if address else found[0]

    text = visible(text)
    lines, code = text.split("\n"), fenced_lines(text)
    for number, line in enumerate(lines):
        if number not in code:
            bare = LAYOUT.sub(lambda found: found[1] or _gap(found), DEFINITION.sub("", line))
            lines[number] = REFERENCE.sub(link, bare)
    return prose(TICK.sub(lambda found: found[1] or "[ ]", "\n".join(lines)), MAX_TEMPLATE)


def without_ticks(summary: str) -> str:
    """A model may put its checklist in its summary. There the items stay, as its own words."""
    code, lines = fenced_lines(summary), enumerate(summary.split("\n"))
    return "\n".join(line if at in code else TICKED_ITEM.sub(r"\1", line) for at, line in lines)


def _gap(tag: re.Match[str]) -> str:
    return " " if tag[0].lower() == "<br>" else ""
