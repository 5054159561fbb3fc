"""The manual's links lead somewhere, and its examples work."""

import re
import shlex

import pytest
import typer.main
import yaml

from bot.cli.app import COMMANDS, build_app
from bot.config.loading import parse_config
from tests.reference import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text())]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/\w+\.md)\)", PAGES[0].read_text()))
    assert listed == {f"docs/{page.name}" for page in PAGES[1:]}


def test_every_config_example_is_accepted():
    examples = [b for b in blocks("yaml") if not {"jobs", "score"} & yaml.safe_load(b).keys()]
    assert len(examples) >= 4
    for example in examples:
        assert parse_config(example.encode()).model_fields_set == yaml.safe_load(example).keys()


def test_every_command_line_is_understood():
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("gpte ")]
    assert len(commands) >= 10
    for _, name, *words in commands:
        typer.main.get_command(build_app(COMMANDS)).commands[name].make_context(name, words)


@pytest.mark.parametrize(("name", "page"), [("run", "cli.md"), ("bench", "bench.md")])
def test_every_flag_is_documented(name, page):
    options = [
        p for p in typer.main.get_command(build_app(COMMANDS)).commands[name].params if not p.hidden
    ]
    flags = {option.opts[0] for option in options if option.opts[0].startswith("-")}
    assert flags and flags <= set(re.findall(r"-[-\w]+", (ROOT / "docs" / page).read_text()))
