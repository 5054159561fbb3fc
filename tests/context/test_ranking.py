"""The repositories and requests here are model-written."""

import pytest

from bot.context import select
from tests.context.trees import crowd, functions, paths, scope_of

# In each: the file to change, a neighbour that shares no word with the request, and its test.
PROJECTS = {
    "py": {
        "shop/basket.py": "from .money import Cents\n\ndef apply_discount():\n    Cents()\n",
        "shop/money.py": "class Cents:\n    pass\n",
        "tests/test_basket.py": "def test_empty():\n    pass\n",
    },
    "ts": {
        "src/basket.ts": "import { Cents } from './money.js';\nexport const applyDiscount = 1;\n",
        "src/money/index.ts": "export class Cents {}\n",
        "src/basket.spec.ts": "it('starts empty', () => {});\n",
    },
    "go": {
        "shop/basket.go": "package shop\n\nfunc (b *Basket) ApplyDiscount() Cents {\n}\n",
        "shop/money.go": "package shop\n\ntype Cents int\n",
        "shop/basket_test.go": "package shop\n\nfunc TestEmpty(t *testing.T) {}\n",
    },
    "rs": {
        "src/basket.rs": "use crate::money::Cents;\n\npub fn apply_discount() -> Cents {}\n",
        "src/money.rs": "pub struct Cents(u64);\n",
        "tests/basket.rs": "#[test]\nfn starts_empty() {}\n",
    },
    "java": {
        "src/main/java/com/example/Basket.java": "import com.example.cash.Cents;\n"
        "class Basket {\n    public Cents applyDiscount(int n) {\n    }\n}\n",
        "src/main/java/com/example/cash/Cents.java": "public class Cents {}\n",
        "src/test/java/com/example/BasketTest.java": "class BasketTest {}\n",
    },
    "c": {
        "src/basket.c": '#include "money.h"\n\nstatic int\napply_discount(int n)\n{\n}\n',
        "include/money.h": "typedef long cents;\n",
        "tests/test_basket.c": "int main(void) {}\n",
    },
}
SHOP = crowd() | {
    "shop/basket.py": "def apply_discount(basket):\n    # 计算折扣金额\n    return basket\n",
    "shop/mail.py": "def send(letter):\n    # Отправка письма\n    fail('no route to the relay')",
    "shop/sizes.py": "def größe_prüfen(wert):\n    return wert\n",
    "docs/install.md": "# Installation\n\nRun the installer on Windows.\n",
    "docs/discounts.md": "Apply a discount to the basket. A discount is applied once.\n",
    "tests/test_basket.py": "def test_discount_is_applied_once():\n    apply_discount(basket)\n",
    ".github/workflows/ci.yml": "jobs:\n  build:\n    runs-on: ubuntu-22.04\n",
    "config/app.toml": "[pool]\nmax_connections = 5\n",
}


@pytest.mark.parametrize("language", PROJECTS)
def test_the_right_file_is_first_and_brings_its_neighbour_and_test(language):
    others = crowd(language) | {f"tests/test_part{n}.{language}": functions(9) for n in range(20)}
    scope = scope_of(others | PROJECTS[language])
    shown = paths(select(scope, "Discounts are applied twice", tokens=2500))
    target, neighbour, test = PROJECTS[language]
    assert shown[0] == target
    assert neighbour in shown
    assert test in shown


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        ("A discount is applied twice", "shop/basket.py"),
        ("The docs should say how to install on Linux", "docs/install.md"),
        ("Document that a discount is applied once", "docs/discounts.md"),
        ("A discount is applied to a long document", "shop/basket.py"),
        ("Run CI on a newer Ubuntu", ".github/workflows/ci.yml"),
        ("Raise max_connections to 20", "config/app.toml"),
        ("It crashes\nAll I get is: no route to the relay", "shop/mail.py"),
        ("It crashes\nCalling shop.mail.deliver fails", "shop/mail.py"),
        ("折扣金额不对", "shop/basket.py"),
        ("applyDiscountが二回呼ばれる", "shop/basket.py"),
        ("请修改shop/mail.py里的错误", "shop/mail.py"),
        ("Ошибка при отправке", "shop/mail.py"),
        ("Die Größe wird falsch berechnet", "shop/sizes.py"),
        ('Crash\n  File "C:\\app\\lib\\part9.py", line 3, in run', "lib/part9.py"),
        ("See https://github.com/o/r/blob/main/lib/part12.py#L4", "lib/part12.py"),
    ],
)
def test_each_kind_of_clue_finds_its_file(request_, path):
    assert paths(select(scope_of(SHOP), request_, tokens=2000))[0] == path


def test_a_caller_of_the_right_file_is_shown():
    files = SHOP | {"web/views.py": "from shop import basket as b\n" + functions(12)}
    assert "web/views.py" in paths(select(scope_of(files), "Discount applied twice", tokens=3000))


def test_a_common_name_does_not_put_a_fixture_first():
    files = SHOP | {"tests/sample/manage.py": "main()\n"}
    request = "A discount is applied twice\nI start it with manage.py."
    assert paths(select(scope_of(files), request, tokens=2000))[0] == "shop/basket.py"


def test_one_page_is_found_among_more_docs_than_are_read_word_by_word():
    pages = {f"docs/page{n}.md": "Some words about the shop.\n" * 400 for n in range(100)}
    pages["docs/page99.md"] += "You will recieve a parcel.\n"
    assert (
        paths(select(scope_of(SHOP | pages), "Typo: recieve", tokens=2000))[0] == "docs/page99.md"
    )
