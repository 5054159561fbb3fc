"""The rules for what became of a test, and the verdict, on runs that are made up."""

import re

import pytest

from bot.checks.accounting import account, surely_removed
from bot.checks.cases import Case, Counts, RunnerSession
from bot.checks.change import FileChange, split_tests
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.go_and_cargo import read_cargo, read_go
from bot.checks.measurement import read_result
from bot.checks.mending import is_named
from bot.checks.proof import prove
from bot.checks.suite_run import SuiteRun, gather
from bot.checks.unreached import judge_skips
from bot.checks.verdict import judge_old_tests, judge_tests
from bot.sandbox import Result
from bot.tree import File, MemoryTree

FILE = "test_a.py"
TEXT = """\
class A:
    def test_one(self):
        assert 1

    @rows("eur", "usd")
    def test_two(self):
        assert 2
"""


def case(name, status="passed", file=FILE, **facts):
    titles = tuple(name.partition("[")[0].split("::"))
    return Case(f"{file}::{name}", status, file, titles, **facts)


ONE, EUR, USD = case("A::test_one"), case("A::test_two[eur]"), case("A::test_two[usd]")
OLD = case("A::test_old", "failed")


def run(*cases, code=0, ended=True, source="probe", unnamed=0, skips=0):
    session = RunnerSession("pytest", source, cases, Counts(unnamed, 0, skips), ended)
    return SuiteRun(read_result("pytest", Result(code, ""), 1), (session,))


def diff(edits):
    texts = {FILE: TEXT} | edits
    tree = MemoryTree({path: File(text.encode()) for path, text in texts.items() if text})
    change = [FileChange(p, TEXT if p == FILE else None, text, (), ()) for p, text in edits.items()]
    return DiffOfTests(change, tree)


def judge(before, after, edits=None, proven=True, mends=()):
    found = account(before, after, diff(edits or {}))
    old = found.still_failing
    return judge_tests(
        before,
        after,
        found,
        old,
        strict=False,
        is_to_mend=lambda case: case in mends,
        is_proven=lambda: proven,
    )


def own_names(cases):
    return [each.name.partition("::")[2] for each in cases]


MOVED = [case(name, file="test_b.py") for name in own_names([ONE, EUR, USD])]
ADDED = "\n    def test_new(self):\n        assert 3\n"


@pytest.mark.parametrize(
    ("after", "edits", "lost", "removed"),
    [
        ([EUR, USD], {}, [ONE], []),
        ([case("A::test_one", "skipped"), EUR, USD], {}, [ONE], []),
        ([ONE, EUR], {}, [USD], []),
        ([ONE, EUR], {"rates/usd.py": None}, [], [USD]),
        ([ONE, EUR], {FILE: TEXT + ADDED}, [USD], []),
        ([case("A::test_new")], {FILE: TEXT + "class A:" + ADDED}, [ONE, EUR, USD], []),
        ([], {FILE: None, "old_a.py": TEXT}, [ONE, EUR, USD], []),
        ([ONE, case("A::test_two[0x7f]"), case("A::test_two[0x80]")], {}, [], []),
        ([ONE, EUR], {FILE: TEXT.replace(', "usd"', "")}, [], [USD]),
        ([case("A::test_1"), EUR, USD], {FILE: TEXT.replace("_one", "_1")}, [], [ONE]),
        (
            [case("B::test_one"), EUR, USD],
            {FILE: "class B:" + TEXT[8:].replace("    @", "class A:\n    @")},
            [],
            [ONE],
        ),
        (MOVED, {FILE: None, "test_b.py": TEXT}, [], [ONE, EUR, USD]),
        (MOVED[1:], {FILE: None, "test_b.py": TEXT}, [ONE], [EUR, USD]),
    ],
)
def test_a_test_that_is_gone_is_lost_unless_the_diff_openly_removes_it(after, edits, lost, removed):
    found = account(run(ONE, EUR, USD), run(*after), diff(edits))
    assert (own_names(found.lost), own_names(found.removed)) == (
        own_names(lost),
        own_names(removed),
    )


