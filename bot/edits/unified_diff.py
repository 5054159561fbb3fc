"""Reads one file's part of a unified diff or of a `*** Begin Patch` envelope.

The counts in an `@@` line are often wrong, so they alone never say where a hunk ends.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from bot.edits.blocks import SEARCH, Fence, fence_in
from bot.edits.document import is_prose_file
from bot.edits.file_names import ENVELOPE, Exists, is_name_pair, other_files, path_line, starts_file
from bot.edits.hunks import CUT_OFF, Hunk, HunkLine, Span, marked
from bot.edits.line_numbers import NUMBERED_DIFF, diff_is_numbered
from bot.edits.placeholders import is_elision
from bot.edits.titles import anchor

HUNK_START = re.compile(r"@@(?:\s|$|-\d|\.\.\.|@)")
PATCH_MARK = re.compile(r"\*\*\* (?:Begin Patch|End Patch|End of File)", re.IGNORECASE)
EMPTY = "The diff names this file but has no hunk for it."
BROKEN_FENCE = "A code fence inside the hunk ended it early. Start every line with ` `, `+` or `-`."

_NUMBERS = re.compile(r"@@ ?-(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))?")
_HEADING = re.compile(r"[^-+.]|(?:- |\.|\.\. )[A-Za-z]")
"""Text in an `@@` line that is neither its numbers nor the `...` in their place."""
_BETWEEN_FILES = re.compile(r"diff -|Index: |index \w+\.\.|={20}|new file mode |(?:#|//) \S+\.\w+$")

MIXED_MARKS = "Every line of a new file must start with `+`."
NO_CONTENT = "Its `@@` line counts lines that it does not show. Send every line of the new file."
SECOND_FILE = "One of its `@@` lines names another file. Give each file its own header."
MARKED_END = "The line that should close the diff starts with `+`. Close it on a line of its own."
_WORDS = re.compile(r"(?!\s).*\w")
_BULLET = re.compile(r"[-+] (?!\* )\S|-{3,}\s*$")


@dataclass(frozen=True)
class DiffReader:
    lines: Sequence[str]
    exists: Exists
    fence: Fence | None
    unclosed: bool
    """The diff follows a fence that nothing closes. Then `fence` is None."""
    cut_off: bool | None
    ends_with_newline: bool

    def read(self, header: Hunk, at: int) -> tuple[list[Hunk], int]:
        """The hunks under a header that ends before `at`, and the index after them."""
        moved = header.kind in ("rename", "copy")
        template = replace(header, kind="edit" if moved else header.kind)
        if template.kind == "edit":
            template = replace(template, mode=None)
        hunks: list[Hunk] = []
        headings: tuple[str, ...] = ()
        first = True
        while True:
            start = self._skip_blanks(at)
            span = None
            if start < len(self.lines) and HUNK_START.match(self.lines[start]):
                span, heading = _claims(self.lines[start])
                headings += (heading,) if heading else ()
                start += 1
            elif not first or not self._opens_body(start, at):
                break
            hunk, at = self._hunk(replace(template, span=span, headings=headings), start)
            if hunk.kind == "create" and first and span and span.new > 1 and not hunk.lines:
                hunk = replace(hunk, fault=hunk.fault or NO_CONTENT)
            if hunk.lines or hunk.fault:
                hunks.append(hunk)
                headings = anchor(hunk)
            first = False
        return self._assemble(header, hunks, at), at

    def _assemble(self, header: Hunk, hunks: list[Hunk], at: int) -> list[Hunk]:
        may_be_cut = self.cut_off or (self.cut_off is None and (self.fence or self.unclosed))
        if not hunks and may_be_cut and self._nothing_after(at):
            return [replace(header, fault=CUT_OFF)]
        if header.kind in ("create", "delete"):
            lines = tuple(line for hunk in hunks for line in hunk.lines)
            fault = next((hunk.fault for hunk in hunks if hunk.fault), "")
            headings = " ".join(text for hunk in hunks[1:] for text in hunk.headings)
            if header.kind == "create" and other_files(headings, header.path, self.exists):
                fault = fault or SECOND_FILE
            return [replace(hunks[-1] if hunks else header, lines=lines, fault=fault)]
        before = [replace(header, mode=None)] if header.source else []
        if header.mode:
            before.append(replace(header, kind="mode"))
        return before + hunks or [replace(header, fault=EMPTY)]

    def _nothing_after(self, header_end: int) -> bool:
        """Whether the reply ends after a header, or within the line that follows it."""
        at = self._skip_blanks(header_end)
        return at == len(self.lines) or (self.unclosed and at == header_end == len(self.lines) - 1)

    def _opens_body(self, start: int, header_end: int) -> bool:
        """Whether a hunk begins here although no `@@` line announces it."""
        if start == len(self.lines) or self._is_boundary(start):
            return False
        return bool(self.fence) or (start == header_end and self.lines[start][0] in " +-")

    def _hunk(self, hunk: Hunk, start: int) -> tuple[Hunk, int]:
        lines = self.lines
        counted = counted_end(lines, start, hunk.span)
        limit = self._limit(start, counted)
        enclosed = self.fence or (limit < len(lines) and lines[limit].startswith("*** "))
        if enclosed:
            end = self._without_next_label(hunk.path, start, limit)
            if counted is not None and counted <= end and _is_padding(lines[counted:end], hunk):
                end = counted
        else:
            end = unfenced_end(lines, start, limit, counted)
        hunk = with_body(hunk, lines[start:end], exact=end == counted)
        if self._skip_blanks(end) == len(lines) and self._is_cut(hunk):
            hunk = replace(hunk, fault=CUT_OFF)
        elif hunk.kind == "create" and self._goes_on(hunk, start, end):
            hunk = replace(hunk, fault=MIXED_MARKS)
        elif self.unclosed and end != counted and self._trails(end, limit):
            hunk = replace(hunk, fault=CUT_OFF)
        elif self.fence and end != counted and self._spills(limit):
            hunk = replace(hunk, fault=BROKEN_FENCE)
        elif end != counted and self._adds_its_end(hunk):
            hunk = replace(hunk, fault=MARKED_END)
        elif not hunk.fault and diff_is_numbered(hunk):
            hunk = replace(hunk, fault=NUMBERED_DIFF)
        if end < len(lines) and lines[end].lower().startswith("*** end of file"):
            return replace(hunk, at_end=True), end + 1
        return hunk, end

    def _limit(self, start: int, counted: int | None) -> int:
        """The first line that cannot belong to the hunk."""
        lines = self.lines
        for at in range(start, len(lines)):
            if not self._is_boundary(at):
                continue
            if counted is None or at >= counted:
                return at
            # The counts say that this is content. Believe them unless they swallow a real header.
            before_hunk = any(HUNK_START.match(line) for line in lines[at + 2 : at + 3])
            fits = counted == len(lines) or not lines[counted].startswith(("+", "-", " "))
            fits = fits or self._is_boundary(counted)
            if not fits or (before_hunk and is_name_pair(lines, at, self.exists)):
                return at
        return len(lines)

    def _is_boundary(self, at: int) -> bool:
        line = self.lines[at]
        if line[:1] in ("`", "~", " "):
            if self.fence:
                return self.fence.closed_by(line) or self.fence.reopened_by(line)
            return line[0] != " " and fence_in(line) is not None
        return bool(
            HUNK_START.match(line)
            or PATCH_MARK.match(line)
            or ENVELOPE.match(line)
            or SEARCH.match(line)
            or starts_file(self.lines, at, self.exists)
            or re.fullmatch(r"</\w*(?:diff|patch|think)\w*>\s*", line)
        )

    def _without_next_label(self, path: str, start: int, end: int) -> int:
        """Lines just above the next file's header introduce that file.

        With no header, unmarked lines above the next hunk do so if they name another file.
        """
        has_header = end < len(self.lines) and starts_file(self.lines, end, self.exists)
        if not has_header and not any(map(HUNK_START.match, self.lines[end : end + 1])):
            return end
        last = end
        for at in reversed(range(start, end)):
            line = self.lines[at]
            if line[:1] in (" ", "+", "-"):
                break
            if not has_header:
                last = at if other_files(line, path, self.exists) else last
            elif _BETWEEN_FILES.match(line) or path_line(line, self.exists):
                last = at
            elif line.strip():
                break
        return last

    def _is_cut(self, hunk: Hunk) -> bool:
        """Whether the reply's last hunk, with nothing after it, is unfinished."""
        if self.cut_off is not None:
            return self.cut_off
        short = hunk.span is not None and len(hunk.new) < hunk.span.new
        in_context = self.ends_with_newline and bool(hunk.lines) and hunk.lines[-1].op == " "
        if self.fence or self.unclosed:
            return not (hunk.counted and self.ends_with_newline) and (short or not in_context)
        return short and not in_context

    def _trails(self, end: int, limit: int) -> bool:
        """Whether what seems prose after a hunk may be unmarked context that was cut off."""
        if limit < len(self.lines) or end == limit or self.cut_off is False:
            return False
        return bool(self.cut_off) or bool(self.lines[end].strip())

    def _adds_its_end(self, hunk: Hunk) -> bool:
        """Whether the last added line is the diff's own closing mark, and closes nothing else."""
        if not hunk.lines or hunk.lines[-1].op != "+":
            return False
        last = hunk.lines[-1].text
        if last == "*** End Patch":
            return not any("*** Begin Patch" in text for text in hunk.new)
        is_bare_fence = re.fullmatch(r"`{3,}", last) is not None
        return self.unclosed and is_bare_fence and sum(map(bool, map(fence_in, hunk.new))) % 2 == 1

    def _goes_on(self, hunk: Hunk, start: int, end: int) -> bool:
        """Whether a new file seems to go on in lines without a `+`, so that its end is unknown."""
        short = hunk.span is not None and len(hunk.lines) < hunk.span.new
        if self.fence:
            body = self.lines[start:end]
            unmarked = any(line[:1] not in ("+", "") for line in body)
            holds_fence = any(map(fence_in, body)) or (short and is_prose_file(hunk.path))
            return unmarked and holds_fence
        after = self._skip_blanks(end)
        if after == len(self.lines) or self._is_boundary(after):
            return False
        return self.lines[after][0] in " \t" or (short and after == end)

    def _spills(self, fence_at: int) -> bool:
        """Whether changed lines go on after what looked like the closing fence."""
        if fence_at == len(self.lines) or not fence_in(self.lines[fence_at]):
            return False
        changed = False
        for at in range(fence_at + 1, len(self.lines)):
            line = self.lines[at]
            if fence_in(line) or self._is_boundary(at):
                opens_edit = line.startswith("--- ") or "diff" in line
                return changed and not opens_edit
            changed = changed or re.match(r"\+|-(?:[^- ]|  |- )", line) is not None
        return False

    def _skip_blanks(self, at: int) -> int:
        while at < len(self.lines) and not self.lines[at].rstrip("\r"):
            at += 1
        return at


