"""A codemod does not convert files in passing, and a conversion that is meant is kept."""

import pytest

from bot.agent.line_ends import keep_line_ends
from bot.tree import File, MemoryTree
from tests.agent.scripted import play
from tests.shop import FIX


@pytest.mark.parametrize(
    ("old", "written", "kept"),
    [
        (b"a\r\nb\r\n", b"a\nc\nd", b"a\r\nc\r\nd"),
        (b"a,b\n", b"a,b\r\nc,d\r\n", b"a,b\nc,d\n"),
        (b"a\r\n\n\r\nb\r\n", b"a\n\n\nc\n", b"a\r\n\n\r\nc\r\n"),
        (b"a\r\nb\nc\n", b"b\nd\n", b"b\nd\n"),
        (b"a\nb\n", b"a\nb\r\n", b"a\nb\r\n"),
        (b"a\r\n", b"a\r\nb\n", b"a\r\nb\r\n"),
        (b"a", b"a\r\n", b"a\r\n"),
    ],
)
def test_an_edited_file_keeps_its_line_ends(old, written, kept):
    changes, _ = keep_line_ends(MemoryTree({"a": File(old)}), {"a": File(written)}, "codemod")

    assert changes == {"a": File(kept)}


@pytest.mark.parametrize("script", ["dos2unix a", r"sed -i 's/\r$//' a", "./fix --no-CRLF"])
def test_a_script_that_only_converts_is_kept(script):
    changes = {"a": File(b"a\n"), ".gitattributes": File(b"* text\n")}
    kept, told = keep_line_ends(MemoryTree({"a": File(b"a\r\n")}), changes, script)

    assert kept == changes
    assert "only the line ends" in told


def test_a_codemod_that_matches_nothing_converts_nothing():
    run, model = play(
        FIX + "```run keep\nwrite run.bat start\n```\n",
        "# Round\n\nRounded.",
        shell=True,
        extra={"run.bat": "start\r\n"},
    )

    assert b"run.bat" not in run.patch
    assert "Kept: nothing\n" in model.heard(1)
    assert "put back" in model.heard(1)


def test_a_file_that_a_codemod_only_passed_through_is_not_in_the_change():
    script = "```run keep\nwrite run.bat start\nwrite name.txt new\n```\n"
    extra = {"run.bat": "start\r\n", "name.txt": "old\r\n"}
    run, model = play(FIX + script, "# Rename\n\nRenamed.", shell=True, extra=extra)

    assert b"run.bat" not in run.patch
    assert b"+new\r\n" in run.patch
    assert "Kept: name.txt\n" in model.heard(1)
    assert "put back" in model.heard(1)
