import base64
import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.tokens import estimate

NOISE = b"".join(hashlib.sha256(bytes([n])).digest() for n in range(20))
CODE = "def total(lines):\n    return round(sum(line.price * line.count for line in lines), 2)\n"
# The highest count of cl100k_base, o200k_base and Anthropic's published tokenizer.
MEASURED = {
    "code": (CODE * 10, 260),
    "prose": ("Totals were rounded for each line, so a cart could be a cent off. " * 10, 171),
    "chinese": ("购物车的总价在每一行都被四舍五入了。" * 10, 200),
    "korean": ("장바구니 합계가 줄마다 반올림됩니다. " * 10, 250),
    "russian": ("Сумма корзины округляется в каждой строке. " * 10, 221),
    "emoji": ("🛒🧾🪙🫠" * 20, 240),
    "numbers": (",".join(map(str, NOISE)), 1279),
    "hex": (NOISE.hex(), 741),
    "base64": (base64.b64encode(NOISE).decode(), 609),
    "punctuation": (r"^(?:[^\]\\]|\\.)*?[{(<|&;]+$" * 10, 170),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_the_estimate_is_above_real_tokenizers_but_not_wildly(kind):
    text, real = MEASURED[kind]
    assert real <= estimate(text) <= (1.7 if text.isascii() else 3) * real


def test_no_text_is_no_tokens():
    assert estimate("") == 0


def test_half_a_surrogate_pair_is_counted():
    assert estimate("\ud83d") > 0


@given(st.lists(st.text().map(lambda text: text + "\n")))
def test_parts_that_fit_a_budget_still_fit_once_joined(parts):
    assert estimate("".join(parts)) <= sum(map(estimate, parts))
