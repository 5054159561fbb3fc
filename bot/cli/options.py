"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Directory = Annotated[Path, typer.Option("-C", metavar="DIR", help="Work in this folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print data on stdout, progress on stderr.")]
Prompt = Annotated[str | None, typer.Argument(help="What you want done.")]
PromptFile = Annotated[Path | None, typer.Option(help="Read the prompt from this file.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to every question.")]
