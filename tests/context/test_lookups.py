import re

import pytest

from bot.context import Lookup, look_up, parse_lookup_block
from bot.text.tokens import estimate
from bot.tree import SYMLINK, File
from tests.context.trees import PRIVATE_KEY, functions, paths, scope_of

FILES = {
    ".gitignore": "*.log\n",
    "src/cart.py": "import money\n\nTOTAL = Money(1)\n",
    "src/long.py": functions(1000),
    "src/deep/a.py": "a.b(\n",
    "src/.env": "Money=hidden\n",
    "src/debug.log": "Money hidden\n",
    "src/notes.txt": f"Money hidden\n{PRIVATE_KEY}",
    "private/plan.py": "Money hidden\n",
    "uv.lock": "name = 'money'\n",
    "logo.png": b"\0hidden",
    "link": File(b"src/.env", SYMLINK),
}


def answer(*lines, tokens=2000):
    lookups = parse_lookup_block("\n".join(lines))
    return look_up(scope_of(FILES, exclude="private/"), lookups, tokens=tokens)


@pytest.mark.parametrize(
    "body",
    [
        "read a.py:10-80\n\nsearch def total\n",
        "READ a.py:10-80\r\nSEARCH def total\r\n",
        '- read: `a.py` lines 10 to 80\n- search "def total"',
        "read a.py#L10-L80  # the cart\ngrep def total",
        "read a.py:80-10\nread a.py 10-80\nsearch def total",
    ],
)
def test_look_ups_are_read_however_a_model_writes_them(body):
    assert list(map(str, parse_lookup_block(body))) == ["read a.py:10-80", "search def total"]


@pytest.mark.parametrize("line", ["read a b.py", "read a.py:5-9", "read a.py:5-", "search x:1-2"])
def test_a_look_up_prints_as_it_was_written(line):
    assert [str(lookup) for lookup in parse_lookup_block(line)] == [line]


def test_files_ranges_and_lock_files_can_be_read():
    view = answer("read ./src/cart.py", "read src/long.py:6-7", "read uv.lock")
    assert paths(view) == ["src/cart.py", "src/long.py", "uv.lock"]
    assert FILES["src/cart.py"] in view.text
    assert "Lines 6-7:\n```\ndef step_1(value):\n    value = prepare(value)\n```" in view.text


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("src/.env", "secret"),
        ("src/deep/../.env", "secret"),
        ("src/debug.log", "ignored"),
        ("src/notes.txt", "credential"),
        ("private/plan.py", "exclude"),
        ("private/absent.py", "exclude"),
        ("../outside", "outside the repository"),
        ("/etc/passwd", "no such file"),
        (".git/config", "no such file"),
        ("link", "symbolic link"),
        ("logo.png", "binary"),
        ("src/cart.py:50-60", "only 3 lines"),
        ("cart.py", "Nearest: src/cart.py"),
    ],
)
def test_a_refusal_or_a_miss_is_explained(path, reason):
    view = answer(f"read {path}")
    assert reason in view.text
    assert "hidden" not in view.text
    assert view.shown == ()


def test_a_search_is_literal_ignores_case_and_skips_what_is_hidden():
    hits = "src/cart.py:1: import money\nsrc/cart.py:3: TOTAL = Money(1)"
    assert answer("search MONEY").text == f"## search MONEY\n```\n{hits}\n```\n\n"
    assert "src/deep/a.py:1" in answer("search a.b(").text
    assert "no matches" in answer("search m.ney").text


@pytest.mark.parametrize("line", ["grep money src", "search money src/", "search money|total"])
def test_a_search_that_finds_nothing_says_how_it_was_read(line):
    assert "as plain text. For a pattern or a path, write: grep" in answer(line).text


def test_a_folder_lists_only_what_may_be_seen():
    assert "```\ndeep/ (1 file)\ncart.py\nlong.py\n```" in answer("read src/").text
    assert "private" not in answer("read .").text


def test_a_long_file_is_cut_and_does_not_crowd_out_the_rest():
    view = answer("read src/long.py", "read src/cart.py", "search prepare", tokens=600)
    ((first, last),) = view.shown[0].lines
    assert first == 1
    assert f"Lines {last + 1}-5000 of src/long.py did not fit" in view.text
    assert FILES["src/cart.py"] in view.text
    assert "of 1000 matches did not fit" in view.text


def pages(line, tokens):
    """Follows each answer's advice on how to go on."""
    texts = []
    while line:
        texts.append(answer(line, tokens=tokens).text)
        assert estimate(texts[-1]) <= tokens and len(texts) < 100
        line = texts[-1].partition("To go on: ")[2].strip()
    return texts


@pytest.mark.parametrize(
    "line",
    [
        "read src/long.py:1-500",
        "search DEF step_1",
        "grep -n 'def step_1\\d*\\(' src/long.py",
        "grep --skip=0 -A1 -e 'step_1'",
    ],
)
def test_further_pages_give_each_line_once(line):
    texts = pages(line, 500)
    found = re.findall(r"def step_(\d+)\(value", "".join(texts))
    wanted = range(100) if line.startswith("read") else [1, *range(10, 20), *range(100, 200)]
    assert len(texts) > 1
    assert sorted(map(int, found)) == list(wanted)


def test_a_long_folder_has_further_pages():
    scope = scope_of({f"d/{n:03}.py": "" for n in range(310)})
    assert "To go on: read d/:301-" in look_up(scope, [Lookup("read", "d")], tokens=9000).text
    rest = look_up(scope, parse_lookup_block("read d/:301-"), tokens=9000).text
    assert re.findall(r"(\d+)\.py", rest) == [str(n) for n in range(300, 310)]


