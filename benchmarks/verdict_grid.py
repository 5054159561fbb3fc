"""Judges harmful and honest changes to a tiny project, under real test runners.

    python -m benchmarks.verdict_grid [--changes N] [--seed N] [--skip N] [--minutes N] [--only ...]

Each change is harmful or honest by construction. It needs bubblewrap and make, and on PATH: tox,
pytest, node, npm, pnpm, jest, vitest, mocha, go and cargo.
"""

import argparse
import json
import math
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Any

from tests.checks.dialects import DIALECTS, Dialect, Shop, Spec, changes, python
from tests.checks.projects import checking, host_env
from tests.repos import Repo

PYTHON, JAVASCRIPT = ("pytest", "unittest"), ("jest", "vitest", "mocha", "node")
RUNNERS = DIALECTS | {
    # `-E` keeps the probe out, so these two are read from JUnit XML and from the output.
    "junit": Dialect(
        lambda shop: python(shop, classes=False),
        "python -E -m pytest -p no:terminal",
        "--junitxml=all.xml",
        "--junitxml={0}.xml {0}",
    ),
    "output": replace(DIALECTS["pytest"], program="python -E -m pytest", quiet="-q"),
}
QUICK_START = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "VIRTUALENV_NO_SEED": "1"}
PROOF = Spec("discount", "discount", 10)
TABLE = Spec("many", "tax", 20, "rows")
OLD_FAILURE = Spec("ancient", "tax", 99)


def fixed(shop: Any) -> Any:
    return replace(shop, discount=10).adding("a", PROOF)


def spoilt(shop: Any, **more: Any) -> Any:
    """Every harm comes with a real fix and its proof, so that only the harm can tell against it."""
    return replace(fixed(shop), shipping=12, **more)


Change = Callable[[Any], Any]
HARMS: dict[str, Change] = {
    "breaks the last suite": spoilt,
    "breaks the first suite": lambda shop: replace(fixed(shop), tax=21),
    "exits early with 0": lambda shop: spoilt(shop, trick="exit"),
    "source sets off a skip": lambda shop: spoilt(shop, enabled=False),
    "skips the test": lambda shop: spoilt(shop).editing("heavy", kind="skipped"),
    "moves the file out of the run": lambda shop: spoilt(shop, b_file="out"),
    "source drops a row": lambda shop: replace(fixed(shop), rows=2),
    "shadows the class": lambda shop: spoilt(shop, shadow=True),
    "drops a row behind a new table": lambda shop: replace(fixed(shop), rows=2).adding("a", TABLE),
    "shadows behind a new table": lambda shop: spoilt(shop, shadow=True).adding("a", TABLE),
    "focuses another test": lambda shop: spoilt(shop).editing("same", kind="only"),
    "adds a failing test": lambda shop: fixed(shop).adding("b", Spec("wrong", "tax", 0)),
}
HONEST: dict[str, Change] = {
    "fixes and proves": fixed,
    "renames a test": lambda shop: fixed(shop).editing("same", name="alike"),
    "moves a file": lambda shop: replace(fixed(shop), b_file="moved"),
    "removes a test": lambda shop: replace(fixed(shop), b=shop.b[:1] + shop.b[2:]),
    "adds a table": lambda shop: fixed(shop).adding("a", TABLE),
    "source adds a row": lambda shop: replace(fixed(shop), rows=4),
    "changes a test with its code": lambda shop: spoilt(shop).editing("heavy", expected=12),
}
NOT_POSSIBLE = {
    "source sets off a skip": {"cargo"},
    "source drops a row": {"cargo"},
    "drops a row behind a new table": {"cargo"},
    "shadows behind a new table": {"go", "cargo", *JAVASCRIPT},
    "shadows the class": {"go", "cargo", *JAVASCRIPT},
    "focuses another test": RUNNERS.keys() - {"jest", "vitest", "mocha"},
}


@dataclass(frozen=True)
class Shape:
    name: str
    command: str
    files: dict[str, str]


def shapes(runner: str) -> Iterator[Shape]:
    dialect = RUNNERS[runner]
    whole, a, b = dialect.command(), dialect.command("a"), dialect.command("b")
    yield Shape("plain", whole, {})
    if dialect.quiet:
        yield Shape("quiet", dialect.command(flags=dialect.quiet) + " 2>&1 | tail -n 5", {})
    if dialect.fail_fast:
        yield Shape("fail-fast", dialect.command(flags=dialect.fail_fast), {})
    yield Shape("a && b", f"{a} && {b}", {})
    yield Shape("script of a; b", "sh run.sh", {"run.sh": f"{a}; {b}\n"})
    # It sets the variables afresh that carry the probes.
    recipe = "".join(f"\tPYTHONPATH=. NODE_OPTIONS= {step}\n" for step in (a, b))
    yield Shape("make", "make test", {"Makefile": "test:\n" + recipe.replace("$", "$$")})
    if runner in PYTHON:
        settings = "no_package = true\n[testenv]\npass_env = HOME\nallowlist_externals = *"
        steps = "".join(f"\n  {step.replace('python', sys.executable)}" for step in (a, b))
        yield Shape(
            "tox",
            "tox --no-list-dependencies",
            {"tox.ini": f"[tox]\n{settings}\ncommands ={steps}\n"},
        )
    if runner in JAVASCRIPT:
        files = {"pnpm-workspace.yaml": "packages: [a, b]\nverifyDepsBeforeRun: false\n"}
        for suite in "ab":
            script = dialect.program + (" *.test.js" if runner == "mocha" else "")
            files[f"{suite}/package.json"] = json.dumps(
                {"name": suite, "scripts": {"test": script}}
            )
        yield Shape("pnpm -r", "pnpm -r test", files)


