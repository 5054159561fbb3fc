"""Finds the commands of a CI job that would check less in gpte than they do in CI."""

import re
from collections.abc import Iterator

from bot.project.ci_jobs import CiCommand, CiJob, Table
from bot.project.command_words import ecosystems_named
from bot.project.manifest_formats import table

CHECKS = ("test", "lint", "build")
NEEDS_HISTORY = re.compile(r"origin/|\bHEAD\b|git diff|--(changed|onlyChanged|since|affected)")
SHELLS_VARIABLES = {"HOME", "PATH", "PWD", "PYTHONPATH", "CI"}


def weakness(job: CiJob, step: Table, command: CiCommand) -> str | None:
    """Why this command of the job must not be carried over."""
    if any(command is other for other in _second_runs(job)):
        return "it is for a second run of the tests, with other packages"
    if command.purpose not in CHECKS:
        return None
    # Checks are joined by `&&`, so one that always fails would keep the rest from running.
    if "true" in (step.get("continue-on-error"), job.keys.get("continue-on-error")):
        return "CI lets it fail"
    if NEEDS_HISTORY.search(command.text):
        return "it needs git's history"
    given = (job.env | table(step, "env")).items()
    known = {name for name, value in given if job.resolved(value, any_row=False) is not None}
    known |= {*SHELLS_VARIABLES, *re.findall(r"export (\w+)=", command.text)}
    unknown = sorted(variables_in(command.text) - known)
    return f"gpte does not have `${unknown[0]}`" if unknown else None


def variables_in(command: str) -> set[str]:
    """Those that the shell expands."""
    return set(re.findall(r"\$\{?([A-Za-z_]\w*)", re.sub(r"'[^']*'", "", command)))


def ecosystems_of(command: CiCommand) -> list[str]:
    """Empty for `make` and for scripts."""
    return ecosystems_named(set(re.sub(r"coverage run|\bpip3?\b", "python", command.text).split()))


def tests_alike(one: CiCommand, other: CiCommand) -> bool:
    are_tests = one.purpose == other.purpose == "test"
    return are_tests and (one.folder, ecosystems_of(one)) == (other.folder, ecosystems_of(other))


def _second_runs(job: CiJob) -> Iterator[CiCommand]:
    """An install between two runs of the same code's tests, and the runs after it.

    gpte installs once, so the first run would get the second's packages.
    """
    commands = [command for _, command in job.commands]
    for at, install in enumerate(commands):
        if install.purpose != "install":
            continue
        here = (one for one in commands[:at] if one.folder == install.folder)
        earlier = [one for one in here if ecosystems_of(one) in ([], ecosystems_of(install))]
        if again := [one for one in commands[at:] if any(tests_alike(one, e) for e in earlier)]:
            yield from (install, *again)
