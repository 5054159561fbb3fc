"""Finds functions, types and tests by patterns and indentation, in any usual language."""

import re
from dataclasses import dataclass
from typing import Literal

Defines = Literal["function", "type", "value", "test"]

_MODIFIERS = rb"""export default pub(?:\(\w+\))? public private protected internal static abstract
    final async unsafe const data sealed open override typedef declare partial""".split()
_FUNCTION_WORDS = rb"def cp?def defp function\*? func fn fun".split()
_TYPE_WORDS = rb"""defmodule class struct enum interface trait type module record object
    namespace mod macro_rules! \#define""".split()

# Each pattern starts at the line end before its line: a literal start is searched for much faster.
_BY_KEYWORD = re.compile(
    rb"""\n(?P<indent>[ \t]*+)(?:
        (?>(?:@\w++\ )*)
        (?=[a-z\#][\w*!()]++[ <])  # Only for speed: most lines start with no bare word.
        (?:(?:%b)\ )* (?: (?P<function>%b)\ (?:\([^)\n]*\)\ |self\.)?     # A Go or Ruby receiver.
                      | impl(?:<.{0,200}?>)?\ (?:.{0,200}\ for\ )?&?     # Rust names the type last.
                      | (?:%b)\ )
        (?P<name>[A-Za-z_]\w*) (?!\ [a-z]+\ [a-z]+\ )                     # Not a sentence.
      | (?<=\n) (?:export\ )? (?:(?:const|let|var)\ )? (?:[\w.]+\.)?      # At the margin only.
        (?P<value>[A-Za-z_]\w++) (?::\ [^=\n]+)? [ ]=[ ]
    )"""
    % tuple(b"|".join(words) for words in (_MODIFIERS, _FUNCTION_WORDS, _TYPE_WORDS)),
    re.VERBOSE,
)
# C, Java, C# and JavaScript's methods have no keyword.
_BY_SIGNATURE = re.compile(
    rb"""\n(?P<indent>[ \t]*+)
    (?!(?:if|for|while|switch|catch|else|return|new|do|match|func|await|using|lock|foreach|synchronized|with)\b)
    (?>(?:@\w++\ )*) (?:[\w<>\[\],.:*&?]++\ ){0,6} [*&\#\[]* (?:\w+::)*  # Modifiers, type, class.
    (?!(?:function|async)\b) (?P<name>[A-Za-z_]\w++) \]? (?:<[^()\n]{1,200}>)? \ ?
    \( (?>(?: [^;(){}]{1,400}+ | \([^()]{0,200}+\) | \{[^{}]{0,200}+\} ){0,20}) \)  # Parameters.
    [^;(){}=\n]{0,80}+ \s{0,20}\{""",
    re.VERBOSE,
)
_BY_ASSIGNMENT = re.compile(
    rb"""\n(?P<indent>[ \t]++) (?:(?:const|let|var|private|public|static|readonly)\ )*
    (?>(?:\w++\.)*) \#? (?P<name>[A-Za-z_]\w*+) (?::\ [^=\n]{1,200}\ =|\ =|:)\ (?:async\ )?
    (?: function\b | [(<\w].{0,400}=>\ \{\r?(?=\n) )""",
    re.VERBOSE,
)
_BY_TITLE = re.compile(
    rb"""\n(?P<indent>[ \t]*+) (?:it|test|specify) (?:\.\w+)*
    (?: \(.{0,400}\)                                                     # As in `it.each(...)`.
      | (?<=\.each) .*+\n (?>(?:(?P=indent)[ \t].*+\n|\r?\n){0,200}) (?P=indent) \]?[ \w]*+[)`]
    )?
    [ (]\s* (?P<quote>["'`]) (?P<name>(?:\\.|[^\\\n]){1,400}?) (?P=quote)""",
    re.VERBOSE,
)
_ESCAPED_QUOTE = re.compile(r"""\\(["'`])""")
_FUNCTION_VALUE = re.compile(rb"(?:async )?function\b|.{0,400}=>")
_ALWAYS_A_KEYWORD = (".py", ".rb", ".go", ".rs")
_NO_TITLED_TESTS = (".py", ".go", ".rs")
_DECORATORS = (b"@", b"#[")
_CLOSERS = re.compile(rb"[)\]}{>]|(?:end|where|rescue|ensure)\b")
_LABEL = re.compile(rb"\w+:\s*")
_COMMENT = re.compile(rb"//|#(?!\w.*[{(]\s*$)")  # In JavaScript, `#name() {` starts a method.
_UNFINISHED = (b",", b"(", b"[", b"\\")
_LONG_QUOTES = re.compile(rb"\"\"\"|'''|`")
MOST_DECORATOR_LINES = 200