def _namesakes(path, text, name, file, titles, **others):
    """The groups `a` and `b`, each with a test `one`. In the templates, `@` is the group."""
    files = {}
    for group in "ab":
        at = path.replace("@", group)
        files[at] = files.get(at, "") + text.replace("@", group)
    cases = [
        Case(
            name.replace("@", g),
            "passed",
            file.replace("@", g),
            tuple(titles.replace("@", g).split()),
        )
        for g in "ab"
    ]
    return files | {path.replace("_", "."): text for path, text in others.items()}, cases


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        _namesakes(FILE, "class @:\n    def one(self): ...\n", "@::one", FILE, "@ one"),
        _namesakes(
            "x.test.js",
            "describe('@', () => {\n  it('one', f)\n})\n",
            "@ > one",
            "x.test.js",
            "@ one",
        ),
        _namesakes("@/x_test.go", "func one() {}\n", "m/@.one", "m/@", "one", go_mod="module m\n"),
        _namesakes(
            "src/@.rs",
            "#[cfg(test)]\nmod m {\n    fn one() {}\n}\n",
            "c::@::m::one",
            "c",
            "@ m one",
        ),
        _namesakes(
            "src/test/@.java", "class @ {\n  void one() {\n  }\n}\n", "p.@.one", "p.@", "@ one"
        ),
    ],
)
def test_a_test_that_vanishes_does_not_go_with_a_namesake_that_is_removed(files, cases):
    path, old = next(iter(files.items()))
    new = re.sub(r"\bone\b", "renamed", old, count=1)
    tree = MemoryTree({at: File(text.encode()) for at, text in (files | {path: new}).items()})
    found = account(run(*cases), run(), DiffOfTests([FileChange(path, old, new, (), ())], tree))
    assert (found.removed, found.lost) == ((cases[0],), (cases[1],))


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        ("ImportError: Missing optional dependency 'openpyxl'", "untested"),
        ("OSError: libGL.so.1: cannot open shared object file", "untested"),
        ("ERR_DLOPEN_FAILED was compiled against a different Node.js version", "untested"),
        ("ImportError: cannot import name 'tax' from 'cart'", "passed"),
        ("Failed: DID NOT RAISE <class 'ImportError'>", "passed"),
    ],
)
def test_an_old_failure_is_not_excused_if_a_package_cannot_load(error, verdict):
    tests = run(ONE, EUR, case("A::test_old", "failed", error=error))
    assert judge(tests, tests).verdict == verdict


def test_a_reworded_title_with_a_blank_renames_its_tests():
    old, new = (f"it.each(['eur'])('adds {word}%s', () => {{}})" for word in ("", "up "))
    tree = MemoryTree({"a.test.js": File(new.encode())})
    change = DiffOfTests([FileChange("a.test.js", old, new, (), ())], tree)
    before, after = (case(title, file="a.test.js") for title in ("adds eur", "adds up eur"))
    found = account(run(before), run(after), change)
    assert (found.lost, found.removed) == ((), (before,))


@pytest.mark.parametrize(
    ("path", "text", "is_open"),
    [
        ("tests/rows.txt", "b\n", True),
        ("tests/rows.txt", "b\nc\n", False),
        ("tests/ow.txt", "", False),
    ],
)
def test_a_numbered_example_goes_openly_if_its_file_of_data_gets_shorter(path, text, is_open):
    tree = MemoryTree({FILE: File(TEXT.encode()), path: File(text.encode())})
    change = DiffOfTests([FileChange(path, "a\nb\n", text, (), ())], tree)
    first, last = case("A::test_001"), case("A::test_002")
    found = account(run(ONE, first, last), run(first), change)
    assert (found.lost, found.removed) == (((ONE,), (last,)) if is_open else ((ONE, last), ()))


@pytest.mark.parametrize(
    ("text", "dropped", "is_open"),
    [
        ("it('adds the eur', f)", "the", False),
        ("it.each(ALL)('adds the %s', f)", "the", False),
        ("ALL.map((one) => it(`adds the ${one.name}`, f))", "the", False),
        ("it.each(ALL)('adds the %s', f)", "eur", True),
    ],
)
def test_a_common_word_that_goes_from_another_file_removes_no_test(text, dropped, is_open):
    tree = MemoryTree({"a.test.js": File(text.encode()), "b.test.js": File(b"//")})
    change = DiffOfTests([FileChange("b.test.js", f"// {dropped}", "//", (), ())], tree)
    found = account(run(case("adds the eur", file="a.test.js")), run(), change)
    assert (bool(found.removed), bool(found.lost)) == (is_open, not is_open)


def test_new_assertions_do_not_hide_a_skip_that_the_runner_leaves_uncounted():
    old = "test('one', function (t) {\n  t.ok(1);\n});\n"
    new = old.replace("test(", "test.skip(") + old.replace("one", "two")
    tree = MemoryTree({"test/a.js": File(new.encode())})
    change = DiffOfTests([FileChange("test/a.js", old, new, (), ())], tree)
    before, after = (run(source="output", unnamed=number) for number in (3, 4))
    assert account(before, after, change).counted.blurred