def _is_padding(lines: Sequence[str], hunk: Hunk) -> bool:
    """Whether what follows a hunk's counted lines is only space, or a remark between edits."""
    filled = [line for line in lines if line.strip()]
    return not filled or (hunk.kind == "edit" and all(line[0] not in " \t+-" for line in filled))


def _claims(line: str) -> tuple[Span | None, str]:
    """The numbers and the heading of an `@@` line."""
    numbers = _NUMBERS.match(line)
    parts = [part.strip() for part in re.split("@@+", line)[1:]]
    heading = next((part for part in reversed(parts) if _HEADING.match(part)), "")
    if not numbers:
        return None, heading
    return Span(int(numbers[1]), int(numbers[2] or 1), int(numbers[3] or 1)), heading


def counted_end(lines: Sequence[str], start: int, span: Span | None) -> int | None:
    """The index after the hunk, if the lines bear out its counts."""
    if span is None:
        return None
    at, old, new = start, span.old, span.new
    while old > 0 or new > 0:
        if at == len(lines) or (op := lines[at].rstrip("\r")[:1] or " ") not in " +-\\":
            return None
        old -= op in " -"
        new -= op in " +"
        at += 1
    at += at < len(lines) and lines[at].startswith("\\ ")
    return None if old or new else at


def unfenced_end(lines: Sequence[str], start: int, limit: int, counted: int | None) -> int:
    """Where prose takes over. Its bullets look like removed lines, but stand in a list apart."""
    end, in_list = start, False
    for at in range(start, limit):
        line = lines[at]
        if at == counted or (at > start and not lines[at - 1].rstrip("\r")):
            in_list = end > start and not line.startswith(" ")
        if line[:1] in ("+", "-", "\\"):
            swapped = line[0] == "+" and lines[at - 1].startswith("- ")
            if not in_list or not _BULLET.match(line) or swapped:
                end = at + 1
        elif line.strip() and not line.startswith((" ", "\t")):
            in_list = end > start
    if counted is not None and end <= counted <= limit:
        return counted
    while end < limit and lines[end].startswith((" ", "\t")):
        end += 1
    return end


