import json
import re

import jsonschema
import pytest
import yaml

from bot.config.loading import parse_config
from bot.errors import ConfigError
from bot.project.detection import detect
from bot.tree import File, MemoryTree
from tests.reference import GENERATED, ROOT

PAGE = (ROOT / "docs/config.md").read_text()
SCHEMA = json.loads((ROOT / "gpte.schema.json").read_text())


def rows(first_heading):
    """The code spans in each cell of one of the page's tables."""
    table = re.search(rf"(?m)^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", PAGE)[1]
    return [[re.findall("`(.*?)`", c) for c in row.split("|")[1:-1]] for row in table.splitlines()]


def schema_accepts(text):
    return jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_current(path):
    assert (ROOT / path).read_text() == GENERATED[path](), "Run `make reference`."


def test_the_schema_is_valid_and_describes_every_key():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for section in (SCHEMA, *SCHEMA["$defs"].values()):
        assert all(key["description"] for key in section["properties"].values())


def test_the_pages_example_is_a_config():
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)
    assert schema_accepts(example)
    assert parse_config(example.encode()).for_task("scaffold").budget == 0.5


@pytest.mark.parametrize(("written", "meant"), rows("Written"))
def test_each_accepted_form_is_read_as_the_page_says(written, meant):
    assert schema_accepts(written[0])
    assert parse_config(written[0].encode()).model_dump() == (
        parse_config(meant[0].encode()).model_dump()
    )


@pytest.mark.parametrize(
    "text",
    [
        "bugdet: 1",
        "budget: -1",
        "budget: lots",
        "attempts: 0",
        "sandbox: docker",
        "roles: {critic: {}}",
        "prices: {m: {input: 1}}",
        "tasks: {a: {budget: 1}}",
        "tasks: {a b: {run: x}}",
    ],
)
def test_the_schema_and_the_reader_refuse_the_same_mistakes(text):
    assert not schema_accepts(text)
    with pytest.raises(ConfigError):
        parse_config(text.encode())


@pytest.mark.parametrize(("names", "command"), rows("At the root"))
def test_each_project_gets_the_command_that_the_page_gives(names, command):
    contents = {
        "package.json": b'{"scripts": {"test": "jest"}}',
        "Makefile": b"test:",
        "test_cart.py": b"def test_it(): ...",
    }
    tree = MemoryTree({name: File(contents.get(name, b"# pytest")) for name in names})
    assert [detect(tree).test] == command
