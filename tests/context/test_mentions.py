import pytest

from bot.context import pointed_at
from bot.run import Shown
from bot.text.tokens import estimate
from tests.context.trees import functions, paths, scope_of

LONG = functions(1000)
NAMES = ["shop/cart.py", "web/my cart.ts", "web/[id]/page.tsx", "pkg/cart_test.go", "src/lib.rs"]
SCOPE = scope_of(
    dict.fromkeys([*NAMES, "src/main/Cart.java", "src/cart.c", "private/a.py", "decoder.py"], LONG),
    exclude="private/",
)


@pytest.mark.parametrize(
    ("output", "path"),
    [
        ('  File "/home/runner/work/r/r/shop/cart.py", line 2500, in total', "shop/cart.py"),
        ("\x1b[1mshop/cart.py\x1b[0m:2500: AssertionError", "shop/cart.py"),
        ("C:\\work\\shop\\cart.py:2500: error", "shop/cart.py"),
        ("    at total (file:///w/web/my%20cart.ts:2500:7)", "web/my cart.ts"),
        ("web/[id]/page.tsx(2500,7): error TS2304", "web/[id]/page.tsx"),
        ("    cart_test.go:2500: got 1, want 2", "pkg/cart_test.go"),
        ("  --> src/lib.rs:2500:9", "src/lib.rs"),
        ("\tat com.shop.Cart.total(Cart.java:2500)", "src/main/Cart.java"),
        ("[ERROR] /w/src/main/Cart.java:[2500,9] cannot find symbol", "src/main/Cart.java"),
        ("../src/cart.c:2500:3: error: expected ';'", "src/cart.c"),
    ],
)
def test_the_lines_around_a_failure_are_shown(output, path):
    (file,) = pointed_at(SCOPE, output, [], tokens=4000).shown
    assert (file.path, file.lines) == (path, ((2440, 2560),))


def test_hidden_installed_and_passing_files_are_not_shown():
    output = """private/a.py:3: boom
      File "/usr/lib/python3.11/json/decoder.py", line 3, in decode
      File "/venv/lib/site-packages/shop/cart.py", line 3, in total
    PASS web/[id]/page.tsx"""
    assert pointed_at(SCOPE, output, [], tokens=4000).text == ""


def test_only_places_that_were_not_shown_are_added():
    shown = [Shown(path="src/lib.rs", tokens=1), Shown(path="src/cart.c", tokens=1, lines=[(1, 9)])]
    view = pointed_at(SCOPE, "src/lib.rs:5\nsrc/cart.c:5\nsrc/cart.c:900", shown, tokens=4000)
    assert [(file.path, file.lines) for file in view.shown] == [("src/cart.c", ((840, 960),))]


def test_a_tight_budget_narrows_the_excerpts():
    view = pointed_at(SCOPE, "src/lib.rs:500\nsrc/cart.c:900", [], tokens=300)
    assert paths(view) == ["src/lib.rs", "src/cart.c"]
    assert estimate(view.text) <= 300
