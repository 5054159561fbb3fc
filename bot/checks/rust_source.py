"""Rust keeps tests in the files of its code. This tells the two apart."""

import re
from collections.abc import Iterator, Sequence

_FOR_TESTS = r"\#\[(?: cfg\((?: test | all\((?:[^()\n]*,\ *)?test\b.* )\) | (?:\w+::)*test\b.* )\]"
_ITEM = re.compile(
    rf"^(?:\#\[.*\]\n)* {_FOR_TESTS} \s* (?:\#\[.*\]\s*)* (?:pub\S*\ )? (?P<kind>\w+)",
    re.VERBOSE | re.MULTILINE,
)
"""The start of an item that only a build for tests has."""
_PUNCTUATION = re.compile(
    r"""[][(){};] | //[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '\\?.' """,
    re.VERBOSE | re.DOTALL,
)
"""Brackets and semicolons, and the comments and literals in which they mean nothing."""


def split(text: str) -> tuple[str, list[str]]:
    """A file's code, and the items that are only for tests."""
    code, tests, place = "", [], 0
    for start, end in _test_items(text):
        code += text[place:start]
        tests.append(f"{text[start:end]}\n")
        place = end
    return code + text[place:], tests


def with_tests_of(old: str, new: str) -> str:
    """The old code and the new tests. An item that was code before must not stand there twice."""
    code, _ = split(old)
    tests = (item for item in split(new)[1] if not _stands_in(item, code))
    return f"{code.rstrip()}\n\n{''.join(tests)}"


def modules_for_tests(path: str, text: str) -> Iterator[str]:
    """Where the modules that it declares only for tests may stand, each without its `.rs`."""
    folder = re.sub(r"(\blib|\bmain|\bmod)?\.rs$", "", path).removesuffix("/")
    for item in split(text)[1]:
        if found := re.search(r"\bmod (\w+);$", item.rstrip()):
            yield f"{folder}/{found[1]}".removeprefix("/")


def is_home_of(path: str, text: str, program: str, titles: Sequence[str]) -> bool:
    """Whether Cargo's name for a test leads to this file, or to a module written out in it."""
    if not (inside := titles_inside(path, program, titles)):
        return False
    # A macro may make a module too, so it is enough that none of that name has a file of its own.
    return len(inside) == 1 or not re.search(rf"\bmod {re.escape(inside[0])};", text)


def titles_inside(path: str, program: str, titles: Sequence[str]) -> Sequence[str]:
    """What is left of Cargo's name for a test once it has led to this file, if it does."""
    *_, folder, stem = f"/{path}".removesuffix(".rs").split("/")
    module = folder if stem == "mod" else stem
    if stem in ("lib", "main") or module.replace("-", "_") == program.replace("-", "_"):
        return titles
    return titles[titles.index(module) + 1 :] if module in titles[:-1] else ()


def _test_items(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while found := _ITEM.search(text, end):
        end = _end_of_item(text, found.end(), found["kind"])
        # A macro is known only below its place, so it cannot move with the tests.
        if "macro_" not in re.sub(r'".*"', "", found[0]):
            yield found.start(), end


def _end_of_item(text: str, start: int, kind: str) -> int:
    is_statement = kind in ("use", "static", "const") and not text.startswith(" fn ", start)
    depth = 0
    for token in _PUNCTUATION.finditer(text, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if not depth and (token[0] == ";" or (token[0] == "}" and not is_statement)):
            return token.end()
    return len(text)


def _stands_in(item: str, code: str) -> bool:
    bare = item.removeprefix("#[cfg(test)]\n")
    return f"\n{bare}" in f"\n{code}"
