"""The exercises of a benchmark, read from a published data set or from folders of your own."""

import ast
import gzip
import json
import re
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from bot.config.keys import Section
from bot.config.loading import load_yaml
from bot.config.mistakes import mistakes, nearest
from bot.errors import ConfigError
from bot.text.decoding import decode

SUITES = ("mbpp", "humaneval", "apps", "swebench", "folder")
MBPP_TEST_SPLIT = frozenset(map(str, range(11, 511)))
SOLUTION = "solution.py"
OWN_TESTS = "python3 -m unittest"

Row = dict[str, Any]


@dataclass(frozen=True)
class PythonTests:
    """For a solution of one Python file. `harness` runs these."""

    function: str | None
    """What the solution must define; None for a program that reads stdin."""
    preamble: str = ""
    """Code that the task came with, which the solution and the tests may rely on."""
    asserts: str = ""
    cases: str = ""
    """Inputs and outputs, as the JSON that APPS has."""


@dataclass(frozen=True)
class CommandTests:
    command: str
    files: Path
    """Laid over the agent's work just before the command runs."""
    expect: str = ""


@dataclass(frozen=True)
class StartCommit:
    clone: Path
    commit: str


@dataclass(frozen=True)
class Exercise:
    """One task of a suite."""

    id: str
    prompt: str
    hidden: PythonTests | CommandTests | None
    """None if the suite is scored elsewhere."""
    start: Path | StartCommit | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Config keys for this task."""


def load(
    suite: str, path: Path, *, clones: Path, limit: int | None, shard: str = "1/1"
) -> list[Exercise]:
    """The shards divide the first `limit` tasks between them."""
    numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ConfigError(f"`{shard}` is not a shard.", "Write I/N, from 1/N to N/N.")
    exercises = list(islice(_read(suite, path, clones), limit))
    if not exercises:
        raise ConfigError(f"{path} holds no {suite} tasks.", "Check the path.")
    if len({exercise.id for exercise in exercises}) < len(exercises):
        raise ConfigError(f"Two tasks in {path} have the same id.", "Give each its own.")
    part, parts = int(numbers[1]), int(numbers[2])
    exercises = exercises[part - 1 :: parts]
    for start in (exercise.start for exercise in exercises):
        if isinstance(start, StartCommit) and not start.clone.is_dir():
            raise ConfigError(
                f"There is no clone at {start.clone}.", "Clone it there, or set --clones."
            )
    return exercises


def _read(suite: str, path: Path, clones: Path) -> Iterator[Exercise]:
    match suite:
        case "mbpp":
            rows = list(_read_rows(path, _mbpp))
            split = [exercise for exercise in rows if exercise.id in MBPP_TEST_SPLIT]
            return iter(split if len(split) == len(MBPP_TEST_SPLIT) else rows)
        case "humaneval":
            return _read_rows(path, _humaneval)
        case "apps":
            return _read_rows(path, _apps)
        case "swebench":
            return _read_rows(path, lambda row: _swebench(row, clones))
        case "folder":
            return _read_folders(path)
    raise ConfigError(
        f"There is no suite `{suite}`. Did you mean `{nearest(suite, SUITES)}`?",
        f"Choose from {', '.join(SUITES)}.",
    )


def _python(task_id: object, request: str, code: str, tests: PythonTests) -> Exercise:
    goal = f"defines `{tests.function}`" if tests.function else "reads stdin and prints the answer"
    parts = [
        request.strip(),
        f"```python\n{code.strip()}\n```" if code.strip() else "",
        f"Create the file `{SOLUTION}`, in Python 3 with only the standard library, so that it "
        f"{goal}. Any tests of your own go in `test_{SOLUTION}` and use unittest.",
    ]
    prompt = "\n\n".join(filter(None, parts))
    return Exercise(str(task_id), prompt, tests, settings={"test": OWN_TESTS})


def _mbpp(row: Row) -> Exercise:
    """The usual prompt shows the tests. This one shows only the signature."""
    if not row["test_list"]:
        raise ValueError("it has no tests")
    name, signature = _signature(row.get("code", ""), row["test_list"][0])
    lines = [*row.get("test_imports", ()), row.get("test_setup_code", ""), *row["test_list"]]
    tests = PythonTests(name, asserts="\n".join(lines))
    return _python(row["task_id"], row.get("prompt") or row["text"], signature, tests)


def _signature(reference: str, test: str) -> tuple[str, str]:
    """Of the outermost function that the test calls and the reference solution defines."""
    with warnings.catch_warnings(action="ignore"):  # Old code has invalid escapes.
        statements, nodes = ast.parse(reference).body, ast.walk(ast.parse(test.strip()))
    defined = {node.name: node for node in statements if isinstance(node, ast.FunctionDef)}
    called = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    if name := next((name for name in called if name in defined), None):
        return name, f"def {name}({ast.unparse(defined[name].args)}):"
    if not called:
        raise ValueError("its first test calls no function")
    return called[0], ""


def _humaneval(row: Row) -> Exercise:
    name, start = row["entry_point"], row["prompt"]
    tests = PythonTests(name, preamble=start, asserts=f"{row['test']}\ncheck({name})")
    return _python(row["task_id"], "Complete this function.", start, tests)


def _apps(row: Row) -> Exercise | None:
    given = row["input_output"] or "{}"
    text = given if isinstance(given, str) else json.dumps(given)
    cases: dict[str, Any] = json.loads(text, parse_int=str)  # Some pass Python's limit on digits.
    if not cases.get("inputs") or len(cases["inputs"]) != len(cases["outputs"]):
        return None
    tests = PythonTests(cases.get("fn_name"), preamble="from typing import *", cases=text)
    return _python(row["problem_id"], row["question"], row.get("starter_code") or "", tests)


def _swebench(row: Row, clones: Path) -> Exercise:
    repo, commit = row["repo"], row["base_commit"]
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo) or not re.fullmatch(r"\w[\w./-]*", commit):
        raise ValueError("`repo` must be OWNER/NAME, and `base_commit` a commit")
    places = [clones / name for name in (repo.replace("/", "__"), repo, repo.partition("/")[2])]
    found = (p for p in places if (p / ".git").exists() or (p / "HEAD").is_file())
    start = StartCommit(next(found, places[0]), commit)
    return Exercise(row["instance_id"], row["problem_statement"], hidden=None, start=start)


def _read_rows(path: Path, convert: Callable[[Row], Exercise | None]) -> Iterator[Exercise]:
    """Lazily, as a file can be over a gigabyte. `convert` gives None for a row to pass over."""
    remedy = "Check that the file holds this suite's data, as JSON Lines."
    number = 1
    try:
        for row in _rows(path):
            if exercise := convert(row):
                yield exercise
            number += 1
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror or error}.", remedy) from error
    except KeyError as error:
        raise ConfigError(f"{path}, row {number}: there is no {error} field.", remedy) from error
    except (ValueError, TypeError, AttributeError, SyntaxError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path}, row {number}: {error}.", remedy) from error


def _rows(path: Path) -> Iterator[Row]:
    """JSON Lines or a JSON list, gzipped or not."""
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for line in file:
            if line.lstrip().startswith("["):
                yield from json.loads(line + file.read())
            elif line.strip():
                yield json.loads(line)


class TaskFile(Section):
    prompt: str = Field(min_length=1)
    score: str = Field(min_length=1)
    expect: str = ""
    setup: str | None = None
    test: str | None = None


def _read_folders(root: Path) -> Iterator[Exercise]:
    paths = sorted(root.glob("*/task.yml"))
    if not paths:
        raise ConfigError(
            f"No folder in {root} has a task.yml.",
            "Give each task a folder with task.yml (`prompt`, and a `score` command), its "
            "starting files in project/, and its scoring tests in hidden/.",
        )
    for path in paths:
        task, folder = _task_file(path), path.parent
        yield Exercise(
            folder.name,
            task.prompt,
            CommandTests(task.score, folder / "hidden", task.expect),
            start=folder / "project" if (folder / "project").is_dir() else None,
            settings={"setup": task.setup, "test": task.test},
        )


def _task_file(path: Path) -> TaskFile:
    values, _ = load_yaml(decode(path.read_bytes(), str(path)), str(path))
    if isinstance(values, dict) and (missing := {"prompt", "score"} - values.keys()):
        raise ConfigError(f"{path} has no `{min(missing)}`.", "Add it.")
    try:
        return TaskFile.model_validate(values)
    except ValidationError as error:
        first = mistakes(error, TaskFile)[0]
        raise ConfigError(f"{path}: {first.cause}", first.remedy) from error
