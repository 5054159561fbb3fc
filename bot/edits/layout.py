"""The blocks that a file's layout shows, whether or not gpte knows its language's definitions."""

import re
from itertools import takewhile

from rapidfuzz import fuzz, process

from bot.edits.document import Document, indent_of, is_comment, is_prose_file

MAX_LINE = 300
MAX_TWINS = 20
MAX_DECORATED = 100
"""In lines, from a decorator to its definition."""

_MARKDOWN = re.compile(r"\.(?:md|mdx|markdown)$")
_FLAT_SECTIONS = (
    (re.compile(r"(?i)(?:^|[/.])(?:docker|container)file\b[^/]*$"), re.compile(r"(?i)from ()")),
    (re.compile(r"\.sql$"), re.compile(r"(?i)(?:create|alter|insert) ()")),
    (_MARKDOWN, re.compile(r"(#{1,6}) \S")),
    (re.compile(r"\.adoc$"), re.compile(r"(=+) \S")),
    (re.compile(r"\.tex$"), re.compile(r"\\((?:sub)*)section\b")),
)
"""Files whose sections are not indented, and how one starts. A longer group is a lower rank."""
_UNDERLINE = re.compile(r"([-=~^*+#\"'])\1{2,}")
_DIRECTIVE = re.compile(r"\.\. |[=!?:]{3}")
"""What opens a block in prose, where other deeper lines only go on with a sentence or a list."""
_DECORATOR = re.compile(r"@[\w.]+(?:\(.*)?")
_TOKEN = re.compile(r"[\w.-]+|\S")


def heads_lines(document: Document, row: int) -> bool:
    """Whether the row starts a section, or has deeper lines under it."""
    if starts_section(document, row):
        return True
    if is_prose_file(document.path):
        if not _DIRECTIVE.match(document.keys[row]):
            return False
    elif is_comment(document.keys[row], document.path):
        return False
    row = decorated(document, row)
    below = document.filled_before(row + 1)
    if not document.keys[row] or below == len(document.filled):
        return False
    return _depth(document, document.filled[below]) > _depth(document, row)


def decorated(document: Document, own: int) -> int:
    """The row of the definition that a decorator stands over. Any other row stands for itself."""
    keys = document.keys
    if not _DECORATOR.fullmatch(keys[own]) or keys[own].endswith(" {"):
        return own
    for row in range(own + 1, min(own + MAX_DECORATED, len(keys))):
        if _depth(document, row) <= _depth(document, own) and keys[row][:1].isalpha():
            return row
    return own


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
    if starts_section(document, own):
        return starts_section(document, row)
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


def starts_section(document: Document, row: int) -> bool:
    return _rank(document, row) is not None or bool(_underline(document, row))


def _rank(document: Document, row: int) -> int | None:
    for files, start in _FLAT_SECTIONS:
        if (found := start.match(document.lines[row])) and files.search(document.path):
            return len(found[1])
    if _MARKDOWN.search(document.path):
        return {"=": 1, "-": 2}.get(_underline(document, row))
    return None


def _underline(document: Document, row: int) -> str:
    """The mark that underlines a title at this row, if any."""
    below = document.lines[row + 1].rstrip() if row + 1 < len(document.lines) else ""
    found = _UNDERLINE.fullmatch(below)
    if not found or (_MARKDOWN.search(document.path) and found[1] not in "=-"):
        return ""
    is_title = document.keys[row][:1] not in ("", "#")  # Under a `#` title, it is only a rule.
    return found[1] if is_title and is_prose_file(document.path) else ""


def _depth(document: Document, row: int) -> int:
    return len(indent_of(document.lines[row]))


def _marks(key: str) -> str:
    return re.sub(r"[\w\s./-]", "", key)
