"""Where a reply's blocks end: code fences, which models nest badly, and SEARCH/REPLACE."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.edits.document import indent_of
from bot.edits.hunks import CUT_OFF, Hunk, HunkLine, compare
from bot.edits.line_numbers import NUMBERED_BLOCK, block_is_numbered

AWAIT_ANSWER = ("lookup", "run")
REQUESTS = (*AWAIT_ANSWER, "merge", "template", "description")
"""Blocks that are meant for gpte itself. Whatever they hold, they are neither edits nor prose."""

_FENCE = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))(.*)")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? *(?:'([^']+)'|"([^"]+)"|\\?([A-Za-z_][\w.-]*))""")

SEARCH = re.compile(r"(\s*)(?:<{4,9}|-{7}) ?(?:SEARCH|ORIGINAL)>?\s*$", re.IGNORECASE)
REPLACE = re.compile(r"\s*(?:>{4,9}|\+{7}) ?(?:REPLACE|UPDATED)\s*$", re.IGNORECASE)
MALFORMED = "A SEARCH/REPLACE block needs one SEARCH line, one ======= line and one REPLACE line."
WITH_BULLETS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".yml", ".yaml")
"""Files in which a dash and a space make a line an item of a list."""
DIFF_MARKS = (
    "A line of the REPLACE half starts with `+` or `-`, which may be a diff's mark. Leave the mark "
    "out, or send a unified diff if the file is to have it."
)


class Fence(NamedTuple):
    indent: str
    mark: str
    info: str

    @property
    def language(self) -> str:
        return re.split(r"[\s:]", self.info)[0].lower()

    def rivals(self, other: "Fence | None") -> bool:
        """Whether the other fence is long enough, and far enough left, to end this block."""
        return bool(
            other and other.mark.startswith(self.mark) and len(other.indent) <= len(self.indent)
        )

    def reopened_by(self, line: str) -> bool:
        """Whether the line starts the reply's next block, although this one was not closed."""
        other = fence_in(line)
        return other is not None and self.rivals(other) and other.language in ("diff", *REQUESTS)

    def closed_by(self, line: str) -> bool:
        other = fence_in(line)
        return other is not None and not other.info and self.rivals(other)


def fence_in(line: str) -> Fence | None:
    found = _FENCE.match(line)
    return Fence(found[1], found[2], found[3].strip()) if found else None


def split_off_fence(lines: list[str], at: int) -> str:
    """Give a diff's fence that follows words or a bullet the line in place, and return those."""
    words, below = lines[at].removesuffix("```diff"), "".join(lines[at + 1 : at + 2])
    opens = below.lstrip().startswith(("--- ", "diff --git ", "@@"))
    if words == lines[at] or not opens or not words.strip("` \t"):
        return ""
    lines[at] = indent_of(below) + "```diff"
    return words


def block_end(lines: Sequence[str], start: int, fence: Fence) -> tuple[int, bool]:
    """The index of the block's closing fence or last line, and whether it was left open."""
    nests = fence.language in ("template", "run")
    if nests and (end := _end_past_inner_blocks(lines, start, fence)):
        return end, False
    left_open = False
    for at in range(start + 1, len(lines)):
        if fence.closed_by(lines[at]):
            return at, left_open
        if fence.reopened_by(lines[at]):
            if fence.language == "diff":
                return at - 1, True
            left_open = True
        elif fence.language == "diff" and fence.rivals(fence_in(lines[at])):
            # A new file may hold blocks of its own, whose lines have lost their `+`.
            creates = any("/dev/null" in line for line in lines[start:at])
            if not creates and _only_other_blocks(lines, at, fence):
                return at - 1, True
    return len(lines), True


def _end_past_inner_blocks(lines: Sequence[str], start: int, fence: Fence) -> int | None:
    """A pull request template may hold a `release-note` block, and a script may write Markdown."""
    inner, delimiter = False, ""
    for at in range(start + 1, len(lines)):
        line, other = lines[at], fence_in(lines[at])
        if delimiter and not (other and fence.rivals(other) and other.language in REQUESTS):
            # A here-document may hold any fences, even one that is never closed.
            delimiter = "" if line.strip("\t\r") == delimiter else delimiter
        elif fence.reopened_by(line):
            break
        elif fence.closed_by(line) and not inner:
            return at
        elif fence.rivals(other):
            inner = not inner
        elif fence.language == "run" and (found := _HERE_DOCUMENT.search(line)):
            delimiter = found[1] or found[2] or found[3]
    return None


def _only_other_blocks(lines: Sequence[str], start: int, fence: Fence) -> bool:
    """Whether, up to the next diff, no line is a change and no fence is left to close this one."""
    inside = False
    for at in range(start, len(lines)):
        line = lines[at]
        if fence.reopened_by(line):
            break
        if line.startswith(("+", "-")):
            return False
        if fence.rivals(fence_in(line)):
            if fence.closed_by(line) != inside:
                return False
            inside = not inside
    return not inside


