import pytest

from bot.edits import syntax_errors
from tests.edits.replies import tree_of

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def errors(after, before=None):
    return syntax_errors(tree_of(before or {}), tree_of(after).files)


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.py", "x = 1\n", "x = 1\ndef f(:\n"),
        ("a.py", "x = 1\n", "x = 1\nprint(f'{x}', 'it's')\n"),
        ("a.json", "{}", '{"a": 1,\n"b" 2}'),
        ("tsconfig.json", "{} // Note", '{ // Note\n"b" 2}'),
        ("a.toml", "a = 1\n", "a = 1\nb = \n"),
        ("a.yml", "a: 1\n", "a: ${{ x }}\n b: c: 2\n"),
    ],
)
def test_a_file_that_stops_parsing_is_named_with_its_line(path, good, bad):
    for before in ({path: good}, {}):
        (message,) = errors({path: bad}, before)
        assert message.startswith(f"{path}, line 2: ")


def test_a_file_that_did_not_parse_before_is_not_reported():
    assert errors({"a.py": "print 2\n"}, {"a.py": "print 1\n"}) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tsconfig.json", '{\n// Note\n"a": "http://x", /* b */ "c": [1,],\n}'),
        ("a.json", "\ufeff{}"),
        ("a.yml", "a: !Ref b\n---\nc: !!python/object:x {}\n"),
        ("a.yaml", "{{- if .Values.on }}\na: 1\n{{- end }}\n"),
        ("a.py", "x = '\\d'\n"),
        ("bomb.yml", BOMB),
        ("deep.yml", "[" * 300 + "]" * 300),
        ("deep.json", "[" * 100_000 + "]" * 100_000),
        ("a.txt", "def f(:"),
    ],
    ids=lambda value: value[:20],
)
def test_dialects_and_extremes_raise_no_alarm(path, text):
    assert errors({path: text}) == []