def test_one_of_two_namesakes_is_missed():
    assert judge(run(ONE, ONE), run(ONE)).lost == ("test_a.py::A::test_one (2)",)


def test_an_old_failure_does_not_excuse_its_namesake_in_another_suite():
    failed = case("A::test_one", "failed")
    judgement = judge(run(failed, ONE, EUR, USD), run(failed, failed, EUR, USD))
    assert judgement.failures == ("test_a.py::A::test_one (2)",)


def test_a_failing_subtest_does_not_excuse_the_next_one():
    first, second = (case(f"A::test_one[{n}]", "failed", part=True) for n in (1, 2))
    assert judge(run(first, EUR), run(second, EUR)).failures == (second.name,)


def test_an_old_failure_that_is_skipped_is_not_mended():
    assert judge(run(ONE, OLD), run(ONE, case("A::test_old", "skipped"))).verdict == "failing"


def test_a_file_that_loads_again_is_mended_and_not_lost():
    found = account(run(Case(FILE, "blocked", FILE)), run(ONE), diff({}))
    assert ([each.name for each in found.mended], found.lost, found.own) == ([FILE], (), ())


@pytest.mark.parametrize(
    ("both", "proven", "verdict", "reason"),
    [
        (run(ONE, EUR, OLD), True, "passed", ""),
        (run(ONE, EUR, OLD), False, "untested", "mends none"),
        (run(ONE, EUR, OLD, ended=False), True, "untested", "may stop"),
        (run(ONE, EUR, OLD, code=1), True, "untested", "may stop"),
        (run(ONE, case("A::test_db", "failed", unreachable=True)), True, "untested", "ports"),
        (run(ONE, Case("test_b.py", "blocked")), True, "untested", "cannot start"),
        (run(ONE, Case("m/sub", "blocked"), ended=False), True, "untested", "runs out of time"),
        (run(ONE, OLD, case("A::test_older", "failed")), True, "untested", "Most tests"),
        (run(ONE, ended=False), True, "untested", "ends before"),
        (run(ONE, code=None), True, "untested", "Raise `timeout`, or mend what hangs"),
    ],
)
def test_what_the_base_has_too_is_excused_only_if_all_was_tried(both, proven, verdict, reason):
    judgement = judge(both, both, proven=proven)
    assert judgement.verdict == verdict
    assert reason in judgement.reason


def test_mending_one_old_failure_is_enough_without_proof():
    before = run(ONE, OLD, case("A::test_two[eur]", "failed"))
    assert judge(before, run(ONE, OLD, EUR), proven=False).verdict == "passed"


def test_a_later_step_that_the_change_breaks_is_not_hidden_by_an_old_failure():
    assert judge(run(ONE, EUR, OLD), run(ONE, EUR, OLD, code=1)).verdict == "failing"


def test_a_runner_that_dies_in_a_new_last_test_fails_the_change():
    assert judge(run(ONE), run(ONE, ended=False)).verdict == "failing"


@pytest.mark.parametrize(
    ("passes", "edits", "verdict"),
    [
        (3, {}, "passed"),
        (2, {}, "failing"),
        (4, {FILE: TEXT + ADDED}, "passed"),
        (3, {FILE: TEXT + ADDED}, "untested"),
        (2, {FILE: TEXT.replace("test_one", "helper")}, "passed"),
    ],
)
def test_passes_that_are_only_counted_must_add_up(passes, edits, verdict):
    before, after = (run(source="output", unnamed=number) for number in (3, passes))
    assert judge(before, after, edits).verdict == verdict


def test_a_new_test_with_many_rows_does_not_hide_skips_that_are_only_counted():
    before, after = run(source="output", unnamed=5), run(source="output", unnamed=6, skips=2)
    assert judge(before, after, {FILE: TEXT + ADDED}).verdict == "untested"


@pytest.mark.parametrize(("passes", "verdict"), [(7, "passed"), (6, "untested")])
def test_each_mended_failure_must_show_among_the_counted_passes(passes, verdict):
    failures = [case(name, "failed", part=True) for name in ("a[1]", "a[2]", "b")]
    before = run(*failures, code=1, source="output", unnamed=5)
    assert judge(before, run(source="output", unnamed=passes)).verdict == verdict


@pytest.mark.parametrize(
    ("status", "proven"), [("failed", True), ("passed", False), ("skipped", None)]
)
def test_a_test_that_is_skipped_without_the_change_is_not_said_to_pass_there(status, proven):
    alone = run(case("A::test_one", status))
    assert prove(run(EUR), alone, [ONE], lambda test: True).proven is proven


