"""A suite of your own: one folder for each task."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, ValidationError

from bot.bench.problem import CommandTests, Problem
from bot.config.keys import Section
from bot.config.loading import load_yaml
from bot.config.mistakes import mistakes
from bot.errors import ConfigError
from bot.text.decoding import decode


class TaskFile(Section):
    prompt: str = Field(min_length=1)
    score: str = Field(min_length=1)
    expect: str = ""
    setup: str | None = None
    test: str | None = None


def read_folders(root: Path) -> Iterator[Problem]:
    paths = sorted(root.glob("*/task.yml"))
    if not paths:
        raise ConfigError(
            f"No folder in {root} has a task.yml.",
            "Give each task a folder with task.yml (`prompt`, and a `score` command), its "
            "starting files in project/, and its scoring tests in hidden/.",
        )
    for path in paths:
        task, folder = _read(path), path.parent
        yield Problem(
            folder.name,
            task.prompt,
            CommandTests(task.score, folder / "hidden", task.expect),
            start=folder / "project" if (folder / "project").is_dir() else None,
            settings={"setup": task.setup, "test": task.test},
        )


def _read(path: Path) -> TaskFile:
    values, _ = load_yaml(decode(path.read_bytes(), str(path)), str(path))
    if isinstance(values, dict) and (missing := {"prompt", "score"} - values.keys()):
        raise ConfigError(f"{path} has no `{min(missing)}`.", "Add it.")
    try:
        return TaskFile.model_validate(values)
    except ValidationError as error:
        first = mistakes(error, TaskFile)[0]
        raise ConfigError(f"{path}: {first.cause}", first.remedy) from error
