"""Which function, class, section or stanza a line opens, and which lines stand under a heading."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import takewhile

from bot.edits import sections
from bot.edits.document import Document, fold, indent_of, is_comment, is_data_file, is_prose_file
from bot.edits.hunks import Hunk
from bot.project.definitions import definitions, name_defined
from bot.project.file_kinds import is_code

MAX_LINE = 300
MAX_NAMESAKES = 500
MAX_ANCHOR = 4
"""A longer hunk that changes nothing shows code for its own sake."""
SHORTENED = 40
"""Git cuts a heading at 80 bytes, so one this long may be only the start of its line."""

_SECTION = re.compile(r"(\[\[?[\w.\"': /*-]+\]\]?)(?: #.*)?")
_ANY_SECTION = re.compile(r"(\[\[?[A-Za-z_*{][^\]]*\]\]?)(?: [#;].*)?")
"""As `[target.'cfg(unix)'.dependencies]` or `[*.{js,ts}]`. In other files, it may be a list."""
_WITH_SECTIONS = (".toml", ".lock", ".ini", ".cfg", ".conf", ".editorconfig")
_SECTION_AMONG_WORDS = re.compile(r"(?:[A-Za-z]+ ){0,3}(\[\[?[^\[\]]+\]\]?) ?(.*)")
_STANZA = re.compile(r"""["']?([\w./@${}-]+)["']?:(?: ?[\[{]| &\w+)?(?: #.*)?""")
_MARKDOWN_TITLE = re.compile(r"(#{1,6}) \S")
_KINDS = {"async", "get", "set", "static"}
_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)")
_TITLED_BLOCK = re.compile(r"""([\w.]+[ (]["'`].*["'`]).*(?:\{| do)""")
"""As in `describe("cart", () => {` or `resource "bucket" "logs" {`."""
_GIT_HEADING = re.compile(r"[A-Za-z_$]")
"""Unless it is told the language, git takes only such lines for headings."""
_ASSIGNED_BLOCK = re.compile(r"(?:export )?(?:const |let |var )?([\w.$-]+)(?:: [^=]+)? :?= [\[({]")
_GIVEN = re.compile(
    r"(?:[a-z]+ ){0,3}([\w.$-]+)(?:(?:: [^=]+)? [:+]?=|:) .*(?:[\[({`,]|=>|\{\}|\.{3}[ \])}]*)"
)
"""A value that goes on below or is left out, as in `const save = useMutation({`."""
_DECLARED = re.compile(r"(?:export )?(?:const|let|var|val) ([\w$]+)(?: =)?")
_QUOTED = re.compile(r"""(["'`])(.*?)\1""")
_ASSIGNED_CLASS = re.compile(r"module\.exports = class (?!extends )(\w+)")
_LIST_ITEM = re.compile(r"- [\w-]+: \S.*")
_SETTING = re.compile(r"""["']?([\w.-]+)["']? ?[=:] ?(["']?)([^"'\[{]+?)\2,?(?: #.*)?""")
_ELEMENT = re.compile(r"<([\w.:-]+)>([^<]+)</\1>")
_BARE_NAME = re.compile(r"\w[\w-]*(?:(?:\.|::|#)[\w-]+)*(?:\(\))?")
_WRAPPED = re.compile(
    r"(?:(?:#|//) )?(?:(?P<place>[Ii]n|[Ii]nside|[Ww]ithin) (?:the )?)?(?P<name>.+?)"
    r"(?(place)(?: function| method| class)?)"  # Without "in", "new method" is a remark.
)
_CLASS_FIRST = re.compile(r"(?:class )?(?P<owner>\w+)(?:[:,]| >) (?P<member>.+)")
_CLASS_LAST = re.compile(
    r"(?P<member>.+?) (?:(?:# |// |\()(?:in )?|in |of )(?:class )?(?P<owner>\w+)\)?"
)
_IDENTIFIER = re.compile(r"[A-Za-z0-9][_A-Z]\w*[a-z]|[a-z]_|\(\)")
"""Marks of a name from code, which a word such as "imports" lacks."""
_SORTS = {"class", "function", "method", "struct", "interface", "target", "job", "service"}
_FILLERS = {"in", "inside", "within", "the", *_SORTS}
_TRAIT_FOR_TYPE = re.compile(r"<(\w+) as (\w+)>.*")