@pytest.mark.parametrize(
    ("arguments", "places"),
    [
        ("'^(import|TOTAL) '", ["src/cart.py:1", "src/cart.py:3"]),
        (r"-rn 'import\|Money' .", ["src/cart.py:1", "src/cart.py:3"]),
        (r"'^\(import\|TOTAL\) '", ["src/cart.py:1", "src/cart.py:3"]),
        (r"'absent\(\)\|Money\(1\)'", ["src/cart.py:3"]),
        (r"\bMoney\(", ["src/cart.py:3"]),
        ("'= Money(1)'", ["src/cart.py:3"]),
        ("'Money('", ["src/cart.py:3"]),
        (r"'^\w\+ = M\w\{4\}'", ["src/cart.py:3"]),
        ("-E 'Money(1)'", []),
        (r"'absent \|\| gone\|Money'", ["src/cart.py:3"]),
        (r"'Money\(\)'", []),
        ("-iw mone", []),
        ("-Fw 'Money(1)'", ["src/cart.py:3"]),
        ("-w '= Money'", ["src/cart.py:3"]),
        ("-rl 'Money('", ["src/cart.py:3"]),
        ("-F a.b(", ["src/deep/a.py:1"]),
        ("'^[ai]' src/deep", ["src/deep/a.py:1"]),
        ("'^[ai]' src/**/*.py", ["src/cart.py:1", "src/deep/a.py:1"]),
        ("--include=cart.* '^[ai]' src", ["src/cart.py:1"]),
        ("money uv.lock", ["uv.lock:1"]),
        ("-i hidden", []),
        ("hidden src/notes.txt logo.png", []),
    ],
)
def test_grep_takes_a_pattern_and_paths(arguments, places):
    text = answer(f"grep {arguments}").text
    assert re.findall(r"(?m)^(\S+:\d+): ", text) == places
    assert places or "no matches" in text


def test_grep_shows_lines_of_context_once():
    rows = "-- src/cart.py\n1:import money\n2-\n3:TOTAL = Money(1)\n```"
    assert rows in answer("grep -i -C 2 money").text


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("'a('", "unclosed group"),
        ("'(?<=a)b'", "look-around"),
        ("'a", "No closing quotation"),
        ("-v a", "-v not recognized"),
        ("-C many a", "many is not a number"),
        ("-i", "one pattern"),
        ("a lib/", "lib/ is no file or folder"),
        ("a private/plan.py", "private/plan.py is no file or folder"),
    ],
)
def test_a_faulty_grep_is_explained_and_the_others_are_answered(arguments, reason):
    text = answer(f"grep {arguments}", "search import").text
    assert reason in text
    assert "src/cart.py:1" in text


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    scope = scope_of({"a.txt": "a" * 300 + "!\n"})
    assert "no matches" in look_up(scope, [Lookup("grep", "'^(a+)+$'")], tokens=99).text


def test_a_match_in_a_long_line_is_shown_with_marks_at_the_cuts():
    scope = scope_of({"a.md": "a " * 500 + "Größe" + " b" * 500})
    text = look_up(scope, [Lookup("search", "GRÖßE")], tokens=999).text
    assert re.search(r"a\.md:1: \[…\][a ]+Größe[b ]+\[…\]", text)


DEFINING = {
    "shop/cart.py": "class Cart:\n    @cache\n    def total(self):\n        return 1\n\n\n"
    "def total():\n    return 2\n",
    "bill.go": "package a\n\nfunc (b *Bill) total() int {\n\treturn 3\n}\n",
    "macros.rs": "macro_rules! bail {\n    () => {};\n}\nfn main() {}\n",
    "private/a.py": "def total():\n    pass\n",
}


@pytest.mark.parametrize(
    ("name", "spans"),
    [
        ("total", [(3, 5), (2, 4), (7, 8)]),
        ("Cart.total()", [(2, 4)]),
        ("Bill.total", [(3, 5)]),
        ("(*Bill).total", [(3, 5)]),
        ("func (b *Bill) total() int {", [(3, 5)]),
        ("Cart.prototype.total", [(2, 4)]),
        ("def total(self):", [(3, 5), (2, 4), (7, 8)]),
        ("bail!", [(1, 3)]),
        ("shop.cart.Cart", [(1, 4)]),
        ("class Cart", [(1, 4)]),
        ("export default class Cart(Base):", [(1, 4)]),
        ("tot", []),
    ],
)
def test_a_definition_is_shown_whole_by_its_name(name, spans):
    scope = scope_of(DEFINING, exclude="private/")
    view = look_up(scope, parse_lookup_block(f"define {name}"), tokens=999)
    assert [file.lines[0] for file in view.shown] == spans
    assert spans or "no definition" in view.text


def test_a_definition_that_does_not_fit_is_named_by_its_lines():
    scope = scope_of({"a.py": "x = 1\ndef long():\n" + "    step()\n" * 500})
    assert "read a.py:2-502" in look_up(scope, [Lookup("define", "long")], tokens=99).text


@pytest.mark.parametrize("tokens", [0, 5, 40, 300, 3000])
def test_many_look_ups_stay_within_the_budget(tokens):
    lookups = [Lookup("read", "src/long.py", (n, n + 500)) for n in range(1, 50)]
    assert estimate(look_up(scope_of(FILES), lookups, tokens=tokens).text) <= tokens
