"""Talks to the Actions runner: the log, the outputs and the job summary."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.text import outbound

Env = Mapping[str, str]


def action_input(env: Env, name: str) -> str | None:
    return env.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip() or None


def log(text: str) -> None:
    _print(outbound.log(text))


def log_error(text: str) -> None:
    _print("::error title=gpte::" + " ".join(outbound.log(text).replace("%", "%25").split()))


def set_outputs(env: Env, outputs: Mapping[str, str]) -> None:
    lines = (f"{name}={' '.join(value.splitlines())}\n" for name, value in outputs.items())
    _append(env, "GITHUB_OUTPUT", "".join(lines))


def add_summary(env: Env, markdown: str) -> None:
    _append(env, "GITHUB_STEP_SUMMARY", markdown + "\n")


def log_url(env: Env) -> str | None:
    names = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID")
    server, repository, run = (env.get(name) for name in names)
    return f"{server}/{repository}/actions/runs/{run}" if server and repository and run else None


def own_workflow(env: Env) -> str:
    """The path of the workflow file that started this job."""
    reference = env.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
    return reference.removeprefix(f"{env.get('GITHUB_REPOSITORY')}/")


def record_path(env: Env, run_id: str) -> Path:
    return Path(env.get("RUNNER_TEMP") or "/tmp", f"gpte-{run_id}", "run.json")


def _append(env: Env, variable: str, text: str) -> None:
    try:
        with Path(env.get(variable) or os.devnull).open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        log(f"{variable} could not be written: {error}")


def _print(text: str) -> None:
    with suppress(OSError):  # A lost log must not lose the work.
        sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
        sys.stdout.flush()