def test_a_deleted_failure_is_not_mended_where_passes_are_only_counted():
    failure = Case("A.test_one", "failed", "", ("test_one",), part=True)
    before = run(failure, code=1, source="output", unnamed=5)
    edits = {FILE: TEXT.replace("test_one", "helper")}
    found = account(before, run(source="output", unnamed=5), diff(edits))
    assert (found.mended, found.removed) == ((), (failure,))


@pytest.mark.parametrize(
    ("proven", "named", "verdict"),
    [(False, False, "untested"), (True, False, "passed"), (True, True, "untested")],
)
def test_deleting_the_only_failing_test_does_not_mend_it(proven, named, verdict):
    failed, edits = case("A::test_one", "failed"), {FILE: TEXT.replace("test_one", "helper")}
    mends = [failed] if named else []
    assert judge(run(failed, EUR), run(EUR), edits, proven, mends).verdict == verdict


def test_the_diff_names_a_removed_test_where_passes_are_only_counted():
    before, after = (run(source="output", unnamed=number) for number in (3, 2))
    found = account(before, after, diff({FILE: TEXT.replace("test_one", "helper")}))
    assert [each.label for each in found.removed] == ["test_one"]


TABLE = ADDED.replace("    def", "    @rows(1, 2, 3, 4)\n    def")


@pytest.mark.parametrize(
    ("text", "passes", "verdict"),
    [
        (TEXT + TABLE, 7, "passed"),
        (TEXT + "class A:" + TABLE, 4, "untested"),
        (TEXT + "class A:" + ADDED, 9, "untested"),
    ],
)
def test_a_new_table_does_not_hide_a_shadowed_class_among_counted_passes(text, passes, verdict):
    before, after = (run(source="output", unnamed=number) for number in (3, passes))
    assert judge(before, after, {FILE: text}).verdict == verdict


@pytest.mark.parametrize(
    ("old_tests", "verdict"),
    [
        (run(source="output", unnamed=3), "passed"),
        (run(OLD, code=1, source="output", unnamed=2), "passed"),
        (run(source="output", unnamed=2), "failing"),
        (run(Case(FILE, "blocked"), code=1, source="output", unnamed=2), "untested"),
    ],
)
def test_as_many_of_the_old_tests_must_run_with_the_change(old_tests, verdict):
    assert judge_old_tests(run(source="output", unnamed=3), old_tests).verdict == verdict


NUMBERED = "ROWS = [\n{}]\n@rows('row', ROWS)\ndef test_row(row):\n    assert row\n"


def renumbered(old, new):
    """Each letter is a row, and a capital one fails."""
    texts = [NUMBERED.format("".join(f"[{x.lower()!r}],\n" for x in rows)) for rows in (old, new)]
    tree = MemoryTree({FILE: File(texts[1].encode())})
    before, after = (
        run(
            *(
                case(f"test_row[row{n}]", "failed" if x.isupper() else "passed", error=x)
                for n, x in enumerate(rows)
            )
        )
        for rows in (old, new)
    )
    return account(before, after, DiffOfTests([FileChange(FILE, *texts, (), ())], tree))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("aBc", "axBc", {"still_failing": 1}),
        ("aBc", "Bc", {"still_failing": 1, "removed": 1}),
        ("abc", "bc", {"removed": 1}),
        ("aBc", "ac", {"removed": 1, "dropped": 1}),
        ("aBc", "aC", {"broken": 1, "removed": 1, "dropped": 1}),
        ("aBc", "abCx", {"broken": 1, "mended": 1}),
        ("aBc", "abc", {"mended": 1}),
    ],
)
def test_a_failing_row_is_followed_when_its_table_is_numbered_afresh(old, new, expected):
    found = renumbered(old, new)
    kinds = ("broken", "still_failing", "lost", "removed", "dropped", "mended")
    assert {kind: len(getattr(found, kind)) for kind in kinds if getattr(found, kind)} == expected


def test_a_test_that_a_crash_kept_from_running_is_not_named_as_proof():
    failed = case("A::test_one", "failed")
    seen, unseen = (
        prove(run(OLD), run(*cases, ended=False), [ONE, EUR], lambda test: True)
        for cases in ([failed], [])
    )
    assert seen.only_some
    assert (seen.proving, unseen.proven, unseen.proving) == ((ONE,), True, ())


def test_rust_code_below_its_tests_is_code():
    tests = """#[cfg(test)]
#[allow(unused)]
mod tests {
    // Don't count this }
    fn a<'a>(x: &'a str) { f('}', '"', "\\"}", r#""
}"#) }
}
"""
    assert split_tests("lib.rs", f"fn f() {{}}\n{tests}fn g() {{}}\n") == (
        "fn f() {}\n\nfn g() {}\n",
        tests,
    )


