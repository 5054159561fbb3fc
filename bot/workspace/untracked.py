"""What a checkout holds besides its tree, and which of that a project's commands may have."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bot.project.paths import is_secret
from bot.text.secrets import holds_credential
from bot.tree import REGULAR, SUBMODULE
from bot.workspace.command import GitTree
from bot.workspace.repository import NEVER_SNAPSHOT, Workspace

DEPENDENCIES = (
    "node_modules", "__pypackages__", ".build", ".gradle", ".nox", ".pixi", ".pnpm-store", ".tox",
    ".yarn",
)  # fmt: skip
DEPENDENCIES_BESIDE = {
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "vendor": ("composer.json", "Gemfile", "go.mod"),
    "deps": ("mix.exs",),
    "_build": ("mix.exs", "rebar.config", "dune-project"),
}
"""Names that mean a dependency folder only next to one of these files."""
HIDDEN_BUT_NEEDED = re.compile(
    r"\.(next|nuxt|svelte-kit|astro|prisma|dart_tool|eggs|libs|pnp\..*|\w+-version|tool-versions)"
)
MAX_LOOSE_BYTES = 1 << 30
"""For each ignored file or folder that is not a dependency folder. Past it, it is a data set."""
MAX_SCANNED = 1 << 16
_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:(\w{64})\nsize (\d+)\n")


def is_dependency_folder(path: Path) -> bool:
    signs = [path / "pyvenv.cfg", path / "conda-meta"]
    signs += [path.parent / name for name in DEPENDENCIES_BESIDE.get(path.name, ())]
    return path.name in DEPENDENCIES or any(map(os.path.lexists, signs))


def extras(workspace: Workspace, tree: GitTree) -> Iterator[str]:
    """Ignored files and submodules' files, with a dependency folder given as one path."""
    unlisted = [f"--exclude={pattern}" for pattern in NEVER_SNAPSHOT]
    listed = workspace.git("ls-files", "-zoi", "--directory", "--exclude-standard", *unlisted)
    tops = {os.fsdecode(name).rstrip("/") for name in listed.split(b"\0")[:-1]}
    submodules = {path for path in tree.paths() if _has(tree, path, SUBMODULE)}
    for top in sorted(tops | submodules):
        if not any(str(parent) in tops for parent in Path(top).parents):
            found = dict(_sized(workspace.root, top, hidden=top in submodules))
            if sum(found.values()) <= MAX_LOOSE_BYTES:
                yield from found


def large_files(workspace: Workspace, tree: GitTree) -> Iterator[str]:
    """The tree's Git LFS pointers whose real contents are in the checkout."""
    attributes = [path for path in tree.paths() if path.endswith(".gitattributes")]
    if not any(b"filter=lfs" in text for text in tree.read_many(attributes)):
        return
    small = [p for p in tree.paths() if (e := tree.entry(p)) and e.mode == REGULAR and e.size < 200]
    for path, data in zip(small, tree.read_many(small), strict=True):
        if pointer := _POINTER.fullmatch(data):
            with suppress(OSError), (workspace.root / path).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == pointer[1].decode():
                    yield path


def _has(tree: GitTree, path: str, mode: str) -> bool:
    entry = tree.entry(path)
    return entry is not None and entry.mode == mode


def _sized(root: Path, name: str, *, hidden: bool) -> Iterator[tuple[str, int]]:
    path = root / name
    if path.name in (".git", ".gpte", "__pycache__"):
        return
    with suppress(OSError):
        if path.is_dir() and is_dependency_folder(path):
            yield name, 0
        elif path.name.startswith(".") and not (hidden or HIDDEN_BUT_NEEDED.fullmatch(path.name)):
            return  # Tools keep their logins in hidden files, under more names than can be listed.
        elif path.is_dir() and not path.is_symlink():
            for child in path.iterdir():
                yield from _sized(root, f"{name}/{child.name}", hidden=hidden)
        elif not is_secret(name) and (path.is_symlink() or _is_harmless(path)):
            yield name, path.lstat().st_size


def _is_harmless(path: Path) -> bool:
    if not path.is_file():
        return False
    return path.stat().st_size > MAX_SCANNED or not holds_credential(path.read_bytes())
