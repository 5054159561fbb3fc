"""The lines of a `lookup` block, in which the model asks to see more."""

import re
import shlex
from dataclasses import dataclass
from getopt import GetoptError, gnu_getopt
from typing import Literal

AROUND = 30
"""Lines either side, when one line is asked for."""
LAST_LINE = 999_999_999
LONGEST_REQUEST = 1000

_REQUEST = re.compile(
    r"""(?:[-*]\ |\d+[.)]\ )? \**  # A bullet, and bold type.
    (?P<verb>read|list|ls|cat|open|view|search|find|grep|define) \**:?\** \s+ (?P<rest>.+)""",
    re.IGNORECASE | re.VERBOSE,
)
_RANGE = re.compile(
    r"""(?P<path>.+?) (?: :\ ?L? | \#L | ,?\ \(?lines?\  | \ (?=\d+-) ) (?P<first>\d{1,9})
    (?P<to> \ ?(?:[-\u2013:,]|\.\.|to)\ ?L? (?P<last>\d{1,9}|end)? )? \)?""",
    re.IGNORECASE | re.VERBOSE,
)
_DECLARATION = re.compile(
    r"""(?:(?:export|default|pub|public|private|static|abstract|async|class|def|function|func|fn
    |method|interface|type|struct|enum|trait|module|const|let|var|macro_rules!)\ +)*
    (?P<name>[^\s(]+?) \ *(?:\(.*|[:{])?""",
    re.VERBOSE,
)
_RECEIVER = re.compile(r"(?<!\w)\((?:\w+ )?\*?(?P<type>\w+)\)(?:\.| (?=\w+(?:\(|$)))")
"""Of a Go method, as in `(*Command).Find` or `func (c *Command) Find(`."""
_BASIC = re.compile(r"(?P<text>[+?{}()])|\\(?P<operator>[+?{}])|\\.")
_GROUP = re.compile(r"\\\(([^()]*\\\|[^()]*)\\\)")
_GREP_OPTIONS = "iFEPwnrRHIhlse:A:B:C:", ["include=", "skip="]
"""Some change nothing: an answer always has the paths, the numbers and the lines."""


@dataclass(frozen=True)
class Lookup:
    verb: Literal["read", "search", "grep", "define"]
    target: str
    """A path, a text, grep's arguments or a name."""
    lines: tuple[int, int] | None = None

    def __str__(self) -> str:
        if not self.lines:
            return f"{self.verb} {self.target}"
        first, last = self.lines
        return f"{self.verb} {self.target}:{first}-{'' if last == LAST_LINE else last}"


@dataclass(frozen=True)
class Grep:
    pattern: str
    literal: bool = False
    any_case: bool = False
    whole_word: bool = False
    paths: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """From `--include`. A file must match one of these as well as one of `paths`."""
    before: int = 0
    after: int = 0
    skip: int = 0


def parse_lookup_block(body: str) -> list[Lookup]:
    """The look-ups in the text between a `lookup` block's fences. Other lines are skipped."""
    found = (_parse(line.strip()) for line in body.split("\n"))
    return list(dict.fromkeys(filter(None, found)))


def grep_of(lookup: Lookup, *, basic: bool = False) -> Grep:
    """What a `search` or a `grep` asks for. A ValueError says what is wrong with it.

    With `basic`, a pattern is read as by grep without `-E`, to which `f(x)` is plain text.
    """
    if lookup.verb == "search":
        return Grep(lookup.target, literal=True, any_case=True)
    try:
        pairs, words = gnu_getopt(_words(lookup.target), *_GREP_OPTIONS)
    except GetoptError as error:
        raise ValueError(error.msg) from error
    options = dict(pairs)
    patterns = [value for option, value in pairs if option == "-e"]
    if not patterns:
        patterns, words = words[:1], words[1:]
    if not any(patterns) or (len(patterns) > 1 and "-F" in options):
        raise ValueError("it needs one pattern")
    pattern = "|".join(patterns)
    if not options.keys() & {"-E", "-P", "-F"}:
        if basic:
            pattern = "|".join(_BASIC.sub(_from_basic, one) for one in patterns)
        # As plain grep writes "or", and a group of choices.
        # Two bars are text, since an empty choice would match every line.
        pieces = (_GROUP.sub(r"(\1)", piece) for piece in pattern.split(r"\|\|"))
        pattern = r"\|\|".join(piece.replace(r"\|", "|") for piece in pieces)
    return Grep(
        pattern,
        literal="-F" in options,
        any_case="-i" in options,
        whole_word="-w" in options,
        paths=tuple(words),
        names=tuple(value for option, value in pairs if option == "--include"),
        before=_number(options.get("-B") or options.get("-C")),
        after=_number(options.get("-A") or options.get("-C")),
        skip=_number(options.get("--skip")),
    )


def next_page(lookup: Lookup, skip: int) -> Lookup:
    """The same search, from a later match on."""
    if lookup.verb == "search":
        return Lookup("grep", f"-Fi -e {shlex.quote(lookup.target)} --skip {skip}")
    words = _words(lookup.target)
    if "--skip" in words[:-1]:
        place = words.index("--skip")
        del words[place : place + 2]
    kept = [word for word in words if not word.startswith("--skip=")]
    return Lookup("grep", shlex.join(["--skip", str(skip), *kept]))


def _parse(line: str) -> Lookup | None:
    found = _REQUEST.fullmatch(_unquoted(line)) if len(line) < LONGEST_REQUEST else None
    if not found:
        return None
    verb, rest = found["verb"].lower(), found["rest"]
    if verb == "grep" and not _is_plain_text(rest):
        return Lookup("grep", rest)
    if verb in ("search", "find", "grep"):
        return Lookup("search", _unquoted(rest))
    rest = _unquoted(re.sub(r"\s+(#|//) .*", "", rest))
    if verb == "define":
        return Lookup("define", _defined_name(rest))
    return _read(rest)


def _defined_name(text: str) -> str:
    """It may be written as it is declared, as in `class Cart(Base):`."""
    method = _RECEIVER.sub(r"\g<type>.", text)
    found = _DECLARATION.fullmatch(method)
    return found["name"].rstrip("!?") if found else text


def _from_basic(found: re.Match[str]) -> str:
    return f"\\{found['text']}" if found["text"] else found["operator"] or found[0]


def _is_plain_text(arguments: str) -> bool:
    """In `grep def total`, no word is an option, a pattern or a path."""
    return bool(re.fullmatch(r"[\w ]+|`.*`", arguments))


def _read(rest: str) -> Lookup:
    ranged = _RANGE.fullmatch(rest)
    if not ranged:
        return Lookup("read", rest)
    first = int(ranged["first"])
    if not ranged["to"]:
        first, last = first - AROUND, first + AROUND
    elif ranged["last"] and ranged["last"].isdigit():
        last = int(ranged["last"])
    else:
        last = LAST_LINE
    lines = max(1, min(first, last)), max(1, first, last)
    return Lookup("read", _unquoted(ranged["path"]), lines)


def _words(arguments: str) -> list[str]:
    """As a shell splits them, except that a backslash stays for the pattern."""
    lexer = shlex.shlex(arguments, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    return list(lexer)


def _number(text: str | None) -> int:
    if text and not text.isdecimal():
        raise ValueError(f"{text} is not a number")
    return int(text or 0)


def _unquoted(text: str) -> str:
    quoted = len(text) > 2 and text[0] in "`\"'" and text[-1] == text[0]
    return text[1:-1] if quoted and text[0] not in text[1:-1] else text
