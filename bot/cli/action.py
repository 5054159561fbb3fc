"""`gpte action`."""

import os
from pathlib import Path

import typer

from bot.action import main
from bot.cli.options import Directory


def command(directory: Directory = Path()) -> None:

    if directory != Path():
        os.environ["GITHUB_WORKSPACE"] = str(directory)
    raise typer.Exit(main())
