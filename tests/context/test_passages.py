import ast
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bot.context
from bot.context.passages import cut
from bot.project.definitions import split_lines

STEPS = "step(one, two, three);\n\n" * 40


def passages(path, text):
    data = text.encode()
    return cut(path, data, split_lines(data))


def indented(text):
    return "".join(f"  {line}" if line.strip() else line for line in text.splitlines(True))


def test_no_function_is_cut_where_pythons_own_parser_says_that_it_lies():
    for path in Path(bot.context.__file__).parent.glob("*.py"):
        text = path.read_text("utf-8")
        starts = [passage.first for passage in passages(path.name, text)]
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef):
                first = min(part.lineno for part in [node, *node.decorator_list])
                assert not [n for n in starts if first < n <= node.end_lineno], (path, node.name)


@pytest.mark.parametrize(
    ("path", "outer", "head", "name"),
    [
        ("a.ts", "export class Cart<\n  T,\n> {", "@memo()\nasync total<T>(a = {}) {", "total"),
        ("a.js", "class Cart {", "#total () {", "total"),
        ("a.js", "const Cart = {", "total: function (a) {", "total"),
        ("a.js", "class Cart {", "['un' + known](a) {", ""),
        ("a.rs", "impl<T> Sum for Cart<T> {", "#[inline]\npub fn total()\nwhere T: A\n{", "total"),
        ("A.java", "public class Cart {", "@Override\npublic int total() {", "total"),
    ],
)
def test_a_method_is_one_passage_with_its_comment(path, outer, head, name):
    method = indented(f"/**\n * Adds up.\n */\n{head}\n{indented(STEPS)}}}\n\n")
    other = indented(f"int other() {{\n{indented(STEPS)}}}\n\n".replace("int", "fn"))
    text = f"{outer}\n{other}{method}{other}}}\n"
    lines = text.splitlines(True)
    (found,) = [p for p in passages(path, text) if "".join(lines[p.first - 1 : p.last]) == method]
    assert (found.name, found.owner, found.heads) == (name, "Cart", (1,))


def test_a_function_that_wraps_a_whole_module_is_opened():
    members = "".join(f"function part{n}() {{\n{indented(STEPS)}}}\n" for n in range(20))
    found = passages("a.js", f"export function create() {{\n{indented(members)}}}\n")
    assert [passage.name for passage in found] == ["create", *(f"part{n}" for n in range(20))]


def test_prose_is_cut_between_paragraphs():
    found = passages("a.md", ("# Don't `a'b`\n" + "Some words.\n" * 20 + "\n") * 30)
    assert len(found) > 5
    assert {passage.first % 22 for passage in found} == {1}


LINES = ["", "def a():", "class B {", "}", "@c", "# d", '"""', "`", "e(" + "f" * 700]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(LINES)), max_size=30))
def test_every_line_is_in_exactly_one_passage(rows):
    text = "".join(f"{' ' * indent}{line}\n" for indent, line in rows)
    found = passages("a.js", text)
    assert (found[0].first, found[-1].last) == (1, max(1, len(rows)))
    assert all(one.first <= one.last == other.first - 1 for one, other in pairwise(found))
