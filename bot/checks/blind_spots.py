"""Flags for what the checks of a change may not have seen, and CI or a user will meet."""

import posixpath
import re
from collections.abc import Iterator, Sequence, Set

from bot.checks import node_versions, python_versions
from bot.checks.change import file_changes
from bot.checks.project_pythons import PYTHON_MANAGERS
from bot.checks.review_flags import files_with_more_tests
from bot.config import Settings
from bot.project import python_locks
from bot.project.cargo_crates import built_crates, tested_crates
from bot.project.ci_workflow import read_ci
from bot.project.dependency_changes import DependencyChange, dependency_changes, is_own_manifest
from bot.project.detection import TEST_SECTIONS
from bot.project.file_kinds import kind_of
from bot.project.go_modules import built_modules
from bot.project.lock_addresses import is_locked, new_registries
from bot.project.manifest_formats import BUILD, EXTRA, GROUP, Requirement, table
from bot.project.manifests import (
    holds_requirements,
    is_manifest,
    is_requirements_file,
    manifest_in,
    parse,
    text_of,
)
from bot.project.package_managers import (
    BUN_LOCKS,
    PYTHON_PROJECT,
    lock_command,
    lock_files,
    nearest,
    packages_of,
    upwards,
)
from bot.project.pip_files import listed_for_ci, still_named
from bot.project.toolchain_pins import changes_pins
from bot.project.untried_edits import untried_edits
from bot.report import layout
from bot.run import Check, Evidence
from bot.workspace import GitTree, Workspace

SEEN = ("package.json", *node_versions.LOCKS, *python_versions.MANIFESTS, *python_locks.LOCKS)
"""The files with which what is installed gets compared, whichever tool installs it."""
LOCKS_OF = {
    "package.json": (*node_versions.LOCKS, *BUN_LOCKS),
    "pyproject.toml": (*python_locks.LOCKS, "pylock.toml"),
}
OMITS_DEV = re.compile(r" (--omit[ =]dev|--only[ =]prod\w*|--prod(uction)?(=true)?|-P)( |$)")
ALL_GO_MODULES = re.compile(r"\bfind\b[^;&|]*go\.mod|\bgo list\b[^;&|)]* -m\b|\bgo test\b.* work\b")
"""A command that finds the modules itself. A plain `go list ./...` stays within one."""


def dependency_flags(
    workspace: Workspace, before: GitTree, tree: GitTree, had: Set[str] | None = None
) -> Iterator[str]:
    """`had` are the Python packages that the tests had, if that is known."""
    changed = workspace.changed(before, tree)
    if moved := [path for path in changed if _changes_pythons(before, tree, path)]:
        yield f"`requires-python` changed, and may leave out CI's Python ({layout.names(moved)})"
    gone = [path for path in changed if not tree.entry(path) and holds_requirements(before, path)]
    if missed := still_named(tree, gone):
        yield (
            "CI's install may fail, because a workflow or a requirements file still names a file "
            f"that was moved or deleted ({layout.names(missed)})"
        )
    for path in changed:
        if is_locked(tree, path) and (hosts := new_registries(before, tree, path)):
            yield (
                f"{layout.names([path])} now fetches from {layout.names(hosts)}, which the project "
                "does not name. If that is only the runner's registry, lock again before you merge"
            )
    for change in dependency_changes(before, tree, changed):
        packages = change.packages
        # pip has no lock file of its own.
        is_loose = packages.manager in ("pip", "poetry") and not lock_files(tree, packages)
        if is_loose and (kept := _still_there(change.removed, had)):
            names = layout.names(kept)
            yield f"dependencies were removed, and the tests could still import them ({names})"
        has_lock = packages.manager != "go" and lock_command(tree, packages)
        # A header may hold no command that gpte can run, such as `make requirements`.
        compiled = [f"{path[:-3]}.txt" for path in change.paths if path.endswith(".in")]
        is_behind = any(tree.entry(path) and path not in changed for path in compiled)
        is_behind = is_behind or bool(has_lock and not change.lock_differs)
        if is_behind and (
            change.added | change.removed or node_versions.lock_lacks_range(tree, change)
        ):
            yield f"the lock file did not follow {layout.names(change.paths)}"
        elif lagging := _lagging_pins(tree, change, changed):
            yield (
                f"gpte did not compile {layout.names(lagging)} again, so an install from there "
                "gets other versions than this change asks for"
            )
        if locks := _other_locks(tree, change, changed) or _dynamic_locks(tree, change, changed):
            yield (
                f"gpte did not update {layout.names(locks)}, which CI may refuse until its own "
                "tool locks again"
            )
        if exports := _stale_exports(before, tree, change):
            yield f"an export still has the old lock's versions ({layout.names(exports)})"
        optional = _beyond_ci(tree, change)
        if all(map(is_manifest, changed)):  # No code came to rely on a package that was there.
            optional &= change.added
        if optional:
            yield (
                "CI may not install what only an extra, a group or a separate requirements file "
                f"lists ({layout.names(sorted(optional))})"
            )
        if omitted := _omitted_by_ci(tree, change):
            yield (
                "CI installs without `devDependencies`, which the tests had "
                f"({layout.names(omitted)})"
            )
        displaced = _displaced(before, tree, change) | change.narrowed
        if kept := _still_there(displaced, had if packages.manager in PYTHON_MANAGERS else None):
            names = layout.names(kept)
            yield f"CI may no longer install what the tests could still import ({names})"


