"""Reads text files as people save them."""

import re

from bot.errors import ConfigError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
STRAY_BYTES = re.compile("[\udc80-\udcff]+")
NONSENSE = re.compile(r"[\x01-\x08\x0e-\x19\ufffd]")
LONGEST_ACCENT_RUN = 3


def decode(data: bytes, name: str) -> str:
    """A person's text file, with LF line ends."""
    try:
        wide = _wide_encoding(data)
        text = data.decode(wide) if wide else _narrow_text(data)
    except UnicodeError as error:
        raise ConfigError(f"{name} is in an unknown encoding.", "Save it as UTF-8.") from error
    if "\0" in text:
        raise ConfigError(f"{name} is not a text file.", "Save it as plain text in UTF-8.")
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z.
    return re.sub(r"\r{1,2}\n", "\n", text) if "\n" in text else text.replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    for encoding in WIDE_ENCODINGS:
        if data.startswith("\ufeff".encode(encoding)):
            return encoding
    # Wide text is full of zeros or, in other alphabets, of bytes that make no sense as UTF-8.
    zeros = data.count(0)
    if not zeros or (zeros < len(data) / 4 and not NONSENSE.search(data.decode(errors="replace"))):
        return None

    # Without a mark, the right reading is the one in which letters and line ends appear.
    def plain_characters(encoding: str) -> int:
        sample = data[:4096].decode(encoding, "replace")
        return len(re.findall(r"[ -~]", sample)) + 2 * sample.count("\n")

    return max(WIDE_ENCODINGS, key=plain_characters)


def _narrow_text(data: bytes) -> str:
    """UTF-8, with any other bytes read as Windows-1252: one file can have been saved as both."""

    def western(stray: re.Match[str]) -> str:
        if len(stray[0]) > LONGEST_ACCENT_RUN:
            raise UnicodeError("Whole words of such bytes are another alphabet's code page.")
        return stray[0].encode(errors="surrogateescape").decode("cp1252")

    return STRAY_BYTES.sub(western, data.decode(errors="surrogateescape"))
