"""What a diff openly does to tests: which it writes, removes and moves."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from bot.checks import rust_source
from bot.checks.cases import Case
from bot.checks.change import FileChange, Function
from bot.checks.edited_file import EditedFile, fixed_parts, template_words
from bot.checks.inheritance import Inheritance
from bot.checks.outlines import Outlines
from bot.checks.probing import Selection
from bot.checks.shadowing import Titles
from bot.project.file_kinds import kind_of
from bot.project.paths import is_test
from bot.tree import Tree


class DiffOfTests:
    def __init__(
        self, change: Sequence[FileChange], tree: Tree, others: Sequence[str] = ()
    ) -> None:
        """`tree` is the one with the change. `others` are the folders of other suites."""
        self._others = tuple(f"{folder}/" for folder in others)
        self.change = change
        self._files = {file.path: EditedFile(file) for file in change}
        self._tree = tree
        self._texts: dict[str, str] = {}
        self._packages: dict[str, list[str]] = {}

    def touches(self, path: str) -> bool:
        return path in self._files

    def rewrites(self, path: str) -> bool:
        """Whether it alters lines of this test file, and adds nothing that could hide a test."""
        own = self._files.get(path)
        if not own or not is_test(path) or own.deleted or own.only_adds:
            return False
        return not (own.may_hide_tests or own.may_hide_rows)

    def is_file(self, path: str) -> bool:
        return path in self._files or self._tree.entry(path) is not None

    def file_of(self, case: Case) -> str:
        """Go names only the package. Then it is the changed file that defines the test, if any."""
        if self.is_file(case.file):
            return case.file
        homes = (file.path for file in self._files.values() if case.title in file.functions_after)
        return next(homes, case.file)

    def mentions(self, path: str, title: str) -> bool:
        """Whether a file whose path ends so has this title, before the change or after it."""
        word = re.compile(rf"(?<!\w){re.escape(title.partition('(')[0])}(?!\w)")
        ending = "/" + path.removeprefix("./")
        paths = (p for p in chain(self._files, self._tree.paths()) if f"/{p}".endswith(ending))
        texts = (f.old + f.new if (f := self._files.get(p)) else self._text(p) for p in paths)
        return any(map(word.search, texts))

    def is_generated(self, case: Case) -> bool:
        """Whether its title is put together as it runs, and so stands nowhere in its file."""
        if case.titles and not case.title:
            return True
        if file := self._files.get(case.file):
            return case.title not in file.old + file.new
        return bool(self._tree.entry(case.file)) and case.title not in self._text(case.file)

    def spells_out(self, path: str, title: str) -> bool:
        """Whether a changed file writes the title out, where a table would fill it in."""
        return title in self._files[path].written_titles

    def is_numbered(self, case: Case) -> bool:
        """Whether it is a row in a changed file that pytest names by its place, as in `[row2]`."""
        names = re.findall(r"\b([^\W\d]\w*?)\d+\b", case.name.partition("[")[2])
        own = self._files.get(self.file_of(case)) if names else None
        function = own.functions_before.get(case.title) if own else None
        return bool(function and set(names) & set(re.findall(r"\w+", " ".join(function.lines))))

    def removes(self, case: Case, *, by_any_line: bool = True) -> bool:
        """Whether the diff takes away the test's file, its name, or a name that it stands under.

        `by_any_line` takes a line that goes from around a table for one of its rows.
        """
        own = self._files.get(case.file)
        if own and own.deleted:
            return True
        if not case.titles:
            if package := self._go_files(case.file):
                return not any(map(self._tree.entry, package))
            return not case.file and self._removes_place(re.findall(r"\w+", case.name))
        if own and own.loses_a_doctest and case.title.startswith(f"{case.file} -"):
            return True
        files = self._places(case)
        if self._is_still_written(case):  # Whatever name the diff takes away is another test's.
            if not case.variant:
                return False
        elif any(file.undeclares(title) for file in files for title in case.titles) or (
            own and any(own.forgets(group) for group in case.titles[:-1])
        ):
            return True
        if any(file.redeclares(title) for file in files for title in case.titles):
            return False  # A second class or function of the same name hides the first.
        written_out = any(file.names_before[case.title] for file in files)
        variant = case.variant
        left_alone = not own and self.is_file(case.file) and not self.is_generated(case)
        if (written_out or left_alone) and not variant:
            return False
        if own and not written_out and own.loses_template:
            return True
        if by_any_line and own and own.loses_lines and self.is_numbered(case):
            return True
        # A row of a table is known by its values, or by the table's function losing a line.
        values = set(re.findall(r"\w+", variant or case.title))
        if not variant:
            values -= template_words(case.file, self._text(case.file), values)
        if any(stem in values for stem in self._deleted_stems):
            return True  # A table may have a row for each file of a folder.
        if any(re.search(word, f"{case.name} {self._text(case.file)}") for word in self._cut_data):
            return True  # Numbered examples lose the last number, whichever of them goes.
        shrunk = any(file.shrinks(title) for file in files for title in case.titles)
        return (by_any_line and shrunk) or self._drops(case, values)

    def _is_still_written(self, case: Case) -> bool:
        """Whether it stands where it did: in its file or package, and under the same groups."""
        keeps, (first, *rest) = self._outlines.keeps, case.titles
        if not self.is_file(case.file):
            package = [(path, case.titles) for path in self._go_files(case.file)]
            return keeps(package or self._outlines.named_places(case))
        if keeps([(case.file, case.titles)]):
            return True
        if not case.file.endswith(".py") or len(rest) != 1 or not keeps([(case.file, (first,))]):
            return False
        parent = self._inheritance.writer(case.file, first, case.title)
        return bool(parent and keeps([(parent[0], (parent[1], case.title))]))

    def deletes_script(self, name: str) -> bool:
        """For a file, or for a program that Cargo names after its file or its folder."""
        gone = [PurePosixPath(path) for path, file in self._files.items() if file.deleted]
        rust = (p.parent.name if p.stem == "main" else p.stem for p in gone if p.suffix == ".rs")
        return name in {*map(str, gone), *(program.replace("-", "_") for program in rust)}

    def never_had_tests(self, place: str) -> bool:
        """For a Go package or a file. An edit to the file may drop tests that it imports."""
        if package := self._go_files(place):
            return not any(path.endswith("_test.go") for path in package)
        is_as_it_was = self.is_file(place) and not self.touches(place)
        return is_as_it_was and not re.search("def test|node:test", self._text(place))

    def _go_files(self, package: str) -> list[str]:
        """Before the change or after it."""
        if package not in self._packages:
            self._packages[package] = self._find_go_files(package)
        return self._packages[package]

    def _find_go_files(self, package: str) -> list[str]:
        paths = [PurePosixPath(path) for path in {*self._files, *self._tree.paths()}]
        folders = {
            path.parent / PurePosixPath(package).relative_to(module)
            for path in paths
            if path.name == "go.mod"
            for module in re.findall(r"(?m)^module\s+(\S+)", self._text(str(path)))
            if PurePosixPath(package).is_relative_to(module)
        }
        return [str(path) for path in paths if path.suffix == ".go" and path.parent in folders]

    def shadows(self, case: Case) -> bool:
        """Whether a new test of its name runs in its place."""
        own, titles = self._definition(case)
        return bool(own and own.doubled.get(titles))

    def overrides(self, old: Case) -> bool:
        """Whether a new method runs in the place of a test that its class inherited."""
        (own, titles), title = self._definition(old), old.title
        if not own or titles not in own.new_methods:
            return False
        made = re.search(rf"""\b{re.escape(title)}(\s*[:=]|["'])""", own.old)
        if made and not own.defined_before[title]:
            return False  # The file made the test in another way, as by an assignment.
        files = self._files.values()
        return sum(file.defined_after[title] - file.defined_before[title] for file in files) > 0

    def _definition(self, case: Case) -> tuple[EditedFile | None, Titles]:
        """The changed file in which it is written with the change, and its titles there."""
        if not case.file.endswith(".py") or case.title not in self._python_namesakes:
            return self._files.get(case.file), case.titles
        if len(case.titles) == 1 and case.home:
            return self._files.get(case.home), case.titles
        if len(case.titles) == 2 and (found := self._inheritance.writer(case.file, *case.titles)):
            return self._files.get(found[0]), (found[1], case.title)
        return self._files.get(case.file), case.titles

    def displaces(self, old: Case, new: Case) -> bool:
        """Whether a namesake from another file runs in its place, as an import can bring about."""
        was, now = old.home or old.file, new.home or new.file
        if was == now or old.key != new.key or not self.is_file(was):
            return False
        if old.home and old.titles[1:]:
            return False  # A class may choose another parent, or extend what it inherits.
        if (file := self._files.get(was)) and file.undeclares(old.title):
            return False
        written = re.compile(rf"\bdef {re.escape(old.title)}\b")
        return all(written.search(self._text(path)) for path in (was, now))

    def drops_row(self, case: Case) -> bool:
        """Whether one of a subtest's values goes from the tests or their data."""
        return self._drops(case, set(re.findall(r"\w+", case.variant)))

    def replaces_row(self, old: Case, new: Case) -> bool:
        """Whether their names differ by values that the tests lose or gain, and not by chance."""
        was, now = (set(re.findall(r"\w+", case.name)) for case in (old, new))
        is_written = any(file.gains(now - was) for file in self._tables(new))
        return is_written or self._drops(old, was - now)

    def _drops(self, case: Case, values: set[str]) -> bool:
        return any(file.drops(value) for file in self._tables(case) for value in values)

    def _tables(self, case: Case) -> list[EditedFile]:
        return [f for f in self._files.values() if f.path == case.file or f.holds_tests]

    def _removes_place(self, words: list[str]) -> bool:
        """For a failure that is named by its module, or by its module and class."""
        files = (file for file in self._files.values() if file.holds_tests)
        gone = any(file.undeclares(word) for file in files for word in words[-1:])
        return gone or not self._deleted_stems.isdisjoint(words[-2:])

    def may_regroup(self, case: Case) -> bool:
        """Whether its file is edited, with no second test of its name that could stand in."""
        own = self._files.get(case.file)
        return bool(own and 0 < own.names_after[case.title] <= own.names_before[case.title])

    def may_take_subtests(self, case: Case) -> bool:
        """Whether the diff deletes a file, or takes lines from this test's file or from data."""
        if self._deleted_stems:
            return True
        shrunk = [file for file in self._files.values() if file.loses_lines and file.holds_tests]
        return any(file.path == case.file or not file.tests_before for file in shrunk)

    def moves(self, case: Case, running: int) -> bool:
        """Whether the test's name leaves one place only to be written in another.

        `running` tests of its file have that name. Classes or groups may share one written test.
        """
        files = self._files.values()
        before = sum(file.names_before[case.title] for file in files)
        after = sum(file.names_after[case.title] for file in files)
        if not 0 < before <= after:
            return False
        if any(file.undeclares(case.title) for file in files):
            return True
        own = self._files.get(case.file)
        is_idle = not own or running < own.names_after[case.title]
        return is_idle and case.name.endswith(case.title)

    def writes(self, case: Case, is_new: bool) -> bool:
        """Whether the change adds or edits this test. `is_new`: no earlier run had its name."""
        if not case.titles:
            return False
        if self._shares(case, is_new):
            return True
        if own := self._files.get(case.file):
            if case.titles in own.doubled and not self.shadows(case):
                return False  # The old test hides its new namesake.
            files = [own]
        elif self._tree.entry(case.file):
            return False
        else:
            files = list(self._files.values())
        for file in files:
            function = file.functions_after.get(case.title)
            if function and function not in self._old_functions:
                return True
            is_home = file is own or _is_rust_home(file, case)
            if not function and is_home and file.edits_maker_of(case.titles):
                return True
            is_a_row = not function or not case.name.endswith(case.title)
            if is_new and is_a_row and (function or (is_home and file.holds_tests)):
                return True
        return False

    def _shares(self, case: Case, is_new: bool) -> bool:
        """Whether it is written in another file than it runs in, as in a mixin, and changes."""
        homes = [file for file in self._new_tests.get(case.title, ()) if file.path != case.file]
        if not homes or not self._tree.entry(case.file) or not self.is_generated(case):
            return False
        names = (name for file in homes for name in (PurePosixPath(file.path).stem, *file.classes))
        return is_new or any(name in self._text(case.file) for name in names)

    def writes_other_tests(self, cases: Sequence[Case]) -> bool:
        """Whether it adds or edits a test that is none of these."""

        def is_among(title: str, path: str) -> bool:
            parts = fixed_parts(title)
            named = (case for case in cases if all(part in case.name for part in parts))
            return any(
                case.file == path or not self.is_file(case.file) or self.is_generated(case)
                for case in named
            )

        written = self._new_tests.items()
        return not all(is_among(title, file.path) for title, homes in written for file in homes)

    def unrun_titles(self, cases: Sequence[Case]) -> list[str]:
        """The tests that it adds or edits in this suite, and that none of these can come from."""
        written = {(case.file, title) for case in cases for title in case.titles}
        placeless = {title for file, title in written if not self.is_file(file)}

        def has_run(title: str, path: str) -> bool:
            if (path, title) in written or title in placeless:
                return True
            if path.endswith(".py"):  # It may be inherited, or gain a suffix for each row.
                here = (case for case in cases if path == (case.home or case.file))
                rows = (case for case in here if case.title.startswith(f"{title}_"))
                heirs = (case for case in cases if case.title == title)
                return any(map(self.is_generated, chain(rows, heirs)))
            start = fixed_parts(title)[0]
            near = (case for case in cases if start in case.name)
            is_template = start != title
            return any(self.is_generated(c) or (is_template and c.file == path) for c in near)

        return [
            title
            for title, homes in self._new_tests.items()
            if not any(f.path.startswith(self._others) or has_run(title, f.path) for f in homes)
            and any(file.declares_test(title) for file in homes)
        ]

    def introduces(self, title: str) -> bool:
        """Whether it adds a test of this title, which none of the changed files had in any form."""
        files = (file for file in self._files.values() if file.holds_tests)
        return title in self.added_titles and not any(file.names_before[title] for file in files)

    def is_near(self, case: Case) -> bool:
        """Whether it stands in a changed file, whose tables and helpers it may use."""
        if self.is_file(case.file):
            return self.touches(case.file)
        return any(case.title in file.functions_after for file in self._files.values())

    def may_edit_inline(self, case: Case) -> bool:
        """Whether it stands in source or docs, and may change with them."""
        own = self._files.get(case.file)
        return bool(own and own.may_edit_inline_tests)

    def was_written(self, case: Case) -> bool:
        """Whether one of the change's own tests stood in its file before."""
        own = self._files.get(case.file)
        files = [own] if own and not self._shares(case, is_new=False) else self._files.values()
        return any(f.is_edited(case.title) or f.edits_maker_of(case.titles) for f in files)

    @cached_property
    def edits_a_test(self) -> bool:
        return any(
            function.is_test and file.is_edited(name)
            for file in self._files.values()
            for name, function in file.functions_after.items()
        )

    @cached_property
    def edits_a_helper(self) -> bool:
        """Whether it edits code among the tests that defines none, as in `django/test`."""
        files = (file for file in self._files.values() if is_test(file.path))
        return any(file.functions_before and not file.tests_before for file in files)

    @cached_property
    def alters_a_fixture(self) -> bool:
        """Whether it rewrites lines of data or of a helper, which any old test may depend on."""
        files = (file for file in self._files.values() if is_test(file.path) and not file.deleted)
        return any(
            file.loses_lines or any(map(file.is_edited, file.functions_before))
            for file in files
            if file.old and not file.tests_before
        )

    @cached_property
    def changes_data(self) -> bool:
        """Whether a file among the tests changes that defines none, such as a list of examples."""
        files = [file for file in self._files.values() if is_test(file.path) and not file.deleted]
        return any(not any(f.is_test for f in file.functions_after.values()) for file in files)

    @cached_property
    def rearranges(self) -> bool:
        """Whether a test or a class goes from its file or gets a namesake, or a test is focused."""
        return any(file.is_rearranged for file in self._files.values() if file.tests_before)

    @cached_property
    def focused_files(self) -> list[str]:
        return [f.path for f in self._files.values() if is_test(f.path) and f.adds_a_focus]

    @cached_property
    def titles_at_risk(self) -> list[str]:
        """The old tests that stay in a file to which the diff adds a namesake or a focus."""
        files = (file for file in self._files.values() if file.tests_before and file.may_hide_tests)
        return [title for file in files for title in file.tests_before if file.names_after[title]]

    @cached_property
    def skips_a_test(self) -> bool:
        """Whether an old test is now declared with `.skip`, which tape does not count."""
        return any(
            ".skip" in new.lines[0] and ".skip" not in old.lines[0]
            for file in self._files.values()
            for name, old in file.functions_before.items()
            if (new := file.functions_after.get(name))
        )

    @cached_property
    def adds_a_table(self) -> bool:
        """Whether a new or edited test is declared in a way that can give it many cases."""
        tests = (test for file in self._files.values() for test in file.functions_after.values())
        heads = (t.lines[0] for t in tests if t.is_test and t not in self._old_functions)
        return any(head.startswith("@") or ".each" in head for head in heads)

    @cached_property
    def added_titles(self) -> Counter[str]:
        return self._titles(new=True) - self._titles(new=False)

    @cached_property
    def removed_titles(self) -> Counter[str]:
        return self._titles(new=False) - self._titles(new=True)

    @cached_property
    def selection(self) -> Selection:
        """The changed test files, and the changed tests for runners that select by name alone."""
        files = [file for file in self._files.values() if file.holds_tests and not file.deleted]
        tests = frozenset(
            (file.path, name) for name, homes in self._new_tests.items() for file in homes
        )
        return Selection(tests, frozenset(file.path for file in files))

    @cached_property
    def _deleted_stems(self) -> set[str]:
        return {PurePosixPath(path).stem for path, file in self._files.items() if file.deleted}

    @cached_property
    def _cut_data(self) -> set[str]:
        """Patterns for the stems of the files of test data that get shorter."""
        files = (file for file in self._files.values() if kind_of(file.path) == "data")
        cut = (f for f in files if f.holds_tests and f.new.count("\n") < f.old.count("\n"))
        return {rf"(?<![^\W_]){re.escape(PurePosixPath(file.path).stem)}(?![^\W_])" for file in cut}

    def _text(self, path: str) -> str:
        if path not in self._texts:
            data = self._tree.read(path) if self._tree.entry(path) else b""
            self._texts[path] = data.decode(errors="replace")
        return self._texts[path]

    @cached_property
    def _outlines(self) -> Outlines:
        def before(path: str) -> str:
            return self._files[path].old if path in self._files else self._text(path)

        return Outlines({*self._files, *self._tree.paths()}, before, self._text)

    @cached_property
    def _python_namesakes(self) -> set[str]:
        """The new functions that could take the place of a test."""
        files = self._files.values()
        return {titles[-1] for file in files for titles in (*file.doubled, *file.new_methods)}

    @cached_property
    def _inheritance(self) -> Inheritance:
        paths = (path for path in self._tree.paths() if path.endswith(".py"))
        return Inheritance([p for p in paths if is_test(p) or p in self._files], self._text)

    @cached_property
    def _old_functions(self) -> set[Function]:
        return {found for file in self._files.values() for found in file.functions_before.values()}

    @cached_property
    def _new_tests(self) -> dict[str, list[EditedFile]]:
        """The files that add or edit a test of each title."""
        homes = defaultdict(list)
        for file in self._files.values():
            for name, function in file.functions_after.items():
                if function.is_test and function not in self._old_functions:
                    homes[name].append(file)
        return homes

    def _titles(self, *, new: bool) -> Counter[str]:
        titles: Counter[str] = Counter()
        for file in self._files.values():
            if file.path.startswith(self._others):
                continue
            names = file.defined_after if new else file.defined_before
            found = file.functions_after if new else file.functions_before
            titles.update({name: names[name] for name in found if found[name].is_test})
        return titles

    def _places(self, case: Case) -> list[EditedFile]:
        """The changed files in which the test may be written. It may be inherited from any."""
        own = self._files.get(case.file)
        if self._tree.entry(case.file) and not self.is_generated(case):
            return [own] if own else []
        return [file for file in self._files.values() if file is own or file.holds_tests]


def _is_rust_home(file: EditedFile, case: Case) -> bool:
    """Cargo names no file, and a test that a macro makes has no function to be found by."""
    is_rust = file.path.endswith(".rs") and "::" in case.name and not file.deleted
    return is_rust and rust_source.is_home_of(file.path, file.new, case.file, case.titles)
