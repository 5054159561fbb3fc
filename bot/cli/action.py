"""`gpte action`."""

import os
from pathlib import Path

import typer

from bot.cli.options import Directory


def command(directory: Directory = Path()) -> None:
    """Handle the GitHub Actions event. This is what action.yml runs."""
    from bot.action import main

    if directory != Path():
        os.environ["GITHUB_WORKSPACE"] = str(directory)
    raise typer.Exit(main())
