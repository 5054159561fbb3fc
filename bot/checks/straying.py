"""Notices a command that leaves the scratch copy for the checkout, which lacks the change."""

from pathlib import Path

from bot.checks.suite_run import SuiteRun
from bot.checks.verdict import Judgement
from bot.text.outbound import code
from bot.workspace import GitTree


def judge_place(run: SuiteRun, tree: GitTree, copy: Path, checkout: Path) -> Judgement:
    """Only without a sandbox can it get there. A probe names each file from the copy's root."""
    copy, checkout = copy.resolve(), checkout.resolve()
    for file in sorted({case.file for case in run.cases if case.file.startswith("../")}):
        place = (copy / file).resolve()
        if place.is_relative_to(checkout) and tree.entry(path := str(place.relative_to(checkout))):
            return Judgement(
                "untested",
                f"{code(run.check.command)} runs {code(path)} in the checkout, and not in the copy "
                "that has this change. Give `test` its paths from the project's root.",
            )
    return Judgement()