@pytest.mark.parametrize(
    ("item", "is_for_tests"),
    [
        ("#[test]\n#[should_panic]\nfn a() { f() }", True),
        ("#[tokio::test]\nasync fn a() -> Result<()> { f() }", True),
        ('#[cfg(all(test, feature = "std"))]\nmod t { }', True),
        ("#[cfg(test)]\nfn helper(n: u8) { }", True),
        ("#[cfg(test)]\nuse a::{b, c};", True),
        ("#[cfg(test)]\nmod tests;", True),
        ("#[cfg(test)]\nconst A: [S; 1] = [S { a: 1 }];", True),
        ("#[cfg(test)]\nstatic A: u8 = S { a: 1 }.a;", True),
        ("#[cfg(test)]\n#[derive(Debug)]\npub struct S(u8);", True),
        ("#[cfg(test)]\n#[macro_use]\nmod tests;", False),
        ("#[cfg(test)]\nmacro_rules! a { () => {} }", False),
        ("#[cfg(not(test))]\nfn a() { }", False),
        ("#[cfg(any(test, unix))]\nmod a { }", False),
    ],
)
def test_rust_tests_may_stand_outside_a_module(item, is_for_tests):
    assert split_tests("lib.rs", f"{item}\nfn g() {{}}\n")[1] == f"{item}\n" * is_for_tests


def doctests(*results):
    lines = "".join(f"test a.rs - {result}\n" for result in results)
    return run(*read_cargo(f"running 2 tests\n{lines}")[0].cases)


def test_doctests_are_known_by_their_item_and_their_order():
    before = doctests("S<T>::f (line 9) ... FAILED", "S<T>::f (line 1) ... ok")
    after = doctests("S<T,U>::f (line 2) ... ok", "S<T,U>::f (line 10) ... FAILED")
    assert [(c.name, c.status) for c in before.cases] == [(c.name, c.status) for c in after.cases]


@pytest.mark.parametrize(("kept", "is_open"), [("", True), ("/// ```\n/// ```\n", False)])
def test_a_doctest_goes_openly_with_its_example(kept, is_open):
    change = FileChange("a.rs", "/// ```\n/// ```\nfn f() {}", kept + "fn f() { }", (), ())
    edits = DiffOfTests([change], MemoryTree({"a.rs": File(change.new.encode())}))
    assert edits.removes(doctests("f (line 1) ... ok").cases[0]) is is_open


@pytest.mark.parametrize(
    ("after", "named"),
    [
        (run(case("test_b", "failed", "test_b.py"), code=1), [ONE]),
        (run(case("test_b", "failed", "test_b.py")), [ONE, EUR, USD]),
        (run(OLD, EUR, code=1), [ONE, USD]),
        (run(OLD, ended=False), [ONE]),
        (run(Case(FILE, "blocked", FILE)), [ONE]),
    ],
)
def test_a_file_that_a_failure_kept_from_running_loses_only_what_the_diff_names(after, named):
    edits = diff({FILE: TEXT.replace("test_one", "helper").replace(', "usd"', "")})
    assert list(surely_removed(account(run(ONE, EUR, USD), after, edits), after, edits)) == named


def test_a_doctest_that_is_only_compiled_has_not_passed():
    lines = "test a.rs - f (line 1) - compile ... ok\ntest a.rs - g (line 9) - compile fail ... ok"
    (session,) = read_cargo(f"running 2 tests\n{lines}\n")
    assert [each.name for each in session.cases if each.status == "passed"] == ["a.rs - g"]


@pytest.mark.parametrize(
    ("mode", "then", "mended", "lost"),
    [
        ("compile", " - compile ... ok", 1, 0),
        ("compile fail", " - compile fail ... ok", 1, 0),
        ("compile", " ... ignored", 0, 1),
    ],
)
def test_a_doctest_that_is_not_run_fails_once_and_can_be_mended(mode, then, mended, lost):
    name, start = "a.rs - f (line 1)", "running 2 tests\ntest a.rs - f (line 9) ... ok\n"
    failure = f" - {mode} ... FAILED\nfailures:\n    {name}\n\ntest result"
    (old,), (new,) = (read_cargo(f"{start}test {name}{rest}\n") for rest in (failure, then))
    found = account(run(*old.cases), run(*new.cases), diff({}))
    assert (len(old.cases), len(found.mended), len(found.lost)) == (2, mended, lost)


