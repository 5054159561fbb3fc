"""Finds `.github/gpte.yml` and reads its YAML, within limits, keeping the line of each value."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from yaml.reader import ReaderError

from bot.config.keys import Config
from bot.config.mistakes import Location, mistakes, quoted
from bot.errors import ConfigError
from bot.text.decoding import decode
from bot.tree import EXECUTABLE, REGULAR, Tree

CONFIG_PATHS = (".github/gpte.yml", ".github/gpte.yaml")
MAX_CONFIG_BYTES = 256_000
MISTAKES_SHOWN = 5
MAX_DEPTH = 20
MAX_VALUES = 20_000
MAX_CHARACTERS = 2_000_000
"""This and the two above are counted with every alias written out."""

MERGE = "tag:yaml.org,2002:merge"
HINTS = {
    r"'\\t'": "Indent with spaces, not tabs.",
    r"'`'": "Remove the backticks: the file is YAML, not Markdown.",
    r"escape": "Use forward slashes or single quotes: in double quotes a backslash is an escape.",
    r"alias|tag|cannot start any token": "Put a value that starts with *, ! or @ in quotes.",
    r"mapping values": "Check the indent, and put a value that holds `: ` in quotes.",
}


def parse_config(data: bytes, name: str = CONFIG_PATHS[0]) -> Config:
    _check_size(len(data), name)
    values, lines = load_yaml(decode(data, name), name)

    def line(location: Location) -> int:
        return lines.get(location) or line(location[:-1])

    try:
        return Config.model_validate(values)
    except ValidationError as error:
        found = sorted(mistakes(error, Config), key=lambda mistake: line(mistake.location))
        *others, last = found[:MISTAKES_SHOWN]
        earlier = ""
        for mistake in others:
            earlier += f"line {line(mistake.location)}: {mistake.cause} {mistake.remedy} And "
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


def with_commands(data: bytes, *, setup: str | None, test: str) -> bytes | None:
    """A config's bytes with a new project's commands added. None if lines cannot just be added."""
    try:
        old = parse_config(data)
        keys = {"test": test} if old.setup or not setup else {"setup": setup, "test": test}
        lines = yaml.safe_dump(keys, width=1000, allow_unicode=True)
        new = data + f"\n# Chosen by the model that began the project.\n{lines}".encode()
        new = new.lstrip(b"\n")
        return new if parse_config(new) == old.override(**keys) else None
    except ConfigError:
        return None


def differs_only_in_commands(old: bytes, new: bytes) -> bool:
    """Whether `new` is what `with_commands` makes of `old`."""
    try:
        config = parse_config(new)
    except ConfigError:
        return False
    return bool(config.test) and new == with_commands(
        old, setup=config.setup, test=config.test or ""
    )


def _config_path(exists: Callable[[str], object]) -> str | None:
    present = [path for path in CONFIG_PATHS if exists(path)]
    if len(present) > 1:
        raise ConfigError(f"Both {' and '.join(present)} exist.", "Keep one.")
    return present[0] if present else None


def _check_size(size: int, name: str) -> None:
    if size > MAX_CONFIG_BYTES:
        cause = f"{name} has {size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}."
        raise ConfigError(cause, "Move long instructions into AGENTS.md.")


def load_yaml(text: str, name: str) -> tuple[Any, dict[Location, int]]:
    """The file's one document, and the line on which each key and list item stands."""
    # Web pages and word processors indent with no-break spaces, which YAML reads as letters.
    text = re.sub(r"(?m)^[ \xa0]+|(?<=[:-])\xa0", lambda gap: " " * len(gap[0]), text)
    try:
        reader = _BoundedLoader(text, name)
        return reader.document(), reader.lines
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(f"{name}, line {line}: a control character.", "Remove it.") from error
    except yaml.MarkedYAMLError as error:
        said = ", ".join(filter(None, (error.context, error.problem)))[:200]
        # An unclosed quote or bracket is noticed late; the line to mend is where it opened.
        opened = re.search(r"quoted|flow|simple key", error.context or "")
        mark = error.context_mark if opened else error.problem_mark
        hints = (hint for sign, hint in HINTS.items() if re.search(sign, said))
        raise ConfigError(
            f"{name}, line {mark.line + 1 if mark else 1}: this is not valid YAML ({said}).",
            next(hints, "Check the indent, quotes and brackets."),
        ) from error


class _BoundedLoader(yaml.SafeLoader):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text)
        self.name = name
        self.lines: dict[Location, int] = {}
        self._depth = self._values = self._characters = 0

    def document(self) -> Any:
        found = None
        while self.check_node():
            node = self.get_node()
            assert node
            if found is not None and node.value != "":
                raise self._error(node, "a second document starts.", "Remove the `---` above.")
            if found is None:
                self.lines[()] = node.start_mark.line + 1
                found = self._plain(node, (), depth=0)
        return found

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth += 1
        if parent:
            self._check_depth(parent, self._depth)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def _plain(self, node: yaml.Node, at: Location, depth: int) -> Any:
        self._check_depth(node, depth)
        self._count(node)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*at, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
            return [self._plain(item, (*at, n), depth + 1) for n, item in enumerate(node.value)]
        try:
            return self.construct_object(node, deep=True)
        except (ValueError, LookupError, AttributeError):
            return node.value  # It only looked like a number or a date.

    def _mapping(self, node: yaml.Node, at: Location, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            self._count(key)
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a word.", "Put `{{ }}` in quotes.")
            if key.tag == MERGE:
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in sources:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(key, "`<<` takes a section.", "Name one by its alias.")
                    inherited = self._plain(source, at, depth) | inherited
            elif key.value in own:
                first = self.lines[(*at, key.value)]
                cause = f"{quoted(key.value)} is set twice, first on line {first}."
                raise self._error(key, cause, "Keep one.")
            else:
                # Keys stay as they were typed: YAML would read a task called `on` as true.
                self.lines[(*at, key.value)] = key.start_mark.line + 1
                own[key.value] = self._plain(value, (*at, key.value), depth)
        return inherited | own

    def _check_depth(self, node: yaml.Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            cause = f"values are nested more than {MAX_DEPTH} deep."
            raise self._error(node, cause, "Flatten them, and let no alias hold itself.")

    def _count(self, node: yaml.Node) -> None:
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            cause = f"with its aliases written out, the file passes {limits}."
            raise self._error(node, cause, "Use fewer values and aliases.")

    def _error(self, node: yaml.Node, cause: str, remedy: str) -> ConfigError:
        return ConfigError(f"{self.name}, line {node.start_mark.line + 1}: {cause}", remedy)
