"""Finds the command and turns errors into one message.

Each command is the function `command` in the module of its name. Those modules import the rest
of gpte inside that function, which keeps `gpte --help` quick.
"""

import json
import sys
from difflib import get_close_matches
from importlib import import_module
from os.path import lexists
from typing import Annotated

import typer

from bot import __version__
from bot.cli.engineer import translate
from bot.errors import ConfigError, explain

COMMANDS = ("run", "select", "apply", "init", "doctor", "demo", "tasks", "stats", "bench", "action")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gpte {__version__}")
        raise typer.Exit


@app.callback()
def gpte(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn a request into a tested change, with its evidence and its cost.

    `gpte DIR [-i]` is `gpte run --write` in that folder, with the prompt in DIR/prompt.
    """


for name in COMMANDS:
    app.command(name)(import_module(f"bot.cli.{name}").command)


def main(words: list[str]) -> None:
    try:
        app(_routed(words), prog_name="gpte")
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
