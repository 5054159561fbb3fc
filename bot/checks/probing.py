"""Puts the probes into the scratch copy, and reads the reports that they leave there.

`probes/start.sh` says how they work. Once the command has run, all that is in the copy is hostile.
"""

import json
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.checks.cases import Case, RunnerSession, Status, is_unreachable
from bot.checks.go_and_cargo import read_cargo, read_go
from bot.checks.python_versions import installed_versions
from bot.text.invisible import printable

FOLDER = ".git/gpte"
"""Inside the copy's `.git`, no tool takes the probes for part of the project."""
PRELUDE = f"[ ! -f {FOLDER}/start.sh ] || . ./{FOLDER}/start.sh\n"
MAX_REPORT_BYTES = 256 << 20
_SETS_PYTHONPATH = re.compile(r"(?<![^\s;&|(])(PYTHONPATH=)(?=[^\s;&])")
_FINISHED = re.compile(r"\ngpte: exit \d+\n$")


@dataclass(frozen=True)
class Selection:
    """The tests to run. A runner may run more."""

    tests: frozenset[tuple[str, str]] = frozenset()
    """Files and titles."""
    files: frozenset[str] = frozenset()
    """Files to run whole."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "Selection":
        cases = list(cases)
        tests = frozenset((case.file, case.title) for case in cases if case.titles)
        return cls(tests, frozenset(case.file for case in cases if not case.titles))


class _Line(BaseModel):
    """A line of a probe's report: its start, one test, or its end."""

    model_config = ConfigDict(defer_build=True)

    runner: str = ""
    label: str = ""
    name: str = ""
    status: Status | None = None
    file: str = ""
    titles: tuple[str, ...] = ()
    home: str = ""
    message: str = ""
    part: bool = False
    subtests: int = 0
    empty: str = ""
    ended: bool = False


def install_probes(copy: Path, *, keep_going: bool, only: Selection | None) -> None:
    folder = copy / FOLDER
    source = Path(__file__).with_name("probes")
    shutil.copytree(
        source, folder, copy_function=shutil.copyfile, ignore=lambda *_: ["__pycache__"]
    )
    for path in (folder, *folder.iterdir()):  # gpte itself may be installed read-only.
        path.chmod(0o755)
    (folder / "node").rename(folder / "node_modules")  # Coverage tools leave that folder out.
    (folder / "bin").mkdir()
    (folder / "reports").mkdir()
    (folder / "pythons").mkdir()
    if keep_going:
        (folder / "keep-going").touch()
    if only is None:
        return
    titles: dict[str, list[str]] = {}
    words = {"no_test_has_this_name"}  # With no word at all, every test would run.
    for file, title in sorted(only.tests):
        titles.setdefault(file, []).append(title)
        words.update(re.findall(r"\w+", title)[-1:])
    (folder / "only.json").write_text(json.dumps(titles | dict.fromkeys(only.files)))
    (folder / "only.words").write_text(" ".join(sorted(words)), encoding="utf-8")
    (folder / "only.classes").write_text(_java_classes({*titles, *only.files}), encoding="utf-8")


def _java_classes(places: Iterable[str]) -> str:
    """For Surefire, from paths or full names. A nested class runs along with the outer one."""
    names = (Path(place).stem if "/" in place else place.rpartition(".")[2] for place in places)
    patterns = {re.sub(r"\W.*", "*", name) for name in names if name}
    return ",".join(sorted(patterns)) or "NoClassHasThisName"


def keeping_probes(command: str) -> str:
    """`PYTHONPATH=src .venv/bin/pytest` would shut the probe out, and meets no shim on `PATH`."""
    return _SETS_PYTHONPATH.sub(r"\1$GPTE_PROBES/python:", command)


def read_probes(copy: Path) -> tuple[list[RunnerSession], str]:
    """The sessions, and the output that a shim still held when the command was ended."""
    labelled: list[tuple[str, RunnerSession]] = []
    withheld = ""
    for kind, data in _reports(copy, "reports"):
        if kind == "json":
            labelled.append(_read_json(data))
            continue
        text = printable(data.decode(errors="replace"))
        found = read_go(text) if kind == "go" else read_cargo(text)
        if not _FINISHED.search(text):
            withheld += text
            if all(session.ended for session in found):
                found.append(RunnerSession(kind, "probe", ended=False))
        labelled += [("", replace(session, source="probe")) for session in found]
    # tox may run its environments side by side, and namesakes are told apart by their order.
    return [session for _, session in sorted(labelled, key=lambda pair: pair[0])], withheld


def read_pythons(copy: Path) -> tuple[dict[str, str], ...]:
    """The packages of each Python that ran the project's code, with their versions."""
    listings = (data.decode(errors="replace") for _, data in _reports(copy, "pythons"))
    return tuple(installed_versions(listing.split()) for listing in listings)


def read_installed_modules(copy: Path) -> frozenset[str]:
    """The files that those Pythons loaded from packages or beyond the copy, as `click/core.py`."""
    words = (word for _, data in _reports(copy, "pythons") for word in data.split())
    return frozenset(word.decode(errors="replace") for word in words if word.endswith(b".py"))


def _reports(copy: Path, name: str) -> Iterator[tuple[str, bytes]]:
    """Oldest first. No link is followed, and no pipe is opened."""
    folder = copy / FOLDER / name
    with suppress(OSError, RuntimeError):
        if folder.resolve() != copy.resolve() / FOLDER / name:
            return
        files = [(path, path.lstat()) for path in folder.iterdir()]
        room = MAX_REPORT_BYTES
        for path, facts in sorted(files, key=lambda file: file[1].st_mtime_ns):
            if stat.S_ISREG(facts.st_mode):
                with path.open("rb") as file:
                    data = file.read(room)
                room -= len(data)
                yield path.name.partition(".")[0], data


def _read_json(report: bytes) -> tuple[str, RunnerSession]:
    lines = []
    for text in report.splitlines():
        # Through `json`, because pydantic's own parser refuses a lone surrogate in a test's name.
        with suppress(ValueError, ValidationError, RecursionError):
            clean = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
            lines.append(_Line.model_validate_json(clean))
    cases = tuple(
        Case(
            printable(x.name),
            x.status,
            x.file,
            x.titles,
            x.part,
            is_unreachable(x.message),
            error=re.sub(r" at 0x\w+|(?<=[jt]s|sx):\d+:\d+", "", x.message),
            home=x.home,
        )
        for x in lines
        if x.status
    )
    subtests = tuple(
        (Case(printable(x.name), "passed", x.file, x.titles), x.subtests)
        for x in lines
        if x.subtests
    )
    first, last = (lines[0], lines[-1]) if lines else (_Line(), _Line())
    empty = tuple(x.empty for x in lines if x.empty)
    return first.label, RunnerSession(
        first.runner, "probe", cases, ended=last.ended, subtests=subtests, empty=empty
    )