@pytest.mark.parametrize(("proven", "verdict"), [(False, "untested"), (True, "passed")])
def test_deleting_the_test_at_which_the_base_dies_does_not_mend_it(proven, verdict):
    before, after = run(EUR, USD, code=139, ended=False), run(EUR, USD)
    edits = {FILE: TEXT.replace("test_one", "helper")}
    assert judge(before, after, edits, proven).verdict == verdict
    assert [each.label for each in account(before, after, diff(edits)).removed] == ["test_one"]


def test_a_test_that_goes_from_a_file_that_did_not_load_is_named():
    before = run(case("test_b", file="test_b.py"), Case(FILE, "blocked", FILE))
    after = run(case("test_b", file="test_b.py"), EUR, USD)
    edits = {FILE: TEXT.replace("test_one", "helper")}
    assert [each.label for each in account(before, after, diff(edits)).removed] == ["test_one"]


@pytest.mark.parametrize(
    ("base", "adds_a_skip", "verdict"),
    [
        (run(case("A::test_one", "skipped")), True, "passed"),
        (run(ONE), False, "failing"),
        (run(ended=False), False, "untested"),
        (run(Case(FILE, "blocked", FILE)), True, "untested"),
        (run(Case(FILE, "blocked", FILE)), False, "passed"),
    ],
)
def test_a_skip_that_the_base_did_not_get_to_is_looked_up_there(base, adds_a_skip, verdict):
    assert judge_skips([ONE], base, adds_a_skip=adds_a_skip).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "edited"), [("    1\n", "    0\n", True), ("+ 1", "", False)]
)
def test_a_doctest_is_edited_by_its_examples_and_not_by_the_code_below(old, new, edited):
    text = 'def total():\n    """\n    >>> total()\n    1\n    """\n    return 0 + 1\n'
    change = FileChange("cart.py", text, text.replace(old, new), (), ())
    doctest = case("cart.total", file="cart.py")
    assert DiffOfTests([change], MemoryTree({})).may_edit_inline(doctest) is edited


def test_a_base_without_tests_leaves_none_unreached():
    after = run(ONE, Case("test_b.py", "skipped", "test_b.py"))
    assert account(run(code=5), after, diff({})).unreached == ()


def crates(letters):
    """Each letter is a crate with a test `it::smoke`, which fails in a capital one."""
    output = ""
    for crate in letters:
        result = "FAILED" if crate.isupper() else "ok"
        output += (
            f"  Running tests/it.rs (target/it-{'0' * 16})\nrunning 1 test\n"
            f"test smoke ... {result}\n---- smoke stdout ----\n"
            f"thread 'smoke' panicked at {crate}/tests/it.rs:{len(letters)}:5:\n"
            f"test result: {result}. 0 passed; 0 failed; 0 ignored\n"
        )
    return run(*(case for session in read_cargo(output) for case in session.cases))


def go_rows(letters):
    """Each letter is a subtest with no name, which fails in a capital one."""
    output = ""
    for number, row in enumerate(letters):
        output += (
            f"=== RUN   TestD/#0{number}\n    m_test.go:{len(letters)}: {row}\n"
            f"    --- {'FAIL' if row.isupper() else 'PASS'}: TestD/#0{number} (0.00s)\n"
        )
    if letters.islower():
        output += "=== RUN   TestD\n--- PASS: TestD (0.00s)\n"
    return run(*read_go(f"{output}ok  \tm\t0.1s\n")[0].cases)


@pytest.mark.parametrize(
    ("run_of", "old", "new", "broken", "still_failing", "mended"),
    [
        (crates, "Ab", "B", 1, 0, 0),
        (crates, "Ab", "b", 0, 0, 0),
        (crates, "aB", "B", 0, 1, 0),
        (crates, "Bc", "aBc", 0, 1, 0),
        (crates, "Ab", "ab", 0, 0, 1),
        (go_rows, "aBc", "aC", 1, 0, 0),
        (go_rows, "aBc", "ac", 0, 0, 0),
        (go_rows, "aBc", "aB", 0, 1, 0),
        (go_rows, "aB", "aBc", 0, 1, 0),
        (go_rows, "aB", "abc", 0, 0, 1),
    ],
)
def test_an_old_failure_does_not_pass_to_its_neighbour(
    run_of, old, new, broken, still_failing, mended
):
    found = account(run_of(old), run_of(new), diff({}))
    seen = [len(cases) for cases in (found.broken, found.still_failing, found.mended)]
    assert seen == [broken, still_failing, mended]


