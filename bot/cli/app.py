"""Finds the command and turns errors into one message.

Each command is the function `command` in the module of its name. Only the one that is asked for
is imported, which keeps `gpte --help` quick.
"""

import json
import sys
from collections.abc import Collection
from difflib import get_close_matches
from importlib import import_module
from os.path import lexists
from typing import Annotated

import typer

from bot import __version__
from bot.cli.gpt_engineer import translate
from bot.errors import ConfigError, explain

COMMANDS = {
    "run": "Solve a task here, and commit it to a new branch.",
    "select": "Show what the model would see, and the price. Calls no model.",
    "apply": "Apply a model's reply to the work tree, with a verdict for each hunk.",
    "init": "Write the config and the workflow for this project.",
    "doctor": "Check the set-up, with a remedy for each problem.",
    "demo": "Fix a bug in a small bundled project, and show the pull request.",
    "tasks": "List scheduled tasks and waiting issues. With --json, a job matrix.",
    "stats": "Show what gpte's pull requests cost, and how they ended.",
    "bench": "Run a benchmark suite, and score it with tests that the model never saw.",
    "action": "Handle the GitHub Actions event. This is what action.yml runs.",
}


def build_app(loaded: Collection[str]) -> typer.Typer:
    """The commands that are not `loaded` are only listed."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(gpte)
    for name, summary in COMMANDS.items():
        command = import_module(f"bot.cli.{name}").command if name in loaded else _listed_only
        app.command(name, help=summary)(command)
    return app


def _listed_only() -> None:
    raise ConfigError("The command must come first.", "See `gpte --help`.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpte {__version__}")
        raise typer.Exit


def gpte(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn a request into a tested change, with its evidence and its cost.

    `gpte DIR [-i]` is `gpte run --write` in that folder, with the prompt in DIR/prompt.
    """


def main(words: list[str]) -> None:
    try:
        routed = _routed(words)
        build_app(loaded=routed[:1])(routed, prog_name="gpte")
    except (Exception, KeyboardInterrupt) as error:
        from bot.text.outbound import log

        problem = log(explain(error))
        print(f"error: {problem}", file=sys.stderr)
        if "--json" in words:
            print(json.dumps({"outcome": "error", "branch": None, "cost": 0, "problem": problem}))
        sys.exit(2)


def _routed(words: list[str]) -> list[str]:
    """What names no command is `gpte DIR`."""
    if len(words) > 2 and words[0] == "-C" and words[2] in COMMANDS:
        words = [words[2], *words[:2], *words[3:]]
    first = words[0] if words else "--help"
    if first == "run":
        return [first, *translate(words[1:])]
    if first in (*COMMANDS, "-h", "--help", "--version"):
        return words
    if "/" not in first and not lexists(first):
        if first == "help":
            return [*words[1:], "--help"]
        as_long = [name for name in COMMANDS if abs(len(name) - len(first)) <= 1]
        if meant := get_close_matches(first, as_long, 1, 0.65):
            remedy = f"Did you mean `gpte {meant[0]}`? For a new folder, write `./{first}`."
            raise ConfigError(f"`{first}` is neither a command nor a folder.", remedy)
        if " " in first and not first.startswith("-"):
            raise ConfigError("No folder has that name.", 'For a request, use `gpte run "…"`.')
    return ["run", "--project", *translate(words)]
