"""What a checkout holds besides its tree, and which of that a project's commands may have."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.tree import SUBMODULE
from bot.workspace.git import GitTree
from bot.workspace.repository import NEVER_SNAPSHOT, Workspace

DEPENDENCIES = (
    "node_modules", "__pypackages__", ".gradle", ".nox", ".pixi", ".pnpm-store", ".tox", ".yarn",
)  # fmt: skip
DEPENDENCIES_BESIDE = {
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "vendor": ("composer.json", "Gemfile", "go.mod", "Cargo.toml"),
    "deps": ("mix.exs",),
    "_build": ("mix.exs", "rebar.config", "dune-project"),
    ".build": ("Package.swift",),
}
"""Names that mean a dependency folder only next to one of these files."""
OFTEN_COMMITTED = (".yarn", "vendor")
"""Dependency folders in which only `.gitignore` can tell what is the project's own."""
HIDDEN_BUT_NEEDED = re.compile(
    r"""\.(next | nuxt | svelte-kit | astro | prisma | vite | react-router | contentlayer | build
    | dart_tool | stack-work | eggs | libs | pnp\..* | \w+-version | tool-versions)""",
    re.VERBOSE,
)
BUNDLER_SETTINGS = ".bundle/config"
MAX_LOOSE_BYTES = 1 << 30
"""For each ignored file or folder that is not a dependency folder. Past it, it is a data set."""


@dataclass
class Untracked:
    files: list[str] = field(default_factory=list)
    dependency_folders: list[str] = field(default_factory=list)
    bundler_settings: list[str] = field(default_factory=list)
    """To be copied through `without_bundler_logins`."""
    left_out: dict[str, str] = field(default_factory=dict)
    """For each path, why, as words that follow "it"."""


def is_dependency_folder(path: Path) -> bool:
    if path.name in DEPENDENCIES or path.parts[-2:] == ("vendor", "bundle"):
        return True
    signs = [path / "pyvenv.cfg", path / "conda-meta"]
    signs += [path.parent / name for name in DEPENDENCIES_BESIDE.get(path.name, ())]
    return any(map(os.path.lexists, signs))


def find_untracked(workspace: Workspace, tree: GitTree) -> Untracked:
    """Ignored files, submodules' files, and installed dependencies even if git is not told."""
    root, found = workspace.root, Untracked()
    submodules = {p for p in tree.paths() if (entry := tree.entry(p)) and entry.mode == SUBMODULE}
    ignored = _listed(workspace, "--ignored")
    installed = {name for name in _listed(workspace) if _is_installed(root, name, tree)}
    tops = ignored | installed
    for top in sorted(tops | submodules):
        if any(str(parent) in tops for parent in Path(top).parents):
            continue
        path = root / top
        # Part of a dependency folder may be committed, and the rest ignored.
        is_package = top in ignored and "/" in top and is_dependency_folder(path.parent)
        if is_package and _is_real_folder(path) and not path.name.startswith((".", "__")):
            found.dependency_folders.append(top)
            continue
        sizes = dict(_sized(root, top, found, with_hidden=top in submodules))
        if sum(sizes.values()) > MAX_LOOSE_BYTES:
            found.left_out[top] = f"is ignored, and larger than {MAX_LOOSE_BYTES >> 30} GiB"
            continue
        for name in sizes:
            if reason := workspace.secret_files.reason(name):
                found.left_out[name] = reason
            else:
                found.files.append(name)
    return found


def _listed(workspace: Workspace, *options: str) -> set[str]:
    """Untracked paths, with a folder that is wholly untracked as one."""
    unlisted = [f"--exclude={pattern}" for pattern in NEVER_SNAPSHOT]
    words = ("ls-files", "-z", "--others", "--directory", "--exclude-standard", *unlisted, *options)
    return {os.fsdecode(name).rstrip("/") for name in workspace.git(*words).split(b"\0")[:-1]}


def _is_installed(root: Path, name: str, tree: GitTree) -> bool:
    path = root / name
    if not _is_real_folder(path) or not (path.name == ".bundle" or is_dependency_folder(path)):
        return False
    return not any(tracked.startswith(f"{name}/") for tracked in tree.paths())


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _sized(
    root: Path, name: str, found: Untracked, *, with_hidden: bool
) -> Iterator[tuple[str, int]]:
    """The ordinary files at or under a path. Anything else is noted in `found`."""
    path = root / name
    if path.name in (".git", ".gpte", "__pycache__"):
        return
    is_hidden = path.name.startswith(".") and not HIDDEN_BUT_NEEDED.fullmatch(path.name)
    with suppress(OSError):
        if path.is_dir() and is_dependency_folder(path):
            if path.is_symlink():
                yield name, 0
            else:
                found.dependency_folders.append(name)
        elif path.name == ".bundle" and (path / "config").is_file():
            found.bundler_settings.append(f"{name}/config")
        elif f"/{name}".endswith(f"/{BUNDLER_SETTINGS}"):
            found.bundler_settings.append(name)
        elif is_hidden and not with_hidden:
            # Tools keep their logins in hidden files, under more names than can be listed.
            found.left_out[name] = "is hidden and untracked, as logins often are"
        elif _is_real_folder(path):
            for child in path.iterdir():
                yield from _sized(root, f"{name}/{child.name}", found, with_hidden=with_hidden)
        elif path.is_symlink() or path.is_file():
            yield name, path.lstat().st_size
