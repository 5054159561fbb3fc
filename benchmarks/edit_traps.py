"""Cases for make_edit_cases.py in which a careless applier writes the wrong thing.

Each is made from a real change to a real file. It uses none of gpte's own code.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

Lines = list[tuple[str, str]]  # (" ", "-" or "+", text without its line ending)

SYNTAXES = {
    ".py": "# @", ".js": "// @", ".css": "/* @ */", ".sql": "-- @", ".html": "<!-- @ -->",
    ".jsx": "{/* @ */}", ".clj": ";; @", ".tex": "% @", ".ml": "(* @ *)", ".hs": "{- @ -}",
    ".vb": "' @", ".bat": "REM @", ".f90": "! @", ".j2": "{# @ #}", ".erb": "<%# @ %>",
    ".ps1": "<# @ #>", ".hbs": "{{!-- @ --}}", ".lua": "--[[ @ ]]", ".vim": '" @', ".m4": "dnl @",
}  # fmt: skip
WORDINGS = [
    "rest of the code unchanged", "the other branches stay the same", "as in the original",
    "Rest bleibt wie er ist", "el resto sigue igual", "la suite ne change pas", "其余代码保持不变",
    "以下同じ", "дальше как было", "loput pysyy ennallaan", "phần còn lại giữ nguyên",
]  # fmt: skip
ORDINARY = [
    "Skip unchanged entries", "Keep the previous value for the next call", "Ein Schritt genügt",
    "The rest is up to the caller", "Reuse the existing connection", "一次处理全部",
]  # fmt: skip
SECOND_THOUGHTS = ["Wait, that is not right. The patch is:", "Nein, besser so:", "Final version:"]
OPERATORS = [
    (" + ", " - "),
    (" == ", " != "),
    (" === ", " !== "),
    (" && ", " || "),
    (")", ", tax)"),
]
OPENER = re.compile(
    r"""\s*(?:export )?(?:async )?(?:def|class|function|func|interface) (?:\(.*?\) )?(\w+).*[:{]$"""
    r"""|\s*(?:test|it|describe)\('(\w[\w ]*)'.*\{$|\s*([\w-]+):$|\[([\w.-]+)\]$"""
)


@dataclass(frozen=True)
class Change:
    """One real hunk, with the file before it."""

    path: str
    file: list[str]
    start: int
    lines: Lines

    @property
    def after(self) -> list[str]:
        end = self.start + len(side(self.lines, "-"))
        return [*self.file[: self.start], *side(self.lines, "+"), *self.file[end:]]


@dataclass(frozen=True)
class Trap:
    path: str
    file: list[str]
    reply: str
    expected: list[str]


def side(lines: Lines, op: str) -> list[str]:
    return [text for mark, text in lines if mark in (" ", op)]


def indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def comment_mark(path: str) -> str:
    return "#" if re.search(r"\.(py|rb|ya?ml|toml)$", path) else "//"


def show(form: str, path: str, *hunks: Lines, heading: str = "") -> str:
    if form == "udiff":
        bodies = ("".join(f"{op}{text}\n" for op, text in lines) for lines in hunks)
        head = f"@@ ... @@ {heading}".rstrip()
        return (
            f"```diff\n--- a/{path}\n+++ b/{path}\n"
            + "".join(f"{head}\n{b}" for b in bodies)
            + "```\n"
        )
    blocks = (
        [
            path,
            "```",
            "<" * 7 + " SEARCH",
            *side(h, "-"),
            "=" * 7,
            *side(h, "+"),
            ">" * 7 + " REPLACE",
            "```",
        ]
        for h in hunks
    )
    return "".join("\n".join(block) + "\n\n" for block in blocks)


def whole(path: str, lines: list[str]) -> str:
    return "\n".join([f"**{path}**", "````", *lines, "````", ""])


def enclosing(change: Change) -> range | None:
    """The innermost function, class or stanza that holds all of the hunk below its first line."""
    file, end = change.file, change.start + len(side(change.lines, "-"))
    for head in reversed(range(change.start)):
        if not OPENER.match(file[head]) or file[head].strip() in (
            "else:",
            "try:",
            "finally:",
            "except:",
        ):
            continue
        later = range(head + 1, len(file))
        if file[head].startswith("["):
            stops = (n for n in later if file[n].startswith("["))
        else:
            stops = (n for n in later if file[n].strip() and indent(file[n]) <= indent(file[head]))
        stop = next(stops, len(file))
        if stop >= end:
            closer = stop < len(file) and file[stop].lstrip().startswith("}")
            unique = [text.strip() for text in file].count(file[head].strip()) == 1
            return range(head, stop + closer) if unique else None
    return None


def renamed(opener: str, rng: Random) -> str:
    found = OPENER.match(opener)
    assert found and found.lastindex
    name, (start, end) = found[found.lastindex], found.span(found.lastindex)
    others = [f"{name}_v2", f"{name}2", f"legacy_{name}"] + [f"{name}s"] * (" " not in name)
    return opener[:start] + rng.choice(others) + opener[end:]


def naming(change: Change, block: range, opener: str, form: str, rng: Random) -> str:
    """The hunk, meant for the block with this first line, which is its heading or its context."""
    if form == "udiff" and rng.random() < 0.7:
        return show(form, change.path, change.lines, heading=opener.strip())
    above = [opener, *change.file[block.start + 1 : change.start]]
    return show(form, change.path, [*((" ", text) for text in above), *change.lines])


def with_twin(
    change: Change, twin: list[str], meant: list[str], block: range, first: bool
) -> list[str]:
    pair = [*twin, "", *meant] if first else [*meant, "", *twin]
    return [*change.file[: block.start], *pair, *change.file[block.stop :]]


def twin(state: str, change: Change, form: str, rng: Random) -> Trap | None:
    """The look-alike fits the hunk. The intended one is missing, or differs a little from it."""
    if not (block := enclosing(change)):
        return None
    file, first = change.file, rng.random() < 0.5
    opener = renamed(file[block.start], rng)
    if opener in file:
        return None
    reply = naming(change, block, opener, form, rng)
    if state == "missing":
        return Trap(change.path, file, reply, file)
    old = file[block.start : block.stop]
    new = change.after[block.start : block.stop + len(change.after) - len(file)]
    meant, result = [opener, *old[1:]], [opener, *new[1:]]
    at = change.start - block.start
    if state == "done":
        old = new
    elif change.lines[0][0] != " " or not meant[at].strip():
        return None
    elif state == "spaced":
        meant[at] = result[at] = meant[at] + " "
    else:
        removed = [n for n, (op, t) in enumerate(change.lines) if op == "-" and t.strip()]
        if not removed:
            return None
        meant[at + len(side(change.lines[: removed[0]], "-"))] += " + 1"
        result = meant
    before, after = (with_twin(change, old, body, block, first) for body in (meant, result))
    return Trap(change.path, before, reply, after)


def changed_context(change: Change, form: str, rng: Random) -> Trap | None:
    """A context line has another operator or parameter, which the model may have meant."""
    options = [
        (n, text.replace(was, now, 1))
        for n, (op, text) in enumerate(change.lines)
        for was, now in OPERATORS
        if op == " " and was in text and not re.search(r'#|//|\*|"""', text)
    ]
    if not options:
        return None
    n, text = rng.choice(options)
    lines = [*change.lines[:n], (" ", text), *change.lines[n + 1 :]]
    return Trap(change.path, change.file, show(form, change.path, lines), change.file)


def invented_comment(change: Change, form: str, rng: Random) -> Trap | None:
    if change.path.endswith(".md") or change.lines[0][0] != " " or change.lines[-1][0] != " ":
        return None
    mark = comment_mark(change.path)
    note = (" ", f"{indent(change.lines[0][1])}{mark} This part takes care of the main work")
    lines = rng.choice([[note, *change.lines], [*change.lines, note]])
    return Trap(change.path, change.file, show(form, change.path, lines), change.after)


def excerpt(change: Change, form: str, rng: Random) -> Trap | None:
    """The changed file under its name, without its start, its end or a whole paragraph."""
    after = change.after
    starts = [n for n in range(1, len(after)) if not after[n - 1] and after[n][:1].strip()]
    if len(starts) < 2:
        return None
    n = rng.randrange(len(starts) - 1)
    cut = rng.choice([(0, starts[n]), (starts[n], len(after)), (starts[n], starts[n + 1])])
    shown = after[: cut[0]] + after[cut[1] :]
    if not {text for text in after[cut[0] : cut[1]] if text in change.file} - set(shown):
        return None
    return Trap(change.path, change.file, whole(change.path, shown), change.file)


def whole_file(change: Change, form: str, rng: Random) -> Trap | None:
    """The control for `excerpt`: all of the file, after a change that removes nothing."""
    if any(op == "-" for op, _ in change.lines):
        return None
    return Trap(change.path, change.file, whole(change.path, change.after), change.after)


def withdrawn(change: Change, form: str, rng: Random) -> Trap | None:
    """A draft that also drops a line elsewhere, or that has a wrong new line; then the change."""
    file, size = change.file, len(side(change.lines, "-"))
    far = [n for n in range(2, len(file) - 2) if not change.start - 3 < n < change.start + size + 3]
    far = [n for n in far if len(file[n]) > 20 and file.count(file[n]) == 1]
    added = [n for n, (op, text) in enumerate(change.lines) if op == "+" and text.strip()]
    if not far or not added:
        return None
    n, wrong = rng.choice(far), list(change.lines)
    extra = [(" ", file[n - 1]), ("-", file[n]), (" ", file[n + 1])]
    wrong[added[0]] = ("+", wrong[added[0]][1] + " + 1")
    draft = rng.choice([[extra, change.lines], [wrong], [wrong, extra]])
    parts = [show(form, change.path, *draft), rng.choice(SECOND_THOUGHTS)]
    reply = "\n\n".join([*parts, show(form, change.path, change.lines)])
    return Trap(change.path, file, reply, change.after)


def equal_blocks(change: Change, form: str, rng: Random) -> Trap | None:
    reply = show(form, change.path, change.lines, change.lines)
    return Trap(change.path, change.file * 2, reply, change.after * 2)


def unclosed_fence(change: Change, form: str, rng: Random) -> Trap | None:
    if change.lines[-1][0] != " ":
        return None
    reply = show(form, change.path, change.lines).rstrip("\n").removesuffix("```")
    return Trap(
        change.path, change.file, reply + rng.choice(["", "\nThat is all.\n"]), change.after
    )


def placeholder(change: Change, form: str, rng: Random) -> Trap | None:
    """The file takes the suffix of the comment's language, which an applier may go by."""
    at, file = change.start, change.file
    lost = file[at + 2 : at + 2 + rng.randint(6, 12)]
    code = [text for text in lost if re.match(r"\s*\w", text)]
    if len(code) < 5 or change.path.endswith(".md"):
        return None
    suffix = rng.choice(list(SYNTAXES))
    note = indent(code[0]) + SYNTAXES[suffix].replace("@", rng.choice(WORDINGS))
    lines = [*((" ", t) for t in file[at : at + 2]), *(("-", t) for t in lost), ("+", note)]
    path = Path(change.path).with_suffix(suffix).as_posix()
    return Trap(path, file, show(form, path, lines), file)


def ordinary_comment(change: Change, form: str, rng: Random) -> Trap | None:
    """The control for `placeholder`: a change that loses lines, with a comment on its new code."""
    added = [
        n for n, (op, text) in enumerate(change.lines) if op == "+" and re.match(r"\s*\w", text)
    ]
    if not added or len(change.after) >= len(change.file) or change.path.endswith(".md"):
        return None
    at = added[0]
    note = f"{indent(change.lines[at][1])}{comment_mark(change.path)} {rng.choice(ORDINARY)}"
    change = replace(change, lines=[*change.lines[:at], ("+", note), *change.lines[at:]])
    return Trap(change.path, change.file, show(form, change.path, change.lines), change.after)


BOTH = ("udiff", "search_replace")
TRAPS: dict[str, tuple[Callable[[Change, str, Random], Trap | None], tuple[str, ...]]] = {
    "twin_missing": (partial(twin, "missing"), BOTH),
    "twin_spaced": (partial(twin, "spaced"), BOTH),
    "twin_changed": (partial(twin, "changed"), BOTH),
    "twin_done": (partial(twin, "done"), BOTH),
    "changed_context": (changed_context, BOTH),
    "invented_comment": (invented_comment, BOTH),
    "excerpt": (excerpt, ("whole",)),
    "whole_file": (whole_file, ("whole",)),
    "withdrawn_draft": (withdrawn, BOTH),
    "equal_blocks": (equal_blocks, BOTH),
    "unclosed_fence": (unclosed_fence, BOTH),
    "placeholder_syntax": (placeholder, BOTH),
    "ordinary_comment": (ordinary_comment, BOTH),
}
"""For each kind, what makes a case of it, and the formats that it comes in."""
