"""What two trees' manifests and lock files say differently."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from bot.project.computed_lists import computed_from
from bot.project.manifest_formats import EXTRA, GROUP, Manifest, Requirement
from bot.project.manifests import (
    CARGO_CONFIG,
    holds_requirements,
    is_lock_file,
    is_manifest,
    is_script,
    manifest_in,
    text_of,
)
from bot.project.package_managers import Packages, packages_of
from bot.project.python_locks import newly_locked, no_longer_locked
from bot.tree import Tree

NEVER_OURS = re.compile(r"(^|/)(node_modules|site-packages)/|\{\{")
"""Installed packages and templates."""
SAMPLES = re.compile(r"(^|/)(testdata|_*fixtures_*)/")
NOT_OURS = re.compile(rf"{NEVER_OURS.pattern}|{SAMPLES.pattern}|(^|/)(vendor|third_party)/")
"""Where, going by the name alone, nobody installs a manifest."""
BY_NEAREST_PROJECT = ("pip", "cargo", "maven", "gradle")
"""For these, `packages_of` gives a project above even if that does not list the folder."""
PATCH = re.compile(r"(.*/|)(?<!\.yarn/)(?:\.yarn/)?patches/([^/]+)\.patch")
"""What pnpm, Yarn and patch-package apply to a package as they install it."""
PATCH_SUFFIXES = (".patch", ".diff")
INSTALLED_INTO = re.compile(
    r"(.*/|)(?:node_modules/|(?=[^/]+\.dist-info/|composer/installed\.json$))"
)
"""Matches the folder that Node's tools, `pip install --target` or Composer has filled."""
RELATIVE_PATH = re.compile(r"""(?:file:|link:|path": "|(?=\.\.?/))([\w./@-]+)""")


@dataclass(frozen=True)
class DependencyChange:
    packages: Packages
    paths: tuple[str, ...]
    """The manifests, lock files and patches that differ in a way that counts."""
    wanted: frozenset[Requirement]
    """The requirements that are new, or are written differently."""
    replaced: frozenset[Requirement]
    """Those that are gone, or as they were written before."""
    added: frozenset[str]
    removed: frozenset[str]
    asks_otherwise: bool
    """The manifests ask for other packages or versions."""
    lock_differs: bool
    unlocked: frozenset[str]
    """The packages that a Python lock no longer has, such as one that only an old version needed.

    Never pip, which comes with an environment.
    """
    relocked: frozenset[str]
    """The packages that are new in a Python lock, or have another version there."""
    overridden: frozenset[str]
    """The packages whose npm override is new or different."""
    to_reinstall: tuple[str, ...]
    """The folders of the Python projects whose entry points or build systems differ."""
    displaced: frozenset[str]
    """The Python packages that are still listed, but that an install which got them now misses."""
    narrowed: frozenset[str]
    """The Python packages that are still listed, under markers that may now leave them out."""
    is_computed: bool
    """A file differs from which the build computes the requirements, so only a build knows them."""

    @property
    def needs_install(self) -> bool:
        """False where only what a lock records of the project, such as its version, changed."""
        return self.asks_otherwise or self.lock_differs or bool(self.to_reinstall)


def dependency_changes(old: Tree, new: Tree, changed: Collection[str]) -> list[DependencyChange]:
    """`changed` are the paths that differ. A manifest's other settings are not dependencies."""
    groups: dict[Packages, list[str]] = defaultdict(list)
    for path in changed:
        for owner in _patch_owners(new, path):
            groups[packages_of(new, owner)].append(path)
        for packages in _steered_by(old, new, path):
            groups[packages].append(path)
        if NEVER_OURS.search(path) or not (is_manifest(path) or holds_requirements(new, path)):
            continue
        own = [] if is_foreign(new, path) else [packages_of(new, path)]
        if is_lock_file(path):
            if own and new.entry(path):  # Without it, what is installed still fits the manifest.
                groups[own[0]].append(path)
        elif manifest_in(old, path) != manifest_in(new, path):
            for packages in {*own, *_local_users(new, path)}:
                groups[packages].append(path)
    for path, manifest in computed_from(old, new, changed).items():
        if not is_foreign(new, manifest):
            for packages in {packages_of(new, manifest), *_local_users(new, manifest)}:
                groups[packages].append(path)
    return [
        _change(old, new, packages, list(dict.fromkeys(groups[packages])))
        for packages in sorted(groups, key=lambda p: (p.folder, p.manager))
        if _is_alive(new, packages, groups[packages])
    ]


