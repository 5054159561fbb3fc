"""A new user's way: `gpte init`, no edits, a labelled issue, and then the project's own CI.

The workflows' `run` steps are really run. A fresh virtual environment stands in for
`actions/setup-python`, and this machine's tools for the other `uses` steps.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.packages import shell
from tests.repos import gpte

BRANCH = "gpte/issue-1"
CI = ".github/workflows/ci.yml"
MACHINE = ("CERT", "CA_BUNDLE", "CAINFO", "INDEX", "REGISTRY", "PROXY", "RUSTUP_HOME")
"""Parts of the names of variables that lead to this machine's registries and toolchains."""


@dataclass(frozen=True)
class Kind:
    files: dict
    reply: str
    lock: str = "true"
    """What the project's author ran to make its lock files."""


def ci(*steps, **job):
    """Each step is a command, or the table of a step."""
    steps = [step if isinstance(step, dict) else {"run": step} for step in steps]
    jobs = {"test": {"runs-on": "ubuntu-latest", **job, "steps": steps}}
    return {CI: yaml.safe_dump({"on": "pull_request", "jobs": jobs})}


def travel(world, kind):
    """Returns the action's result, once the project's CI has passed on the pull request."""
    env = _machine(world)
    _publish(world, kind, env)

    plain_runner = world.runner

    def runner(folder, event, payload):
        variables = plain_runner(folder, event, payload) | env
        checkout = variables["GITHUB_WORKSPACE"]
        return variables | _run_steps(checkout, ".github/workflows/gpte.yml", env)

    world.runner = runner
    world.model.replies = [kind.reply]
    result = world.label()
    assert result.outcome == "passed", result.summary
    _run_steps(_clone(world, BRANCH, "ci"), CI, env)
    return result


def travel_bare(world, kind):
    """As with the README's workflow: no config, no install step, and no uv, Poetry or pnpm."""
    env = _machine(world)
    _publish(world, kind, env, init=False)
    home = world.folder / "bare"
    home.mkdir()
    bare = env | {"HOME": str(home), "PATH": "/usr/bin:/bin", "npm_config_prefix": ""}
    shell("! command -v uv poetry pnpm", home, bare)
    plain_runner = world.runner
    world.runner = lambda *arguments: plain_runner(*arguments) | bare
    world.model.replies = [kind.reply]
    result = world.label()
    assert result.outcome == "passed", result.summary
    _run_steps(_clone(world, BRANCH, "ci"), CI, env)


def _machine(world):
    machine = {k: v for k, v in os.environ.items() if any(part in k.upper() for part in MACHINE)}
    home = world.folder / "home"
    path = f"{world.folder}/python/bin:{home}/.local/bin:{os.environ['PATH']}"
    env = machine | {"HOME": str(home), "PATH": path, "npm_config_prefix": f"{home}/.local"}
    shell(f"mkdir {home}; uv venv -q --seed -p {sys.executable} python", world.folder, env)
    return env


def _publish(world, kind, env, *, init=True):
    shop = dict.fromkeys(("cart.py", "test_cart.py", ".github/gpte.yml"))
    world.push("main", shop | kind.files)
    author = _clone(world, "main", "author")
    shell(kind.lock, author, env)
    if init:
        done = gpte("init", "--yes", "--action", "example/gpte@v1", cwd=author)
        assert done.returncode == 0, done.stderr
        assert "Not carried over" not in done.stdout, done.stdout
    names = shell("git ls-files -om --exclude-standard", author, env).splitlines()
    world.push("main", {name: (author / name).read_bytes() for name in names})


def _clone(world, branch, name):
    folder = world.folder / name
    subprocess.run(["git", "clone", "-q", "-b", branch, world.github.git.path, folder], check=True)
    return folder


def _run_steps(checkout, workflow, env):
    """Returns the job's own variables."""
    (job,) = yaml.safe_load(Path(checkout, workflow).read_text())["jobs"].values()
    own = job.get("env", {})
    for step in job["steps"]:
        if "run" in step:
            folder = f"{checkout}/{step.get('working-directory', '.')}"
            shell(step["run"], folder, env | own | {"CI": "true"})
    return own
