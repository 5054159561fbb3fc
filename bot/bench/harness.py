"""Runs inside the sandbox, on its Python, so it uses only the standard library.

The token is printed after the last test has passed. A solution that ends the process early,
with whatever exit code, therefore fails.
"""

from __future__ import annotations

import json
import math
import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

MEMORY = 4 << 30
CASE_SECONDS = 10


def main(spec_file: Path) -> None:
    spec = json.loads(spec_file.read_text(encoding="utf-8"))
    spec_file.unlink()
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with suppress(AttributeError):
        sys.set_int_max_str_digits(0)
    solution = Path(spec["solution"]).resolve()
    cases = json.loads(spec["cases"] or '{"inputs": [], "outputs": []}')
    pairs = list(zip(cases["inputs"], cases["outputs"]))  # noqa: B905 (Python 3.9 has no `strict`)
    if spec["function"]:
        names = load(solution, spec["preamble"])
        exec(compile(spec["asserts"], "hidden tests", "exec"), names)
        passes = (returns(names, spec["function"], *pair) for pair in pairs)
    else:
        passes = (prints(solution, *pair) for pair in pairs)
    for number, passed in enumerate(passes, 1):
        if not passed:
            sys.exit(f"Wrong answer in case {number}.")
    os.write(1, f"\n{spec['token']}\n".encode())
    os._exit(0)  # Without waiting for the solution's threads.


def load(solution: Path, preamble: str) -> dict[str, Any]:
    sys.path[:0] = [str(solution.parent), str(Path.cwd())]
    module = sys.modules["solution"] = ModuleType("solution")
    module.__file__ = str(solution)
    exec(compile(preamble, "task", "exec", dont_inherit=True), vars(module))
    exec(compile(solution.read_bytes(), solution.name, "exec", dont_inherit=True), vars(module))
    return vars(module)


def returns(names: dict[str, Any], name: str, arguments: Any, expected: Any) -> bool:
    function = names[name] if name in names else getattr(names["Solution"](), name)
    got = json.loads(json.dumps(function(*arguments)))
    # APPS wraps most expected values in a list, but not all.
    return same(got, expected) or same([got], expected)


def prints(solution: Path, given: Any, expected: Any) -> bool:
    given, expected = (v if isinstance(v, str) else "\n".join(v) for v in (given, expected))
    done = subprocess.run(
        [sys.executable, str(solution)],
        input=given.encode(),
        stdout=subprocess.PIPE,
        timeout=CASE_SECONDS,
    )
    return done.returncode == 0 and same(words(done.stdout.decode()), words(expected))


def words(text: str) -> list[Any]:
    def parsed(word: str) -> Any:
        with suppress(ValueError):
            return float(word) if "." in word else word
        return word

    return [parsed(word) for word in text.split()]


def same(got: Any, expected: Any) -> bool:
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(same, got, expected))
    if isinstance(expected, float):
        with suppress(TypeError, ValueError, OverflowError):
            return math.isclose(float(got), expected, rel_tol=1e-6, abs_tol=1e-6)
    return bool(got == expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
