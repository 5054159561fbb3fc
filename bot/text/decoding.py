"""Turns people's bytes into text. charset-normalizer says which encodings fit them."""

import math
import re

from charset_normalizer import CharsetMatch, from_bytes

from bot.errors import ConfigError

NARROW = ["ascii", "utf_8", "cp1252"]
MARKED = ["utf_16", "utf_32"]
UNMARKED = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
"""Nearly any bytes fit these, but real text in them has a NUL in each space and line end."""
GARBLED = 0.2
"""The library's usual limit on how much of a reading may look like nonsense."""


def decode(data: bytes, name: str) -> str:
    """A prompt, a config or the like, with LF line ends. What would be garbled is refused."""
    reading = _reading(data, NARROW + MARKED + (UNMARKED if b"\0" in data else []))
    if reading is None or (_is_a_guess(reading) and reading.chaos >= GARBLED):
        raise ConfigError(f"{name} is in an unknown encoding, or in two.", "Save it as UTF-8.")
    text = str(reading).lstrip("\ufeff").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z.
    if "\0" in text:
        raise ConfigError(f"{name} is not a text file.", "Save it as plain text in UTF-8.")
    if "\n" not in text:
        return text.replace("\r", "\n")
    return re.sub(r"\r{1,2}\n", "\n", text)


def as_text(data: bytes) -> str:
    """A repository's file, line for line. None is refused, since Latin-1 fits any bytes."""
    if data.isascii():  # Only for speed: a search reads thousands of files.
        return data.decode().replace("\r\n", "\n")
    reading = _reading(data, [*NARROW, *MARKED, "latin_1"])
    if reading and _is_a_guess(reading):
        # One stray byte must not garble the rest of a UTF-8 file: a model would copy that.
        lines = [_line(line, reading.encoding) for line in data.split(b"\n")]
        return "\n".join(lines).removeprefix("\ufeff").replace("\r\n", "\n")
    return str(reading).replace("\r\n", "\n")


def _line(data: bytes, fallback: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(fallback, "replace")


def _reading(data: bytes, encodings: list[str]) -> CharsetMatch | None:
    fitting = from_bytes(
        data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False
    )
    # Left to itself, the library takes about one UTF-8 file in a hundred for Windows-1252.
    # It also prefers Latin-1 at times, which has a control character where the file has "…".
    return min(fitting, key=lambda fit: (_is_a_guess(fit), fit.encoding == "latin_1"), default=None)


def _is_a_guess(reading: CharsetMatch) -> bool:
    is_utf_8 = reading.encoding in ("ascii", "utf_8") and "\0" not in str(reading)
    return not (is_utf_8 or reading.bom)