def dedent_block(lines: list[str], start: int, fence: Fence) -> Fence:
    """Shift an indented block, such as one in a list item, to the margin in place."""
    if not fence.indent:
        return fence
    end = start + 1
    while end < len(lines) and (lines[end].startswith(fence.indent) or not lines[end].strip()):
        end += 1
        if fence.closed_by(lines[end - 1]):
            break
    else:
        if end < len(lines):
            return fence
    lines[start:end] = [line[len(fence.indent) :] for line in lines[start:end]]
    return fence._replace(indent="")


def file_end(
    lines: Sequence[str], start: int, fence: Fence, *, prose: bool, labelled: Callable[[int], bool]
) -> tuple[int, bool]:
    """Where a whole file's block closes, and whether that is certain.

    The file may hold fences as long as its own. One with a language opens an inner block. A bare
    one could open or close. Unless the file is `prose`, it closes if what follows reads like the
    reply's own text.
    """
    inner = in_string = False
    for at in range(start + 1, len(lines)):
        other = fence_in(lines[at])
        if not other or not fence.rivals(other):
            in_string ^= not prose and lines[at].count('"""') % 2 == 1
        elif inner:
            if other.info:
                return at, False
            inner = False
        elif other.info:
            inner = True
        elif (prose or in_string) and _bare_pair_follows(lines, at, fence, labelled):
            before = lines[at - 1].strip()
            if not in_string and before and not before.endswith(":"):
                return at, False
            inner = True
        else:
            return at, not (_bare_pair_follows(lines, at, fence, labelled) and _hugs(lines, at))
    return len(lines), True


def _hugs(lines: Sequence[str], at: int) -> bool:
    """Whether the text up to the next fence touches both, as a block's content does.

    Prose between two blocks is set off by an empty line, or leads to the second with a colon.
    """
    end = next(n for n in range(at + 1, len(lines)) if fence_in(lines[n]))
    first, last = lines[at + 1].strip(), lines[end - 1].rstrip("*_ \t\r")
    return end > at + 1 and bool(first and last) and not last.endswith((":", "\uff1a"))


def _bare_pair_follows(
    lines: Sequence[str], at: int, fence: Fence, labelled: Callable[[int], bool]
) -> bool:
    later = (n for n in range(at + 1, len(lines)) if fence.rivals(fence_in(lines[n])))
    first, second = next(later, None), next(later, None)
    if first is None or second is None:
        return False
    return fence.closed_by(lines[first]) and not labelled(first)


def read_block(lines: Sequence[str], start: int, path: str) -> tuple[Hunk, int]:
    """The block whose SEARCH line is at `start`, and the index after it."""
    end = start + 1
    while end < len(lines) and not (REPLACE.match(lines[end]) or SEARCH.match(lines[end])):
        end += 1
    margin = lines[start][: len(lines[start]) - len(lines[start].lstrip())]
    body = [line.removesuffix("\r").removeprefix(margin) for line in lines[start + 1 : end]]
    dividers = _dividers(body)
    middle = dividers[0] if dividers else len(body)
    old, new = body[:middle], body[middle + 1 :]
    changes = compare(old, new)
    if end == len(lines):
        return Hunk(path, changes if new else _context(old), fault=CUT_OFF), end
    if SEARCH.match(lines[end]):
        return Hunk(path, changes, fault=MALFORMED), end
    if len(dividers) != 1:
        return Hunk(path, changes, fault=MALFORMED), end + 1
    if not "".join(old).strip():
        changes = compare([], new)
    hunk = Hunk(path, changes)
    if block_is_numbered(hunk):
        return replace(hunk, fault=NUMBERED_BLOCK), end + 1
    return replace(hunk, fault=DIFF_MARKS) if _has_diff_marks(hunk) else hunk, end + 1


def _has_diff_marks(hunk: Hunk) -> bool:
    """Whether a new line may be a diff's. A `+` is text where the old lines have one too."""
    if hunk.path.endswith((".patch", ".diff")):
        return False
    added, removed = hunk.texts("+"), {text for text in hunk.texts("-") if text.strip()}
    bare = str if hunk.path.lower().endswith(WITH_BULLETS) else str.strip
    has_sum = any(indent_of(text) and text.lstrip().startswith("+") for text in hunk.old)
    marks = "-" if has_sum else ("+", "-")
    marked = {bare(text[1:]) for text in map(bare, added) if text.startswith(marks)}
    if marked & set(map(bare, removed)):
        return True
    has_plus = any(text.startswith("+") for text in added)
    return has_plus and not any(text.startswith("+") for text in hunk.old)


def _context(texts: Sequence[str]) -> tuple[HunkLine, ...]:
    return tuple(HunkLine(" ", text) for text in texts)


def _dividers(body: Sequence[str]) -> list[int]:
    """The lines that could divide the block, not those of a merge conflict or under a title."""
    found, conflict = [], False
    for at, line in enumerate(body):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            conflict = line[0] == "<"
        elif not conflict and re.fullmatch(r"={4,9}\s*", line):
            found.append(at)
    found = [at for at in found if len(body[at].strip()) == 7] or found
    titles = [at for at in found if at and len(body[at - 1]) == len(body[at])]
    # A title is context, so it stands on both sides.
    repeated = {at for at in titles if body.count(body[at - 1]) > 1} if len(found) < 10 else set()
    return [at for at in found if at not in repeated] or found
