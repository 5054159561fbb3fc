"""Finds edits to JavaScript tests whose title starts with a variable, as in `it(name, ...)`.

Such a title may be anything, so the test is known only by the groups that it stands in.
"""

import re
from collections import Counter

from bot.project.definitions import indent_of, split_lines, statement_end

_COMPUTED = re.compile(
    rb"""\s* (?:await\ )? (?:t\.)? (?:it|test|specify) (?:\.(?:only|concurrent|serial|sequential))*
    (?: \.each \( (?:[^()]|\([^()]*\))* \) )? ( \(\s*[A-Za-z_] )""",
    re.VERBOSE,
)
GROUP = re.compile(rb"""\s*(?:describe|context|suite)\(\s*(["'`])([^\\$]*?)\1\s*,""")

_Test = tuple[frozenset[str], bytes]
"""The written titles of its groups, and its code without spaces."""


def edited_groups(path: str, old: str, new: str) -> set[frozenset[str]]:
    """The written titles of the groups around each such test that changes."""
    if not re.search(r"\.[cm]?[jt]sx?$", path):
        return set()
    was, now = _tests(old), _tests(new)
    return {groups for groups, _ in was - now} & {groups for groups, _ in now - was}


def is_written(title: str, text: str) -> bool:
    """Whether a test of this text has the title in quotes, and so needs no variable for it."""
    call = r"\b(?:it|test|specify)(?:\.\w+)*"
    return bool(re.search(rf"""{call}\(\s*(["'`]){re.escape(title)}\1""", text))


def _tests(text: str) -> Counter[_Test]:
    lines = split_lines(text.encode())
    found: Counter[_Test] = Counter()
    groups: dict[int, str] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        groups = {indent: title for indent, title in groups.items() if indent < indent_of(line)}
        if group := GROUP.match(line):
            groups[indent_of(line)] = group[2].decode()
        # A formatter may put the title on a line of its own.
        elif head := _COMPUTED.match(b" ".join(lines[number - 1 : number + 1])):
            code = b" ".join(lines[number - 1 : statement_end(lines, number)])[head.start(1) :]
            found[frozenset(groups.values()), b"".join(code.split())] += 1
    return found
