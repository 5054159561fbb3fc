"""What goes along with the changed tests, when they run without the rest of the change."""

import pytest

from bot.checks.cases import Case, RunnerSession
from bot.checks.change import file_changes
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.measurement import read_result
from bot.checks.proof import prove
from bot.checks.proof import tests_alone as alone
from bot.checks.suite_run import SuiteRun
from bot.run import Hunks
from bot.sandbox import Result
from bot.workspace import Workspace
from tests.checks.projects import BUGGY, CART, FIXED, UNITTEST, checking, suite

GO = {"go.mod": "module m\n\nrequire a.io/old v1.0.0\n", "m.go": "package m\n"}
GO_FIX = {"m.go": "package m // fixed\n", "m_test.go": "package m\n"}
RUST = {"Cargo.toml": '[package]\nname = "m"\n', "src/lib.rs": "use a::b;\nfn f() { 1 }\n"}
TEST = "#[test]\nfn t() {}\n"


def take(repo, files, change):
    workspace = Workspace.find(repo.path)
    before, after = (workspace.tree(repo.commit(each)) for each in (files, change))
    tree = alone(workspace, before, after, file_changes(workspace, before, after))
    return {path: tree.read(path).decode() for path in workspace.changed(before, tree)}


@pytest.mark.parametrize(
    ("manifest", "taken"),
    [
        (GO["go.mod"] + "require a.io/assert v1.0.0\n", {"m_test.go", "go.mod", "go.sum"}),
        (GO["go.mod"].replace("old", "new"), {"m_test.go"}),
        (GO["go.mod"].replace("v1.0", "v1.1"), {"m_test.go"}),
    ],
    ids=["added", "replaced", "upgraded"],
)
def test_go_tests_get_a_package_that_the_change_adds(repo, manifest, taken):
    assert take(repo, GO, GO_FIX | {"go.mod": manifest, "go.sum": "\n"}).keys() == taken


@pytest.mark.parametrize("data", ["fixtures/a.json", "src/__fixtures__/a.js"])
@pytest.mark.parametrize("fix", [{"m.go": "package m // fixed\n"}, {}])
def test_the_tests_get_their_fixtures_unless_those_are_the_fix(repo, data, fix):
    taken = take(repo, GO, {"m_test.go": "package m\n", data: "1\n"} | fix)
    assert (data in taken) is bool(fix)


def test_rust_tests_get_their_helpers_and_their_crates(repo):
    tests = "#[cfg(test)]\nmod samples;\n" + TEST
    helpers = {
        "Cargo.toml": RUST["Cargo.toml"] + '[dev-dependencies]\nrstest = "1"\n',
        "src/samples.rs": "pub const A: u8 = 1;\n",
    }
    source = {"src/lib.rs": "#[cfg(test)]\nuse a::b;\nfn f() { 2 }\n" + tests, "src/more.rs": "\n"}
    expected = helpers | {"src/lib.rs": f"{RUST['src/lib.rs']}\n{tests}"}
    assert take(repo, RUST, helpers | source) == expected


@pytest.mark.parametrize(
    ("own", "without", "proving", "only_some"),
    [
        (["T", "T/a"], {"T/a": "failed"}, ["T/a"], False),
        (["T[at 1]", "T[at 2]"], {"T[at 3]": "failed", "T[at 4]": "passed"}, ["T[at 1]"], True),
    ],
    ids=["a subtest's parent", "names that vary"],
)
def test_one_failure_is_the_proof_of_one_test(own, without, proving, only_some):
    cases = tuple(Case(name, status, "m", ("T",)) for name, status in without.items())
    run = SuiteRun(read_result("test", Result(1, ""), 0), (RunnerSession("go", "output", cases),))
    proof = prove(None, run, [Case(name, "passed", "m", ("T",)) for name in own], lambda _: True)
    assert ([case.name for case in proof.proving], proof.only_some) == (proving, only_some)


EXAMPLES = """\
import os, pytest, cart

@pytest.mark.parametrize("name", sorted(os.listdir("tests/examples")))
def test_example(name):
    assert eval(open(f"tests/examples/{name}").read())
"""


@pytest.mark.parametrize(
    ("example", "proving"),
    [("cart.total([]) == 0", ("tests/test_all.py::test_example[b.txt]",)), ("2", ())],
)
def test_a_new_example_is_tried_beside_a_new_test_that_shows_no_bug(repo, example, proving):
    files = {"cart.py": BUGGY, "tests/test_all.py": EXAMPLES, "tests/examples/a.txt": "1"}
    change = {
        "cart.py": FIXED,
        "tests/examples/b.txt": example,
        "tests/test_label.py": suite(test_label="label() == 'cart'"),
    }
    with checking(repo, files, test="python -m pytest") as subject:
        evidence = subject.prove(change)
    assert (evidence.proven, evidence.proving) == (bool(proving), proving)