def unrun_test_flags(
    workspace: Workspace, before: GitTree, tree: GitTree, evidence: Evidence
) -> Iterator[str]:
    """A new test may lie where no command looks, as in a nested module or in no suite."""
    if evidence.proven is not None or evidence.removed:
        return
    counts = [(_counted(part.before), _counted(part.after)) for part in evidence.parts]
    # A command that counts nothing may have run the new tests.
    is_blind = any(part.after and not _counted(part.after) for part in evidence.parts)
    if is_blind or any(before != after for before, after in counts):
        return
    if paths := files_with_more_tests(file_changes(workspace, before, tree)):
        yield (
            "tests were added, but no more ran than before, so `test` may not reach them "
            f"({layout.names(paths)})"
        )


def outside_flags(
    workspace: Workspace, config: Settings, before: GitTree, tree: GitTree
) -> Iterator[str]:
    """A suite may import such code, so its passing still counts."""
    if not config.suites or config.test:
        return
    tested = {suite.folder for suite in config.suites.values() if suite.test}
    outside = [
        path
        for path in workspace.changed(before, tree)
        if kind_of(path) == "source" and tested.isdisjoint(upwards(posixpath.dirname(path)))
    ]
    if outside:
        yield (
            f"source changed outside every suite, so it may be untested ({layout.names(outside)})"
        )


def nested_module_flags(
    workspace: Workspace, config: Settings, before: GitTree, tree: GitTree
) -> Iterator[str]:
    """`go test ./...` stops at a folder that has its own `go.mod`."""
    entered = {nearest(tree, folder, ["go.mod"]) for folder, _ in _tests_with_folders(config)}
    commands = " ".join(config.tests)
    tests_go = "go test" in commands or any(
        tree.entry(posixpath.join(module, "go.mod")) for module in entered
    )
    if not tests_go or ALL_GO_MODULES.search(commands):
        return
    # In `go test` and `make test`, the word is no folder.
    words = set(re.findall(r"[\w.-]+", re.sub(r"\b(go|make|just|task) test\b", "", commands)))
    changed = (p for p in workspace.changed(before, tree) if "testdata" not in p.split("/"))
    modules = {nearest(tree, p, ["go.mod"]) for p in changed if p.endswith((".go", "/go.mod"))}
    if unrun := [one for one in modules - entered - {""} if posixpath.basename(one) not in words]:
        yield (
            "a Go module changed that no test command names, so it may be untested until it has "
            f"an entry under `suites` ({layout.names(sorted(unrun))})"
        )


