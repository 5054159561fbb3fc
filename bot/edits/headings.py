"""The text after a hunk's `@@`, and which lines of the file stand under it."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from bot.edits import sections
from bot.edits.document import Document, is_data_file, is_prose_file
from bot.edits.sections import MAX_LINE
from bot.edits.titles import (
    GIVEN,
    MARKDOWN_TITLE,
    block_end,
    ends_block,
    opens_block,
    other_name,
    stanza_of,
    title,
)
from bot.project.file_kinds import is_code

MAX_NAMESAKES = 500
SHORTENED = 40
"""Git cuts a heading at 80 bytes, so one this long may be only the start of its line."""
BARE_NAME = re.compile(r"\w[\w-]*(?:(?:\.|::|#)[\w-]+)*(?:\(\))?")

_KINDS = {"async", "get", "set", "static"}
_GIT_HEADING = re.compile(r"[A-Za-z_$]")
"""Unless it is told the language, git takes only such lines for headings."""
_DECLARED = re.compile(r"(?:export )?(?:const|let|var|val) ([\w$]+)(?: =)?")
_SETTING = re.compile(r"""["']?([\w.-]+)["']? ?[=:] ?(["']?)([^"'\[{]+?)\2,?(?: #.*)?""")
_ELEMENT = re.compile(r"<([\w.:-]+)>([^<]+)</\1>")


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
        keys = [key for key in spellings if key in document.loose][:1] or self.continuations()
        if not keys and (wanted := self._wanted_title()):
            word = re.split("[. ]", wanted)[-1]
            namesakes = [key for key in document.positions if word in key][:MAX_NAMESAKES]
            alike = (key for key in namesakes if _kinds(self.text, word) <= _kinds(key, word))
            keys = [key for key in alike if wanted in _titles(key, document.path)]
        rows = (document.filled[at] for key in keys for at in document.positions[key])
        return sorted(rows) or self._blocks_called(self._variable or self._wanted_title())

    def _blocks_called(self, wanted: str | None) -> list[int]:
        """The blocks that have this name, or the heading's whole text, but not as their title."""
        document, name = self.document, wanted or self.text
        word = name.rpartition(".")[2]
        namesakes = [key for key in document.positions if word in key][:MAX_NAMESAKES]
        keys = (key for key in namesakes if other_name(key, document.path) == name)
        rows = (document.filled[at] for key in keys for at in document.positions[key])
        return sorted(row for row in rows if sections.heads_lines(document, row))

    @cached_property
    def _variable(self) -> str | None:
        """The name that it declares or gives a value to."""
        key = self.text[:MAX_LINE]
        found = _DECLARED.fullmatch(key) or GIVEN.fullmatch(key)
        return found[1] if found and is_code(self.document.path) else None

    def _wanted_title(self) -> str | None:
        if BARE_NAME.fullmatch(self.text):
            return self.text.removesuffix("()")
        return self.title

    def continuations(self) -> list[str]:
        """The longer lines that it may be the start of."""
        keys, size = self.document.sorted_keys, len(self.text)
        start, end = (bisect_left(keys, self.text + last) for last in ("", "\U0010ffff"))
        if size >= SHORTENED:
            return keys[start:end]
        if MARKDOWN_TITLE.match(self.text):
            return []
        return [key for key in keys[start:end] if key[size] in " (:"]


def _titles(key: str, path: str) -> tuple[str | None, ...]:
    """A Rust type's methods stand in its `impl` blocks, so its name is theirs too."""
    found = title(key, path)
    return (found, found.split()[-1]) if found and found.startswith("impl ") else (found,)


def _kinds(key: str, name: str) -> set[str]:
    """The words before a definition's name that tell it from a twin of the same name."""
    words = re.findall(r"[\w$]+", key[:MAX_LINE])
    return _KINDS.intersection(words[: words.index(name)]) if name in words else set()


class SettingHeading(Heading):
    """A heading such as `name = "two"`. It stands for the stanza that holds it."""

    def __init__(self, document: Document, text: str) -> None:
        self.document, self.text, self.title = document, document.key(text), None
        wanted = setting(self.text, document.path)
        assert wanted
        similar = [key for key in document.positions if wanted[0] in key]
        settings = {key: setting(key, document.path) for key in similar}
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


def setting(key: str, path: str) -> tuple[str, str] | None:
    """The name and the plain value that a line sets. In code, only a string tells stanzas apart."""
    if path.endswith(".xml") and (element := _ELEMENT.fullmatch(key[:MAX_LINE])):
        return element[1], element[2]
    found = _SETTING.fullmatch(key[:MAX_LINE])
    if found and (found[2] or is_data_file(path)) and not is_prose_file(path):
        return found[1], found[3]
    return None
