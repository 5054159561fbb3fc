"""Finds the commands of a CI job that would check less in gpte than they do in CI."""

import re
from collections.abc import Iterator, Sequence

from bot.project.ci_commands import program_words
from bot.project.ci_jobs import EXPRESSION, CiCommand, CiJob, Table
from bot.project.command_words import ecosystems_named
from bot.project.manifest_formats import table

CHECKS = ("test", "lint", "build")
NEEDS_HISTORY = re.compile(r"origin/|\bHEAD\b|git diff|--(changed|onlyChanged|since|affected)")
SWITCHES_RUST = r"\brustup (default|override)\b"
PICKS_VERSIONS = re.compile(
    rf"==|<|~=|git\+|\w@|--(pre|resolution|omit|prod|production)\b|{SWITCHES_RUST}"
)
"""An install with which the tests may get other packages than the manifests give them."""
REPLACES_ALL = re.compile(rf"--(omit[ =]dev|prod|production)\b|{SWITCHES_RUST}")
USUAL_CONDITION = re.compile(
    r"(?i).*(cache-hit|== *'(linux|ubuntu)).*|matrix\.[\w-]+ *[=!]= *'[^']*'"
)
"""It holds on a fresh runner, or `CiJob.skips` can tell whether it does."""
SHELLS_VARIABLES = {"HOME", "PATH", "PWD", "PYTHONPATH", "CI"}


def weakness(job: CiJob, step: Table, command: CiCommand) -> str | None:
    """Why this command of the job must not be carried over."""
    if any(command is other for other in _second_runs(job)):
        return "it is for a later run, whose packages the first tests must not get"
    condition = EXPRESSION.sub(r"\1", str(step.get("if", "")))
    if condition and PICKS_VERSIONS.search(command.text):
        return None if USUAL_CONDITION.fullmatch(condition) else "it runs only on a condition"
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
    text = re.sub(r"coverage run|\b(pip3?|tox|uvx)\b", "python", command.text)
    return ecosystems_named(set(re.sub(SWITCHES_RUST, "cargo", text).split()))


def spoils(command: CiCommand, earlier: Sequence[CiCommand]) -> bool:
    """Whether this install takes the toolchain or the tools away from an earlier job's tests."""
    if command.purpose != "install" or command in earlier or not REPLACES_ALL.search(command.text):
        return False
    is_global = re.search(SWITCHES_RUST, command.text)
    return any(_serves(command, e) for e in earlier if is_global or e.folder == command.folder)


def reaches_tests(job: CiJob, install: CiCommand, earlier: Sequence[CiCommand]) -> bool:
    """Whether it picks versions that `earlier` tests did not have in CI, and would in gpte."""
    if install in earlier or not any(_serves(install, one) for one in earlier):
        return False
    linters = {word for _, c in job.commands if c.purpose == "lint" for word in _program(c)}
    words = (word for word in install.text.split() if _package(word) not in linters)
    text = " ".join(words)
    return bool(PICKS_VERSIONS.search(text) or re.search(r"pip.* (-[rc]|--requirement)", text))


def _program(command: CiCommand) -> list[str]:
    return program_words(command.text)[:1]


def _package(word: str) -> str:
    return re.split(r"[=<>~@]", word.strip("'\""))[0].rpartition("/")[2]


def _serves(install: CiCommand, test: CiCommand) -> bool:
    return test.purpose == "test" and ecosystems_of(test) in ([], ecosystems_of(install))


def tests_alike(one: CiCommand, other: CiCommand) -> bool:
    are_tests = one.purpose == other.purpose == "test"
    return are_tests and (one.folder, ecosystems_of(one)) == (other.folder, ecosystems_of(other))


def _second_runs(job: CiJob) -> Iterator[CiCommand]:
    """An install between two runs of the same code's tests, and the runs after it.

    gpte installs once, so the first run would get the second's packages. The second may be a
    script that gpte does not know, so an install after the tests needs a known use to be kept.
    """
    commands = [command for _, command in job.commands]
    for at, install in enumerate(commands):
        if install.purpose != "install":
            continue
        here = (one for one in commands[:at] if one.folder == install.folder)
        earlier = [one for one in here if ecosystems_of(one) in ([], ecosystems_of(install))]
        if again := [one for one in commands[at:] if any(tests_alike(one, e) for e in earlier)]:
            yield from (install, *again)
        elif all(one.purpose in ("install", "unknown") for one in commands[at:]) and any(
            _serves(install, one) for one in commands[:at]
        ):
            yield install