MIXIN = "from cart import *\n\nclass Shared:\n    def test_label(self):\n        assert label()\n"
HEIR = (
    "import unittest\nfrom tests import Shared\n\nclass T(Shared, unittest.TestCase):\n    pass\n"
)
SHOWS = "        assert total([1]) == 1\n"
ROWS = "def rows():\n    yield 'a', 1\n"
TABLE = """import pytest
from cart import *
from tests.rows import rows

@pytest.mark.parametrize("name, ok", list(rows()))
def test_row(name, ok):
    assert name == "a" or total([1]) == ok
"""


@pytest.mark.parametrize(
    "change",
    [
        {"tests/__init__.py": f"{MIXIN}\n    def test_total(self):\n{SHOWS}"},
        {"tests/__init__.py": MIXIN + SHOWS},
        {"tests/rows.py": ROWS + "    yield 'b', 1\n"},
    ],
    ids=["new in a mixin", "edited in a mixin", "a helper's row"],
)
def test_a_test_that_is_written_in_another_file_shows_the_bug(repo, change):
    tests = {"__init__": MIXIN, "test_heir": HEIR, "rows": ROWS, "test_table": TABLE}
    files = {"cart.py": BUGGY} | {f"tests/{name}.py": text for name, text in tests.items()}
    guard = {"tests/test_guard.py": suite(test_guard="label()")}
    with checking(repo, files, test="python -m pytest") as subject:
        evidence = subject.prove({"cart.py": FIXED} | guard | change)
    assert (evidence.verdict, evidence.proven) == ("passed", True)
    assert (evidence.hunks.held, evidence.hunks.loose) == (1, ())


@pytest.mark.parametrize("line", ['QUERY = str(\n    """a"""\n)\n', 'QUERY = \\\n    """a"""\n'])
def test_a_long_string_that_opens_a_line_is_no_docstring(repo, line):
    head = f'"""a"""\n{line}\n\n'
    change = {"cart.py": head.replace('"a"', '"b"') + FIXED}
    with checking(repo, {"cart.py": head + BUGGY, "test_old.py": suite(test_a="1")}) as subject:
        evidence = subject.prove(change | {"test_cart.py": suite(test_total="total([1]) == 1")})
    assert (evidence.hunks.held, evidence.hunks.loose) == (1, ("cart.py:3",))


def test_of_a_renamed_file_only_the_edits_are_undone(repo):
    tax, rates = "def tax():\n    return 1\n", "".join(f"RATE_{n} = {n}\n" for n in range(9))
    files = {"cart.py": BUGGY, "tax.py": tax, "rates.py": rates, "test_old.py": suite(test_a="1")}
    moved = {"tax.py": None, "vat.py": tax, "rates.py": None, "fees.py": rates + "FEE = 1\n"}
    fix = {"cart.py": FIXED, "test_cart.py": suite(test_total="total([1]) == 1")}
    with checking(repo, files) as subject:
        evidence = subject.prove(moved | fix)
    assert (evidence.hunks.held, evidence.hunks.loose) == (1, ("fees.py:10",))


LEAKY = "opened = []\n\n\ndef total(prices):\n    opened.append(1)\n    return sum(prices)\n"
CLOSED = LEAKY.replace("    return", "    opened.pop()\n    return")


@pytest.mark.parametrize(
    ("ending", "command", "proven", "hunks"),
    [
        ("def tearDownModule():\n    assert not opened\n", "", None, "needed"),
        (
            "import atexit, os\natexit.register(lambda: opened and os._exit(1))\n",
            "",
            None,
            "needed",
        ),
        # As with a threshold of coverage, which a few tests miss with the change too.
        ("", " && test -e whole", False, "loose"),
    ],
    ids=["hook", "exit code", "either way"],
)
def test_tests_that_pass_in_a_failing_run_may_have_shown_the_bug(
    repo, ending, command, proven, hunks
):
    files = {"cart.py": LEAKY, "test_cart.py": suite(test_old="open('whole', 'w')")}
    change = {"cart.py": CLOSED, "test_new.py": suite(test_new="total([1]) == 1") + ending}
    with checking(repo, files, test=UNITTEST + command) as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven) == ("passed", proven)
    assert evidence.hunks == Hunks(**{hunks: ("cart.py:6",)})


def test_an_edited_test_that_proves_nothing_is_not_called_new(repo):
    files = {"cart.py": BUGGY, "test_cart.py": suite(test_label="label()")}
    tests = suite(test_label="label() == 'cart'", test_sum="total([]) == 0")
    with checking(repo, files) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_cart.py": tests})
    assert (evidence.only_some, evidence.edited) == (True, True)


SLOW = "import pytest\nfrom cart import *\n\n{}\ndef test_total():\n    assert total([1]) == 1\n"
GUARD = {"test_guard.py": suite(test_guard="label()")}
SKIP = "@pytest.mark.skipif(True, reason='needs a database')"


