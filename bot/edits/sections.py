"""The blocks that a file's layout shows, whether or not gpte knows its language's definitions."""

import re
from functools import lru_cache
from itertools import takewhile

from rapidfuzz import fuzz, process

from bot.edits.document import Document, indent_of, is_comment, is_prose_file
from bot.text.markdown import fenced_lines

MAX_LINE = 300
MAX_TWINS = 20
MAX_DECORATED = 100
"""In lines, from a decorator to its definition."""

_MARKDOWN = re.compile(r"\.(?:md|mdx|markdown)$")
_FLAT_SECTIONS = (
    (re.compile(r"(?i)(?:^|[/.])(?:docker|container)file\b[^/]*$"), re.compile(r"(?i)from ()")),
    (re.compile(r"\.sql$"), re.compile(r"(?i)(?:create|alter|drop|insert|update|delete) ()")),
    (_MARKDOWN, re.compile(r"(#{1,6}) \S")),
    (re.compile(r"\.adoc$"), re.compile(r"(=+) \S")),
    (re.compile(r"\.tex$"), re.compile(r"\\((?:sub)*)section\b")),
)
"""Files whose sections are not indented, and how one starts. A longer group is a lower rank."""
_UNDERLINE = re.compile(r"([-=~^*+#\"'])\1{2,}")
_DIRECTIVE = re.compile(r"\.\. |[=!?:]{3}")
"""What opens a block in prose, where other deeper lines only go on with a sentence or a list."""
_DECORATOR = re.compile(r"@[\w.]+(?:\(.*)?|#\[\w.*")
_DOLLAR_QUOTE = re.compile(r"\$\w*\$")
_CLOSER = re.compile(r"[})\]]|</|(?:end|fi|done|esac)\b")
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


def is_decorator(key: str) -> bool:
    return _DECORATOR.fullmatch(key) is not None and not key.endswith(" {")


def decorated(document: Document, own: int) -> int:
    """The row of the definition that a decorator stands over. Any other row stands for itself."""
    keys = document.keys
    if not is_decorator(keys[own]):
        return own
    for row in range(own + 1, min(own + MAX_DECORATED, len(keys))):
        key = keys[row]
        goes_on = key[:1] in ("", "@", ")", "]", "}") or is_decorator(key)
        if goes_on or is_comment(key, document.path):
            continue
        if _depth(document, row) <= _depth(document, own):
            return row
    return own


def preamble(document: Document, own: int) -> range:
    """The decorators and comments that stand over the definition at `own`."""
    start, keys = own, document.keys
    for row in reversed(range(max(0, own - MAX_DECORATED), own)):
        if _depth(document, row) > _depth(document, own) + 1:
            continue
        adjoins = is_comment(keys[row], document.path) and not any(keys[row + 1 : start])
        if adjoins or (is_decorator(keys[row]) and decorated(document, row) == own):
            start = row
    return range(start, own)


def closes(document: Document, own: int, row: int) -> bool:
    """Whether the row, which is the first past the block at `own`, is its `}` or `end`."""
    is_level = _depth(document, row) == _depth(document, own)
    return is_level and _CLOSER.match(document.keys[row]) is not None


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
            return None if row in _quoted(document) else len(found[1])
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
    is_title = is_title and is_prose_file(document.path) and row not in _quoted(document)
    return found[1] if is_title else ""


@lru_cache(maxsize=2)
def _quoted(document: Document) -> set[int]:
    """The rows that start no section, whatever they say: fenced code, or SQL between `$$`."""
    if _MARKDOWN.search(document.path):
        return fenced_lines("\n".join(document.lines))
    rows, quote, start = set[int](), "", 0
    # MySQL has no such quotes, and ends statements with `$$` after `DELIMITER $$`.
    if not document.path.endswith(".sql") or "delimiter $$" in map(str.lower, document.keys):
        return rows
    for row, key in enumerate(document.keys):
        for mark in _DOLLAR_QUOTE.findall(key.partition("--")[0]):
            if not quote:
                quote, start = mark, row
            elif mark == quote:
                quote = ""
                rows.update(range(start + 1, row + 1))
    return rows


def _depth(document: Document, row: int) -> int:
    return len(indent_of(document.lines[row]))


def _marks(key: str) -> str:
    return re.sub(r"[\w\s./-]", "", key)
