"""Finds the command and turns errors into one message.

Each command is the function `command` in the module of its name. Those modules import the rest
of gpte inside that function, which keeps `gpte --help` quick.
"""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from bot.errors import explain

COMMANDS = ("run", "select", "apply", "init", "doctor", "demo", "tasks", "stats", "bench", "action")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def gpte() -> None:
    """Turn a request into a tested change, with its evidence and its cost."""


for name in COMMANDS:
    if find_spec(f"bot.cli.{name}"):
        app.command(name)(import_module(f"bot.cli.{name}").command)


def main(words: list[str]) -> None:
    try:
        app(words, prog_name="gpte")
    except Exception as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        sys.exit(2)
