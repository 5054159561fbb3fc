"""Turns what a command printed, and how it ended, into a Check."""

import re
from dataclasses import dataclass, replace

from bot.run import Check
from bot.sandbox import Result
from bot.text.invisible import printable

KEPT_OUTPUT = 24_000

_MISSING = re.compile(
    r"""
    ^\S*python[\d.]*:\ (No\ module\ named|can't\ open\ file) | ^error:\ Failed\ to\ spawn
    | ^npm\ (error|ERR!)\ (Missing\ script|canceled\ due\ to\ missing|code\ (ENOTCACHED|ENOENT))
    | ^error:\ no\ such\ command | ^error\ Command\ "\S+"\ not\ found | ERR_PNPM_NO_SCRIPT
    | ^make\S*\ \*\*\*\ (No\ rule\ to\ make\ target\ .[^\s']+'\.|.*Error\ 127$)
    | ^Command\ not\ found: | ^error:\ could\ not\ find\ `Cargo\.toml`
    """,
    re.VERBOSE | re.MULTILINE,
)
_LAUNCHER = re.compile(
    r"""[;&\n`(] | \|\| | \.(sh|bash)\b
    | (?<![\w.-]) (make|just|task|rake|tox|nox|hatch|sh|bash|turbo|nx|lerna|npm|pnpm|yarn|bun)(?!\S)
    | (?<![\w.-]) (run-[sp]|npm-run-all2?|concurrently|wireit)(?!\S)
    | ^\./(?!node_modules|\.?venv|vendor|manage\.py) | python[\d.]*\ (?!manage)\S+\.py""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Measured:
    check: Check
    output: str
    """All that the sandbox kept. The check holds less, as it goes into the run's record."""
    missing: bool = False
    hidden: tuple[str, ...] = ()
    """The paths that its errors name, and that gpte kept from it."""

    @property
    def green(self) -> bool:
        return self.check.status == "passed"

    def with_notes(self, notes: str) -> "Measured":
        """gpte's own lines, after the command's."""
        check = self.check.model_copy(
            update={"output": ends(self.check.output + notes, KEPT_OUTPUT)}
        )
        return replace(self, check=check, output=self.output + notes)


def read_result(command: str, result: Result, seconds: float) -> Measured:
    output = printable(result.output)
    check = Check(
        command=command,
        status="passed",
        exit_code=result.exit_code,
        seconds=round(seconds, 2),
        output=ends(output, KEPT_OUTPUT),
    )
    if result.exit_code == 0:
        return Measured(check, output)
    if result.exit_code is None:
        return Measured(check.model_copy(update={"status": "timeout"}), output)
    missing = result.exit_code in (126, 127) or bool(_MISSING.search(output[-4000:]))
    status = "not-run" if missing else "failed"
    return Measured(check.model_copy(update={"status": status}), output, missing)


def is_one_program(command: str) -> bool:
    """Whether nothing can follow the program, as it could in a list, a script or a Makefile."""
    plain = re.sub(r"""'[^']*'|"[^"$`]*"|\d?>&\d|\|\| *true$""", "", command.strip())
    return not _LAUNCHER.search(re.sub(r"^cd +\S+ *&& *", "", plain))


def ends(text: str, limit: int) -> str:
    """A quarter from the start and the rest from the end, cut at lines so no secret is halved."""
    if len(text) <= limit:
        return text
    head = text[: limit // 4].rpartition("\n")[0]
    tail = text[-(limit * 3 // 4) :]
    tail = tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