def other_crate_flags(
    workspace: Workspace, config: Settings, before: GitTree, tree: GitTree
) -> Iterator[str]:
    """`cargo test` runs the tests of only the crates that its options and the manifest pick."""
    owners = (_crate_of(tree, path) for path in workspace.changed(before, tree))
    crates = {crate for crate in owners if crate is not None}
    if not crates:
        return
    found = [tested_crates(tree, *test, crates) for test in _tests_with_folders(config)]
    known = [tested for tested in found if tested is not None]
    if known and (unrun := crates.difference(*known)):
        yield (
            "a crate changed that no `cargo test` command picks, so it may not even have been "
            f"built ({layout.names(sorted(crate or 'Cargo.toml' for crate in unrun))})"
        )


def unbuilt_change(
    workspace: Workspace, config: Settings, before: GitTree, tree: GitTree, evidence: Evidence
) -> str:
    """Why passing tests say nothing, if they build no crate or Go module that holds the change."""
    if evidence.proven:
        return ""
    changed = workspace.changed(before, tree)
    ran = [config.suites.get(part.suite) for part in evidence.parts]
    tests = [(one.folder, one.test) if one else ("", config.test) for one in ran]
    crates = "Pick them in `test`, as with `--workspace`, `-p` or `--manifest-path`."
    modules = "Give each an entry under `suites`."
    for kind, manifest, owner_of, built, remedy in (
        ("crates", "Cargo.toml", _crate_of, built_crates, crates),
        ("Go modules", "go.mod", _module_of, built_modules, modules),
    ):
        owners = {path: owner_of(tree, path) for path in changed}
        units = {unit for unit in owners.values() if unit is not None}
        others = (path for path, unit in owners.items() if unit is None)
        if not units or any(map(_is_code, others)):
            continue
        if not any(built(tree, folder, test, units) for folder, test in tests if test):
            names = layout.names(sorted(unit or manifest for unit in units))
            return (
                f"The changed code is all in {kind} that the tests do not build ({names}). {remedy}"
            )
    return ""


def _is_code(path: str) -> bool:
    return path.endswith((".rs", ".go")) or kind_of(path) in ("source", "test")


def _crate_of(tree: GitTree, path: str) -> str | None:
    """The folder of the project's crate that this Rust file or manifest belongs to."""
    if not path.endswith((".rs", "Cargo.toml")):
        return None
    manifest = posixpath.join(nearest(tree, path, ["Cargo.toml"]), "Cargo.toml")
    data = parse(manifest, text_of(tree, manifest))
    is_shared = path == manifest and "workspace" in data
    is_crate = is_own_manifest(manifest) and "package" in data and not is_shared
    return posixpath.dirname(manifest) if is_crate else None


def _module_of(tree: GitTree, path: str) -> str | None:
    """The folder of the project's Go module that this Go file or manifest belongs to."""
    if not path.endswith((".go", "go.mod")):
        return None
    manifest = posixpath.join(nearest(tree, path, ["go.mod"]), "go.mod")
    is_module = tree.entry(manifest) and is_own_manifest(manifest)
    return posixpath.dirname(manifest) if is_module else None


def _tests_with_folders(config: Settings) -> list[tuple[str, str]]:
    tests = [("", config.test), *((one.folder, one.test) for one in config.suites.values())]
    return [(folder, test) for folder, test in tests if test]


def lost_rejects(workspace: Workspace, first: GitTree, tree: GitTree) -> list[str]:
    """A `.rej` file that came and went is in no diff. `first` is the tree before any edit."""
    changed = workspace.changed(first, tree)
    gone = (path for path in changed if path.endswith(".rej") and not tree.entry(path))
    return [path for path in gone if path.removesuffix(".rej") not in changed]


def reject_flags(lost: list[str]) -> Iterator[str]:
    if lost:
        yield (
            "rejected changes were deleted with no edit committed in their place, so they "
            f"may be lost ({layout.names(lost)})"
        )


