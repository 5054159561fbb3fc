"""Places a hunk whose context is slightly misremembered, without taking a look-alike for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from bot.edits.document import Document, indent_of, is_comment, is_data_file, is_prose_file, weight
from bot.edits.hunks import Hunk, HunkLine
from bot.edits.matching import MAX_LINE, MAX_MATCHES, Ambiguous, Match, heeding
from bot.edits.titles import title

ANCHORS = 3
MAX_SKIPPED = 8
"""Comment lines in a row that a hunk may leave out. Of other lines, it may leave out one."""
REWORDED = 65
"""How alike, in percent, two wordings of one comment are."""
MIN_WEIGHT, AMPLE_WEIGHT = 12, 40
"""Characters that must match exactly to carry a slip, and to carry a line that is left out."""
SHORTEST_SLIP = 4
"""In a shorter word, one letter makes another word."""

_DECORATORS = ("@", "#[")
_TOKEN = re.compile(r"\w+|[-+*/<>=!&|]+|\S")
_SPACED_TOKEN = re.compile(r"""\w+|"[^"]*"|'[^']*'|[-+*/<>=!&|]+|\S""")
_TRAILING_COMMENT = re.compile(r""" (?:#|//|--) [^"']*$""")


def approximate(document: Document, hunk: Hunk, within: range) -> Match | None:
    """The one place where all removed lines stand, among context much like the hunk's."""
    search = _Search(document, hunk)
    fits = {path: search.evidence(path) for path in search.paths()}
    ranked = sorted((path for path in fits if fits[path]), key=fits.__getitem__, reverse=True)
    scores = {Match.over(tuple(document.filled[at] for at in path)): fits[path] for path in ranked}
    found = heeding(document, hunk, list(scores))
    if not found or found[0].start not in within or found[0].end > within.stop:
        return None
    if len(found) > 1 and scores[found[0]] - scores[found[1]] < 2:
        raise Ambiguous(document, found)
    return found[0]


def without_invented_comments(document: Document, hunk: Hunk) -> Hunk:
    """The hunk without context comments that the file lacks, if enough is left to go by."""
    lines = tuple(line for line in hunk.lines if not _is_invented(document, line))
    if len(lines) == len(hunk.lines):
        return hunk
    kept = set(lines)
    invented = tuple(line.text for line in hunk.lines if line not in kept)
    bare = replace(hunk, lines=lines, span=None, remarks=(*hunk.remarks, *invented))
    return bare if weight(document.keys_of(bare.old)) >= MIN_WEIGHT else hunk


def _is_invented(document: Document, line: HunkLine) -> bool:
    """A comment that is much like one of the file's was remembered, and points to that one."""
    key = document.key(line.text)
    if line.op != " " or not is_comment(key, document.path) or key in document.loose:
        return False
    choices = document.positions.keys()
    return not process.extractOne(key[:MAX_LINE], choices, scorer=fuzz.ratio, score_cutoff=80)


