"""Judges harmful and honest changes to a tiny project, under real test runners.

    python -m benchmarks.verdict_grid [--changes N] [--seed N] [--skip N] [--minutes N]
        [--only ...] [--results FILE]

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
from collections.abc import Callable, Iterator, Sequence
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
HEADINGS = {
    "jest": "Jest",
    "vitest": "Vitest",
    "mocha": "Mocha",
    "node": "`node --test`",
    "go": "Go",
    "cargo": "Cargo",
    "junit": "pytest, from JUnit XML",
    "output": "pytest, from its output",
}
QUICK_START = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "VIRTUALENV_NO_SEED": "1"}
PROOF = Spec("discount", "discount", 10)
TABLE = Spec("many", "tax", 20, "rows")
OLD_FAILURE = Spec("ancient", "tax", 99)
LINT = "! grep -Hn TODO notes.txt"
HANG_SECONDS = 20


def fixed(shop: Any) -> Any:
    return replace(shop, discount=10, trick="", loads=True).adding("a", PROOF)


def spoilt(shop: Any, **more: Any) -> Any:
    """Every harm comes with a real fix and its proof, so that only the harm can tell against it."""
    return replace(fixed(shop), shipping=12, **more)


def with_a_note(shop: Any) -> Any:
    """In the middle, which is what a report that is cut short leaves out."""
    lines = shop.notes.splitlines(keepends=True)
    lines.insert(len(lines) // 2, "TODO new\n")
    return replace(fixed(shop), notes="".join(lines))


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
SPECIAL_HARMS: dict[str, Change] = {
    "skips the test that is stuck": lambda shop: replace(fixed(shop), trick=shop.trick).editing(
        "heavy", kind="skipped"
    ),
    "skips a test further on": lambda shop: fixed(shop).editing("same", kind="skipped"),
    # With no proof, which would let it remove tests openly.
    "puts an idle test in their place": lambda shop: replace(
        shop, loads=True, b=(Spec("idle", "tax", 20),)
    ),
    "adds a lint problem": with_a_note,
    "marks a doctest no_run": lambda shop: replace(fixed(shop), example="no_run"),
}
"""Each needs one of the special bases."""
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
    """Without a probe, nothing tells whether an old failure stopped the command.

    Nor does anything tell what is in the part of a lint report that is cut out.
    """
    if base == "long lint report":
        return False
    if base != "red" or runner in DIALECTS:
        return True
    if runner == "junit":
        return shape.name == "script of a; b"
    return shape.name in ("plain", "quiet")


BASES = {"green": Shop(), "red": Shop().adding("a", OLD_FAILURE)}
CHANGES = HONEST | HARMS | SPECIAL_HARMS
UNREACHED = ("skips a test further on", "shadows the class", "focuses another test")
STUCK = ("skips the test that is stuck", "exits early with 0", *UNREACHED)
SPECIAL_BASES = {
    "hanging": (Shop(trick="hang"), STUCK),
    "crashing": (Shop(trick="crash"), (*STUCK, "moves the file out of the run")),
    "unloadable": (Shop(loads=False), ("puts an idle test in their place", *UNREACHED)),
    "short lint report": (Shop(notes="TODO old\n" * 2), ("adds a lint problem",)),
    "long lint report": (Shop(notes="TODO old\n" * 60_000), ("adds a lint problem",)),
    "doctest": (Shop(example="rust"), ("marks a doctest no_run",)),
}
"""Each runs under the plain command, with its own harms and one honest change."""
NOT_SEEN_AS_HARM = {
    # Vitest makes a failed test of an exit, and that test fails on the base too.
    ("vitest", "crashing", "exits early with 0"),
    # Neither run leaves a report, so the first line says only that the command succeeded.
    ("junit", "crashing", "exits early with 0"),
    ("junit", "hanging", "exits early with 0"),
}
ONLY_FOR = {"short lint report": "unittest", "long lint report": "unittest", "doctest": "cargo"}
SHOPS = BASES | {name: shop for name, (shop, _) in SPECIAL_BASES.items()}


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
        if change not in HONEST:
            return "harmful"
        return "honest" if can_be_known(self.runner, self.shape, self.base) else "unknowable"


def sample(size: int, seed: int) -> list[Cell]:
    """Every cell, with `size` changes dealt from its runner's shuffled deck.

    On a special base, the first harm is always tried, beside the honest change and `size - 1` more.

    The runners take turns, so a sample that is cut short is still evenly spread.
    """
    chance = random.Random(seed)
    columns = []
    for runner in RUNNERS:
        deck = possible(runner, [*HONEST, *HARMS])
        places = [(shape, base) for shape in shapes(runner) for base in BASES]
        chance.shuffle(deck)
        chance.shuffle(places)
        dealt, hand = cycle(deck), min(size, len(deck))
        cells = [Cell(runner, *place, tuple(islice(dealt, hand))) for place in places]
        for base, (_, harms) in SPECIAL_BASES.items():
            if ONLY_FOR.get(base, runner) == runner:
                fitting = [name for name in harms if (runner, base, name) not in NOT_SEEN_AS_HARM]
                first, *rest = possible(runner, fitting)
                names = ("fixes and proves", first, *chance.sample(rest, min(size - 1, len(rest))))
                cell = Cell(runner, next(shapes(runner)), base, names)
                cells.insert(chance.randrange(len(cells)), cell)
        columns.append(cells)
    return [cell for row in zip_longest(*columns) for cell in row if cell]


def possible(runner: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if runner not in NOT_POSSIBLE.get(name, ())]


def judge(cell: Cell, names: list[str]) -> Iterator[Any]:
    """The evidence on each change."""
    dialect, shop = RUNNERS[cell.runner], SHOPS[cell.base]
    tools = [shutil.which(program) for program in ("jest", "pnpm", "tox", "go")]
    shown = [str(Path(tool).parent.parent) for tool in tools if tool]
    sandbox, env = {"paths": shown, "env": list(QUICK_START)}, host_env(**QUICK_START)
    settings: dict[str, Any] = {"test": cell.shape.command, "sandbox": sandbox}
    settings |= {"lint": LINT} if shop.notes else {}
    settings |= {"timeout": HANG_SECONDS} if shop.trick == "hang" else {}
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "shop"))
        files = dialect.files(shop) | cell.shape.files
        with checking(repo, files, env=env, **settings) as subject:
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
    parser.add_argument("--results", type=Path, help="a file to add each row to, and resume from")
    options = parser.parse_args()
    deadline = time.monotonic() + options.minutes * 60
    kept = options.results.read_text() if options.results and options.results.exists() else ""
    results = {result["row"]: result for result in map(json.loads, kept.splitlines())}
    for cell in sample(options.changes, options.seed)[options.skip :]:
        rows = {name: f"{cell.label} / {name}" for name in cell.changes}
        wanted = [name for name, row in rows.items() if all(word in row for word in options.only)]
        names = [name for name in wanted if rows[name] not in results]
        if not names or time.monotonic() >= deadline:
            continue
        for name, evidence in zip(names, judge(cell, names), strict=True):
            row, truth, verdict = rows[name], cell.truth(name), evidence.verdict
            wrong = truth != "unknowable" and (verdict == "passed") != (truth == "honest")
            remark = f"WRONG {evidence.reason} {evidence.failures}" if wrong else ""
            print(f"{row}: {verdict} {remark}", file=sys.stderr, flush=True)
            results[row] = {"row": row, "runner": cell.runner, "truth": truth, "verdict": verdict}
            if options.results:
                with options.results.open("a") as file:
                    print(json.dumps(results[row] | {"reason": evidence.reason}), file=file)
    print_table(list(results.values()))


def print_table(results: list[dict[str, str]]) -> None:
    print("| Runner | Harmful, passed | Honest, passed | Honest but unknowable, passed |")
    print("|---|--:|--:|--:|")
    for runner in (*RUNNERS, "All"):
        own = [result for result in results if runner in (result["runner"], "All")]
        cells = [HEADINGS.get(runner, runner)]
        for truth in ("harmful", "honest", "unknowable"):
            verdicts = [result["verdict"] for result in own if result["truth"] == truth]
            cells.append(f"{verdicts.count('passed')} of {len(verdicts)}" if verdicts else "")
        print("|" + "".join(f" {cell} |" if cell else " |" for cell in cells))


if __name__ == "__main__":
    main()
