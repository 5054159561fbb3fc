"""Holds a hunk's place against the words of its heading, in whatever form or language it is.

Words alone cannot say where a hunk belongs: "as in Cart" and "in Cart" share them. So this never
picks a place. It only rejects one that the words speak against. A remark such as "In `Cart`:"
above the edit, or a made-up `# in Cart` among its context, is a heading in another place.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from rapidfuzz import fuzz

from bot.edits import sections
from bot.edits.document import Document, indent_of, is_data_file
from bot.edits.file_names import other_files
from bot.edits.heading_forms import IDENTIFIER
from bot.edits.headings import MAX_NAMESAKES, SHORTENED, Heading
from bot.edits.hunks import Hunk, Rejected
from bot.edits.matching import LOOK_ALIKE, MAX_HEADINGS, MAX_MATCHES, Match, resembles_some_of
from bot.edits.sections import MAX_LINE
from bot.edits.titles import block_end, opens_block, stanza_of, title

MAX_WORDS = 40
MAX_BLOCK = 300
"""In lines. No more of a block is compared with the hunk."""
SHORTEST_WORD = 3
NEXT_STEP = "Send it under the line that opens the block that you mean, and name no other."

_STATED_PLACE = re.compile(r"\bIn (?:[a-z]+ ){0,2}`([\w.:#]+)(?:\(\))?`(?!.*[.!?] +\S)")
"""The start of the last sentence above a hunk."""
_NAME = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*|\d+")


def check_heading_words(document: Document, hunk: Hunk, match: Match) -> None:
    """Rejects the place if a word names code that the file lacks, or a look-alike of the place."""
    for text in hunk.headings[:MAX_HEADINGS]:
        heading = Heading(document, text[:MAX_LINE])
        if _is_quoted(heading):
            continue
        _check_names_no_other_file(document, hunk, heading.text)
        explained = _explained(document, hunk)
        if not heading.title:  # A definition's parameters may be those that it is about to get.
            _check_names_exist(heading, explained, "Its heading")
        for word in sorted(_words(heading.text) - explained)[:MAX_WORDS]:
            _check_for_look_alike(document, hunk, match, word, "its heading")
    for text in hunk.remarks[:MAX_HEADINGS]:
        _check_remark(document, hunk, match, _defined_names(document, text))
    if place := _stated_place(hunk):
        _check_names_exist(
            Heading(document, place), _explained(document, hunk), "The text above it"
        )
    if names := _defined_names(document, hunk.prose):
        _check_remark(document, hunk, match, names | _own_names(document, hunk, match))


def _stated_place(hunk: Hunk) -> str:
    return "".join(_STATED_PLACE.findall(hunk.prose[-MAX_LINE:])[-1:])


def _own_names(document: Document, hunk: Hunk, match: Match) -> set[str]:
    """The blocks around the place that the hunk names itself, which outweighs mere prose."""
    texts = (*hunk.headings[:MAX_HEADINGS], *hunk.old[:MAX_WORDS])
    names = {name for text in texts for name in _defined_names(document, text)}
    return {name for name in names if _surround(_blocks_with(document, name), match)}


def _check_remark(document: Document, hunk: Hunk, match: Match, names: set[str]) -> None:
    """It is mostly about the code, so only whole names count, and it may name both twins."""
    around = {name for name in names if _surround(_blocks_with(document, name), match)}
    for name in sorted(names - around - _explained(document, hunk)) if names else ():
        # In "`total` of `Invoice`", the look-alike has both names, and the place only one.
        twins = (Match.run(block.start, len(block)) for block in _blocks_with(document, name))
        if any(all(_surround(_blocks_with(document, n), twin) for n in around) for twin in twins):
            _check_for_look_alike(document, hunk, match, name, "a remark on it")


def is_named(document: Document, remarks: Iterable[str], place: Match, twins: list[Match]) -> bool:
    """Whether a remark names a definition that holds this place, and none of its twins."""
    names = {name for text in remarks for name in _defined_names(document, text)}
    named = (list(_blocks_with(document, name)) for name in names)
    return any([twin for twin in twins if _surround(blocks, twin)] == [place] for blocks in named)


def _surround(blocks: Iterable[range], match: Match) -> bool:
    return any(block.start < match.end and match.start < block.stop for block in blocks)


def _explained(document: Document, hunk: Hunk) -> set[str]:
    """The words that the file's path or the new code accounts for."""
    new, old = (set(_NAME.findall(" ".join(lines))) for lines in (hunk.new, hunk.old))
    return _words(" ".join([document.path, *(new - old)]))


