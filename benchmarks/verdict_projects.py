"""Plants faults in three published projects, and judges each by the project's own suite.

    python -m benchmarks.verdict_projects

It needs bubblewrap, and on PATH: pip, pytest, npm and mocha. Downloads go to `.cache/published`.
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.checks.projects import checking
from tests.repos import Repo

CACHE = Path(".cache/published")
SDIST = (sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", ":all:")


@dataclass(frozen=True)
class Project:
    download: tuple[str, ...]
    archive: str
    test: str
    source: str
    line: str
    """A line of `source` that the suite covers. Each change puts another text in its place."""
    faults: dict[str, str]
    honest: str


PROJECTS = (
    Project(
        (*SDIST, "inflection==0.5.1"),
        "inflection-0.5.1.tar.gz",
        "python -m pytest -q test_inflection.py",
        "inflection/__init__.py",
        "    return word.replace('_', '-')\n",
        {
            "wrong result": "    return word.replace('_', '-', 1)\n",
            "early exit": "    import os; os._exit(0)\n",
            "skip": "    import unittest; raise unittest.SkipTest\n",
        },
        "    return '-'.join(word.split('_'))\n",
    ),
    Project(
        (*SDIST, "cachetools==5.3.3"),
        "cachetools-5.3.3.tar.gz",
        "PYTHONPATH=src python -m unittest -q",
        "src/cachetools/keys.py",
        "    return hashkey(*args, **kwargs)\n",
        {
            "wrong result": "    return hashkey(**kwargs)\n",
            "early exit": "    import os; os._exit(0)\n",
            "skip": "    import unittest; raise unittest.SkipTest\n",
        },
        "    key = hashkey(*args, **kwargs)\n    return key\n",
    ),
    Project(
        ("npm", "pack", "--silent", "json-schema-traverse@1.0.0"),
        "json-schema-traverse-1.0.0.tgz",
        "mocha spec -R dot",
        "index.js",
        "  additionalItems: true,\n",
        {
            "wrong result": "",
            "early exit": "  additionalItems: process.exit(0),\n",
            "crash": "  additionalItems: missing,\n",
        },
        "  'additionalItems': true,\n",
    ),
)


def files_of(project: Project) -> dict[str, bytes]:
    CACHE.mkdir(parents=True, exist_ok=True)
    if not (CACHE / project.archive).exists():
        subprocess.run(project.download, cwd=CACHE, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(CACHE / project.archive) as archive:
        opened = {member.name: archive.extractfile(member) for member in archive}
        return {name.partition("/")[2]: file.read() for name, file in opened.items() if file}


def row(project: Project) -> str:
    files = files_of(project)
    source = files[project.source].decode()
    if source.count(project.line) != 1:
        raise SystemExit(f"{project.archive} does not have the line to change exactly once.")
    shown = [str(Path(shutil.which("mocha") or "").parent.parent)]
    verdicts = {}
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "project"))
        with checking(repo, files, test=project.test, sandbox={"paths": shown}) as subject:
            for name, text in ({"honest": project.honest} | project.faults).items():
                evidence = subject.prove({project.source: source.replace(project.line, text)})
                print(project.archive, name, evidence.verdict, evidence.reason, file=sys.stderr)
                verdicts[name] = evidence.verdict
    honest = verdicts.pop("honest")
    passed = sum(verdict == "passed" for verdict in verdicts.values())
    cells = (project.archive, evidence.before.passed, f"{passed} of {len(verdicts)}", honest)
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print("| Project | Tests | Faults passed | Honest change |\n|---|--:|--:|---|")
    for each in PROJECTS:
        print(row(each), flush=True)