def with_body(hunk: Hunk, body: Sequence[str], *, exact: bool) -> Hunk:
    """The hunk with these lines. Unless they are `exact`, empty ones at the end are padding."""
    end = len(body)
    while not exact and end and not body[end - 1].rstrip("\r"):
        end -= 1
    lines: list[HunkLine] = []
    unended = ""
    for text in body[:end]:
        if re.match(r"\\ (?!\\)\w", text) and lines:
            op, last, crlf = lines[-1]
            lines[-1] = HunkLine(op, last + "\r" * crlf)
            unended += op
        elif text[:1] in ("+", "-", " "):
            lines.append(marked(text[0], text[1:]))
        else:
            lines.append(marked("?", text))
    if unended:
        hunk = replace(hunk, at_end="-" in unended, final_newline=set(unended) == {"-"})
    if hunk.kind == "create":
        return _new_file(hunk, lines)
    lines = _fill_blanks(lines)
    return replace(hunk, lines=tuple(n._replace(op=" ") if n.op == "?" else n for n in lines))


def _fill_blanks(lines: list[HunkLine]) -> list[HunkLine]:
    """In a hunk of nothing but added lines, an empty line has only lost its `+`."""
    if all(line.op == "+" or line[:2] == ("?", "") for line in lines):
        return [line._replace(op="+") for line in lines]
    return lines