def taken_back_flags(
    workspace: Workspace, origin: GitTree, before: GitTree, tree: GitTree
) -> Iterator[str]:
    """The quickest repair of a bump is to undo it, and then the tests pass on the old version."""
    own = set(workspace.changed(origin, before)).difference(workspace.changed(origin, tree))
    if undone := sorted(filter(is_manifest, own)):
        yield f"this takes back all that the branch had changed in {layout.names(undone)}"


def unseen_version_flags(workspace: Workspace, origin: GitTree, tree: GitTree) -> Iterator[str]:
    changed = workspace.changed(origin, tree)
    for change in dependency_changes(origin, tree, changed):
        if change.packages.manager == "other" and change.needs_install:
            unseen = [path for path in change.paths if posixpath.basename(path) not in SEEN]
            if unseen:
                yield f"gpte cannot see which versions the tests had ({layout.names(unseen)})"
    if pins := [path for path in changed if changes_pins(origin, tree, path)]:
        yield (
            "a toolchain's pin changed, and the tests had the runner's toolchain, which may be "
            f"another version ({layout.names(pins)})"
        )
    if untried := list(untried_edits(origin, tree, changed)):
        yield (
            "gpte installed nothing for these edits, apart from running any `setup`, so a fresh "
            f"install may differ ({layout.names(untried)})"
        )


def _still_there(names: Set[str], had: Set[str] | None) -> list[str]:
    """A line that gives only a path or an address does not say what its package is called."""
    return sorted(n for n in names if had is None or n in had or not re.fullmatch(r"[\w-]+", n))


def _other_locks(tree: GitTree, change: DependencyChange, changed: Sequence[str]) -> list[str]:
    """Bun's, which gpte never makes, and a second tool's beside the one that it does."""
    packages, own = change.packages, lock_files(tree, change.packages)
    names = (name for path in change.paths for name in LOCKS_OF.get(posixpath.basename(path), ()))
    beside = [f"{path}.lock" for path in change.paths if path.endswith(".py")]  # A script's.
    locks = set(filter(tree.entry, [*map(packages.path, names), *beside])).difference(own, changed)
    is_seen_to = packages.manager == "other" and change.lock_differs
    return sorted(locks) if change.asks_otherwise and not is_seen_to else []


def _dynamic_locks(tree: GitTree, change: DependencyChange, changed: Sequence[str]) -> list[str]:
    """uv's or PDM's, where the build backend reads the dependencies from a requirements file."""
    packages = change.packages
    if packages.manager != "pip" or not change.asks_otherwise:
        return []
    path = packages.path("pyproject.toml")
    dynamic = table(parse(path, text_of(tree, path)), "project").get("dynamic")
    settings = "\n".join(text_of(tree, packages.path(name)) for name in PYTHON_PROJECT)
    is_read = any(posixpath.basename(source) in settings for source in change.paths)
    if not is_read or "dependencies" not in str(dynamic):
        return []
    locks = {*lock_files(tree, packages_of(tree, path)), packages.path("pdm.lock")}
    return sorted(filter(tree.entry, locks.difference(changed)))


def _lagging_pins(tree: GitTree, change: DependencyChange, changed: Sequence[str]) -> list[str]:
    """Compiled files that lack what their source now asks for, whatever kept them from it."""

    def lags(path: str, source: str) -> bool:
        name = re.escape(posixpath.basename(source))
        made_from = rf"(?m)^ *#.*(compile\b.* (\S*/)?{name}(\s|$)|\({name}\))"
        if source != f"{path[:-4]}.in" and not re.search(made_from, text_of(tree, path)):
            return False
        pins = {item.name: _pin(item) for item in manifest_in(tree, path).requirements}
        return any(
            not python_versions.is_met(item.text, pins)
            for item in change.wanted & manifest_in(tree, source).requirements
            if pins.get(item.name, not (item.section or item.condition))
        )

    return [
        path
        for path in filter(is_requirements_file, tree.paths())
        if path not in changed
        and packages_of(tree, path).folder == change.packages.folder
        and any(lags(path, source) for source in change.paths)
    ]


