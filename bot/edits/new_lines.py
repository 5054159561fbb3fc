"""Fits a hunk's new lines to the file's indentation and line ends. Context is not rewritten."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from bot.edits.document import Document, Splice, indent_of, opening
from bot.edits.hunks import Hunk, HunkLine, Rejected
from bot.edits.matching import Match, NotFound, is_tidy
from bot.edits.nesting import depth

PlacedLine = tuple[HunkLine, int]
"""A line of the hunk and its place in the file. An added line goes before the line at its place."""

LEFT_OUT = "The file has lines at the place of the change that the hunk leaves out."

Pairs = Sequence[tuple[str, str]]
"""The indentation of some lines in the hunk, and of the same lines in the file."""

_MAKEFILE = re.compile(r"(?i)(?:^|/)(?:gnu)?makefile$|\.mk$")
_RULE = re.compile(r"[^\s#=:][^#=:]*::?[^=\\]*")

UNITS = ("    ", "\t", "  ", " " * 8)
UNCLEAR = "Its indentation differs from the file's in no regular way. Copy the lines exactly."
RENESTED = (
    "A context line is nested otherwise than in the file. Copy it exactly or, to change its "
    "indentation, remove it and add it again."
)


def splices_for(document: Document, hunk: Hunk, match: Match) -> list[Splice]:
    steps = _exact_steps(hunk, match) if match.exact else _loose_steps(document, hunk, match)
    old = [(line, row) for line, row in steps if line.op != "+"]
    removed = [(line, row) for line, row in old if line.op == "-"]
    if any(
        _strings(line.text, document) != _strings(document.lines[row], document)
        for line, row in removed
    ):
        raise NotFound
    proven = document.is_blob(hunk.blob)
    added = _indented(document, hunk, match, steps)
    if not match.exact and _renests_context(document, steps, added):
        raise Rejected(RENESTED, document.quote(match.start, match.end))
    texts = iter(added)
    # A line that only moves keeps the file's spelling of it.
    moved = {line.text: document.lines[row] for line, row in removed if line.text.strip()}
    literal = _states_line_ends(document, hunk, old)
    splices = []
    for is_context, group in groupby(steps, lambda step: step[0].op == " "):
        if is_context:
            continue
        run = list(group)
        gone = [row for line, row in run if line.op == "-"]
        start, end = (gone[0], gone[-1] + 1) if gone else (run[0][1], run[0][1])
        rows = []
        for n, line in enumerate(line for line, _ in run if line.op == "+"):
            text = next(texts)
            model = min(start + n, end - 1) if gone else max(start - 1, 0)
            ending = document.ends[model] if document.ends else "\n"
            if literal:
                ending = "\r\n" if line.crlf else "\n"
            spelt = text if proven else moved.get(line.text) or document.spell(text)
            rows.append((spelt, ending))
        splices.append(Splice(start, end, tuple(rows)))
    return splices


def _indented(document: Document, hunk: Hunk, match: Match, steps: list[PlacedLine]) -> list[str]:
    """The added lines, indented as the file would have them."""
    old = [(line, row) for line, row in steps if line.op != "+"]
    removed = [(line, row) for line, row in old if line.op == "-"]
    added = [line.text for line, _ in steps if line.op == "+"]
    if not match.exact:
        if _starts_mid_line(hunk, _indents(document, old)):
            raise Rejected(UNCLEAR)
        added = reindent(
            document,
            added,
            old=_indents(document, old),
            removed=_indents(document, removed),
            adjacent=_indents(document, _neighbours(steps)),
        )
    only_reindents = set(document.keys_of(added)) & {document.keys[row] for _, row in removed}
    by_a_program = document.is_blob(hunk.blob) or (match.exact and is_tidy(document, hunk, match))
    if only_reindents or by_a_program or not _spaces_meet_tabs(document, steps):
        return added
    return with_tabs(document, added)


def _starts_mid_line(hunk: Hunk, old: Pairs) -> bool:
    """Whether only the first line may lack its indentation, as in a replacement of plain text.

    One old line cannot tell that from a hunk that is moved to the margin as a whole.
    """
    new = [text for text in hunk.new if text.strip()]
    if len(old) != 1 or len(new) < 2:
        return False
    shown, real = map(depth, old[0])
    if shown or real <= 1 or depth(new[0]) or not all(map(depth, new[1:])):
        return False
    return depth(new[1]) > real or not new[0].rstrip().endswith((":", "{", "(", "["))


def _spaces_meet_tabs(document: Document, steps: Sequence[PlacedLine]) -> bool:
    """Whether a new line has spaces where its neighbour has a tab, or starts a recipe.

    Elsewhere they may be meant: as YAML in a string, or in a Makefile, where a tab starts a recipe.
    """
    if not steps:
        return False
    start, end = steps[0][1], steps[-1][1] + (steps[-1][0].op != "+")
    own = [line.text if line.op == "+" else document.lines[row] for line, row in steps]
    texts = [*document.lines[max(0, start - 2) : start], *own, *document.lines[end : end + 2]]
    if _MAKEFILE.search(document.path) and any(
        _RULE.fullmatch(above) and below.startswith(" ") for above, below in pairwise(own)
    ):
        return True
    margins = [text[0] for text in texts if text.strip()]
    return any({above, below} == {"\t", " "} for above, below in pairwise(margins))


def _renests_context(document: Document, steps: Sequence[PlacedLine], added: Sequence[str]) -> bool:
    """Whether the context below a change is shown as moving into or out of a block.

    A model that adds or drops an `if` may show the body as context, at its new depth. Context is
    never rewritten, so the result would mean something else than the hunk.
    """
    texts = iter(added)
    lines = [(line, next(texts) if line.op == "+" else document.lines[row]) for line, row in steps]
    filled = [(line, real) for line, real in lines if line.text.strip()]
    depths = [(line.op, depth(line.text), depth(real)) for line, real in filled]
    for (op_above, shown_above, real_above), (op, shown, real) in pairwise(depths):
        # One column is only a lost or doubled marker.
        if op_above == " " or op != " " or abs(shown - real) <= 1:
            continue
        wraps = op_above == "+" and shown > shown_above == real
        alike = (shown > shown_above, shown < shown_above) == (real > real_above, real < real_above)
        if wraps or not alike:
            return True
    return False


def _exact_steps(hunk: Hunk, match: Match) -> list[PlacedLine]:
    steps, row = [], match.start
    for line in hunk.lines:
        steps.append((line, row))
        row += line.op != "+"
    return steps


def _loose_steps(document: Document, hunk: Hunk, match: Match) -> list[PlacedLine]:
    """Between two matched lines lies a gap, where hunk and file may differ in blank lines."""
    steps: list[PlacedLine] = []
    gap: list[HunkLine] = []
    rows = iter(match.rows)
    for line in hunk.lines:
        if line.op == "+" or not document.key(line.text):
            gap.append(line)
            continue
        row = next(rows)
        if steps:
            steps += _inner_gap(document, hunk, gap, steps[-1], (line, row))
        else:
            start, blanks = row, sum(blank.op != "+" for blank in gap)
            while start and row - start < blanks and not document.keys[start - 1]:
                start -= 1
            steps += _fill(gap, range(start, row))
        steps.append((line, row))
        gap = []
    end = match.end
    while end < len(document.lines) and not document.keys[end]:
        end += 1
    return steps + _fill(gap, range(match.end, end))


def _inner_gap(
    document: Document, hunk: Hunk, gap: list[HunkLine], above: PlacedLine, below: PlacedLine
) -> list[PlacedLine]:
    rows = range(above[1] + 1, below[1])
    removing = above[0].op == below[0].op == "-" and all(line.op != " " for line in gap)
    if skipped := [row for row in rows if document.keys[row]]:
        restated = {document.keys[row] for row in skipped} & set(document.keys_of(hunk.texts("+")))
        changes = [line for line in gap if line.op != " "]
        follows_removal = above[0].op == "-" and gap[: len(changes)] == changes
        if removing or restated or (changes and not follows_removal):
            raise Rejected(LEFT_OUT, document.quote(above[1] - 3, below[1] + 4))
        return [*_fill(gap, range(rows.start, skipped[0])), (HunkLine(" ", ""), skipped[0])]
    steps = _fill(gap, rows)
    spare = rows[sum(line.op != "+" for line in gap) :]
    return steps + [(HunkLine("-" if removing else " ", ""), row) for row in spare]


def _fill(gap: Sequence[HunkLine], blanks: range) -> list[PlacedLine]:
    """Pair the gap's blank lines with the file's, as far as those go.

    Where the file has too few, those that stand between added lines have lost their `+`.
    """
    steps, row = [], blanks.start
    adding = [at for at, line in enumerate(gap) if line.op == "+"]
    between = range(adding[0], adding[-1]) if adding else ()
    spare = max(0, len(gap) - len(adding) - len(blanks))
    unmarked = set([at for at in between if gap[at].op == " "][:spare])
    for at, shown in enumerate(gap):
        line = shown._replace(op="+") if at in unmarked else shown
        if line.op == "+" or row in blanks:
            steps.append((line, row))
            row += line.op != "+"
    return steps


def _neighbours(steps: Sequence[PlacedLine]) -> list[PlacedLine]:
    """The old lines next to added ones."""
    filled = [step for step in steps if step[0].text.strip()]
    adding = {at for at, (line, _) in enumerate(filled) if line.op == "+"}
    return [
        step for at, step in enumerate(filled) if at not in adding and {at - 1, at + 1} & adding
    ]


def _indents(document: Document, steps: Sequence[PlacedLine]) -> Pairs:
    filled = [(line.text, document.lines[row]) for line, row in steps if document.key(line.text)]
    return [(indent_of(shown), indent_of(real)) for shown, real in filled]


def _strings(text: str, document: Document) -> list[int]:
    """The spaces in each string literal. There, unlike elsewhere, they have a meaning."""
    if document.legacy:
        return []
    plain = re.sub("[\u2018\u2019]", "'", re.sub("[\u201c\u201d]", '"', text))
    return [len(re.findall(r"\s", found)) for found in re.findall(r""""[^"]*"|'[^']*'""", plain)]