def _new_file(hunk: Hunk, lines: list[HunkLine]) -> Hunk:
    """Models leave the `+` off some lines of a new file, or off all of them."""
    ops = {line.op for line in lines if line.op != "?" or line.text}
    plussed = bool(lines) and lines[0].op == "+"

    def text(line: HunkLine) -> str:
        if line.op == "?" or ops == {" "} or (plussed and line.op == "+"):
            return line.text
        width = len(line.text) - len(line.text.lstrip(" "))
        is_mark = plussed and line.op == " " and width % 2 == 0
        return line.text if is_mark else line.op + line.text

    labels = (line.text for line in lines if line.op == "?")
    holds_next = any(other_files(label, hunk.path, lambda _: False) for label in labels)
    unclear = ("-" in ops or holds_next or _ends_in_other_text(lines)) if plussed else "+" in ops
    if plussed and any(line.op != "+" and is_elision(line.text, hunk.path) for line in lines):
        unclear = True
    added = tuple(HunkLine("+", text(line), line.crlf) for line in lines)
    return replace(hunk, lines=added, fault=hunk.fault or (MIXED_MARKS if unclear else ""))


def _ends_in_other_text(lines: Sequence[HunkLine]) -> bool:
    """Whether words at the margin follow a file that has all its marks: prose, or a header."""
    rest = list(dropwhile(lambda line: line.op == "+" or not line.text.strip(), lines))
    if not rest or any(line.op == "+" for line in rest):
        return False
    first = rest[0]
    return first.text.startswith("--- ") or bool(first.op == "?" and _WORDS.match(first.text))