def _pin(item: Requirement) -> str:
    return item.text.partition("==")[2].partition(";")[0].strip()


def _stale_exports(before: GitTree, tree: GitTree, change: DependencyChange) -> list[str]:
    """Poetry's have no header, so an export is known by pinning only what the old lock had."""
    lock = next((p for p in change.paths if posixpath.basename(p) in python_locks.LOCKS), None)
    if not lock:
        return []
    old, new = (python_locks.locked_versions(one, lock) for one in (before, tree))
    pins = {f"{name}=={version}" for name, versions in old.items() for version in versions}

    def is_export(path: str) -> bool:
        listed = {
            f"{item.name}=={_pin(item)}"
            for item in manifest_in(tree, path).requirements
            if "/" not in item.text and item.text != "."
        }
        is_unchanged = before.entry(path) and before.blob_id(path) == tree.blob_id(path)
        return bool(listed and is_unchanged) and listed <= pins

    files = filter(is_requirements_file, tree.paths() if old != new else ())
    return [path for path in files if change.packages.folder in upwards(path) and is_export(path)]


def _beyond_ci(tree: GitTree, change: DependencyChange) -> set[str]:
    """Python packages that gpte installs for this change, and that a plain install leaves out."""
    packages = change.packages
    optional: set[Requirement] = set()
    usual: set[str] = set()
    for path in {*change.paths, *map(packages.path, PYTHON_PROJECT)}:
        manifest = manifest_in(tree, path)
        if holds_requirements(tree, path):
            if not (path.endswith(".in") or "constraints" in posixpath.basename(path)):
                optional |= manifest.requirements
            continue
        for item in manifest.requirements:
            is_apart = item.section.startswith((EXTRA, GROUP)) or manifest.is_optional(item)
            if is_apart and item.section not in (*TEST_SECTIONS, *manifest.by_default):
                optional.add(item)
            elif item.section != BUILD:
                usual.add(item.name)
    names = {item.name for item in optional & change.wanted} - usual
    return names and names - listed_for_ci(tree, packages.folder)


def _omitted_by_ci(tree: GitTree, change: DependencyChange) -> list[str]:
    """Node packages that come to be listed only for development, where CI tests without those."""
    dev = {item.name for item in change.wanted if item.section == "devDependencies"}
    dev -= {item.name for item in change.replaced if item.section == "devDependencies"}
    if not dev:
        return []
    ci = read_ci(tree)
    installs = ci.texts("install", change.packages.folder)
    if ci.variables.get("NODE_ENV") != "production" and not any(map(OMITS_DEV.search, installs)):
        return []
    listed = (item for path in change.paths for item in manifest_in(tree, path).requirements)
    return sorted(dev - {item.name for item in listed if item.section == "dependencies"})


def _displaced(before: GitTree, tree: GitTree, change: DependencyChange) -> frozenset[str]:
    """A package can also leave CI's requirements files for another, or with a line of `-r`."""
    if change.packages.manager != "pip":
        return change.displaced
    was, now = (listed_for_ci(one, change.packages.folder) for one in (before, tree))
    projects = (manifest_in(tree, change.packages.path(name)) for name in PYTHON_PROJECT)
    main = {item.name for one in projects for item in one.requirements if not item.section}
    return change.displaced | (was - now - main - change.removed)


def _counted(check: Check | None) -> int:
    return sum(n or 0 for n in (check.passed, check.failed, check.skipped)) if check else 0


def _changes_pythons(before: GitTree, tree: GitTree, path: str) -> bool:
    if posixpath.basename(path) != "pyproject.toml" or not (
        before.entry(path) and tree.entry(path)
    ):
        return False
    files = [parse(path, text_of(one, path)) for one in (before, tree)]
    old, new = (table(file, "project").get("requires-python") for file in files)
    # A file that cannot be read, as with conflict markers, does not say that it changed.
    return all(files) and old != new