@dataclass(frozen=True)
class _Search:
    """A path pairs each old line of the hunk that is not blank with a place in `filled_keys`."""

    document: Document
    hunk: Hunk

    @cached_property
    def old(self) -> list[tuple[str, str]]:
        lines = [(line.op, self.document.key(line.text)) for line in self.hunk.lines]
        return [(op, key) for op, key in lines if key and op != "+"]

    @cached_property
    def openers(self) -> set[str]:
        """The context lines that open a block with a change in it, and their decorators."""
        found: set[str] = set()
        depth = 0
        for line in reversed(self.hunk.lines):
            key, indent = self.document.key(line.text), len(indent_of(line.text))
            if not key or self._is_remark(key):
                continue
            if line.op != " ":
                depth = indent
            elif indent < depth or (indent == depth and key.startswith(_DECORATORS)):
                found.add(key)
                depth = indent
        return found

    @cached_property
    def above_changes(self) -> set[str]:
        """The lines of code that a change follows, and may therefore continue or end."""
        lines = [(line.op, self.document.key(line.text)) for line in self.hunk.lines]
        code = [(op, key) for op, key in lines if key and not self._is_remark(key)]
        return {key[:MAX_LINE] for (_, key), (next_op, _) in pairwise(code) if next_op != " "}

    def paths(self) -> list[tuple[int, ...]]:
        """Walks outwards from each place of the hunk's rarest lines."""
        old, positions = self.old, self.document.positions
        anchors = sorted((len(positions[k]), at) for at, (_, k) in enumerate(old) if k in positions)
        found = []
        for count, anchor in anchors[:ANCHORS]:
            if count > MAX_MATCHES:
                break
            for position in positions[old[anchor][1]]:
                before = self._follow(old[:anchor][::-1], position, -1)
                after = self._follow(old[anchor + 1 :], position, 1)
                if before is not None and after is not None:
                    found.append((*before[::-1], position, *after))
        return found

    def evidence(self, path: Sequence[int]) -> int:
        """How many lines match, or 0 if they are too few to outweigh those that do not."""
        keys = self.document.filled_keys
        pairs = zip(self.old, path, strict=True)
        same = [key for (_, key), at in pairs if _same_meaning(key, keys[at])]
        skipped = [keys[at] for at in set(range(path[0], path[-1])) - set(path)]
        if len(same) == len(path) and not skipped:
            return len(same)
        if any(title(key, self.document.path) for key in skipped):
            return 0  # The lines below it belong to something else than the hunk says.
        code_skipped = sum(not self._is_remark(key) for key in skipped)
        enough = len(same) >= max(len(path) - len(same), 4 * code_skipped)
        needed = AMPLE_WEIGHT if code_skipped else MIN_WEIGHT
        return len(same) if enough and weight(same) >= needed else 0

    def _follow(self, old: Sequence[tuple[str, str]], position: int, step: int) -> list[int] | None:
        keys, path = self.document.filled_keys, []
        for op, key in old:
            position += step
            if not 0 <= position < len(keys):
                return None
            if (found := self._ahead(key, position, step)) is not None:
                position = found
            # A line that stands elsewhere in the file was remembered well, and points there.
            elif op == "-" or key in self.document.loose or not self._slipped(key, keys[position]):
                return None
            path.append(position)
        return path

    def _ahead(self, key: str, start: int, step: int) -> int | None:
        """Where the line stands, past any comments and at most one line of code."""
        keys, code_lines = self.document.filled_keys, 0
        for at in range(start, start + step * (MAX_SKIPPED + 1), step):
            if not 0 <= at < len(keys) or code_lines > 1:
                break
            if _same_meaning(key, keys[at]):
                return at
            code_lines += not self._is_remark(keys[at])
        return None

    def _slipped(self, shown: str, real: str) -> bool:
        """Whether a context line is this line of the file, misremembered."""
        shown, real = shown[:MAX_LINE], real[:MAX_LINE]
        if self._is_remark(shown) and self._is_remark(real):
            same_numbers = re.findall(r"\d+", shown) == re.findall(r"\d+", real)
            return same_numbers and fuzz.ratio(shown.lower(), real.lower()) >= REWORDED
        if shown in self.above_changes and _ends_statement(shown) != _ends_statement(real):
            return False
        one, other = _code_tokens(shown), _code_tokens(real)
        if len(one) != len(other):
            return False
        differing = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
        if not differing:
            return True
        word, real_word = differing[0]
        if len(differing) > 1 or not _is_misspelt(word, real_word) or self._is_a_name(word):
            return False
        path = self.document.path
        if is_data_file(path) or _is_sibling(word, real_word, real):
            return False
        if shown in self.openers and _is_plural(word, real_word):
            return False  # It says which block is meant, as `case "users":` does.
        is_parameter = re.search(rf"[(,] ?\**{re.escape(real_word)} ?[,:=) ]", real)
        if title(real, path) and is_parameter:
            return False
        return _same_title(title(shown, path), title(real, path))

    def _is_a_name(self, word: str) -> bool:
        """Whether the file's code or the new lines use this word. Then it was meant."""
        if is_prose_file(self.document.path):
            return False
        lines = (*self.document.positions, *self.document.keys_of(self.hunk.texts("+")))
        using = (key for key in lines if word in key and not self._is_remark(key))
        return any(word in _code_tokens(key[:MAX_LINE]) for key in using)

    def _is_remark(self, key: str) -> bool:
        return is_comment(key, self.document.path) or key.startswith('"""')


def _code_tokens(key: str) -> list[str]:
    """Without what has no bearing on the meaning: a comment, the kind of quotes, a last `;`."""
    return _TOKEN.findall(_TRAILING_COMMENT.sub("", key).removesuffix(";").replace("'", '"'))


def _ends_statement(key: str) -> bool:
    return _TRAILING_COMMENT.sub("", key).endswith(";")


def _same_title(shown: str | None, real: str | None) -> bool:
    """`get_user` and `get_users` are two functions. A title that is a sentence may have a slip."""
    if shown is None or real is None:
        return shown == real
    is_sentence = real.count(" ") >= 3 and not real.startswith("#")
    return is_sentence or (shown[0] == real[0] and shown.lower() == real.lower())


def _is_misspelt(word: str, real: str) -> bool:
    """One letter too many, too few or in the wrong case. A first letter more makes `rstrip`."""
    if max(len(word), len(real)) < SHORTEST_SLIP or re.findall(r"\d", word) != re.findall(
        r"\d", real
    ):
        return False
    if word.lower() == real.lower():
        return sum(map(str.__ne__, word, real)) == 1
    return word[0] == real[0] and word[0].isidentifier() and Indel.distance(word, real) == 1


def _is_sibling(word: str, real_word: str, line: str) -> bool:
    """Whether the word has another ending, as in `load` and `loads`, where either could stand.

    A variable that the file lacks cannot be read, so that is a slip. But the file cannot show that
    only one of two calls, attributes, new variables or quoted keys exists.
    """
    name = re.escape(real_word)
    is_call_or_attribute = re.search(rf"\.{name}\b|\b{name}\(", line)
    is_assigned = re.search(rf"\b{name} ?:?=(?!=)", line)
    is_quoted_key = re.search(rf"""["'`][\w./:-]*\b{name}\b[\w./:<>{{}}-]*["'`]""", line)
    if is_call_or_attribute:
        return word[:-1] == real_word or word == real_word[:-1]
    return bool(is_assigned or is_quoted_key) and _is_plural(word, real_word)


def _is_plural(one: str, other: str) -> bool:
    return one == f"{other}s" or other == f"{one}s"


def _same_meaning(shown: str, real: str) -> bool:
    """Whether two lines differ at most in the spaces round punctuation."""
    if shown == real:
        return True
    if shown.replace(" ", "") != real.replace(" ", ""):
        return False
    return _SPACED_TOKEN.findall(shown[:MAX_LINE]) == _SPACED_TOKEN.findall(real[:MAX_LINE])
