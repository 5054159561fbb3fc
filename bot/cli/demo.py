"""`gpte demo`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsJson, Directory, Yes


def command(
    replay: Annotated[
        bool, typer.Option("--replay", help="Use the bundled replies even if a key is set.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    directory: Directory = Path(),
) -> None:
    """Fix a bug in a small bundled project, and show the pull request."""
    from bot.cli.sample import demonstrate
    from bot.cli.terminal import Terminal

    raise typer.Exit(demonstrate(directory, Terminal(yes=yes, as_json=as_json), replay=replay))
