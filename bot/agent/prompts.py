"""Loads the prompt files. They have no placeholders: data follows them, inside tags."""

import posixpath
from collections.abc import Mapping
from importlib.resources import files

from bot.errors import ConfigError
from bot.text.decoding import decode
from bot.tree import SYMLINK, Tree

OVERRIDES = ".github/gpte/prompts"
MAX_BYTES = 200_000

Prompts = Mapping[str, str]


def load_prompts(trusted: Tree) -> Prompts:
    """The shipped prompts by name, with the repository's overrides."""
    prompts = {}
    for file in files("bot.prompts").iterdir():
        if file.name.endswith(".md"):
            own = read_text(trusted, f"{OVERRIDES}/{file.name}")
            text = file.read_text(encoding="utf-8") if own is None else own
            prompts[file.name.removesuffix(".md")] = text.strip()
    return prompts


def is_overridden(prompts: Prompts, name: str) -> bool:
    shipped = files("bot.prompts").joinpath(f"{name}.md").read_text(encoding="utf-8")
    return prompts[name] != shipped.strip()


def tagged(tag: str, text: str) -> str:
    """Data in a tag that it cannot close. Nothing, if there is no data."""
    text = text.strip("\n").replace(f"</{tag}>", f"<\\/{tag}>")
    return f"<{tag}>\n{text}\n</{tag}>" if text.strip() else ""


def join(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def read_text(tree: Tree, path: str) -> str | None:
    entry = tree.entry(path)
    if entry and entry.mode == SYMLINK:  # AGENTS.md is often a link to another tool's file.
        target = tree.read(path).decode(errors="replace")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        entry = None if path.startswith(("/", "..")) else tree.entry(path)
    if not entry:
        return None
    if entry.size > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES:,} bytes.", "Shorten it.")
    return decode(tree.read(path), path)