def _states_line_ends(document: Document, hunk: Hunk, old: Sequence[PlacedLine]) -> bool:
    """Whether the hunk carries real line ends, as a diff that a program wrote does."""
    last = None if document.final_newline else len(document.lines) - 1
    agree = all(line.crlf == (document.ends[row] == "\r\n") for line, row in old if row != last)
    return agree and (document.is_blob(hunk.blob) or any(line.crlf for line in hunk.lines))


class Reindent(NamedTuple):
    """Swap one unit of indentation for another, then take off one margin and put on another."""

    was: str = ""
    now: str = ""
    lose: str = ""
    gain: str = ""

    def __call__(self, indent: str) -> str | None:
        indent = indent.replace(self.was, self.now)
        return self.gain + indent.removeprefix(self.lose) if indent.startswith(self.lose) else None


def reindent(
    document: Document, added: Sequence[str], *, old: Pairs, removed: Pairs, adjacent: Pairs
) -> list[str]:
    """Follow a rule that explains all old lines, or else the removed ones, or else the nearest."""
    indents = {indent_of(text) for text in added if text.strip()}
    if not indents:
        return list(added)
    if removed and all(shown == real for shown, real in removed) and any(r for _, r in removed):
        return list(added)
    first = next(indent_of(text) for text in added if text.strip())
    if len(old) == len(removed) > 0 and removed[0][0] != removed[0][1] == first:
        raise Rejected(UNCLEAR)  # It either indents the lines, or misquotes only the old ones.
    # Context that has lost its marker is one space short, and then the changed lines are right.
    unmarked = all(real in (shown, " " + shown) for shown, real in old) and not removed
    misquoted = {shown for shown, real in removed if shown != real}
    for pairs in filter(None, (old, removed, adjacent)):
        if all(shown == real for shown, real in pairs):
            if indents & misquoted:
                break  # The new lines may share the mistake, or not.
            return list(added)
        if pairs is not old and not unmarked and not _covers(pairs, indents):
            continue
        rules = [*[Reindent()] * unmarked, *_rules(pairs)]
        rules = [rule for rule in rules if all(rule(indent) is not None for indent in indents)]
        if rules:
            tries = [[_shifted(text, rule) for text in added] for rule in rules]
            if unmarked:
                tries.sort(key=lambda texts: _unfamiliar(document, texts))
            return min(tries, key=lambda texts: _odd(document, texts))
    raise Rejected(UNCLEAR)


