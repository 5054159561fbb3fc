"""Which function, class, section or stanza a line opens, and where that block ends."""

import re
from functools import lru_cache

from bot.edits import sections
from bot.edits.document import Document, fold, indent_of, is_comment, is_prose_file
from bot.edits.hunks import Hunk
from bot.edits.sections import MAX_LINE
from bot.project.definitions import definitions, name_defined
from bot.project.file_kinds import is_code

MAX_ANCHOR = 4
"""A longer hunk that changes nothing shows code for its own sake."""
WITH_SECTIONS = (".toml", ".lock", ".ini", ".cfg", ".conf", ".editorconfig")
MARKDOWN_TITLE = re.compile(r"(#{1,6}) \S")
GIVEN = re.compile(
    r"(?:[a-z]+ ){0,3}([\w.$-]+)(?:(?:: [^=]+)? [:+]?=|:) .*(?:[\[({`,]|=>|\{\}|\.{3}[ \])}]*)"
)
"""A value that goes on below or is left out, as in `const save = useMutation({`."""

_SECTION = re.compile(r"(\[\[?[\w.\"': /*-]+\]\]?)(?: #.*)?")
_ANY_SECTION = re.compile(r"(\[\[?[A-Za-z_*{][^\]]*\]\]?)(?: [#;].*)?")
"""As `[target.'cfg(unix)'.dependencies]` or `[*.{js,ts}]`. In other files, it may be a list."""
_STANZA = re.compile(r"""["']?([\w./@${}-]+)["']?:(?: ?[\[{]| &\w+)?(?: #.*)?""")
_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)")
_TITLED_BLOCK = re.compile(r"""([\w.]+[ (]["'`].*["'`]).*(?:\{| do)""")
"""As in `describe("cart", () => {` or `resource "bucket" "logs" {`."""
_ASSIGNED_BLOCK = re.compile(r"(?:export )?(?:const |let |var )?([\w.$-]+)(?:: [^=]+)? :?= [\[({]")
_QUOTED = re.compile(r"""(["'`])(.*?)\1""")
_ASSIGNED_CLASS = re.compile(r"module\.exports = class (?!extends )(\w+)")
_LIST_ITEM = re.compile(r"- [\w-]+: \S.*")


@lru_cache(maxsize=4096)
def title(key: str, path: str) -> str | None:
    """The name of the function, type, section or stanza that a folded line opens, if any."""
    key = key[:MAX_LINE]
    if is_prose_file(path) and MARKDOWN_TITLE.match(key):
        return key
    if is_comment(key, path):
        return None
    if section := _section(key, path):
        return section
    if stanza := _STANZA.fullmatch(key):
        return None if stanza[1] in ("else", "try", "except", "finally") else stanza[1]
    if key.startswith(("impl ", "impl<")):
        return key.removesuffix(" {")
    if path.endswith((".yml", ".yaml")) and _LIST_ITEM.fullmatch(key):
        return key
    if assigned := _ASSIGNED_CLASS.match(key):
        return assigned[1]
    if block := _TITLED_BLOCK.fullmatch(key) or _ASSIGNED_BLOCK.fullmatch(key):
        return block[1]
    # Some forms define a name only at the margin. Others, like `save: function`, need an indent.
    found = definitions(path, f"{key}\n {key}".encode(errors="replace"))
    defined = [definition.name for definition in found if definition.defines != "value"]
    name = name_defined(key) or next(iter(defined), None)
    if name and (receiver := _RECEIVER.match(key)):
        return f"{receiver[1]}.{name}"
    return name


def other_name(key: str, path: str) -> str | None:
    """The variable that a block is given to, or the strings in its title, joined by dots."""
    if block := _TITLED_BLOCK.fullmatch(key[:MAX_LINE]):
        return ".".join(text for _, text in _QUOTED.findall(block[1]))
    given = GIVEN.fullmatch(key[:MAX_LINE]) if is_code(path) else None
    return given[1] if given else None


def is_section(text: str, path: str) -> bool:
    """Whether the line opens a section of a file such as TOML or INI. In code, it is a list."""
    is_flat = not indent_of(text) and not is_code(path)
    return is_flat and _section(fold(text[:MAX_LINE]), path) is not None


def _section(key: str, path: str) -> str | None:
    found = _SECTION.fullmatch(key)
    if not found and path.endswith(WITH_SECTIONS):
        found = _ANY_SECTION.fullmatch(key[:MAX_LINE])
    return found[1] if found else None


def anchor(hunk: Hunk) -> tuple[str, ...]:
    """The headings for the next hunk, if this one only shows the start of a block."""
    shown = [text for text in hunk.old if text.strip()]
    if hunk.texts("+") or hunk.texts("-") or not 0 < len(shown) <= MAX_ANCHOR:
        return ()
    outermost = min(reversed(shown), key=lambda text: len(indent_of(text)))
    # Only the file can tell whether a line without a title opens a block.
    may_open = outermost == shown[0] or title(fold(outermost), hunk.path)
    return (*hunk.headings, fold(outermost)) if may_open else hunk.headings


def opens_block(document: Document, row: int) -> bool:
    if title(document.keys[row], document.path):
        return True
    return not is_prose_file(document.path) and document.keys[row].endswith(("{", ":"))


def block_end(document: Document, own: int) -> int:
    """The first row that is past the block which `own` opens."""
    ends, lines = document.block_ends, document.lines
    if own not in ends:
        head = sections.decorated(document, own)
        rows = range(head + 1, len(lines))
        past = (row for row in rows if ends_block(document, head, lines[row]))
        ends[own] = sections.section_end(document, own) or next(past, rows.stop)
    return ends[own]


def ends_block(document: Document, own: int, text: str) -> bool:
    """Whether such a line would be past the block which the row `own` opens."""
    head = document.keys[own]
    if _section(head, document.path):
        return _section(document.key(text), document.path) is not None
    if is_prose_file(document.path) and (rank := MARKDOWN_TITLE.match(head)):
        other = MARKDOWN_TITLE.match(document.key(text))
        return other is not None and len(other[1]) <= len(rank[1])
    if len(indent_of(text)) > len(indent_of(document.lines[own])):
        return False
    key = document.key(text)
    goes_on = key[:1] in ("", ")", "]", ">", "{") and not key.startswith(("{%", "{{"))
    return not goes_on and not is_comment(key, document.path)


def stanza_of(document: Document, own: int, text: str) -> int | None:
    """The row that opens the block or section in which such a line stands at the row `own`."""
    depth = len(indent_of(text))
    for row in reversed(range(own)):
        key = document.keys[row]
        is_outer = len(indent_of(document.lines[row])) < depth
        opens = is_outer or _section(key, document.path)
        if key and opens and not is_comment(key, document.path):
            return row
    return None
