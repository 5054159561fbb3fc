"""Whether `node_modules` holds the versions that a change asks for.

An install that succeeds shows little: a tool's settings can make it ignore the lock, `setup` may
install elsewhere, and an earlier step may have failed and left its cache.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.project.dependency_changes import DependencyChange, is_own_manifest
from bot.project.manifest_formats import table
from bot.project.manifests import MAX_BYTES, manifest_in, parse
from bot.project.package_managers import NODE_SETTINGS, Packages, lock_files, packages_of, upwards
from bot.report import layout
from bot.text.outbound import code
from bot.tree import EXECUTABLE, REGULAR, Tree

LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
NAME = r"(?:@[\w.-]+/)?\w[\w.-]*"
VERSION = r"\d+\.\d+\.\d+(?:-[\w.-]+)?"
LOCKED = re.compile(rf"(?<![\w.@-])({NAME})(?:@(?:npm:)?|/-/[\w.-]+?-(?=\S*\.tgz))({VERSION})")
"""`name@1.2.3` in pnpm's, Bun's and modern Yarn's locks, and an archive's address in Yarn 1's."""
PLAIN_RANGE = re.compile(r'"(\^|~|>=|)(\d{1,9})\.(\d{1,9})\.(\d{1,9})"')
OPTIONAL = "optionalDependencies"
INSTALLED_SECTIONS = ("dependencies", "devDependencies", OPTIONAL)


def stale_package(
    root: Path, old: Tree, new: Tree, change: DependencyChange, refused: Sequence[str] = ()
) -> str | None:
    """Why tests in the copy at `root` would say nothing of this change.

    `refused` are the hosts that locking or the install was kept from.
    """
    found = (*_outside_range(root, new, change), *_left_behind(root, old, new, change))
    for name, version, path in found:
        return (
            f"`node_modules` held {code(f'{name} {version}'[:200])}, which {code(path)} no longer "
            "allows. Set `setup` to the command that installs the new version."
        )
    for name, path in _skipped(root, new, change):
        cause = (
            f"`sandbox.hosts` refused {layout.names(refused, 3)}. If it comes from there, list "
            "that host and run again."
            if refused
            else "It may be for another platform, fail to build, or come from a host that is out "
            "of reach or not in `sandbox.hosts`."
        )
        return (
            f"The install left out {code(name[:200])}, which {code(path)} lists as optional, so "
            f"the tests did not have it. {cause} Check the lock file too."
        )
    return None


def lock_lacks_range(tree: Tree, change: DependencyChange) -> bool:
    """Node's locks record each range, but a setting can keep the tool from writing a new one."""
    top = change.packages
    if top.manager not in ("npm", "pnpm", "yarn"):
        return False
    lock = "".join(_lock_text(tree, path) for path in lock_files(tree, top))
    return any(
        item.section in INSTALLED_SECTIONS
        and item.name not in _overrides(tree, top)
        # Yarn 1 does not list a workspace's own members.
        and re.search(rf"(?<![\w./@-]){re.escape(item.name)}['\"]?[@:]", lock)
        and item.text.strip('"') not in lock
        for item in change.wanted
    )


def _overrides(tree: Tree, top: Packages) -> str:
    settings = ("package.json", *NODE_SETTINGS)
    return "".join(manifest_in(tree, top.path(name)).steering for name in settings)


def _skipped(root: Path, tree: Tree, change: DependencyChange) -> Iterator[tuple[str, str]]:
    """An install succeeds without an optional package that it cannot get."""
    if (root / change.packages.path(".pnp.cjs")).exists():
        return
    for path, folders in _manifests(tree, change):
        for item in sorted(change.wanted & manifest_in(tree, path).requirements):
            places = (root / up / "node_modules" / item.name for up in folders)
            if item.section == OPTIONAL and not any(map(os.path.exists, places)):
                yield item.name, path


def _manifests(tree: Tree, change: DependencyChange) -> Iterator[tuple[str, list[str]]]:
    """Each changed `package.json`, and the folders whose `node_modules` can hold its packages."""
    top = change.packages
    for path in change.paths:
        if posixpath.basename(path) == "package.json" and packages_of(tree, path) == top:
            yield path, [up for up in upwards(posixpath.dirname(path)) if top.folder in upwards(up)]


def _outside_range(
    root: Path, tree: Tree, change: DependencyChange
) -> Iterator[tuple[str, str, str]]:
    overrides = _overrides(tree, change.packages)
    for path, folders in _manifests(tree, change):
        declared = manifest_in(tree, path).requirements
        listed = [item for item in declared if item.section in INSTALLED_SECTIONS]
        for name in sorted({item.name for item in change.wanted.intersection(listed)}):
            version = next(filter(None, (_installed(root, up, name) for up in folders)), None)
            ranges = (item.text for item in listed if item.name == name)
            if version and name not in overrides and all(_rules_out(r, version) for r in ranges):
                yield name, version, path


def _left_behind(
    root: Path, old: Tree, new: Tree, change: DependencyChange
) -> Iterator[tuple[str, str, str]]:
    """Installed versions that the lock had, and has replaced."""
    for path in (path for path in change.paths if posixpath.basename(path) in LOCKS):
        manifests = (p for p in new.paths() if p.endswith("package.json") and is_own_manifest(p))
        top = packages_of(new, path)
        folders = [posixpath.dirname(p) for p in manifests if packages_of(new, p) == top]
        now = _locked(new, path)
        kept = {name for name, _ in now}
        for name, version in sorted(_locked(old, path) - now):
            if name in kept and any(_installed(root, up, name) == version for up in folders):
                yield name, version, path


def _lock_text(tree: Tree, path: str) -> str:
    entry = tree.entry(path)
    is_file = entry and entry.mode in (REGULAR, EXECUTABLE)
    return tree.read(path).decode(errors="replace") if is_file else ""  # A lock can be very large.


def _locked(tree: Tree, path: str) -> set[tuple[str, str]]:
    text = _lock_text(tree, path)
    if not path.endswith(".json"):
        return {(name, version.removesuffix(".tgz")) for name, version in LOCKED.findall(text)}
    return {
        (place.rpartition("node_modules/")[2], str(table(package).get("version")))
        for place, package in table(parse(path, text), "packages").items()
    }


def _installed(root: Path, folder: str, name: str) -> str | None:
    """None for a link to the project's own code, which is the tree's whatever its version."""
    if not re.fullmatch(NAME, name):
        return None
    try:
        file = (root / folder / "node_modules" / name / "package.json").resolve(strict=True)
        is_installed = "node_modules" in file.relative_to(root.resolve()).parts
        if not (is_installed and file.is_file() and file.stat().st_size <= MAX_BYTES):
            return None
        version = parse(file.name, file.read_text(encoding="utf-8")).get("version")
    except (OSError, RuntimeError, ValueError):  # A command made it, so it may be anything.
        return None
    return version if isinstance(version, str) and re.fullmatch(VERSION, version) else None


def _rules_out(written: str, version: str) -> bool:
    """False for any range but an exact version, or one after `^`, `~` or `>=`."""
    found, had = PLAIN_RANGE.fullmatch(written), PLAIN_RANGE.fullmatch(f'"{version}"')
    if not found or not had:
        return False
    lowest, numbers = ([int(part) for part in one.groups()[1:]] for one in (found, had))
    first_not_zero = next((at for at, number in enumerate(lowest) if number), 2)
    fixed = {"": 3, "~": 2, "^": first_not_zero + 1, ">=": 0}[found[1]]
    return numbers < lowest or numbers[:fixed] != lowest[:fixed]
