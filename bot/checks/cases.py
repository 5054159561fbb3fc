"""The result of one test, and of one run of a runner."""

import re
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "skipped", "blocked"]
"""`blocked` is a failure before the test could try anything: on loading, or in a fixture."""

MAX_NAME = 500
_UNREACHABLE = re.compile(
    r"""ECONNREFUSED | \bENOTFOUND\b | EAI_AGAIN | ENETUNREACH | EHOSTUNREACH
    | Connection\ ?Refused | Network\ is\ unreachable | No\ route\ to\ host | gaierror
    | name\ resolution | no\ such\ host | UnknownHostException | OperationalError.*connect
    | Cannot\ connect\ to\ the\ Docker | Executable\ doesn't\ exist | Could\ not\ find\ Chrome
    | NoSuchDriverException | SessionNotCreated | ERR_CONNECTION_REFUSED
    | max\ retries\ per\ request\ limit | buffering\ timed\ out | Can't\ reach\ database\ server
    | TypeError:\ fetch\ failed | unable\ to\ open\ database\ file""",
    re.VERBOSE | re.IGNORECASE,
)
_NO_SOCKET = re.compile(
    r"""\bconnect\ ENOENT
    | (?<!\S)connect(?:ing|ion)?[\ :].{0,300}No\ such\ file\ or\ directory(?![:,])
    | FileNotFoundError(?::\ \[Errno\ 2\]\ |\(2,\ ')No\ such\ file\ or\ directory(?!:)""",
    re.VERBOSE | re.IGNORECASE,
)
"""A Unix socket that is not there. For a missing file, Python goes on to give its name."""


@dataclass(frozen=True)
class Case:
    name: str
    """As the runner prints it, with its parameters."""
    status: Status
    file: str = ""
    """From the project's root. Where the runner names no file, the package or nothing."""
    titles: tuple[str, ...] = ()
    """Its classes or groups, then its own name. Empty for a file that could not be loaded."""
    part: bool = False
    """It is reported only when it does not pass, as a subtest is."""
    unreachable: bool = False
    """It failed for want of a server or a browser."""
    nth: int = 1
    """Tells namesakes apart, as when tox runs a test twice."""
    error: str = ""
    """What it failed with, or where, if that is known. Without addresses and line numbers."""
    only_compiled: bool = False
    """It is never run, so it counts as skipped unless it fails."""
    home: str = ""
    """The file in which it is written, if that is known to be another than it runs in."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.file, self.name, self.nth

    @property
    def label(self) -> str:
        name = " ".join(self.name.split())[:MAX_NAME]
        return name if self.nth == 1 else f"{name} ({self.nth})"

    @property
    def title(self) -> str:
        return self.titles[-1] if self.titles else ""

    @property
    def variant(self) -> str:
        """What follows the title in its name, such as its parameters. A title may be empty."""
        return self.name.rpartition(self.title)[2] if self.title else ""

    @property
    def function(self) -> tuple[str, tuple[str, ...]]:
        """What all the cases of one parametrised test share."""
        return self.file, self.titles

    @property
    def answers_for(self) -> list[tuple[str, tuple[str, ...]]]:
        """Its function, and those that it fails. Node's test is not listed if a subtest fails."""
        depths = range(1, len(self.titles)) if self.status == "failed" else ()
        return [self.function, *((self.file, self.titles[:depth]) for depth in depths)]

    @property
    def fails(self) -> bool:
        return self.status in ("failed", "blocked")


@dataclass(frozen=True)
class Counts:
    """Tests that a runner counted without naming them."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )


@dataclass(frozen=True)
class RunnerSession:
    """One run of one runner. A test command may hold many."""

    runner: str
    source: Literal["probe", "output", "junit"]
    cases: tuple[Case, ...] = ()
    unnamed: Counts = Counts()
    ended: bool = True
    """The runner tried every test that it meant to."""
    subtests: tuple[tuple[Case, int], ...] = ()
    """How many ran in each test that has some, where only those that fail are among the cases."""
    empty: tuple[str, ...] = ()
    """The files, Go packages or Rust programs that loaded, and gave no test."""
    hearsay: tuple[str, ...] = ()
    """Failures that are printed beside a probe's run. They may be real, or a test's output."""

    @property
    def fails(self) -> bool:
        return bool(self.unnamed.failed) or any(case.fails for case in self.cases)


def is_unreachable(error: str) -> bool:
    """By the names that the system, database drivers and browser drivers give such errors."""
    return bool(_UNREACHABLE.search(error) or _NO_SOCKET.search(error))
