"""Gives added lines the file's indentation, by learning how the hunk's differs from it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.edits.document import Document
from bot.edits.hunks import Rejected
from bot.edits.lines import indent_of, opening

Pairs = Sequence[tuple[str, str]]
"""The indentation of some lines in the hunk, and of the same lines in the file."""

UNITS = ("    ", "\t", "  ", " " * 8)
UNCLEAR = "Its indentation differs from the file's in no regular way. Copy the lines exactly."


class Rule(NamedTuple):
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
    for pairs in filter(None, (old, removed, adjacent)):
        if all(shown == real for shown, real in pairs):
            return list(added)
        if pairs is not old and not unmarked and not _covers(pairs, indents):
            continue
        rules = [*[Rule()] * unmarked, *_rules(pairs)]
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
    return [_shifted(text, Rule("    ", "\t")) for text in added]


def _covers(pairs: Pairs, indents: set[str]) -> bool:
    """Whether a few lines are enough to go by, when the hunk's other lines disagree with them."""
    padded = all(shown == " " + real for shown, real in pairs)  # A space follows `+` and `-`.
    return padded or indents <= {shown for shown, _ in pairs}


def _shifted(text: str, rule: Rule) -> str:
    return (rule(indent_of(text)) or "") + text.lstrip(" \t") if text.strip() else text


def _rules(pairs: Pairs) -> Iterator[Rule]:
    """The rules that explain every pair, simplest first."""
    distinct = list(dict.fromkeys(pairs))
    shown, real = distinct[0]
    swaps = [Rule(was, now) for was in UNITS for now in UNITS if was != now]
    shifted = []
    for rule in (Rule(), *swaps):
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
