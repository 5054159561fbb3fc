"""Finds where a diff's hunk ends and reads its lines. The counts in `@@` are often wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.edits.hunks import Hunk, Line, Span, marked

MIXED_MARKS = "Every line of a new file must start with `+`."
_BULLET = re.compile(r"[-+] (?!\* )\S|-{3,}\s*$")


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
    lines: list[Line] = []
    unended = ""
    for text in body[:end]:
        if re.match(r"\\ (?!\\)\w", text) and lines:
            op, last, crlf = lines[-1]
            lines[-1] = Line(op, last + "\r" * crlf)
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


def _fill_blanks(lines: list[Line]) -> list[Line]:
    """In a hunk of nothing but added lines, an empty line has only lost its `+`."""
    if all(line.op == "+" or line[:2] == ("?", "") for line in lines):
        return [line._replace(op="+") for line in lines]
    return lines


def _new_file(hunk: Hunk, lines: list[Line]) -> Hunk:
    """Models leave the `+` off some lines of a new file, or off all of them."""
    ops = {line.op for line in lines if line.op != "?" or line.text}
    plussed = bool(lines) and lines[0].op == "+"

    def text(line: Line) -> str:
        if line.op == "?" or ops == {" "} or (plussed and line.op == "+"):
            return line.text
        width = len(line.text) - len(line.text.lstrip(" "))
        is_mark = plussed and line.op == " " and width % 2 == 0
        return line.text if is_mark else line.op + line.text

    unclear = "-" in ops if plussed else "+" in ops
    added = tuple(Line("+", text(line), line.crlf) for line in lines)
    return replace(hunk, lines=added, fault=hunk.fault or (MIXED_MARKS if unclear else ""))
