"""Time what gpte adds around an instant model, and count its requests to GitHub.

    python benchmarks/time_overhead.py [--aider PATH]

With --aider, run it in a network namespace that has only loopback, after a first run without it
has fetched Django:

    unshare -n sh -c 'ip link set lo up && python benchmarks/time_overhead.py --aider aider'
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from releases import checkout

sys.path.append(str(Path(__file__).parent.parent))

from tests.servers.github.server import GitHubServer
from tests.servers.model import ModelServer
from tests.shop import FIX, change
from tests.world import World

GPTE = [sys.executable, "-I", "-m", "bot"]
FILE = "django/utils/text.py"
PROMPT = f"In {FILE}, say in capfirst's docstring that the rest of the string is left alone."
OLD = '    """Capitalize the first letter of a string."""'
NEW = '    """Capitalize the first letter of a string, and leave the rest alone."""'
AIDER_SETTINGS = """
- {name: openai/gpt-4o, edit_format: diff, use_repo_map: true, use_temperature: false}
"""
"""Its defaults for that model, but for the temperature, which the loopback server refuses."""


def seconds(words: list[str], folder: Path, env: dict[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(words, cwd=folder, env=env, input=b"", capture_output=True, check=True)
    return time.perf_counter() - started


def prompt_to_edit(words: list[str], reply: str, provider: str) -> float:
    """In a new clone with a new home folder, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as home, ModelServer() as model:
        clone = Path(home, "django")
        subprocess.run(["git", "clone", "-q", checkout("django", "4.2"), clone], check=True)
        model.default = reply
        Path(home, ".aider.model.settings.yml").write_text(AIDER_SETTINGS)
        env = {"PATH": os.environ["PATH"], "HOME": home, **model.env(provider)}
        taken = seconds(words, clone, env | {"OPENAI_API_BASE": f"{model.url}/v1"})
        if NEW not in (clone / FILE).read_text():
            raise SystemExit(f"{words[0]} did not make the edit")
        return taken


@contextmanager
def new_world() -> Iterator[Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        GitHubServer(Path(folder, "github")) as github,
        ModelServer() as model,
    ):
        model.default = FIX
        yield World(Path(folder), github, model)


def event(label: str, outcome: str, provider: str = "anthropic") -> float:
    with new_world() as world:
        world.provider = provider
        issue, added = world.github.issues[1], world.github.label(1, label)
        payload = world.payload("issues", "writer", issue=issue, label=added)
        env = world.runner(world.folder / "job", "issues", payload)
        taken = seconds([*GPTE, "action"], Path(env["GITHUB_WORKSPACE"]), env)
        if f"outcome={outcome}\n" not in Path(env["GITHUB_OUTPUT"]).read_text():
            raise SystemExit(f"the label {label} did not end as {outcome}")
        return taken


def requests() -> Iterator[tuple[str, int, int]]:
    """For each kind of run: all its API requests, and those that write."""
    with new_world() as world:
        world.configure(tasks={"round": {"prompt": "Round once."}})
        runs = {
            "label to pull request": world.label,
            "comment on that pull request": partial(world.say, 2, "/gpte again"),
            "refresh to pull request": world.schedule,
            "refresh with the same inputs": world.schedule,
        }
        for name, fire in runs.items():
            world.model.default = FIX if "to pull" in name else change("NEW", "", "new")
            before = len(world.github.api_requests)
            with redirect_stdout(io.StringIO()):  # The job's log.
                fire()
            made = world.github.api_requests[before:]
            writes = [one for one in made if one.verb != "GET" and one.line != "POST /graphql"]
            yield name, len(made), len(writes)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--aider", help="the aider command, to run beside gpte")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    edit = partial(prompt_to_edit, [*GPTE, "run", PROMPT, "--write"], change(FILE, OLD, NEW))
    cases: dict[str, Callable[[], float]] = {
        "gpte --help": partial(seconds, [*GPTE, "--help"], Path(), dict(os.environ)),
        "an event that is not ours": partial(event, "wontfix", "ignored"),
        "label to pull request, Anthropic": partial(event, "gpte", "passed"),
        "label to pull request, OpenAI": partial(event, "gpte", "passed", "openai"),
        "prompt to edit on Django, Anthropic": partial(edit, "anthropic"),
        "prompt to edit on Django, OpenAI": partial(edit, "openai"),
    }
    if args.aider:
        words = [args.aider, "--model", "openai/gpt-4o", "--message", PROMPT, "--yes-always"]
        words += ["--no-auto-commits", "--no-auto-lint", "--no-check-update", "--no-analytics"]
        block = f"{FILE}\n```\n{'<' * 7} SEARCH\n{OLD}\n=======\n{NEW}\n{'>' * 7} REPLACE\n```\n"
        cases["prompt to edit on Django, aider"] = partial(prompt_to_edit, words, block, "openai")
    for name, measure in cases.items():
        print(f"{name:<40}{statistics.median(measure() for _ in range(args.runs)):6.2f} s")
    for name, made, writes in requests():
        print(f"{name:<40}{made:6} requests, {writes} of them writes")


if __name__ == "__main__":
    main()