@pytest.mark.parametrize(
    ("path", "mark", "skipped"),
    [
        ("test_total.py", SKIP, True),
        ("test_old.py", SKIP, True),
        ("test_total.py", "@pytest.mark.slow", False),
        ("manual/test_total.py", "", False),
    ],
    ids=["skipped", "edited and skipped", "deselected", "not collected"],
)
def test_a_test_that_never_ran_may_show_the_bug(repo, path, mark, skipped):
    files = CART | {"test_old.py": SLOW.format(SKIP).replace(" == 1", "")}
    command = "python -m pytest -m 'not slow' --ignore manual"
    with checking(repo, files, test=command) as subject:
        evidence = subject.prove({"cart.py": FIXED, path: SLOW.format(mark)} | GUARD)
    assert (evidence.verdict, evidence.proven) == ("passed", None)
    flag = f"new or edited tests were skipped, so they show nothing (`{path}::test_total`)"
    assert (flag in evidence.flags) == skipped


def test_a_skipped_new_test_is_not_among_those_that_fail_without_the_change(repo):
    tests = {"test_a.py": SLOW.format(SKIP), "test_b.py": suite(test_sum="total([]) == 0")}
    with checking(repo, CART, test="python -m pytest") as subject:
        evidence = subject.prove({"cart.py": FIXED} | tests)
    assert (evidence.proven, evidence.only_some) == (True, True)


@pytest.mark.parametrize(
    ("written", "name", "is_other"),
    [
        ("`takes ${x} too`", "takes a too", False),
        ("'doesn\\'t throw'", "doesn't throw", False),
        ("'takes %s too'", "takes a", True),
    ],
)
def test_a_written_title_is_known_in_the_name_that_it_runs_under(repo, written, name, is_other):
    workspace = Workspace.find(repo.path)
    versions = ({"a.js": ""}, {"test/a.js": f"it({written}, () => {{}})\n"})
    before, after = (workspace.tree(repo.commit(files)) for files in versions)
    diff = DiffOfTests(file_changes(workspace, before, after), after)
    assert diff.writes_other_tests([Case(name, "passed", "test/a.js", (name,))]) == is_other


@pytest.mark.parametrize(
    ("head", "title", "is_edited"),
    [
        ("it('doesn\\'t throw'", "doesn't throw", True),
        ("it(`takes ${x} too`", "takes a too", True),
        ("it('takes ' + x", "takes a", True),
        ("specify('takes'", "takes", True),
        ("it.each([0])('takes %s'", "takes 0", True),
        ("it.each([\n  0,\n])('takes %s'", "takes 0", True),
        ("it('doesn\\'t throw'", "doesn't hang", False),
        ("it('takes '", "takes a", False),
        ("it.each([0])('takes %s'", "takes no 0", False),
        ("it.each([\n  OLD,\n  0,\n])('takes %s', f)\nit('other'", "takes 0", False),
    ],
)
def test_an_edited_test_is_known_however_its_title_is_written(repo, head, title, is_edited):
    others = "it('doesn\\'t hang', f)\nit.each([0])('takes no %s', f)\n"
    text = f"{head}, () => {{\n  check(OLD)\n}})\n{others}"
    workspace = Workspace.find(repo.path)
    versions = ({"test/a.js": text}, {"test/a.js": text.replace("OLD", "NEW")})
    before, after = (workspace.tree(repo.commit(files)) for files in versions)
    diff = DiffOfTests(file_changes(workspace, before, after), after)
    case = Case(title, "failed", "test/a.js", (title,))
    assert diff.writes(case, is_new=False) == is_edited
    assert diff.was_written(case) == is_edited


def test_a_fix_that_only_adds_lines_to_a_helper_ran_along_with_the_tests(repo):
    client = "def get(path):\n    return path\n"
    change = {
        "cart.py": FIXED,
        "testing/client.py": client.replace("    return", "    path = path.strip()\n    return"),
        "test_get.py": "from testing.client import get\n" + suite(test_get="get(' a') == 'a'"),
    }
    with checking(repo, CART | {"testing/client.py": client}) as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven) == ("passed", None)


def test_a_script_without_a_suffix_is_source(repo):
    script = "#!/bin/sh\n# Says 1.\nset -e\necho 1\n"
    fix = {"cart.py": FIXED, "test_total.py": suite(test_total="total([1]) == 1")}
    with checking(repo, CART | {"bin/say": script}) as subject:
        evidence = subject.prove(fix | {"bin/say": script.replace("1", "2")})
    assert (evidence.hunks.held, evidence.hunks.loose) == (1, ("bin/say:4",))


@pytest.mark.parametrize(
    "body",
    [
        "open('examples/a.txt')",
        "open(os.path.expanduser('~/.hex'), 'a+b', 0).write(b'x') and runs() != 2",
    ],
    ids=["it lacks its data", "it is flaky"],
)
def test_a_test_that_fails_for_another_reason_than_the_source_is_no_proof(repo, body):
    runs = "import os\nruns = lambda: os.path.getsize(os.path.expanduser('~/.hex'))\n"
    change = {"cart.py": FIXED, "test_new.py": runs + suite(test_new=body)}
    data = {"examples/a.txt": "1"} if "examples" in body else {}
    with checking(repo, CART) as subject:
        evidence = subject.prove(change | data)
    assert (evidence.verdict, evidence.proven) == ("passed", None)
