"""Runs the hidden tests on an agent's work, in the sandbox."""

import json
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from bot.bench.datasets import SOLUTION, CommandTests, Exercise, PythonTests
from bot.checks.printed_sessions import count_passes
from bot.config import Config
from bot.disk import erase
from bot.errors import ConfigError
from bot.sandbox import Releasable, Result, Sandbox, choose_sandbox
from bot.tree import EXECUTABLE, REGULAR, Changes, File
from bot.workspace import GitTree, Workspace

FUNCTION_SECONDS = 30
CASES_SECONDS = 120
HARNESS, SPEC = ".bench/harness.py", ".bench/spec.json"
UNFINISHED = "It exited before the tests had passed."
RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|cargo test)\b")
TEST_FILE = re.compile(r"(^|/)(tests?/|test_|conftest\.py)|_test\.py$")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="gpte-bench-")).resolve()
    try:
        yield folder
    finally:
        erase(folder)


def check_sandbox(exercises: Sequence[Exercise], config: Config, env: Mapping[str, str]) -> None:
    """Otherwise every task would be paid for, and then fail for a reason not the model's."""
    if not any(exercise.hidden for exercise in exercises):
        return
    with scratch_folder() as checkout, scratch_folder() as folder:
        sandbox = choose_sandbox(config.sandbox, checkout, env)
        if isinstance(exercises[0].hidden, PythonTests):
            tried = sandbox.run("python3 -V", folder, timeout=config.timeout, network=False)
            if failure := _failure(tried, ""):
                raise ConfigError(
                    f"python3 does not run in the sandbox: {failure}",
                    "Put it on the PATH, or choose a `sandbox.image` that has it.",
                )


@dataclass(frozen=True)
class Scorer:
    """Each method gives the reason for a failure, or None if the tests pass."""

    workspace: Workspace
    sandbox: Sandbox
    config: Config

    def python(self, tree: GitTree, tests: PythonTests, replies: Sequence[str]) -> str | None:
        files = {HARNESS: File(Path(__file__).with_name("harness.py").read_bytes())}
        solution = _solution_file(tree, tests.function)
        if not solution:
            if not (code := _code_in(replies, tests)):
                return "No solution was delivered."
            solution, files[SOLUTION] = SOLUTION, File(code.encode())
        token = secrets.token_hex()
        spec = asdict(tests) | {"solution": solution, "token": token}
        files[SPEC] = File(json.dumps(spec).encode())
        seconds = min(self.config.timeout, CASES_SECONDS if tests.cases else FUNCTION_SECONDS)
        with self._copy(tree, files) as folder:
            command = f"python3 {HARNESS} {SPEC}"
            result = self.sandbox.run(command, folder, timeout=seconds, network=False)
        return _failure(result, token)

    def command(self, tree: GitTree, tests: CommandTests) -> str | None:
        timeout, network = self.config.timeout, self.config.sandbox.network
        with self._copy(tree, _files_in(tests.files)) as folder:
            if self.config.setup:
                setup = self.sandbox.run(self.config.setup, folder, timeout=timeout, network=True)
                if failure := _failure(setup, ""):
                    return f"Setup failed. {failure}"
            result = self.sandbox.run(tests.command, folder, timeout=timeout, network=network)
        # A runner shares its process with the solution, which can end it with code 0.
        unproven = RUNNER.search(tests.command) and not count_passes(result.output)
        if result.exit_code == 0 and unproven and not tests.expect:
            return UNFINISHED
        return _failure(result, tests.expect)

    @contextmanager
    def _copy(self, tree: GitTree, extra: Changes) -> Iterator[Path]:
        # Git lays the files over the tree, so that no link made by the agent is written through.
        workspace = self.workspace
        laid = workspace.change(tree, extra)
        with scratch_folder() as folder:
            Workspace(folder, workspace.git_dir).write(workspace.tree(None), laid)
            try:
                yield folder
            finally:
                if isinstance(self.sandbox, Releasable):
                    self.sandbox.release(folder)


def _failure(result: Result, proof: str) -> str | None:
    """`proof` is text that only a run which reached its end prints."""
    if result.exit_code is None:
        return "Timed out."
    if result.exit_code:
        last_line = result.output.strip().rpartition("\n")[2]
        return last_line[:200] or f"Exit code {result.exit_code}."
    return None if proof in result.output else UNFINISHED


def _defines(code: str, function: str | None) -> bool:
    name = re.escape(function or "")
    pattern = rf"(?m)^\s*def {name}\b|^{name} *=|^from \S+ import .*\b{name}\b"
    return not function or bool(re.search(pattern, code))


def _solution_file(tree: GitTree, function: str | None) -> str | None:
    """The file that was asked for, or else the likeliest one that holds the function."""
    paths = [path for path in tree.paths() if _is_python_source(tree, path)]
    paths.sort(key=lambda p: (p != SOLUTION, bool(TEST_FILE.search(p)), p != "main.py", p))
    for path in paths:
        if _defines(tree.read(path).decode(errors="replace"), function):
            return path
    return SOLUTION if SOLUTION in paths else None


def _is_python_source(tree: GitTree, path: str) -> bool:
    entry = tree.entry(path)
    if entry is None or not path.endswith(".py"):
        return False
    return entry.mode in (REGULAR, EXECUTABLE) and entry.size > 0


def _code_in(replies: Sequence[str], tests: PythonTests) -> str | None:
    """A small model often answers with a block of code, and names no file."""
    for reply in reversed(replies):
        for block in MarkdownIt().parse(reply):
            python = block.type == "fence" and block.info.strip() in ("", "py", "python", "python3")
            if python and _defines(block.content, tests.function):
                return block.content
    return None


def _files_in(folder: Path) -> dict[str, File]:
    return {
        path.relative_to(folder).as_posix(): File(
            path.read_bytes(), EXECUTABLE if os.access(path, os.X_OK) else REGULAR
        )
        for path in folder.rglob("*")
        if path.is_file()
    }
