import pytest

from bot.project.definitions import definitions, extent, name_defined, split_lines

SAMPLES = [
    ("a.py", "total", "function", "@cache(\n    1,\n)\nasync def total(\n    n,\n):\n    return n"),
    (
        "a.py",
        "total",
        "function",
        'def total():\n    a = """\nat the margin\n"""\n# b\n    return a',
    ),
    ("a.py", "total", "function", 'def total():\n    return "`"  # A ` and a """.'),
    ("a.py", "Cart", "type", "class Cart:\n    a = 1\n\n    def add(self):\n        pass"),
    ("a.py", "RATES", "value", "RATES: dict = {\n    1: 2,\n}"),
    ("a.js", "total", "function", "export const total = (n) => {\n  return `\na\n`;\n};"),
    ("a.js", "adds up", "test", "it.each([1])('adds up', () => {\n  run();\n});"),
    ("a.js", "won't add", "test", "it('won\\'t add', () => {\n  run();\n});"),
    ("a.js", "adds %s", "test", "it.each([\n  1,\n\n  2,\n])('adds %s', () => {\n  run();\n});"),
    ("a.js", "adds $a", "test", "it.each`\n  a\n  ${1}\n`('adds $a', () => {\n  run();\n});"),
    ("a.go", "Total", "function", "func (c *Cart) Total() int {\n\treturn 1\n}"),
    ("a.rs", "total", "function", "#[inline]\npub fn total<T>()\nwhere\n    T: A,\n{\n    1\n}"),
    ("a.rs", "Cart", "type", "impl<T> From<T> for Cart<T> {\n    type A = B;\n}"),
    ("a.go", "total", "function", "func total() {\nagain:\n\tgoto again\n}"),
    ("a.ts", "total", "function", "async #total<T>({ a }: B = {}): Promise<T> {\n  a();\n}"),
    ("a.js", "total", "function", "  this.total = async (n) => {\n    a();\n  };"),
    ("a.py", "total", "function", "def total():\n    return add(1,\n2)"),
    ("a.rb", "total", "function", "def self.total\n  1\nrescue\n  2\nend"),
    ("A.java", "total", "function", "@Test void total() {\n    run();\n}"),
    ("A.kt", "total", "function", "@Test fun total() {\n    run()\n}"),
    ("A.java", "total", "function", "@Test\npublic void total() throws E {\n    run();\n}"),
]


@pytest.mark.parametrize(("path", "name", "defines", "text"), SAMPLES)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_definition_is_found_with_all_of_its_lines_and_no_other(path, name, defines, text, end):
    data = f"before()\n\n{text}\n\n// About the next.\nafter()\n".replace("\n", end).encode()
    found = definitions(path, data)[0]
    assert (found.name, found.defines) == (name, defines)
    assert extent(split_lines(data), found) == (3, 3 + text.count("\n"))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("    async def total(self):", "total"),
        ("export default class Cart {", "Cart"),
        ("func (c *Cart) Total() int {", "Total"),
        ("# def total():", None),
        ("total = 1", None),
    ],
)
def test_one_line_says_what_it_defines(line, name):
    assert name_defined(line) == name
