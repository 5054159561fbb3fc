import pytest

from bot.edits.blocks import Fence, block_end
from tests.edits.replies import run

RUN = Fence("", "```", "run")


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("<<EOF; ls", "EOF"),
        ("<<-\\EOF", "\tEOF"),
        ("<<END-OF-FILE", "END-OF-FILE"),
        ("<< 'END-OF-FILE'", "END-OF-FILE"),
        ('<<"MY DOC"', "MY DOC"),
        ("<<'---'", "---"),
    ],
)
def test_a_fence_in_a_here_document_does_not_end_the_script(opener, closer):
    lines = ["```run", f"cat > a.md {opener}", "```", closer, "```", "Done."]

    assert block_end(lines, 0, RUN) == (4, False)


@pytest.mark.parametrize("line", ["echo $((1 << n-1))", "grep '<<' 'a b'", "cat <<< 'a b'"])
def test_what_only_resembles_a_here_document_does_not_prolong_the_script(line):
    assert block_end(["```run", line, "```", "Done.", "```", "x", "```"], 0, RUN) == (2, False)


@pytest.mark.parametrize(
    ("path", "opens", "closes"),
    [("ask.py", "PROMPT = '''", "'''"), ("ask.sh", "cat <<'END'", "END"), ("ask.c", "/*", "*/")],
)
def test_a_new_file_is_not_cut_at_a_fence_of_its_own(path, opens, closes):
    text = f"{opens}\nAnswer so:\n```\nyes\n```\n{closes}\nask()\n"
    assert not run(f"{path}\n```\n{text}```\n").files
    assert path in run(f"{path}\n````\n{text}````\n").files
    assert path in run(f"{path}\n```\nask()\n```\nIt prints:\n```\nyes\n```\n").files
