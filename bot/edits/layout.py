"""The blocks that a file's layout shows, whether or not gpte knows its language's definitions."""

import re
from itertools import takewhile

from rapidfuzz import fuzz, process

from bot.edits.document import Document, indent_of, is_comment, is_prose_file

MAX_LINE = 300
MAX_TWINS = 20

_FLAT_SECTIONS = (
    (re.compile(r"(?i)(?:^|[/.])(?:docker|container)file(?:\.[^/]+)?$"), re.compile(r"FROM ()")),
    (re.compile(r"\.sql$"), re.compile(r"(?i)create ()")),
    (re.compile(r"\.adoc$"), re.compile(r"(=+) \S")),
    (re.compile(r"\.tex$"), re.compile(r"\\((?:sub)*)section\b")),
)
"""Files whose sections are not indented, and how one starts. A longer group is a lower rank."""
_UNDERLINE = re.compile(r"([-=~^*+#\"'])\1{2,}")
_TOKEN = re.compile(r"[\w.-]+|\S")


def heads_lines(document: Document, row: int) -> bool:
    """Whether the row starts a section, or has deeper lines under it."""
    if _starts_section(document, row):
        return True
    if is_prose_file(document.path) or is_comment(document.keys[row], document.path):
        return False
    below = document.filled_before(row + 1)
    if not document.keys[row] or below == len(document.filled):
        return False
    return _depth(document, document.filled[below]) > _depth(document, row)


def section_end(document: Document, own: int) -> int | None:
    """The first row past the section that `own` starts, if it starts one that is not indented."""
    rows = range(own + 1, len(document.lines))
    if (rank := _rank(document, own)) is not None:
        ends = (row for row in rows if _rank(document, row) in range(rank + 1))
    elif mark := _underline(document, own):
        # Underlines rank in the order in which they first appear.
        marks = filter(None, (_underline(document, row) for row in range(own)))
        outer = {mark, *takewhile(mark.__ne__, marks)}
        ends = (row for row in rows if _underline(document, row) in outer)
    else:
        return None
    return next(ends, rows.stop)


def are_peers(document: Document, own: int, row: int) -> bool:
    """Whether the row heads lines of its own, and is built like the one at `own`."""
    if _starts_section(document, own):
        return _starts_section(document, row)
    if not heads_lines(document, row):
        return False
    one, other = (document.keys[at][:MAX_LINE] for at in (own, row))
    same_marks = _marks(one) == _marks(other) != ""
    return same_marks or _TOKEN.findall(one)[:1] == _TOKEN.findall(other)[:1]


def has_twin(document: Document, key: str) -> bool:
    """Whether a line that heads others is this one but for a word, such as its name."""
    words = _TOKEN.findall(key)
    alike = process.extract(key, document.positions.keys(), scorer=fuzz.ratio, limit=MAX_TWINS)
    for other, _, _ in alike:
        theirs = _TOKEN.findall(other[:MAX_LINE])
        if 1 < len(words) == len(theirs) and sum(map(str.__ne__, words, theirs)) == 1:
            rows = (document.filled[at] for at in document.positions[other][:MAX_TWINS])
            if any(heads_lines(document, row) for row in rows):
                return True
    return False


def _starts_section(document: Document, row: int) -> bool:
    return _rank(document, row) is not None or bool(_underline(document, row))


def _rank(document: Document, row: int) -> int | None:
    for files, start in _FLAT_SECTIONS:
        if (found := start.match(document.lines[row])) and files.search(document.path):
            return len(found[1])
    return None


def _underline(document: Document, row: int) -> str:
    """The mark that underlines a title at this row, if any."""
    below = document.lines[row + 1].rstrip() if row + 1 < len(document.lines) else ""
    found = _UNDERLINE.fullmatch(below)
    is_title = document.keys[row][:1] not in ("", "#")  # Under a `#` title, it is only a rule.
    return found[1] if found and is_title and is_prose_file(document.path) else ""


def _depth(document: Document, row: int) -> int:
    return len(indent_of(document.lines[row]))


def _marks(key: str) -> str:
    return re.sub(r"[\w\s./-]", "", key)