def _patch_owners(tree: Tree, path: str) -> list[str]:
    """The Node manifests that apply this patch, from the usual folder or one that they name."""
    if patch := PATCH.fullmatch(path):
        owner = f"{patch[1]}package.json"
        if tree.entry(owner) and not is_foreign(tree, owner):
            return [owner]
    if not path.endswith(PATCH_SUFFIXES):
        return []
    folder, name = map(re.escape, path.rpartition("/")[::2])
    last = folder.rpartition("/")[2]
    named = re.compile(rf"(?<![\w.-]){name}|--patch-dir[ =](\S*/)?{last}(?![\w.-])")
    return [
        manifest
        for manifest in _declaring(tree)
        if posixpath.basename(manifest) in ("package.json", "pnpm-workspace.yaml")
        and named.search(text_of(tree, manifest))
    ]


def _steered_by(old: Tree, new: Tree, path: str) -> set[Packages]:
    """Where a file that is no manifest, but Cargo's settings or a script, changes the packages."""
    settings = CARGO_CONFIG.fullmatch(path)
    if NOT_OURS.search(path) or not (settings or (is_script(path) and new.entry(path))):
        return set()
    if manifest_in(old, path) == manifest_in(new, path):
        return set()
    if not settings:
        return {Packages("other", posixpath.dirname(path))}
    crates = (p for p in _declaring(new) if p.startswith(settings[1]) and p.endswith("Cargo.toml"))
    return {packages_of(new, crate) for crate in crates}


def is_own_manifest(path: str) -> bool:
    return is_manifest(path) and not NOT_OURS.search(path)


def is_foreign(tree: Tree, path: str) -> bool:
    """Whether this manifest's folder is named like one of other people's code, and is unclaimed.

    A workspace claims its members, and a workflow or gpte's config the folders that it names.
    """
    if NEVER_OURS.search(path) or not NOT_OURS.search(path):
        return bool(NEVER_OURS.search(path))
    packages = packages_of(tree, path)
    if packages.manager not in BY_NEAREST_PROJECT and not NOT_OURS.search(f"{packages.folder}/"):
        return False
    if SAMPLES.search(path):
        return True
    folder, name = map(re.escape, posixpath.split(path))
    named = re.compile(rf"(?<![\w-]){folder}(/{name}|/)?(?![\w./-])")
    settings = (p for p in tree.paths() if p.startswith((".github/workflows/", ".github/gpte.")))
    return not any(named.search(text_of(tree, other)) for other in settings)


def committed_packages(tree: Tree) -> list[str]:
    """The files of installed packages that the project keeps in git."""
    folders = tuple({found[0] for path in tree.paths() if (found := INSTALLED_INTO.match(path))})
    return [path for path in tree.paths() if path.startswith(folders)]