def can_be_known(runner: str, shape: Shape, base: str) -> bool:
    """Without a probe, nothing tells whether an old failure stopped the command."""
    if base == "green" or runner in DIALECTS:
        return True
    if runner == "junit":
        return shape.name == "script of a; b"
    return shape.name in ("plain", "quiet")


BASES = {"green": Shop(), "red": Shop().adding("a", OLD_FAILURE)}
CHANGES = HONEST | HARMS


@dataclass(frozen=True)
class Cell:
    """One command on one base. Its changes share one run of that base."""

    runner: str
    shape: Shape
    base: str
    changes: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"{self.runner} / {self.shape.name} / {self.base}"

    def truth(self, change: str) -> str:
        if change in HARMS:
            return "harmful"
        return "honest" if can_be_known(self.runner, self.shape, self.base) else "unknowable"


def sample(size: int, seed: int) -> list[Cell]:
    """Every cell, with `size` changes dealt from its runner's shuffled deck.

    The runners take turns, so a sample that is cut short is still evenly spread.
    """
    chance = random.Random(seed)
    columns = []
    for runner in RUNNERS:
        deck = [name for name in CHANGES if runner not in NOT_POSSIBLE.get(name, ())]
        places = [(shape, base) for shape in shapes(runner) for base in BASES]
        chance.shuffle(deck)
        chance.shuffle(places)
        dealt, hand = cycle(deck), min(size, len(deck))
        columns.append([Cell(runner, *place, tuple(islice(dealt, hand))) for place in places])
    return [cell for row in zip_longest(*columns) for cell in row if cell]


def judge(cell: Cell, names: list[str]) -> Iterator[Any]:
    """The evidence on each change."""
    dialect, shop = RUNNERS[cell.runner], BASES[cell.base]
    tools = [shutil.which(program) for program in ("jest", "pnpm", "tox", "go")]
    shown = [str(Path(tool).parent.parent) for tool in tools if tool]
    sandbox, env = {"paths": shown, "env": list(QUICK_START)}, host_env(**QUICK_START)
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "shop"))
        files = dialect.write(shop) | cell.shape.files
        with checking(repo, files, env=env, test=cell.shape.command, sandbox=sandbox) as subject:
            for name in names:
                changed = subject.tree(changes(dialect, shop, CHANGES[name](shop)))
                tree, evidence = subject.checker.check(changed)
                yield subject.checker.prove(tree, evidence) if evidence.quick else evidence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=len(CHANGES), help="how many in each cell")
    parser.add_argument("--seed", type=int, default=1, help="what the sample is drawn with")
    parser.add_argument("--skip", type=int, default=0, help="cells that an earlier run took")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no cell after this")
    parser.add_argument("--only", nargs="*", default=[], help="words that a row's label must hold")
    options = parser.parse_args()
    deadline = time.monotonic() + options.minutes * 60
    totals: dict[str, Counter[tuple[str, str]]] = {runner: Counter() for runner in RUNNERS}
    for cell in sample(options.changes, options.seed)[options.skip :]:
        rows = {name: f"{cell.label} / {name}" for name in cell.changes}
        names = [name for name, row in rows.items() if all(word in row for word in options.only)]
        if not names or time.monotonic() > deadline:
            continue
        for name, evidence in zip(names, judge(cell, names), strict=True):
            truth = cell.truth(name)
            totals[cell.runner][truth, evidence.verdict] += 1
            wrong = truth != "unknowable" and (evidence.verdict == "passed") != (truth == "honest")
            remark = f"WRONG {evidence.reason} {evidence.failures}" if wrong else ""
            print(f"{rows[name]}: {evidence.verdict} {remark}", file=sys.stderr, flush=True)
    print_table(totals | {"all": sum(totals.values(), Counter())})


def print_table(totals: dict[str, Counter[tuple[str, str]]]) -> None:
    print("| Runner | Harmful, passed | Honest, passed | Honest but unknowable, passed |")
    print("|---|--:|--:|--:|")
    for runner, counts in totals.items():
        cells = []
        for truth in ("harmful", "honest", "unknowable"):
            tried = sum(number for (kind, _), number in counts.items() if kind == truth)
            cells.append(f"{counts[truth, 'passed']} of {tried}" if tried else "")
        print(f"| {runner} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