@dataclass(frozen=True)
class Definition:
    name: str
    """For a test such as `it("adds up")`, its title."""
    line: int
    """The one that holds the name, or opens the table before a title. Counted from 1."""
    indent: int
    defines: Defines


def split_lines(data: bytes) -> list[bytes]:
    """Lines as git and editors count them: a form feed or a lone CR ends none."""
    return data.removesuffix(b"\n").split(b"\n")


def definitions(path: str, data: bytes) -> list[Definition]:
    """In the file's order, nested ones too."""
    text = b"\n" + data
    patterns = [_BY_KEYWORD]
    if not path.endswith(_ALWAYS_A_KEYWORD):
        patterns += [_BY_SIGNATURE, _BY_ASSIGNMENT]
    if not path.endswith(_NO_TITLED_TESTS):
        patterns.append(_BY_TITLE)
    heads: dict[int, re.Match[bytes]] = {}
    for pattern in patterns:
        for head in pattern.finditer(text):
            heads.setdefault(head.start(), head)

    found, line, counted = [], 1, 0
    for offset, head in sorted(heads.items()):
        line += text.count(b"\n", counted, offset)
        counted = offset
        name = (head["name"] or head["value"]).decode(errors="replace")
        name = _ESCAPED_QUOTE.sub(r"\1", name) if "\\" in name else name
        found.append(Definition(name, line, len(head["indent"]), _what(head)))
    return found


def name_defined(line: str) -> str | None:
    """The function or type that this one line starts with a keyword, such as `def` or `class`."""
    head = _BY_KEYWORD.match(b"\n" + line.encode(errors="replace"))
    return head["name"].decode() if head and head["name"] else None


def extent(lines: list[bytes], definition: Definition) -> tuple[int, int]:
    """Its first and last line, counted from 1, with its decorators."""
    return _first_line(lines, definition), statement_end(lines, definition.line)


def statement_end(lines: list[bytes], first: int) -> int:
    """The last line of what starts on line `first`: all that is indented below it, or closes it."""
    head = lines[first - 1]
    indent, last = indent_of(head), first
    quote = _open_quote(head, b"")
    in_braces = head.rstrip().endswith(b"{")
    closed = True
    for index in range(first, len(lines)):
        line = lines[index]
        text = line.lstrip()
        if not text:
            continue
        depth = len(line) - len(text)
        if depth > indent or quote:
            closed = False
        elif is_comment(text):
            continue
        elif depth == indent and _CLOSERS.match(text):
            closed, in_braces = True, text.rstrip().endswith(b"{")
        elif in_braces and _LABEL.fullmatch(text):
            continue
        elif closed or not lines[last - 1].rstrip().endswith(_UNFINISHED):
            break
        last = index + 1
        if _LONG_QUOTES.search(text):
            quote = _open_quote(line, quote)
    return last


def is_comment(text: bytes) -> bool:
    """Whether a line, without its indentation, is a comment that ends with the line."""
    return bool(_COMMENT.match(text))


def indent_of(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _what(head: re.Match[bytes]) -> Defines:
    if head.re is _BY_TITLE:
        return "test"
    if head.re is not _BY_KEYWORD or head["function"]:
        return "function"
    if head["name"]:
        return "type"
    return "function" if _FUNCTION_VALUE.match(head.string, head.end()) else "value"


def _first_line(lines: list[bytes], definition: Definition) -> int:
    first = definition.line
    for number in range(first - 1, max(first - MOST_DECORATOR_LINES, 0), -1):
        line = lines[number - 1]
        if indent_of(line) == definition.indent and line.lstrip().startswith(_DECORATORS):
            first = number
        elif not line.strip() or not _continues(line, definition.indent):
            break
    return first


def _open_quote(line: bytes, quote: bytes) -> bytes:
    """The quote that is open after this line. Inside it, indentation means nothing."""
    for mark in _LONG_QUOTES.finditer(line):
        if mark[0] == quote:
            quote = b""
        elif not quote and not _is_quoted_or_comment(line[: mark.start()]):
            quote = mark[0]
    return quote


def _is_quoted_or_comment(before: bytes) -> bool:
    before = _LONG_QUOTES.sub(b"", before)
    if before.count(b'"') % 2 or before.count(b"'") % 2:
        return True
    return before.lstrip().startswith((b"*", b"/*")) or b"# " in before or b"// " in before


def _continues(line: bytes, indent: int) -> bool:
    if indent_of(line) == indent:
        return bool(_CLOSERS.match(line, indent))
    return indent_of(line) > indent
