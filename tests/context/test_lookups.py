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


def test_a_folder_lists_only_what_may_be_seen():
    assert "```\ndeep/ (1 file)\ncart.py\nlong.py\n```" in answer("read src/").text
    assert "private" not in answer("read .").text


def test_a_long_file_is_cut_and_does_not_crowd_out_the_rest():
    view = answer("read src/long.py", "read src/cart.py", "search prepare", tokens=600)
    ((first, last),) = view.shown[0].lines
    assert first == 1
    assert f"Lines {last + 1}-5000 of src/long.py did not fit" in view.text
    assert FILES["src/cart.py"] in view.text
    assert "of 1000)" in view.text


@pytest.mark.parametrize("tokens", [0, 5, 40, 300, 3000])
def test_many_look_ups_stay_within_the_budget(tokens):
    lookups = [Lookup("read", "src/long.py", (n, n + 500)) for n in range(1, 50)]
    assert estimate(look_up(scope_of(FILES), lookups, tokens=tokens).text) <= tokens