@lru_cache(maxsize=4096)
def title(key: str, path: str) -> str | None:
    """The name of the function, type, section or stanza that a folded line opens, if any."""
    key = key[:MAX_LINE]
    if is_prose_file(path) and _MARKDOWN_TITLE.match(key):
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


def is_section(text: str, path: str) -> bool:
    """Whether the line opens a section of a file such as TOML or INI. In code, it is a list."""
    is_flat = not indent_of(text) and not is_code(path)
    return is_flat and _section(fold(text[:MAX_LINE]), path) is not None


def _section(key: str, path: str) -> str | None:
    found = _SECTION.fullmatch(key)
    if not found and path.endswith(_WITH_SECTIONS):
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
    if is_prose_file(document.path) and (rank := _MARKDOWN_TITLE.match(head)):
        other = _MARKDOWN_TITLE.match(document.key(text))
        return other is not None and len(other[1]) <= len(rank[1])
    if len(indent_of(text)) > len(indent_of(document.lines[own])):
        return False
    key = document.key(text)
    goes_on = key[:1] in ("", ")", "]", ">", "{") and not key.startswith(("{%", "{{"))
    return not goes_on and not is_comment(key, document.path)


class Heading:
    """The text after a hunk's `@@`, looked up in the file."""

    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.text = document.key(text)
        self.title = title(self.text, document.path) or title(self.text + " {", document.path)
        self.rows = self._rows()

    @cached_property
    def binds(self) -> bool:
        """Whether it names a block of code. Models also write remarks and stray lines there."""
        if self.rows:
            return any(
                opens_block(self.document, row) or sections.heads_lines(self.document, row)
                for row in self.rows
            )
        if self.title is not None or self.text.endswith(" {") or sections.is_decorator(self.text):
            return True
        if self._variable and (self.text.endswith("{") or _DECLARED.fullmatch(self.text)):
            return True
        return sections.has_twin(self.document, self.text[:MAX_LINE])

    @property
    def block(self) -> range | None:
        """Its lines, if it stands only once."""
        return (
            range(self.rows[0], block_end(self.document, self.rows[0]))
            if len(self.rows) == 1
            else None
        )

    def holds(self, row: int) -> bool:
        """Whether the row is the heading's own, or is in or closes the block that it opens."""
        above = bisect_left(self.rows, row + 1)
        if not above:
            return False
        own = self.rows[above - 1]
        end = block_end(self.document, own)
        return row < end or (row == end and sections.closes(self.document, own, row))

    def follows(self, row: int) -> bool:
        """Whether the row is among the decorators and comments over its block."""
        below = bisect_left(self.rows, row + 1)
        return below < len(self.rows) and row in sections.preamble(self.document, self.rows[below])

    def precedes(self, row: int) -> bool:
        """Whether it is the last of its rank above the row, which is how git picks a heading."""
        above = bisect_left(self.rows, row)
        if not above:
            return False
        start, lines = self.rows[above - 1], self.document.lines
        between: Iterable[int] = range(block_end(self.document, start), row)
        if _GIT_HEADING.match(lines[start]) and not sections.starts_section(self.document, start):
            between = (other for other in between if _GIT_HEADING.match(lines[other]))
        return not any(self.is_rival(start, other) for other in between)

    def is_rival(self, own: int, row: int) -> bool:
        """Whether the row opens a block that is not inside the one at `own`."""
        document = self.document
        is_past = row == block_end(document, own) or ends_block(document, own, document.lines[row])
        if not is_past:
            return False
        if opens_block(document, row):
            return True
        # Told the language, git passes over other blocks on its way up to a definition.
        if title(document.keys[own], document.path):
            return sections.are_peers(document, own, row)
        return sections.heads_lines(document, row)

    def _rows(self) -> list[int]:
        """The lines that it could stand for: itself, a longer line, or one with the same title."""
        document = self.document
        forms = ("{}", "[{}]", "[[{}]]", "- {}", "impl {} {{")
        spellings = (form.format(self.text) for form in forms)
        keys = [key for key in spellings if key in document.loose][:1] or self._continuations()
        if not keys and (wanted := self._wanted_title()):
            word = wanted.rpartition(".")[2]
            namesakes = [key for key in document.positions if word in key][:MAX_NAMESAKES]
            alike = (key for key in namesakes if _kinds(self.text, word) <= _kinds(key, word))
            keys = [key for key in alike if title(key, document.path) == wanted]
        rows = (document.filled[at] for key in keys for at in document.positions[key])
        return sorted(rows) or self._blocks_called(self._variable or self._wanted_title())

    def _blocks_called(self, wanted: str | None) -> list[int]:
        """The blocks that have this name, or the heading's whole text, but not as their title."""
        document, name = self.document, wanted or self.text
        word = name.rpartition(".")[2]
        namesakes = [key for key in document.positions if word in key][:MAX_NAMESAKES]
        keys = (key for key in namesakes if _other_name(key, document.path) == name)
        rows = (document.filled[at] for key in keys for at in document.positions[key])
        return sorted(row for row in rows if sections.heads_lines(document, row))

    @cached_property
    def _variable(self) -> str | None:
        """The name that it declares or gives a value to."""
        key = self.text[:MAX_LINE]
        found = _DECLARED.fullmatch(key) or _GIVEN.fullmatch(key)
        return found[1] if found and is_code(self.document.path) else None

    def _wanted_title(self) -> str | None:
        if _BARE_NAME.fullmatch(self.text):
            return self.text.removesuffix("()")
        return self.title

    def _continuations(self) -> list[str]:
        keys, size = self.document.sorted_keys, len(self.text)
        start, end = (bisect_left(keys, self.text + last) for last in ("", "\U0010ffff"))
        if size >= SHORTENED:
            return keys[start:end]
        if _MARKDOWN_TITLE.match(self.text):
            return []
        return [key for key in keys[start:end] if key[size] in " (:"]


