"""Which folder is the project, and what it inherits from a repository around it."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bot.cli.bookmark import last_used
from bot.cli.flags import Flags
from bot.config import Config
from bot.config.loading import config_in_folder
from bot.context.gitignore import rules
from bot.errors import ConfigError
from bot.project.paths import matcher
from bot.workspace import Workspace

INHERITED = {"model", "roles", "prices", "budget"}
"""Commands are not, because they were written for the repository's top."""


def open_project(flags: Flags) -> Workspace:
    folder = flags.directory
    if not folder.exists():
        if not flags.write or flags.resume or flags.task:  # More likely a slip than a new project.
            raise ConfigError(f"{folder} does not exist.", "Check it, or add --write to make it.")
        folder.mkdir(parents=True)
    found = Workspace.find(folder)
    if found and not flags.project and not _stands_alone(folder.resolve(), found, flags):
        return found
    if Path.home().resolve().is_relative_to(folder.resolve()):
        raise ConfigError(
            f"{folder.resolve()} holds your home folder, so it is not taken for a project.",
            "Give the project a folder of its own, with -C DIR.",
        )
    return Workspace.adopt(folder)


def _stands_alone(folder: Path, around: Workspace, flags: Flags) -> bool:
    """Whether an earlier `gpte DIR` makes this folder the project for this run too."""
    if not (folder / ".gpte" / "HEAD").exists():
        return False
    if flags.resume:
        return last_used(Workspace.adopt(folder).store) > last_used(around.store)
    return folder != around.root and not around.git("ls-files", f":(literal){folder}")


def project_config(workspace: Workspace) -> Config:
    """What a repository hides or protects stays so when one of its folders is the project."""
    own = config_in_folder(workspace.root)
    around = Workspace.find(workspace.root) if workspace.adopted else None
    if not around:
        return own
    outer = config_in_folder(around.root)
    way = workspace.root.relative_to(around.root).parts
    ignored = [
        pattern
        for depth in range(len(way))
        for pattern in rebased(_ignores(around.root.joinpath(*way[:depth])), way[depth:])
    ]
    if matcher(ignored)("prompt"):  # The whole folder is ignored, as a place for projects may be.
        ignored = []
    files = {
        "exclude": [*ignored, *rebased(outer.files.exclude, way), *own.files.exclude],
        "protect": [*rebased(outer.files.protect, way), *own.files.protect],
    }
    keys = outer.model_dump(include=INHERITED - own.model_fields_set, exclude_unset=True)
    return own.override(files=files, **keys)


def rebased(patterns: Iterable[str], way: Sequence[str]) -> Iterator[str]:
    """Lines of a `.gitignore`, rewritten to mean the same from a folder further down."""
    for pattern in patterns:
        sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        parts = body.removeprefix("./").strip("/").split("/")
        if "/" not in body.rstrip("/"):
            parts.insert(0, "**")
        for rest in _remainders(parts, way):
            if rest:
                yield f"{sign}/{'/'.join(rest)}{'/' * body.endswith('/')}"
            else:
                yield f"{sign}**"


def _remainders(parts: list[str], way: Sequence[str]) -> Iterator[list[str]]:
    """What can be left of a pattern's parts once they have matched these folders."""
    if not (parts and way):
        yield parts
    elif parts[0] == "**":
        yield from _remainders(parts[1:], way)
        yield from _remainders(parts, way[1:])
    elif fnmatchcase(way[0], parts[0]):
        yield from _remainders(parts[1:], way[1:])


def _ignores(folder: Path) -> list[str]:
    path = folder / ".gitignore"
    return [rule.line for rule in rules(path.read_bytes())] if path.is_file() else []