def _change(old: Tree, new: Tree, packages: Packages, paths: list[str]) -> DependencyChange:
    pairs = [(manifest_in(old, path), manifest_in(new, path)) for path in paths]
    was = frozenset(item for before, _ in pairs for item in before.requirements)
    now = frozenset(item for _, after in pairs for item in after.requirements)
    old_names, new_names = (frozenset(item.name for item in side) for side in (was, now))
    # A file with conflict markers, say, may still list all that it did.
    unknown = {item.name for a, b in pairs if not b.is_readable for item in a.requirements}
    is_computed = bool(computed_from(old, new, paths))
    return DependencyChange(
        packages,
        tuple(paths),
        wanted=now - was,
        replaced=was - now,
        added=new_names - old_names,
        removed=old_names - new_names - unknown,
        asks_otherwise=is_computed
        or any(path.endswith(PATCH_SUFFIXES) for path in paths)
        or not all(before.installs_like(after) for before, after in pairs),
        lock_differs=any(map(is_lock_file, paths)),
        unlocked=frozenset(name for path in paths for name in no_longer_locked(old, new, path))
        - {"pip"},
        relocked=frozenset(name for path in paths for name in newly_locked(old, new, path)),
        overridden=frozenset(item.name for a, b in pairs for item in b.overrides - a.overrides),
        to_reinstall=tuple(
            posixpath.dirname(path)
            for path, (before, after) in zip(paths, pairs, strict=True)
            if before.entry_points != after.entry_points and old.entry(path) and new.entry(path)
        ),
        displaced=frozenset(name for pair in pairs for name in _displaced(*pair)),
        narrowed=_narrowed(was, now),
        is_computed=is_computed,
    )


def _narrowed(was: frozenset[Requirement], now: frozenset[Requirement]) -> frozenset[str]:
    conditions = defaultdict(set)
    for item in now:
        conditions[item.name, item.section].add(item.condition)
    return frozenset(
        item.name
        for item in was
        if (left := conditions[item.name, item.section]) and left.isdisjoint(("", item.condition))
    )


def _displaced(before: Manifest, after: Manifest) -> set[str]:
    was, now = _ways_to_install(before), _ways_to_install(after)
    return {name for name, ways in now.items() if "" not in ways and was[name] - ways}


def _ways_to_install(manifest: Manifest) -> dict[str, set[str]]:
    """The sections that list each package, where the default groups count as one more."""
    ways: dict[str, set[str]] = defaultdict(set)
    for item in manifest.requirements:
        if manifest.is_optional(item):
            ways[item.name] |= {way for name, way in manifest.poetry_extras if name == item.name}
        elif not item.section or item.section.startswith((EXTRA, GROUP)):
            ways[item.name].add(item.section)
        if item.section in manifest.by_default:
            ways[item.name].add("default groups")
    return ways


def _is_alive(tree: Tree, packages: Packages, changed: list[str]) -> bool:
    """Nothing is left to install where the project itself was deleted."""
    if any(tree.entry(path) and not is_lock_file(path) for path in changed):
        return True
    here = (path for path in tree.paths() if posixpath.dirname(path) == packages.folder)
    declaring = (path for path in here if is_manifest(path) and not is_lock_file(path))
    # An unknown tool's lock can follow a manifest that a known tool would read too, as Rye's does.
    has_own_lock = packages.manager == "other" and any(map(tree.entry, changed))
    return any(has_own_lock or packages_of(tree, path) == packages for path in declaring)


def _declaring(tree: Tree) -> list[str]:
    return [path for path in tree.paths() if is_own_manifest(path) and not is_lock_file(path)]


def _local_users(tree: Tree, path: str) -> set[Packages]:
    """Projects that lock what this manifest asks for, since a chain of paths leads to it."""
    users: dict[str, list[str]] = defaultdict(list)
    for other in _declaring(tree):
        folder = posixpath.dirname(other)
        for name in _relative_paths(manifest_in(tree, other)):
            used = posixpath.normpath(posixpath.join(folder, name))
            if used != (folder or "."):
                users[used].append(other)
    found: set[Packages] = set()
    due = [path]
    while due:
        reached = users.pop(posixpath.dirname(due.pop()) or ".", [])
        found.update(packages_of(tree, other) for other in reached)
        due += reached
    return found


def _relative_paths(manifest: Manifest) -> list[str]:
    texts = [manifest.steering, *(item.text for item in manifest.requirements)]
    return RELATIVE_PATH.findall("\n".join(texts))
