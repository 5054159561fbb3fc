"""Walks through a reply and separates its edits, in any format, from its prose."""

import re
from dataclasses import replace
from functools import partial

from bot.edits.block_kinds import is_all_code, is_bare_diff, is_terminal
from bot.edits.blocks import (
    MALFORMED,
    REPLACE,
    REQUESTS,
    SEARCH,
    Fence,
    block_end,
    dedent_block,
    fence_in,
    file_end,
    read_block,
    split_off_fence,
)
from bot.edits.document import is_prose_file, printable
from bot.edits.file_names import (
    ANY_KIND,
    Exists,
    names_another,
    path_in_info,
    path_in_sentence,
    path_in_title,
    path_line,
    read_header,
    starts_file,
)
from bot.edits.hunks import CUT_OFF, Hunk, HunkLine
from bot.edits.parsed_reply import FencedBlock, ParsedReply
from bot.edits.second_thoughts import (
    ALTERNATIVE,
    dismisses,
    hesitates,
    is_marker,
    offers_a_choice,
    only_illustrates,
)
from bot.edits.snippets import Snippet, sequel, snippet_in, unmet
from bot.edits.target_files import is_file
from bot.edits.think_tags import OPENING_TAG, closing_tag
from bot.edits.unified_diff import HUNK_START, PATCH_MARK, DiffReader
from bot.edits.unread import set_off, unrepeated, with_commands
from bot.tree import Tree

MAX_REPLY = 4_000_000
"""Characters: several times what any model can write at once."""
MAX_HUNKS = 2_000
"""Reading stops soon after this many."""
MAX_DEPTH = 4
"""Of quotes within quotes."""
NESTED = "The file holds code fences, so its end is unclear. Put it in a longer fence."
UNCLOSED = "Its code fence is never closed, so the end of the file is unclear."
THINKING = "The reply ends inside its thinking."
STRAY = "These changed lines stand outside any hunk."

_LONG_STRING = re.compile(r"""\"{3}|'{3}|`$|<<-?['"]?[A-Z]+['"]?$""")


def parse(text: str, tree: Tree, *, cut_off: bool | None = None) -> ParsedReply:
    """The tree's files settle what is a name and what is text.

    `cut_off` says whether the provider stopped the reply early, and is None if nobody knows.
    """
    if len(text) > MAX_REPLY:
        return ParsedReply(exceeds=f"{MAX_REPLY:,} characters")
    # Surrogates that stand for undecodable bytes stay. No others can be written to a file.
    text = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text).removeprefix("\ufeff")
    # Where only some lines end in CRLF, they are a real diff's content and mean it.
    if text.partition("\n")[0].endswith("\r"):
        text = text.replace("\r\n", "\n")
    parsed = _Scanner(text, partial(is_file, tree), cut_off).scan()
    if len(parsed.hunks) > MAX_HUNKS:
        return ParsedReply(exceeds=f"{MAX_HUNKS:,} hunks")
    return replace(parsed, cut_off=bool(cut_off))


