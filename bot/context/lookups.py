"""Reads the model's requests to see more, from a reply that holds no edit."""

import re
from dataclasses import dataclass
from typing import Literal

_FENCE = re.compile(r"\s*(?P<fence>`{3,}|~{3,})\s*(?P<tag>[^`]*?)\s*")
_TAG = re.compile(r"look[-_ ]?ups?", re.IGNORECASE)
_ELEMENT = re.compile(r"^ *<(/?)lookups?>[ \r]*$", re.IGNORECASE | re.MULTILINE)
_REQUEST = re.compile(
    r"(?:[-*] |\d+[.)] )?\**(?P<verb>read|search|list|ls|cat|open|view|grep|find)"
    r"\**:?\**\s+(?P<rest>.+)",
    re.IGNORECASE,
)
_RANGE = re.compile(
    r"(?P<path>.+?)(?:: ?L?|#L|,? \(?lines? | (?=\d+-))(?P<first>\d{1,9})"
    r"(?P<to> ?(?:[-\u2013:,]|\.\.|to) ?L?(?P<last>\d{1,9}|end)?)?\)?",
    re.IGNORECASE,
)
_PLAIN_TAGS = ("", "text", "txt", "plaintext")
AROUND = 30
"""Lines either side, when one line is asked for."""
LAST_LINE = 999_999_999


@dataclass(frozen=True)
class Lookup:
    verb: Literal["read", "search"]
    target: str
    lines: tuple[int, int] | None = None

    def __str__(self) -> str:
        if not self.lines:
            return f"{self.verb} {self.target}"
        first, last = self.lines
        return f"{self.verb} {self.target}:{first}-{'' if last == LAST_LINE else last}"


def parse_lookup_block(body: str) -> list[Lookup]:
    """The look-ups in the text between a `lookup` block's fences. Other lines are skipped."""
    found = (_parse(line.strip()) for line in body.split("\n"))
    return list(dict.fromkeys(filter(None, found)))


def parse_lookups(reply: str) -> list[Lookup]:
    """From blocks tagged `lookup`, or from a reply or its only block if that holds nothing else."""
    prose, blocks = _split(_ELEMENT.sub(lambda tag: "```" if tag[1] else "```lookup", reply))
    tagged = [line for tag, lines in blocks if _TAG.fullmatch(tag) for line in lines]
    if tagged:
        return list(dict.fromkeys(filter(None, map(_parse, tagged))))
    if len(blocks) > 1 or (blocks and blocks[0][0].lower() not in _PLAIN_TAGS):
        return []
    lines = [line for line in (blocks[0][1] if blocks else prose) if line]
    headed = bool(lines and _TAG.fullmatch(lines[0].rstrip(":")))
    found = [_parse(line) if headed or _unmistakable(line) else None for line in lines[headed:]]
    # An answer may quote the shell's own `read NAME`.
    quoted = blocks and any(prose) and all(re.fullmatch(r"read -?\w+", line) for line in lines)
    return list(dict.fromkeys(filter(None, found))) if all(found) and not quoted else []


def _split(reply: str) -> tuple[list[str], list[tuple[str, list[str]]]]:
    """The lines outside any fence, and each outermost block's tag and lines."""
    prose: list[str] = []
    blocks: list[tuple[str, list[str]]] = []
    fence, margin = "", 0
    for line in reply.split("\n"):
        found = _FENCE.fullmatch(line) if len(line) < 200 else None
        indent = len(line) - len(line.lstrip())
        if found and not fence:
            fence, margin = found["fence"], indent
            blocks.append((found["tag"], []))
        # In a diff of a Markdown file, an indented fence is context and closes nothing.
        elif found and found["fence"].startswith(fence) and not found["tag"] and indent <= margin:
            fence = ""
        elif not fence and line.startswith(("@@ ", "+++ ", "<<<<<<< ")):
            return [], []
        else:
            (blocks[-1][1] if fence else prose).append(line.strip())
    return prose, blocks


def _parse(line: str) -> Lookup | None:
    found = _REQUEST.fullmatch(_unquoted(line)) if len(line) < 1000 else None
    if not found:
        return None
    if found["verb"].lower() in ("search", "grep", "find"):
        return Lookup("search", _unquoted(found["rest"]))
    rest = _unquoted(re.sub(r"\s+(#|//) .*", "", found["rest"]))
    ranged = _RANGE.fullmatch(rest)
    if not ranged:
        return Lookup("read", rest)
    first = int(ranged["first"])
    if ranged["to"]:
        last = int(ranged["last"]) if (ranged["last"] or "").isdigit() else LAST_LINE
    else:
        first, last = first - AROUND, first + AROUND
    lines = max(1, min(first, last)), max(1, first, last)
    return Lookup("read", _unquoted(ranged["path"]), lines)


def _unmistakable(line: str) -> bool:
    """Outside a tagged block, "Read the guide." and "Search is slow." are sentences."""
    lookup, found = _parse(line), _REQUEST.fullmatch(_unquoted(line))
    if not (lookup and found and found["verb"].lower() in ("read", "search")):
        return False
    one_word = " " not in lookup.target and not re.search(r"\w[.!?]$", lookup.target)
    if lookup.verb == "read":
        return one_word and (not found["verb"].istitle() or bool(re.search("[./]", lookup.target)))
    quoted = lookup.target != found["rest"]
    return one_word or quoted or not (found["verb"].istitle() or line.endswith((".", "?", "!")))


def _unquoted(text: str) -> str:
    quoted = len(text) > 2 and text[0] in "`\"'" and text[-1] == text[0]
    return text[1:-1] if quoted and text[0] not in text[1:-1] else text
