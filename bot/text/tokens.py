"""A token count that needs no tokenizer, and errs on the high side.

Characters per token run from five in prose to one in numbers and less in CJK, so this counts
what tokenizers split on: words, digits, punctuation and lines. docs/context.md has the margins.
"""

from string import ascii_lowercase, ascii_uppercase, digits


def _table(classes: dict[str, bytes], other: str) -> bytes:
    names = {byte: name for name, members in classes.items() for byte in members}
    return "".join(names.get(byte, other) for byte in range(256)).encode()


_LOWER, _UPPER = ascii_lowercase.encode(), ascii_uppercase.encode()
_SHAPES = _table(
    {
        "a": _LOWER,
        "A": _UPPER,
        "0": digits.encode(),
        " ": b" ",
        "n": b"\n",
        "~": bytes(range(0x80, 0xC0)),
        "2": bytes(range(0xC0, 0xE0)),  # The first byte of a character of two bytes, and so on.
        "3": bytes(range(0xE0, 0xF0)),
        "4": bytes(range(0xF0, 0x100)),
    },
    other=".",
)
_LETTERS = _table({"a": _LOWER + _UPPER}, other=" ")
_UNENGLISH = _table({"k": b"jkqz"}, other=" ")
_CONSONANTS = _table({"c": (_LOWER + _UPPER).translate(None, b"aeiouyAEIOUY")}, other=" ")

# Hundredths of a token for each time that a pattern occurs in the translated text.
_PRICES = {
    _SHAPES: {
        b"A": 15, b"aA": 90, b"0": 100, b" 0": 100, b".": 62, b"..": 42, b"n": 125, b"    ": 5,
        b"a2": 150, b"2": 140, b"3": 250, b"4": 350,
    },
    _LETTERS: {b" a": 92, b"a": 6, b"a" * 12: 170},
    _UNENGLISH: {b"k": 55},  # Other languages' words are split into more pieces.
    _CONSONANTS: {b"cccc": 250},  # Random letters, as in base64, make far more tokens than words.
}  # fmt: skip


def estimate(text: str) -> int:
    """The estimates of whole lines add up to at least the estimate of those lines together."""
    data = b"\n" + text.encode(errors="replace")  # A word at the very start is counted too.
    hundredths = -_PRICES[_SHAPES][b"n"]
    for table, prices in _PRICES.items():
        shape = data.translate(table)
        hundredths += sum(price * shape.count(pattern) for pattern, price in prices.items())
    return (hundredths + 99) // 100