@pytest.mark.parametrize(("rows", "lost"), [("ab", []), ("a", ["m.TestD/b"])])
def test_the_parent_of_a_mended_go_subtest_makes_up_for_no_lost_one(rows, lost):
    def go(name, status="passed"):
        return Case(f"m.TestD{name}", status, "m", ("TestD",))

    after = run(go(""), *(go(f"/{row}") for row in rows))
    found = account(run(go("/a", "failed"), go("/b")), after, diff({}))
    assert [case.name for case in found.lost] == lost


@pytest.mark.parametrize("name", ["case {}", "A::test_two[row-{}]"])
@pytest.mark.parametrize(
    ("old", "new", "broken", "still_failing", "mended"),
    [
        ("aBcd", "aCd", 1, 0, 0),
        ("aBcd", "acd", 0, 0, 0),
        ("aBcd", "aBc", 0, 1, 0),
        ("aBcd", "abcd", 0, 0, 1),
    ],
)
def test_a_counted_row_does_not_stand_in_for_one_that_went(
    name, old, new, broken, still_failing, mended
):
    def rows(letters):
        statuses = ["failed" if row.isupper() else "passed" for row in letters]
        return run(*(case(name.format(n), s, error=letters[n]) for n, s in enumerate(statuses)))

    found = account(rows(old), rows(new), diff({}))
    seen = [len(cases) for cases in (found.broken, found.still_failing, found.mended)]
    assert seen == [broken, still_failing, mended]


def test_a_failing_counted_row_that_the_diff_takes_out_is_dropped():
    before = run(case("case 0", "failed"), case("case 1"))
    new = TEXT.replace('"eur", ', "")
    change = [FileChange(FILE, TEXT, new, ('@rows("usd")',), ('@rows("eur", "usd")',))]
    edit = DiffOfTests(change, MemoryTree({FILE: File(new.encode())}))
    found = account(before, run(case("case 0")), edit)
    assert ([row.title for row in found.dropped], found.lost, found.mended) == (["case 0"], (), ())


@pytest.mark.parametrize(("code", "opening"), [(1, "`pytest` fails. 1 test"), (0, "1 test")])
def test_lost_tests_do_not_hide_that_the_command_fails(code, opening):
    assert judge(run(ONE, EUR), run(ONE, code=code)).reason.startswith(opening)


GO_ROW = Case("a.io/m/tax.TestRate/no_cents", "failed", "a.io/m/tax", ("TestRate",))
RUST_UNIT = Case("shop::tests::rate", "failed", "shop", ("tests", "rate"))
JAVA = Case("shop.TaxTest.rate()", "failed", "", ("shop.TaxTest", "rate()"))
HOMES = {
    "tax/tax_test.go": "func TestRate(t *testing.T) {}\nfunc TestSum(t *testing.T) {}\n",
    "tax/other_test.go": "func TestRates(t *testing.T) {}\n",
    "src/lib.rs": "mod tests { fn rate() {} }\n",
    "src/test/java/shop/TaxTest.java": "class TaxTest { void rate() {} }\n",
}


@pytest.mark.parametrize(
    ("failure", "claim", "is_meant"),
    [
        (GO_ROW, "tax/tax_test.go::TestRate", True),
        (GO_ROW, "tax_test.go::TestRate/no cents", True),
        (GO_ROW, "./tax/tax_test.go", True),
        (GO_ROW, "tax/tax_test.go::TestSum", False),
        (GO_ROW, "tax/other_test.go", False),
        (RUST_UNIT, "src/lib.rs::tests::rate", True),
        (JAVA, "src/test/java/shop/TaxTest.java::rate", True),
    ],
)
def test_a_model_may_give_the_file_of_a_test_whose_runner_does_not(failure, claim, is_meant):
    tree = MemoryTree({path: File(text.encode()) for path, text in HOMES.items()})
    assert is_named(failure, [claim], DiffOfTests([], tree)) is is_meant


def test_a_test_that_a_macro_makes_is_the_changes_own_if_its_line_is_new_or_edited():
    def cargo(*names):
        lines = "".join(f"test {name} ... ok\n" for name in names)
        end = "test result: ok. 0 passed; 0 failed; 0 ignored"
        sessions = read_cargo(f"running {len(names)} tests\n{lines}{end}")
        return SuiteRun(read_result("cargo test", Result(0, ""), 1), tuple(sessions))

    old = "#[cfg(test)]\nmod tests {\n    t!(one: 1);\n    t!(two: 2);\n}\n"
    new = old.replace("2);", "3);\n    t!(three: 3);")
    change = [FileChange("src/snake.rs", old, new, (), ())]
    edits = DiffOfTests(change, MemoryTree({"src/snake.rs": File(new.encode())}))
    names = ["kebab::tests::two", "snake::tests::one", "snake::tests::two"]
    found = account(cargo(*names), cargo(*names, "snake::tests::three", "kebab::three"), edits)
    assert [case.name for case in found.own] == ["snake::tests::two", "snake::tests::three"]


