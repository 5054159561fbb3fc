import pytest

from bot.errors import ConfigError
from bot.text.decoding import as_text, decode

TEXT = "Café costs “€2”.\nRound it.\n"
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", [TEXT, "一度だけ丸める\n"])
def test_unicode_is_read_with_or_without_its_mark(encoding, mark, text):
    assert decode((mark + text).encode(encoding), "prompt") == text


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_line_ends_become_lf(end):
    assert decode(TEXT.replace("\n", end).encode(), "prompt") == TEXT


def test_windows_1252_is_read():
    assert decode(TEXT.encode("cp1252"), "prompt") == TEXT


@pytest.mark.parametrize(
    "text",
    [
        "Override a ``Manager``\u2019s base ``QuerySet`` by overriding the\n",
        "\x1b[31mFAIL\x1b[0m \x08\x08 a\n",
        "# coding: latin-1\nCafé\n",
        "It prints Ã© and â€œ\n",
        "",
    ],
)
def test_utf_8_is_never_taken_for_another_encoding_however_odd_it_looks(text):
    assert decode(text.encode(), "prompt") == text
    assert as_text(text.encode()) == text


def test_any_file_of_a_repository_is_read_line_for_line():
    assert as_text("# café\r\n".encode("cp1252")) == "# café\n"
    assert as_text("a\n一度、だけ\nb\n".encode("shift_jis")).split("\n")[::2] == ["a", "b"]


@pytest.mark.parametrize(
    "data",
    [
        "Исправьте ошибку".encode("cp1251"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0",
        "一度だけ丸める\n".encode("shift_jis"),
        TEXT.encode() + TEXT.encode("cp1252"),
        b"Round the total once.\0\n",
    ],
)
def test_what_cannot_be_read_is_refused_by_name_and_not_garbled(data):
    with pytest.raises(ConfigError, match=r"notes\.txt is .* UTF-8"):
        decode(data, "notes.txt")


def test_short_windows_1252_is_not_taken_for_utf_16():
    assert decode("Show 5°C".encode("cp1252"), "prompt") == "Show 5°C"


def test_a_stray_byte_garbles_no_other_line():
    assert as_text(b"# M\xfcller\r\n" + "Größe 合計\n".encode()) == "# Müller\nGröße 合計\n"


def test_requirements_that_powershell_wrote_are_read():
    assert as_text("pytest==8.3.0\r\n".encode("utf-16")) == "pytest==8.3.0\n"


@pytest.mark.parametrize("text", ["x = '…'\n", "# Loading…\nx = 1\n"])
def test_windows_1252_is_not_shown_as_the_control_characters_of_latin_1(text):
    assert as_text(text.encode("cp1252")) == text