def with_tabs(document: Document, added: Sequence[str]) -> list[str]:
    """Lines indented with spaces, as they would be in a file that is indented with tabs."""
    indents = {indent_of(text) for text in added if text.strip()} - {""}
    if not indents or any(indent.replace("    ", "") for indent in indents):
        return list(added)
    if "\t" not in document.indents or any(i.startswith("  ") for i in document.indents):
        return list(added)
    return [_shifted(text, Reindent("    ", "\t")) for text in added]


def _covers(pairs: Pairs, indents: set[str]) -> bool:
    """Whether a few lines are enough to go by, when the hunk's other lines disagree with them."""
    padded = all(shown == " " + real for shown, real in pairs)  # A space follows `+` and `-`.
    return padded or indents <= {shown for shown, _ in pairs}


def _shifted(text: str, rule: Reindent) -> str:
    return (rule(indent_of(text)) or "") + text.lstrip(" \t") if text.strip() else text


def _rules(pairs: Pairs) -> Iterator[Reindent]:
    """The rules that explain every pair, simplest first."""
    distinct = list(dict.fromkeys(pairs))
    shown, real = distinct[0]
    swaps = [Reindent(was, now) for was in UNITS for now in UNITS if was != now]
    shifted = []
    for rule in (Reindent(), *swaps):
        swapped = rule(shown) or ""
        if real.endswith(swapped):
            shifted.append(rule._replace(gain=real.removesuffix(swapped)))
        elif swapped.endswith(real):
            shifted.append(rule._replace(lose=swapped.removesuffix(real)))
    for rule in sorted(shifted, key=lambda rule: bool(rule.was) and bool(rule.gain or rule.lose)):
        if all(rule(shown) == real for shown, real in distinct):
            yield rule


def _odd(document: Document, texts: Sequence[str]) -> int:
    """How many of the lines' indentations would look out of place in this file."""
    unit = min(sorted(document.indents - {"", " "}), default="", key=len)
    indents = {indent_of(text) for text in texts if text.strip()}
    return sum(bool(indent.replace(unit, "")) for indent in indents - document.indents)


def _unfamiliar(document: Document, texts: Sequence[str]) -> int:
    """How many of the lines begin as none of the file's does, as `*` would for ` *`."""
    return sum(opening(text) not in document.openings for text in texts if text.strip())
