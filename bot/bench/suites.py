"""Turns each suite's data into problems."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from bot.bench.folders import read_folders
from bot.bench.problem import Checkout, Problem, PythonTests
from bot.bench.rows import Row, read_rows
from bot.config.mistakes import nearest
from bot.errors import ConfigError

SUITES = ("mbpp", "humaneval", "apps", "swebench", "folder")
MBPP_TEST_SPLIT = frozenset(map(str, range(11, 511)))
SOLUTION = "solution.py"
OWN_TESTS = "python3 -m unittest"


def load(
    suite: str, path: Path, *, clones: Path, limit: int | None, shard: str = "1/1"
) -> list[Problem]:
    """The shards divide the first `limit` tasks between them."""
    numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise ConfigError(f"`{shard}` is not a shard.", "Write I/N, from 1/N to N/N.")
    problems = list(islice(_read(suite, path, clones), limit))
    if not problems:
        raise ConfigError(f"{path} holds no {suite} tasks.", "Check the path.")
    if len({problem.id for problem in problems}) < len(problems):
        raise ConfigError(f"Two tasks in {path} have the same id.", "Give each its own.")
    problems = problems[int(numbers[1]) - 1 :: int(numbers[2])]
    for start in (problem.start for problem in problems):
        if isinstance(start, Checkout) and not start.clone.is_dir():
            raise ConfigError(
                f"There is no clone at {start.clone}.", "Clone it there, or set --clones."
            )
    return problems


def _read(suite: str, path: Path, clones: Path) -> Iterator[Problem]:
    match suite:
        case "mbpp":
            rows = list(read_rows(path, _mbpp))
            split = [problem for problem in rows if problem.id in MBPP_TEST_SPLIT]
            return iter(split if len(split) == len(MBPP_TEST_SPLIT) else rows)
        case "humaneval":
            return read_rows(path, _humaneval)
        case "apps":
            return read_rows(path, _apps)
        case "swebench":
            return read_rows(path, lambda row: _swebench(row, clones))
        case "folder":
            return read_folders(path)
    raise ConfigError(
        f"There is no suite `{suite}`. Did you mean `{nearest(suite, SUITES)}`?",
        f"Choose from {', '.join(SUITES)}.",
    )


def _python(task_id: object, request: str, code: str, tests: PythonTests) -> Problem:
    goal = f"defines `{tests.function}`" if tests.function else "reads stdin and prints the answer"
    parts = [
        request.strip(),
        f"```python\n{code.strip()}\n```" if code.strip() else "",
        f"Create the file `{SOLUTION}`, in Python 3 with only the standard library, so that it "
        f"{goal}. Any tests of your own go in `test_{SOLUTION}` and use unittest.",
    ]
    prompt = "\n\n".join(filter(None, parts))
    return Problem(str(task_id), prompt, tests, settings={"test": OWN_TESTS})


def _mbpp(row: Row) -> Problem:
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


def _humaneval(row: Row) -> Problem:
    name, start = row["entry_point"], row["prompt"]
    tests = PythonTests(name, preamble=start, asserts=f"{row['test']}\ncheck({name})")
    return _python(row["task_id"], "Complete this function.", start, tests)


def _apps(row: Row) -> Problem | None:
    given = row["input_output"] or "{}"
    text = given if isinstance(given, str) else json.dumps(given)
    cases: dict[str, Any] = json.loads(text, parse_int=str)  # Some pass Python's limit on digits.
    if not cases.get("inputs") or len(cases["inputs"]) != len(cases["outputs"]):
        return None
    tests = PythonTests(cases.get("fn_name"), preamble="from typing import *", cases=text)
    return _python(row["problem_id"], row["question"], row.get("starter_code") or "", tests)


def _swebench(row: Row, clones: Path) -> Problem:
    repo, commit = row["repo"], row["base_commit"]
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo) or not re.fullmatch(r"\w[\w./-]*", commit):
        raise ValueError("`repo` must be OWNER/NAME, and `base_commit` a commit")
    places = [clones / name for name in (repo.replace("/", "__"), repo, repo.partition("/")[2])]
    found = (p for p in places if (p / ".git").exists() or (p / "HEAD").is_file())
    start = Checkout(next(found, places[0]), commit)
    return Problem(row["instance_id"], row["problem_statement"], hidden=None, start=start)