class _Scanner:
    def __init__(self, text: str, exists: Exists, cut_off: bool | None) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        self.ends_with_newline = text.endswith("\n")
        self.opens_thinking = any(map(OPENING_TAG.match, self.lines))
        self.exists = exists
        self.cut_off = cut_off
        self.hunks: list[Hunk] = []
        self.snippets: list[Snippet] = []
        self.snippet_end = 0
        self.thought: list[Hunk] = []
        """The edits above a closing tag, which may have been stray."""
        self.prose: list[str] = []
        self.skipped: list[str] = []
        """Lines between the edits of a block."""
        self.unread: list[str] = []
        """Passages that are not meant to hold edits, but may."""
        self.blocks: list[FencedBlock] = []
        self.fence: Fence | None = None
        """The open fence of a block of edits."""
        self.unclosed = False
        """The edits being read follow a fence that nothing closes. They are read as unfenced."""
        self.passage = self.diff_fences = 0
        self.prose_read = 0
        """How much of `prose` stood above the last edit."""
        self.labels_read = 0
        """How much of `prose` has been searched for an edit's path."""
        self.dismissed = 0
        """How many hunks stood above the last words that dismiss a diff."""
        self.starts_over_early = False
        """A marker has no hunk above it."""
        self.in_envelope = self.in_alternative = False
        self.path = ""
        """The file that an edit without a name of its own is about."""
        self.label = ""
        """What stands beside the path in the line that labels the next edit."""

    def scan(self, depth: int = 0) -> ParsedReply:
        at = 0
        while at < len(self.lines) and len(self.hunks) <= MAX_HUNKS:
            known = len(self.hunks)
            if is_marker(self.lines[at]):
                self._take_back(at)
                at += 1
            elif after_edit := self._edit(at):
                at = after_edit
            elif self.fence:
                at = self._in_block(at)
            else:
                at = self._in_prose(at)
            if len(self.hunks) > known:
                self._number_passage(known)
        for n in range(self.dismissed):
            self.hunks[n] = replace(self.hunks[n], dismissed=True)
        prose = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in self.prose))
        unread = self._unread(depth) if depth < MAX_DEPTH else []
        scripts = "\n".join(block.body for block in self.blocks if block.language == "run")
        hunks = with_commands(self.hunks, prose, scripts, self.exists)
        hunks += unmet(self.snippets, self.hunks) if not depth else []
        hunks += unrepeated(unread if self.hunks else [*self.thought, *unread], self.hunks)
        disowns = self.starts_over_early or (not hunks and any(map(dismisses, self.prose)))
        prose = printable(prose.strip())
        return ParsedReply(tuple(hunks), prose, tuple(self.blocks), disowns_earlier=disowns)

    def _unread(self, depth: int) -> list[Hunk]:
        """The edits that quoted, indented and skipped lines would be by themselves."""
        found: list[Hunk] = []
        for text in dict.fromkeys([*set_off([*self.prose, *self.skipped]), *self.unread]):
            inner = _Scanner(text, self.exists, cut_off=False)
            found += inner.scan(depth + 1).hunks
            self.snippets += inner.snippets
        return found

    def _take_back(self, marker: int) -> None:
        """A marker that a fence closes on may only be quoted."""
        if self.lines[marker + 1 : marker + 2] == ["```"]:
            self.dismissed = len(self.hunks)
        else:
            self.starts_over_early |= not self.hunks
            self._start_over()

    def _start_over(self) -> None:
        self.hunks, self.snippets, self.prose, self.path = [], [], [], ""
        self.blocks, self.prose_read, self.dismissed, self.fence = [], 0, 0, None
        self.skipped, self.unread, self.labels_read = [], [], 0
        self.in_alternative = False

    def _number_passage(self, first: int) -> None:
        if above := self._above():
            self.passage += 1
            self.in_alternative = only_illustrates(above) or (first > 0 and offers_a_choice(above))
        self.prose_read = len(self.prose)
        block = self.passage + self.diff_fences
        fault = ALTERNATIVE if self.in_alternative else ""
        self.hunks[first:] = [
            replace(hunk, passage=self.passage, block=block, fault=hunk.fault or fault)
            for hunk in self.hunks[first:]
        ]
        if len(self.hunks) == first + 1:  # A sentence above several may speak of only one.
            leading = tuple(line for line in above[-2:] if line.rstrip("* ").endswith(":"))
            prose = " ".join([*above, self.label])
            self.hunks[first] = replace(self.hunks[first], remarks=leading, prose=prose)
        self.label = ""

    def _edit(self, at: int) -> int | None:
        """Read the edit that starts here, if one does, and return the index after it."""
        line = self.lines[at]
        if SEARCH.match(line):
            self._take_label(ANY_KIND)
            if at > 1 and fence_in(self.lines[at - 1]):  # Even if that seemed to close a block.
                self.path = path_line(self.lines[at - 2], self.exists) or self.path
            hunk, end = read_block(self.lines, at, self.path)
            if hunk.fault == CUT_OFF and self.cut_off is False:
                hunk = replace(hunk, fault=MALFORMED)
            self.hunks.append(hunk)
            return end
        if starts_file(self.lines, at, self.exists):
            self._take_label()
            return self._diff(*read_header(self.lines, at, self.exists))
        if HUNK_START.match(line):
            self._take_label()
            return self._diff(Hunk(self.path), at)
        if PATCH_MARK.match(line):
            self.in_envelope = "begin" in line.lower()
            return at + 1
        if REPLACE.match(line):
            self.hunks.append(Hunk(self.path, fault=MALFORMED))
            return at + 1
        return None

    def _diff(self, header: Hunk, at: int) -> int:
        cut_off = self.cut_off
        if self.in_envelope and cut_off is None:
            cut_off = True  # A finished envelope has a last line of its own.
        fence = fence_in(self.lines[at]) if at < len(self.lines) and not self.fence else None
        if fence and any(map(HUNK_START.match, self.lines[at + 1 : at + 2])):
            self.fence, at = fence, at + 1  # The header stands above the block.
        reader = DiffReader(
            self.lines, self.exists, self.fence, self.unclosed, cut_off, self.ends_with_newline
        )
        hunks, end = reader.read(header, at)
        self.hunks += hunks
        self.path = header.path
        return end

    def _in_block(self, at: int) -> int:
        """A line between the edits of a fenced block."""
        line = self.lines[at]
        if other := fence_in(line):
            self.fence = None
            self.in_envelope = False
            if other.language in REQUESTS:
                return self._block(at, other)
            if other.info:
                self.fence = other
        elif line.startswith(("+", "-")):
            last = at == len(self.lines) - 1 and self.cut_off is not False
            fault = CUT_OFF if last else STRAY
            if not self.hunks or self.hunks[-1].fault != fault:
                self.hunks.append(Hunk("" if last else self.path, fault=fault))
        elif path := path_line(line, self.exists, ANY_KIND):
            self.path = path
        else:
            self.skipped.append(line)
            if names_another(line, self.path, self.exists):
                self.path = ""
        return at + 1

    def _in_prose(self, at: int) -> int:
        if words := split_off_fence(self.lines, at):
            self._say(words)
        line = self.lines[at]
        if fence := fence_in(line):
            return self._block(at, fence)
        if thinking := OPENING_TAG.match(line):
            close = closing_tag(thinking[1])
            end = next((n for n in range(at, len(self.lines)) if close in self.lines[n]), None)
            if end is None:
                self.hunks.append(Hunk("", fault=THINKING))
                return len(self.lines)
            if self.hunks or self._last_prose():  # It may be a sentence about the tag.
                self.unread.append("\n".join(self.lines[at + 1 : end + 1]).partition(close)[0])
            self.lines[end] = self.lines[end].partition(close)[2].lstrip()
            return end
        if line.strip() == "</think>" and not self.opens_thinking:
            self.thought = self.hunks
            self._start_over()  # Some servers put the opening tag in the prompt.
        elif not re.fullmatch(r"</?(?:diff|patch|think)>\s*", line):
            self._say(line)
        return at + 1

    def _say(self, line: str) -> None:
        if dismisses(line) or hesitates(line):
            self.dismissed = len(self.hunks)
        self.prose.append(line)

    def _block(self, at: int, fence: Fence) -> int:
        fence = dedent_block(self.lines, at, fence)
        self.unclosed = False
        named = path_in_info(fence.info, self.exists)
        path = named or path_line(self._last_prose(), self.exists, fence.language)
        end, unclosed = block_end(self.lines, at, fence)
        is_patch_file = bool(path and path.endswith((".patch", ".diff")))
        body = self.lines[at + 1 : end]
        other = FencedBlock(fence.info, printable("\n".join(body)), closed=end < len(self.lines))
        if fence.language in REQUESTS:
            self.blocks.append(other)
            self.prose += ["", "", ""]
            if unclosed:
                self.unread.append(other.body)
            return end + 1
        if not path and len(body) == 1 and is_marker(body[0]):
            self.dismissed = len(self.hunks)
            return end + 1
        first = self._first_edit(at + 1, end, path)
        # A patch file's own text is a diff, but it never starts with a SEARCH line.
        if first is not None and (not is_patch_file or SEARCH.match(self.lines[first])):
            self._open(fence, named, unclosed)
            above = [line[:1] for line in self.lines[at + 1 : first] if line[:4] != "--- "]
            if "+" not in above and "-" not in above:
                return at + 1
            return self._diff(Hunk(self.path), at + 1)
        if (
            end == len(self.lines)
            and len(body) < 3
            and fence.language == "diff"
            and self.cut_off is not False
        ):
            self.hunks.append(Hunk("", fault=CUT_OFF))
            return end
        if not is_patch_file and is_bare_diff(fence, body, path, self.exists):
            # A diff without a name may only illustrate, so it takes none from an earlier edit.
            self.path = ""
            inside = None
            if body and body[0][:1] not in " +-":
                inside = path_line(body[0], self.exists)
            self._open(fence, inside or named, unclosed)
            return self._diff(Hunk(self.path), at + 1 + bool(inside))
        if path and not is_terminal(fence, path):
            self._take_label(fence.language)
            return self._whole_file(at, fence, path)
        self._note_snippet(at, end, fence)
        if any(map(fence_in, body)):  # It wraps other blocks, or a stray fence opened it.
            self.unread.append(other.body)
        self.blocks.append(other)
        self.prose += self.lines[at : end + 1]
        return end + 1

    def _note_snippet(self, at: int, end: int, fence: Fence) -> None:
        body = self.lines[at + 1 : end]
        snippet = snippet_in(self._above(), fence, body, self.exists, after_edits=bool(self.hunks))
        if not snippet and self.snippets and at - self.snippet_end < 5:
            snippet = sequel(self.snippets[-1], self.lines[self.snippet_end + 1 : at], fence, body)
        if snippet:
            self.snippets.append(snippet)
            self.snippet_end = end

    def _first_edit(self, start: int, end: int, path: str | None) -> int | None:
        """A document, or a long string in code, may quote edits. There, only its top counts."""
        if path and (is_prose_file(path) or any(map(_LONG_STRING.search, self.lines[start:end]))):
            end = min(end, start + 3)
        return next(filter(self._starts_edit, range(start, end)), None)

    def _open(self, fence: Fence, named: str | None, unclosed: bool) -> None:
        self._take_label(ANY_KIND)
        self.path = named or self.path
        self.fence = None if unclosed else fence
        self.unclosed = unclosed
        self.diff_fences += fence.language == "diff"

    def _whole_file(self, at: int, fence: Fence, path: str) -> int:
        def labelled(fence_at: int) -> bool:
            above = self.lines[fence_at - 1].strip() or self.lines[fence_at - 2]
            is_label = path_line(above, self.exists) is not None and not above.endswith(".")
            return is_label or any(map(SEARCH.match, self.lines[fence_at + 1 : fence_at + 2]))

        end, certain = file_end(self.lines, at, fence, prose=is_prose_file(path), labelled=labelled)
        fault = "" if certain else NESTED
        if end == len(self.lines) and self.cut_off is not False:
            fault = CUT_OFF
        elif end == len(self.lines):
            fault = "" if is_all_code(self.lines[at + 1 :], path) else UNCLOSED
        lines = tuple(HunkLine("+", line.removesuffix("\r")) for line in self.lines[at + 1 : end])
        self.hunks.append(Hunk(path, lines, "whole", fault=fault))
        self.path = path
        return end + 1

    def _starts_edit(self, at: int) -> bool:
        line = self.lines[at]
        marks = (SEARCH, REPLACE, HUNK_START, PATCH_MARK)
        return any(mark.match(line) for mark in marks) or starts_file(self.lines, at, self.exists)

    def _above(self) -> list[str]:
        """The last lines of prose since the last edit, without empty ones."""
        start = max(self.prose_read, len(self.prose) - 40)
        return [line for line in self.prose[start:] if line.strip()][-4:]

    def _last_prose(self) -> str:
        return next((line for line in reversed(self.prose[-3:]) if line.strip()), "")

    def _take_label(self, language: str = "") -> None:
        """Take the path from the prose above an edit. A line that is only a path goes with it."""
        if self.fence:
            return
        line = self._last_prose()
        if path := path_line(line, self.exists, language):
            self.label = line.replace(path, "")
            self.passage += len(self.label.split()) > 2  # It is a sentence too.
            while self.prose.pop() != line:
                pass
        path = path or path_in_sentence(line, self.exists)
        path = path or path_in_title(self._above(), self.exists)
        since = self.prose[self.labels_read :]
        if path or any(names_another(text, self.path, self.exists) for text in since):
            self.path = path or ""  # The reply may have moved on from the last edit's file.
        self.prose += ["", "", ""]  # What stood above this edit does not label the next.
        self.labels_read = len(self.prose)
