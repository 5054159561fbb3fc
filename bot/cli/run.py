"""`gpte run`, which also serves `gpte DIR`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bot.cli.flags import Flags
from bot.cli.local_run import run_locally
from bot.cli.options import AsJson, Directory, Prompt, PromptFile, Yes
from bot.cli.results import Results, show
from bot.cli.terminal import Terminal
from bot.run import Task
from bot.work.signals import cancel_on_signals


def command(
    prompt: Prompt = None,
    prompt_file: PromptFile = None,
    issue: Annotated[int | None, Option(min=1, metavar="N", help="Solve a GitHub issue.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Run one of `tasks`.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="provider/name, or manual.")] = None,
    budget: Annotated[str | None, Option(metavar="DOLLARS", help="The most to spend.")] = None,
    test: Annotated[str | None, Option(metavar="COMMAND", help="How to test the change.")] = None,
    write: Annotated[bool, Option("--write", help="Change the work tree, not a branch.")] = False,
    pr: Annotated[bool, Option("--pr", help="Push, and open a draft pull request.")] = False,
    lite: Annotated[bool, Option("--lite", help="One call, with no look-ups or repairs.")] = False,
    clarify: Annotated[bool, Option("--clarify", help="Let the model ask first.")] = False,
    plan: Annotated[bool, Option("--plan", help="Write a plan for --continue to follow.")] = False,
    resume: Annotated[bool, Option("--continue", help="Go on with the plan or last run.")] = False,
    image: Annotated[
        list[Path] | None, Option(metavar="PATH", help="An image, or a folder.")
    ] = None,
    cache: Annotated[bool, Option("--cache", help="Replay identical requests for free.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    directory: Directory = Path(),
    project: Annotated[bool, Option("--project", hidden=True)] = False,
    improve: Annotated[bool, Option("--improve", "-i", hidden=True)] = False,
) -> None:
    if project:  # As `gpte DIR`, the argument is the folder.
        directory, prompt = directory / (prompt or "."), None
    flags = Flags(
        directory=directory,
        prompt=prompt,
        prompt_file=prompt_file,
        issue=issue,
        task=task,
        model=model,
        budget=budget,
        test=test,
        write=write or project,
        pr=pr,
        lite=lite,
        clarify=clarify,
        plan=plan,
        resume=resume,
        images=tuple(image or ()),
        cache=cache,
        project=project,
        improve=improve,
    )
    terminal, results = Terminal(yes=yes, as_json=as_json), Results(directory)
    cancel_on_signals()
    with terminal.ticking(), results.journal.catching(Task(prompt="")):
        run_locally(flags, terminal, results)
    raise typer.Exit(show(results, terminal))
