"""Reads `.github/gpte.yml` and other text files as people save them."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from bot.config import Config
from bot.errors import ConfigError
from bot.tree import Tree

CONFIG_PATHS = (".github/gpte.yml", ".github/gpte.yaml")


def decode(data: bytes, name: str) -> str:
    """A person's text file, with LF line ends."""
    return data.decode("utf-8-sig").replace("\r\n", "\n")


def parse_config(data: bytes, name: str = CONFIG_PATHS[0]) -> Config:
    try:
        return Config.model_validate(yaml.safe_load(decode(data, name)) or {})
    except (yaml.YAMLError, ValidationError) as error:
        raise ConfigError(f"{name}: {error}", "Correct it and try again.") from error


def config_in_tree(tree: Tree) -> Config:
    path = next((path for path in CONFIG_PATHS if tree.entry(path)), None)
    return parse_config(tree.read(path), path) if path else Config()


def config_in_folder(root: Path) -> Config:
    path = next((path for path in CONFIG_PATHS if (root / path).is_file()), None)
    return parse_config((root / path).read_bytes(), path) if path else Config()