def _other_name(key: str, path: str) -> str | None:
    """The variable that a block is given to, or the strings in its title, joined by dots."""
    if block := _TITLED_BLOCK.fullmatch(key[:MAX_LINE]):
        return ".".join(text for _, text in _QUOTED.findall(block[1]))
    given = _GIVEN.fullmatch(key[:MAX_LINE]) if is_code(path) else None
    return given[1] if given else None


def _kinds(key: str, name: str) -> set[str]:
    """The words before a definition's name that tell it from a twin of the same name."""
    words = re.findall(r"[\w$]+", key[:MAX_LINE])
    return _KINDS.intersection(words[: words.index(name)]) if name in words else set()


class SettingHeading(Heading):
    """A heading such as `name = "two"`. It stands for the stanza that holds it."""

    def __init__(self, document: Document, text: str) -> None:
        self.document, self.text, self.title = document, document.key(text), None
        wanted = _setting(self.text, document.path)
        assert wanted
        similar = [key for key in document.positions if wanted[0] in key]
        settings = {key: _setting(key, document.path) for key in similar}
        namesakes = [key for key, found in settings.items() if found and found[0] == wanted[0]]
        places = (
            at for key in namesakes if settings[key] == wanted for at in document.positions[key]
        )
        self._own_rows = sorted(document.filled[at] for at in places)[:MAX_NAMESAKES]
        stanzas = {stanza_of(document, row, document.lines[row]) for row in self._own_rows}
        self.rows = sorted(row for row in stanzas if row is not None)
        self._binds = bool(namesakes) and None not in stanzas

    @cached_property
    def binds(self) -> bool:
        """Not if it stands at the top level, or if the file has no such setting with any value."""
        return self._binds

    def precedes(self, row: int) -> bool:
        lines = self.document.lines
        above = (other for other in reversed(range(row)) if _GIT_HEADING.match(lines[other]))
        return next(above, None) in self._own_rows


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


def _setting(key: str, path: str) -> tuple[str, str] | None:
    """The name and the plain value that a line sets. In code, only a string tells stanzas apart."""
    if path.endswith(".xml") and (element := _ELEMENT.fullmatch(key[:MAX_LINE])):
        return element[1], element[2]
    found = _SETTING.fullmatch(key[:MAX_LINE])
    if found and (found[2] or is_data_file(path)) and not is_prose_file(path):
        return found[1], found[3]
    return None


