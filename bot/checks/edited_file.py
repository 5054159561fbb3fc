"""The tests, groups and words of one changed file, before the change and after it."""

import re
from collections import Counter
from functools import cached_property

from bot.checks.change import FileChange, Function, functions, split_tests
from bot.checks.computed_titles import edited_groups, is_written
from bot.checks.shadowing import Titles, doubled, new_methods, outer_names
from bot.project.definitions import definitions
from bot.project.paths import is_test

_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n]){1,400})\1""")
_FIRST_ARGUMENT = re.compile(rf"\(\s*{_QUOTED.pattern}\s*,")
_BLANK = re.compile(r"%\w?|\$(?:\{.*?\}|[\w.]*)")
_FOCUS = re.compile(r"\b(?:it|test|describe|context|suite|specify)(?:\.\w+)?\.only\b")
_CONSTANT = re.compile(r"(?m)^(?:var )?(\w+) *(?::[^=\n]+)?=(?!=)")
_EXAMPLES = re.compile(r"""(?m)>>> .*(?:\n(?![ \t]*(?:$|\"{3}|'{3})).*)*|^[ \t]*//[/!].*""")
"""Python's doctests with what they print, and the comments in which Rust's stand."""
_DOC_FENCE = re.compile(r"(?m)^[ \t]*//[/!] *```")


class EditedFile:
    """It is read only as far as it is asked about."""

    def __init__(self, change: FileChange) -> None:
        self.path, self.deleted = change.path, change.new is None
        self.old, self.new = change.old or "", change.new or ""
        self.only_adds = not change.removed
        self._old_tests = split_tests(self.path, self.old)[1]
        self._new_tests = split_tests(self.path, self.new)[1]
        self.holds_tests = is_test(self.path) or self._old_tests != self._new_tests

    @cached_property
    def functions_before(self) -> dict[str, Function]:
        return functions(self.path, self._old_tests)

    @cached_property
    def tests_before(self) -> list[str]:
        return [name for name, function in self.functions_before.items() if function.is_test]

    @cached_property
    def loses_lines(self) -> bool:
        return bool(Counter(self.old.split("\n")) - Counter(self.new.split("\n")))

    @cached_property
    def may_edit_inline_tests(self) -> bool:
        """Only doctests can be told from the code around them. Vitest's tests in source cannot."""
        if self.holds_tests or self.path.endswith(".rs") or ">>> " in self.new:
            return _EXAMPLES.findall(self.old) != _EXAMPLES.findall(self.new)
        return True

    @cached_property
    def loses_a_doctest(self) -> bool:
        """Whether its comments have fewer of Rust's examples."""
        return len(_DOC_FENCE.findall(self.new)) < len(_DOC_FENCE.findall(self.old))

    @cached_property
    def is_rearranged(self) -> bool:
        fewer = (self.defined_after[name] < self.defined_before[name] for name in self._test_names)
        return self.may_hide_tests or any(fewer)

    @cached_property
    def may_hide_tests(self) -> bool:
        """Whether a test or a class gets a namesake, or a test is focused."""
        return self.adds_a_focus or any(map(self.redeclares, self._test_names))

    @cached_property
    def may_hide_rows(self) -> bool:
        """Whether a name at the top of the file, such as a table's, is given a second value."""
        old, new = (Counter(_CONSTANT.findall(text)) for text in (self.old, self.new))
        return any(name in old for name in new - old)

    @cached_property
    def adds_a_focus(self) -> bool:
        return len(_FOCUS.findall(self.new)) > len(_FOCUS.findall(self.old))

    @cached_property
    def _test_names(self) -> list[str]:
        types = [d.name for d in definitions(self.path, self.old.encode()) if d.defines == "type"]
        return [*types, *self.tests_before]

    @cached_property
    def functions_after(self) -> dict[str, Function]:
        return functions(self.path, self._new_tests)

    @cached_property
    def defined_before(self) -> Counter[str]:
        return Counter(found.name for found in definitions(self.path, self.old.encode()))

    @cached_property
    def defined_after(self) -> Counter[str]:
        return Counter(found.name for found in definitions(self.path, self.new.encode()))

    @cached_property
    def names_before(self) -> Counter[str]:
        """Definitions, and all that may be the title of a test or of a group."""
        return self.defined_before | _groups(self.path, self.old)

    @cached_property
    def names_after(self) -> Counter[str]:
        return self.defined_after | _groups(self.path, self.new)

    @cached_property
    def written_titles(self) -> set[str]:
        """Definitions, and strings that stand first in a call, before the change or after it."""
        strings = (found[2] for found in _FIRST_ARGUMENT.finditer(self.old + self.new))
        return {*self.defined_before, *self.defined_after, *map(_unescaped, strings)}

    @cached_property
    def _words_dropped(self) -> Counter[str]:
        old, new = f"{self.path} {self.old}", "" if self.deleted else f"{self.path} {self.new}"
        return _words(old) - _words(new)

    @cached_property
    def _words_gained(self) -> Counter[str]:
        return _words(self.new) - _words(self.old)

    def declares_test(self, title: str) -> bool:
        """Whether a runner could pick it. A helper or a fixture may only be named like a test."""
        lines = self.functions_after[title].lines
        if self.path.endswith(".py"):
            is_fixture = any(line.startswith("@") and "fixture(" in f"{line}(" for line in lines)
            return title.startswith("test") and title in outer_names(self.new) and not is_fixture
        if self.path.endswith(".go"):
            return title != "TestMain" and lines[0].startswith("func Test")
        if self.path.endswith(".rs"):
            return any(re.match(r"#\[[\w:]*test\b", line) for line in lines)
        return any(
            found.name == title and found.defines == "test"
            for found in definitions(self.path, self.new.encode())
        )

    def undeclares(self, title: str) -> bool:
        return self.names_after[title] < self.names_before[title]

    def forgets(self, word: str) -> bool:
        """For a group that takes its title from a name in the code."""
        return word in self.old and word not in self.new

    @cached_property
    def loses_template(self) -> bool:
        """Whether a title with a blank to fill in, such as `adds %s`, is reworded or gone."""
        return any(map(_BLANK.search, self.names_before - self.names_after))

    def redeclares(self, title: str) -> bool:
        return self.defined_after[title] > self.defined_before[title] > 0

    @cached_property
    def doubled(self) -> dict[Titles, bool]:
        return doubled(self.old, self.new) if self.path.endswith(".py") else {}

    @cached_property
    def new_methods(self) -> set[Titles]:
        return new_methods(self.old, self.new) if self.path.endswith(".py") else set()

    @cached_property
    def classes(self) -> set[str]:
        return {d.name for d in definitions(self.path, self.new.encode()) if d.defines == "type"}

    def is_edited(self, title: str) -> bool:
        """A namesake in a new class leaves the old test as it is."""
        old, new = self.functions_before.get(title), self.functions_after.get(title)
        return bool(old and new and old != new) and not self.redeclares(title)

    def _edits_line_of(self, title: str) -> bool:
        """For a test that a macro or a helper makes, from the one line that has its name."""
        if not title or title not in self._old_tests:
            return False
        naming = re.compile(rf"(?m)^.*?(?<!\w){re.escape(title)}(?!\w).*")
        old, new = (
            ["".join(line.split()).rstrip(",;") for line in naming.findall(text)]
            for text in (self._old_tests, self._new_tests)
        )
        return len(old) == len(new) == 1 and old != new

    def edits_maker_of(self, titles: Titles) -> bool:
        """Whether an old test is edited whose title, such as `adds %s` or `name`, gives this one.

        A change to the rows before the title edits none of the other rows.
        """
        *groups, title = titles or ("",)
        fits = [f for f in self.functions_after.values() if f.is_test and _gives(f, title)]
        best = max(fits, key=lambda test: len("".join(fixed_parts(test.name))), default=None)
        if not best:
            if title not in self.functions_after and self._edits_line_of(title):
                return True
            near = any(edited.issubset(groups) for edited in self._edited_groups)
            return near and not is_written(title, self.new)
        if not self.is_edited(best.name):
            return False
        return _after_title(best) != _after_title(self.functions_before[best.name])

    @cached_property
    def _edited_groups(self) -> set[frozenset[str]]:
        return edited_groups(self.path, self.old, self.new)

    def shrinks(self, title: str) -> bool:
        old, new = self.functions_before.get(title), self.functions_after.get(title)
        return bool(old and new and Counter(old.lines) - Counter(new.lines))

    def drops(self, value: str) -> bool:
        # Go writes a subtest's spaces as underscores.
        words = re.findall(r"[^\W_]+", value)
        has_all = bool(words) and all(self._words_dropped[word] for word in words)
        return has_all or value in self._words_dropped

    def gains(self, values: set[str]) -> bool:
        words = re.findall(r"[^\W_]+", " ".join(values))
        return bool(words) and all(self._words_gained[word] for word in words)


def _gives(test: Function, title: str) -> bool:
    """Whether its title can become this one, by its blanks or by a `+` after it."""
    first, *others = fixed_parts(test.name)
    if re.match(r"""["'`]\s*\+""", _after_title(test)):
        others.append("")
    if not others or not title.startswith(first):
        return False
    rest = title.removeprefix(first)
    for part in others[:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(others[-1])


def _after_title(test: Function) -> str:
    text = "\n".join(test.lines)
    return _unescaped(text).split(_unescaped(test.name), 1)[-1]


def _words(text: str) -> Counter[str]:
    """Each name, and each of its parts between underscores."""
    joined = (name for name in re.findall(r"\w+", text) if "_" in name.strip("_"))
    return Counter(re.findall(r"[^\W_]+", text)) + Counter(joined)


def _groups(path: str, text: str) -> Counter[str]:
    if path.endswith(".rs"):
        return Counter(re.findall(r"\bmod (\w+) *\{", text))
    if path.endswith((".py", ".go")):  # Their tests are named by definitions alone.
        return Counter()
    return Counter(_unescaped(found[2]) for found in _QUOTED.finditer(text))


def _unescaped(string: str) -> str:
    return re.sub(r"\\(.)", r"\1", string)


def fixed_parts(title: str) -> list[str]:
    """What stands around a title's escapes and blanks, as in `adds %s`."""
    return re.split(rf"\\.?|{_BLANK.pattern}", title)


def template_words(path: str, text: str, words: set[str]) -> set[str]:
    """Those of a title's `words` that every row shares, as in `adds %s`."""
    templates = (_BLANK.sub(" ", title) for title in _groups(path, text) if _BLANK.search(title))
    fixed = (set(re.findall(r"\w+", template)) for template in templates)
    return max((found for found in fixed if found < words), key=len, default=set())