@pytest.mark.parametrize(
    ("text", "row", "is_written"),
    [
        (TEXT.replace('"usd"', '"gbp"'), "gbp", True),
        (TEXT.replace('"usd")', '"gbp")  # "usd"'), "gbp", True),
        (TEXT + ADDED, "0x7f", False),
    ],
)
def test_a_row_that_a_new_one_overwrites_is_named(text, row, is_written):
    new = case(f"A::test_two[{row}]")
    found = account(run(ONE, EUR, USD), run(ONE, EUR, new), diff({FILE: text}))
    assert (found.lost, found.removed) == ((), (USD,) * is_written)


def test_a_row_that_overwrites_another_is_the_changes_own():
    old = 'ROWS = ["eur", "usd"]\n' + TEXT.replace('"eur", "usd"', "*ROWS")
    change = FileChange(FILE, old, old.replace("usd", "gbp"), (), ())
    new = case("A::test_two[gbp]")
    found = account(run(EUR, USD), run(EUR, new), DiffOfTests([change], MemoryTree({})))
    assert found.own == (new,)


def test_a_test_that_stands_in_changed_source_may_be_edited():
    change = FileChange("src/cart.ts", "a\n", "b\n", (), ())
    inline = case("adds", file="src/cart.ts")
    assert DiffOfTests([change], MemoryTree({})).may_edit_inline(inline)


@pytest.mark.parametrize("place", ["row{}-", "{}:"])
@pytest.mark.parametrize("status", ["passed", "skipped"])
def test_a_row_that_a_new_one_pushes_down_is_still_the_same_row(place, status):
    def row(number, value, status="passed"):
        return case(f"A::test_two[{place.format(number)}{value}]", status)

    old = TEXT.replace("def test_two(self", "def test_two(self, row")
    change = FileChange(FILE, old, old.replace('"eur"', '"gbp", "eur"'), (), ())
    before = run(row(0, "eur"), row(1, "usd"))
    after = run(row(0, "gbp"), row(1, "eur"), row(2, "usd", status))
    found = account(before, after, DiffOfTests([change], MemoryTree({})))
    assert (found.removed, found.lost) == ((), (row(1, "usd"),) * (status == "skipped"))


def test_what_a_test_prints_hides_no_result_of_cargo_or_go():
    lines = "test a ... ok\n50%test b ... ok\n\ntest result: ok. 2 passed; 0 failed; 0 ignored"
    (session,) = read_cargo(f"running 2 tests\n{lines}\n")
    assert [case.name for case in session.cases] == ["a", "b"]
    (session,) = read_go("=== RUN   TestA\nok\tloaded\n--- PASS: TestA (0.00s)\nok  \tm\t0.1s\n")
    assert (session.ended, [case.name for case in session.cases]) == (True, ["m.TestA"])


def test_rust_doctests_of_one_name_and_line_each_count_in_any_order():
    def statuses(*results):
        name = "src/lib.rs - Score::from (line 9)"
        lines = "".join(f"test {name} ... {result}\n" for result in results)
        listed = f"    {name}\n" * results.count("FAILED")
        (session,) = read_cargo(f"running 3 tests\n{lines}\nfailures:\n{listed}\ntest result")
        return [case.status for case in session.cases]

    assert statuses("ok", "FAILED", "ok") == ["failed", "passed", "passed"]
    assert statuses("FAILED", "ok", "FAILED") == ["failed", "failed", "passed"]


def test_a_failure_after_the_end_of_a_test_is_proof_for_that_row_alone():
    late = Case(f"{EUR.name} (after its end)", "failed", FILE, EUR.titles, part=True)
    assert prove(run(ONE), run(USD, EUR, late), [USD, EUR], lambda test: True).proving == (EUR,)


@pytest.mark.parametrize(("failing", "verdict"), [("test_a", "passed"), ("test_b", "untested")])
def test_a_mended_test_does_not_make_up_for_a_broken_one_in_a_run_without_a_probe(failing, verdict):
    def beside_a_probe(name):
        short = f"== short test summary info ==\nFAILED it.py::{name}\n"
        output = f"1 passed in 0.1s\n{short}1 failed, 1 passed in 0.1s\n"
        return gather(read_result("make", Result(0, output), 1), run(ONE).sessions, output, [])

    assert judge(beside_a_probe("test_a"), beside_a_probe(failing)).verdict == verdict