@lru_cache(maxsize=2)  # Placing one hunk asks several times.
def headings_of(document: Document, texts: tuple[str, ...]) -> list[Heading]:
    """A heading such as `Invoice.total` stands for two, unless one line has both names."""
    found = []
    apart = (part for text in texts for part in _class_apart(document, text))
    for written in (part for text in apart for part in _section_apart(text, document.path)):
        text = written if document.key(written) in document.loose else _plain(document, written)
        heading = Heading(document, text)
        if not heading.binds and _setting(heading.text, document.path):
            heading = SettingHeading(document, text)
        if heading.rows or not _BARE_NAME.fullmatch(text):
            found += _leading_names(heading) or [heading]
            continue
        if text in document.path:
            continue
        parts = [Heading(document, name) for name in re.findall(r"[\w-]+", text)[:5]]
        if any(part.rows for part in parts) or _is_unknown_name(document, text):
            for part in parts:
                part.title = part.text
            found += parts
    return found


def _leading_names(remark: Heading) -> list[Heading]:
    """The blocks whose names a remark starts with, as in `Cart class` or `get_total: round it`."""
    document = remark.document
    if remark.binds or is_prose_file(document.path):
        return []
    own_file = rf"\S*{re.escape(document.path.rpartition('/')[2])}\b"
    written = re.findall(r"\w+(?:-\w+)*", re.sub(own_file, "", remark.text[:MAX_LINE]))
    words = [word for word in written if word.lower() not in _FILLERS]
    named = list(takewhile(_is_defined, (Heading(document, word) for word in words[:3])))
    if not named or not all(map(named[0].follows, remark.rows)):
        return []
    # A plain word may be a name by chance, as in "update the imports" or "new method".
    has_sort = len(words) < len(written) and not _SORTS.isdisjoint(written)
    is_all = len(named) == len(words) and words[0] != "new" and (has_sort or len(words) > 1)
    return named if is_all or _IDENTIFIER.search(words[0]) else []


def _is_defined(name: Heading) -> bool:
    keys, path = name.document.keys, name.document.path
    if any(keys[row].startswith(f"{name.text}: ") for row in name.rows):
        return name.binds  # A Makefile's target has no title.
    titles = (title(keys[row], path) or _other_name(keys[row], path) for row in name.rows)
    return any(found and found.rpartition(".")[2] == name.text for found in titles)


def _class_apart(document: Document, text: str) -> list[str]:
    """`total in Cart` and `Cart: total` name a class and its member, if the file has both."""
    key = document.key(text)[:MAX_LINE].replace("`", "")
    for form in () if key in document.loose else (_CLASS_FIRST, _CLASS_LAST):
        if found := form.fullmatch(key):
            owners = Heading(document, found["owner"]).rows
            is_class = any("class" in document.keys[row].split()[:3] for row in owners)
            if is_class and Heading(document, _plain(document, found["member"])).rows:
                return [found["owner"], found["member"]]
    return [text]


def _section_apart(text: str, path: str) -> list[str]:
    """`in [tool.ruff]` names a section, and `[[bin]] name = "two"` a section and a setting."""
    found = _SECTION_AMONG_WORDS.fullmatch(text[:MAX_LINE])
    if not found or not path.endswith(_WITH_SECTIONS):
        return [text]
    return [found[1], found[2]] if _setting(found[2], path) else [found[1]]


def _plain(document: Document, text: str) -> str:
    """Without what a writer puts around a name: "in", backticks, a comment's mark or arguments."""
    heading = Heading(document, text)
    if not (heading.rows or heading.binds):
        wrapped = _WRAPPED.fullmatch(text[:MAX_LINE].replace("`", ""))
        text = re.sub(r"^([\w.:]+)\(.*\)$", r"\1()", wrapped["name"]) if wrapped else text
    return _dotted(text)


def _dotted(text: str) -> str:
    """`jobs > lint`, `jobs: lint:` and `(*Writer).Close` as names with dots. Other text stays."""
    if found := _TRAIT_FOR_TYPE.fullmatch(text):
        return f"impl {found[2]} for {found[1]}"
    if re.fullmatch(r"[\w-]+(?: > [\w-]+)+|(?:[\w-]+: )+[\w-]+:|\(\*?\w+\)\.\w+", text):
        return ".".join(re.findall(r"[\w-]+", text))
    return text


def _is_unknown_name(document: Document, text: str) -> bool:
    name = text.removesuffix("()")
    using = (key for key in document.positions if name in key)
    word = re.compile(rf"\b{re.escape(name)}\b")
    return bool(_IDENTIFIER.search(text)) and not any(map(word.search, using))
