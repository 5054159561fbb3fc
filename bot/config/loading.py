"""Finds and reads `.github/gpte.yml`."""

from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from bot.config.keys import Config
from bot.config.problems import Location, problems
from bot.config.yaml_text import load_yaml
from bot.errors import ConfigError
from bot.text.decoding import decode
from bot.tree import EXECUTABLE, REGULAR, Tree

CONFIG_PATHS = (".github/gpte.yml", ".github/gpte.yaml")
MAX_CONFIG_BYTES = 256_000
PROBLEMS_SHOWN = 5


def parse_config(data: bytes, name: str = CONFIG_PATHS[0]) -> Config:
    _check_size(len(data), name)
    values, lines = load_yaml(decode(data, name), name)

    def line(location: Location) -> int:
        return lines.get(location) or line(location[:-1])

    try:
        return Config.model_validate(values)
    except ValidationError as error:
        found = sorted(problems(error, Config), key=lambda problem: line(problem.location))
        *others, last = found[:PROBLEMS_SHOWN]
        earlier = "".join(f"line {line(p.location)}: {p.cause} {p.remedy} And " for p in others)
        cause = f"{name}, {earlier}line {line(last.location)}: {last.cause}"
        raise ConfigError(cause, last.remedy) from error


def config_in_tree(tree: Tree) -> Config:
    path = _config_path(tree.entry)
    if not path or not (entry := tree.entry(path)):
        return Config()
    if entry.mode not in (REGULAR, EXECUTABLE):
        raise ConfigError(f"{path} is a link.", "Put the file itself there.")
    _check_size(entry.size, path)
    return parse_config(tree.read(path), path)


def config_in_folder(root: Path) -> Config:
    path = _config_path(lambda path: (root / path).is_file())
    if not path:
        return Config()
    _check_size((root / path).stat().st_size, path)
    return parse_config((root / path).read_bytes(), path)


def _config_path(exists: Callable[[str], object]) -> str | None:
    present = [path for path in CONFIG_PATHS if exists(path)]
    if len(present) > 1:
        raise ConfigError(f"Both {' and '.join(present)} exist.", "Keep one.")
    return present[0] if present else None


def _check_size(size: int, name: str) -> None:
    if size > MAX_CONFIG_BYTES:
        cause = f"{name} has {size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}."
        raise ConfigError(cause, "Move long instructions into AGENTS.md.")
