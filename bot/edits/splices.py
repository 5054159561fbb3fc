"""Turns a located hunk into the lines to take out and put in. Context is never rewritten."""

import re
from collections.abc import Sequence
from itertools import groupby

from bot.edits.document import Document, Splice
from bot.edits.hunks import Hunk, Line, Rejected
from bot.edits.indentation import Pairs, reindent, with_tabs
from bot.edits.lines import indent_of
from bot.edits.locate import Match, NotFound, is_tidy

Step = tuple[Line, int]
"""A line of the hunk and its place in the file. An added line goes before the line at its place."""

LEFT_OUT = "The file has lines at the place of the change that the hunk leaves out."


def splices_for(document: Document, hunk: Hunk, match: Match) -> list[Splice]:
    steps = _exact_steps(hunk, match) if match.exact else _loose_steps(document, hunk, match)
    old = [(line, row) for line, row in steps if line.op != "+"]
    removed = [(line, row) for line, row in old if line.op == "-"]
    if any(
        _strings(line.text, document) != _strings(document.lines[row], document)
        for line, row in removed
    ):
        raise NotFound
    added = hunk.texts("+")
    if not match.exact:
        everything, taken, adjacent = (
            _indents(document, part) for part in (old, removed, _neighbours(steps))
        )
        added = reindent(document, added, old=everything, removed=taken, adjacent=adjacent)
    proven = document.is_blob(hunk.blob)
    retabs = set(document.keys_of(added)) & {document.keys[row] for _, row in removed}
    if not (proven or retabs or (match.exact and is_tidy(document, hunk, match))):
        added = with_tabs(document, added)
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


def _exact_steps(hunk: Hunk, match: Match) -> list[Step]:
    steps, row = [], match.start
    for line in hunk.lines:
        steps.append((line, row))
        row += line.op != "+"
    return steps


def _loose_steps(document: Document, hunk: Hunk, match: Match) -> list[Step]:
    """Between two matched lines lies a gap, where hunk and file may differ in blank lines."""
    steps: list[Step] = []
    gap: list[Line] = []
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
    document: Document, hunk: Hunk, gap: list[Line], above: Step, below: Step
) -> list[Step]:
    rows = range(above[1] + 1, below[1])
    removing = above[0].op == below[0].op == "-" and all(line.op != " " for line in gap)
    if skipped := [row for row in rows if document.keys[row]]:
        restated = {document.keys[row] for row in skipped} & set(document.keys_of(hunk.texts("+")))
        changes = [line for line in gap if line.op != " "]
        follows_removal = above[0].op == "-" and gap[: len(changes)] == changes
        if removing or restated or (changes and not follows_removal):
            raise Rejected(LEFT_OUT, document.quote(above[1] - 3, below[1] + 4))
        return [*_fill(gap, range(rows.start, skipped[0])), (Line(" ", ""), skipped[0])]
    steps = _fill(gap, rows)
    spare = rows[sum(line.op != "+" for line in gap) :]
    return steps + [(Line("-" if removing else " ", ""), row) for row in spare]


def _fill(gap: Sequence[Line], blanks: range) -> list[Step]:
    """Pair the gap's blank lines with the file's, as far as those go."""
    steps, row = [], blanks.start
    for line in gap:
        if line.op == "+" or row in blanks:
            steps.append((line, row))
            row += line.op != "+"
    return steps


def _neighbours(steps: Sequence[Step]) -> list[Step]:
    """The old lines next to added ones."""
    filled = [step for step in steps if step[0].text.strip()]
    adding = {at for at, (line, _) in enumerate(filled) if line.op == "+"}
    return [
        step for at, step in enumerate(filled) if at not in adding and {at - 1, at + 1} & adding
    ]


def _indents(document: Document, steps: Sequence[Step]) -> Pairs:
    filled = [(line.text, document.lines[row]) for line, row in steps if document.key(line.text)]
    return [(indent_of(shown), indent_of(real)) for shown, real in filled]


def _strings(text: str, document: Document) -> list[int]:
    """The spaces in each string literal. There, unlike elsewhere, they have a meaning."""
    if document.legacy:
        return []
    plain = re.sub("[\u2018\u2019]", "'", re.sub("[\u201c\u201d]", '"', text))
    return [len(re.findall(r"\s", found)) for found in re.findall(r""""[^"]*"|'[^']*'""", plain)]


def _states_line_ends(document: Document, hunk: Hunk, old: Sequence[Step]) -> bool:
    """Whether the hunk carries real line ends, as a diff that a program wrote does."""
    last = None if document.final_newline else len(document.lines) - 1
    agree = all(line.crlf == (document.ends[row] == "\r\n") for line, row in old if row != last)
    return agree and (document.is_blob(hunk.blob) or any(line.crlf for line in hunk.lines))