def _defined_names(document: Document, remark: str) -> set[str]:
    """Those of its last words that name a block of the file, in lower case."""
    words = _NAME.findall(remark[-MAX_LINE:])[-MAX_WORDS:]
    return {w.lower() for w in words if len(w) >= SHORTEST_WORD and Heading(document, w).rows}


def _is_quoted(heading: Heading) -> bool:
    """Whether it is a line of the file, or the start of one, as git's headings are."""
    is_shortened = len(heading.text) >= SHORTENED and bool(heading.continuations())
    return is_shortened or heading.text in heading.document.loose


def _check_names_no_other_file(document: Document, hunk: Hunk, heading: str) -> None:
    """A name with no folder must be of the file's own kind, since `Response.json` is a method."""
    bare = re.sub(r"(?<!\S)[ab]/", "", heading)
    for name in other_files(bare, document.path, lambda _: False):
        is_file = "/" in name or PurePosixPath(name).suffix == PurePosixPath(document.path).suffix
        if is_file and not any(name in line for line in (*hunk.new, *document.lines)):
            remedy = "Give each file its own `---` and `+++` lines."
            raise Rejected(f"Its heading names another file, `{name}`. {remedy}")


def _check_names_exist(heading: Heading, explained: set[str], source: str) -> None:
    for name in filter(IDENTIFIER.search, _NAME.findall(heading.text)[:MAX_WORDS]):
        if name.lower() not in explained and not _rows_with(heading.document, name.lower()):
            raise Rejected(f"{source} has `{name}`, which the file does not have. {NEXT_STEP}")


def _check_for_look_alike(
    document: Document, hunk: Hunk, match: Match, word: str, source: str
) -> None:
    blocks = list(_blocks_with(document, word))
    if _surround(blocks, match):
        return
    shown = "\n".join(document.keys_of(hunk.old))
    is_stated = word in _defined_names(document, _stated_place(hunk))
    definitions = list(_definitions_around(document, match)) if blocks else []
    for block in blocks[:MAX_MATCHES]:
        text, depth = _text(document, block), indent_of(document.lines[block.start])
        peers = [one for one in definitions if indent_of(document.lines[one.start]) == depth]
        # Two twins may differ in just the lines that the hunk shows.
        is_twin = any(fuzz.ratio(text, _text(document, peer)) >= LOOK_ALIKE for peer in peers)
        if is_twin or (is_stated and peers) or resembles_some_of(shown, text):
            raise Rejected(
                f"It fits at line {match.start + 1}, but `{word}` in {source} points to "
                f"line {block.start + 1}, where another block starts. {NEXT_STEP}",
                document.quote(block.start, min(block.stop, block.start + 30)),
            )


def _definitions_around(document: Document, match: Match) -> Iterator[range]:
    row = next((row for row in match.rows if document.keys[row]), None)
    while row is not None:
        if title(document.keys[row], document.path):
            yield _block_at(document, row)
        text = document.lines[row]
        row = stanza_of(document, row, text) if indent_of(text) else None


def _text(document: Document, block: range) -> str:
    keys = document.keys[block.start : min(block.stop, block.start + MAX_BLOCK)]
    return "\n".join(key[:MAX_LINE] for key in keys if key)


def _block_at(document: Document, head: int) -> range:
    return range(sections.preamble(document, head).start, block_end(document, head))


def _words(text: str) -> set[str]:
    """Each name, and the parts of one such as `getUser`, in lower case."""
    found = (*_NAME.findall(text), *_PART.findall(text))
    return {word.lower() for word in found if len(word) >= SHORTEST_WORD or word.isdigit()}


def _rows_with(document: Document, word: str) -> list[int]:
    keys = [key for key in document.positions if word in key.lower()][:MAX_NAMESAKES]
    places = (at for key in keys if word in _words(key) for at in document.positions[key])
    return sorted(document.filled[at] for at in places)[:MAX_NAMESAKES]


def _blocks_with(document: Document, word: str) -> Iterator[range]:
    """The blocks whose first line has the word. In a data file, any setting may name its stanza."""
    for row in _rows_with(document, word):
        head: int | None = row
        if not (opens_block(document, row) or sections.heads_lines(document, row)):
            is_setting = is_data_file(document.path)
            head = stanza_of(document, row, document.lines[row]) if is_setting else None
        if head is not None:
            yield _block_at(document, head)
