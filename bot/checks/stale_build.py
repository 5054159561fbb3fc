"""Finds tests that use a build made before the change, and so pass whatever the change does."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

from bot.checks.suite_run import SuiteRun
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.file_kinds import kind_of, suffix_of
from bot.project.install_hooks import hooks_for
from bot.project.manifests import manifest_in, parse, text_of
from bot.project.package_managers import upwards
from bot.project.paths import is_test
from bot.project.reach import depends_on, loads_code_of
from bot.text.outbound import code
from bot.tree import File
from bot.workspace import GitTree, Workspace

BUILD_FOLDERS = ("dist", "build", "lib", "out", "bin")
PROGRAM_FOLDERS = {"go": ("",), "rs": ("target/release", "target/debug")}
"""Where the compiler of each kind of source puts a program, unless it is told otherwise."""
COMPILED = ("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "pyx", "pxd", "rs")
COMPILING = {
    "setup.py": r"ext_modules|rust_extensions|skbuild",
    "pyproject.toml": r"maturin|mesonpy|scikit.build|setuptools.rust|ext-modules",
    "binding.gyp": r"sources",
    "package.json": r"@napi-rs/cli|cmake-js",
}
"""What a manifest says if installing the project compiles an extension module."""
NODE_INSTALL = re.compile(r"\b(p?npm|yarn|bun) +(install|i|ci)(?!\S)")
INSTALLED_TWIN = "another checkout, or a copy of the project that pip installed without `-e`"
NONSENSE = File(b")( No language can load this.\n")


def sources(workspace: Workspace, before: GitTree, after: GitTree) -> list[str]:
    """The source files that the change edits."""
    edited = [p for p in workspace.changed(before, after) if before.entry(p) and after.entry(p)]
    return list(filter(is_source, edited))


def is_source(path: str) -> bool:
    return kind_of(path) == "source" and not is_test(path)


def used_by_suite(runner: TreeRunner, tree: GitTree, paths: Sequence[str]) -> list[str]:
    """Those in the runner's own folder, or in a suite whose code it uses."""
    own = runner.folder
    others = {suite.folder for suite in runner.config.suites.values()} - {"", own}
    edited = others.intersection(folder for path in paths for folder in upwards(path))
    used = {one for one in edited if loads_code_of(tree, own, one) or depends_on(tree, own, one)}
    return [path for path in paths if used.union([own]).intersection(upwards(path))]


def possibly_stale(
    runner: TreeRunner,
    tree: GitTree,
    paths: Sequence[str],
    run: SuiteRun,
    is_proven: Callable[[], bool],
) -> Iterator[tuple[Sequence[str], str]]:
    """Edited files, with a phrase for what the tests may use in their place. The tree is laid."""
    compiled = _extension_sources(tree, paths)
    others = [path for path in paths if path not in compiled]
    for group, build in _builds(runner, tree, others, run.installed_modules):
        # A test that proves the change may do so through its other files alone.
        is_apart = suffix_of(group[0]) in PROGRAM_FOLDERS and len(group) < len(paths)
        if is_apart or not is_proven():
            yield group, build
    if compiled:
        yield list(compiled), f"the module that {code(min(compiled.values()))} compiles"


def _has_installed_twin(tree: GitTree, path: str, loaded: Collection[str]) -> bool:
    """Whether the tests loaded this module from among the packages, as from its last release."""
    return any(
        posixpath.relpath(path, top or ".") in loaded
        for top in upwards(posixpath.dirname(path))
        if not tree.entry(posixpath.join(top, "__init__.py"))
    )


def _builds(
    runner: TreeRunner, tree: GitTree, paths: Sequence[str], loaded: Collection[str]
) -> Iterator[tuple[Sequence[str], str]]:
    """Each build with only its own sources, since nonsense in any other file would hide it."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for path in paths:
        if build := build_near(runner.directory, tree, [path]):
            groups.setdefault((code(build), suffix_of(path) in PROGRAM_FOLDERS), []).append(path)
        elif _has_installed_twin(tree, path, loaded):
            groups.setdefault((INSTALLED_TWIN, False), []).append(path)
    if groups:
        yield from ((group, build) for (build, _), group in groups.items())
    elif paths and (hook := _skipped_hook(runner, tree)):
        yield paths, f"what the install's {code(hook[:80])} made"
    elif copied := _packaged_with_extensions(tree, paths):
        yield list(copied), f"an installed copy of the package in {code(min(copied.values()))}"


def _skipped_hook(runner: TreeRunner, tree: GitTree) -> str | None:
    """A command of an install script that `test` lacks. Its output may lie anywhere."""
    test = runner.config.test or ""
    for hook in hooks_for(tree, runner.folder, test):
        if not any(text and text in test for text in (hook.text, hook.repeat)):
            return hook.text
    return None


def build_near(copy: Path, tree: GitTree, paths: Sequence[str]) -> str | None:
    """The nearest build that the copy has and the tree lacks, beside these files or above them."""
    above = sorted({folder for path in paths for folder in upwards(path)}, reverse=True)
    folders = (posixpath.join(folder, name) for folder in above for name in BUILD_FOLDERS)
    for folder in folders:
        if (copy / folder).is_dir() and not any(p.startswith(f"{folder}/") for p in tree.paths()):
            return folder
    copies = chain(
        (place for _, place in _installed_copies(copy, tree, above)),
        _vendored_copies(tree, paths),
        _copies_in_environments(copy, paths),
        _programs(copy, tree, paths),
    )
    return next(copies, None)


def _extension_sources(tree: GitTree, paths: Sequence[str]) -> dict[str, str]:
    """Those that an install compiles for Python or Node, each with the manifest that says so."""
    return _in_compiled_projects(tree, [path for path in paths if suffix_of(path) in COMPILED])


def _packaged_with_extensions(tree: GitTree, paths: Sequence[str]) -> dict[str, str]:
    """Python modules that `pip install .` copies, and for which the source cannot stand in."""
    modules = [
        path
        for path in paths
        if path.endswith(".py")
        and tree.entry(posixpath.join(posixpath.dirname(path), "__init__.py"))
    ]
    return _in_compiled_projects(tree, modules)


def _in_compiled_projects(tree: GitTree, paths: Sequence[str]) -> dict[str, str]:
    return {
        path: manifest
        for path in paths
        for folder in upwards(posixpath.dirname(path))
        for name, sign in COMPILING.items()
        if re.search(sign, text_of(tree, manifest := posixpath.join(folder, name)))
    }


def _programs(copy: Path, tree: GitTree, paths: Sequence[str]) -> Iterator[str]:
    folders = {
        posixpath.join(up, name)
        for path in paths
        for name in PROGRAM_FOLDERS.get(suffix_of(path), ())
        for up in upwards(posixpath.dirname(path))
    }
    for folder in sorted(folders):
        for file in sorted((copy / folder).glob("*")):
            path = posixpath.join(folder, file.name)
            if not tree.entry(path) and os.access(file, os.X_OK) and file.is_file():
                yield path


def _vendored_copies(tree: GitTree, paths: Sequence[str]) -> Iterator[str]:
    """`go mod vendor` copies a module that `replace` takes from a folder of the repository."""
    for listing in (path for path in tree.paths() if f"/{path}".endswith("/vendor/modules.txt")):
        vendor = posixpath.dirname(listing)
        for module, target in re.findall(r"(?m)^# (\S+) .*=> (\.\S*)$", text_of(tree, listing)):
            source = posixpath.normpath(posixpath.join(vendor, "..", target))
            for path in paths:
                twin = posixpath.join(vendor, module, posixpath.relpath(path, source))
                if tree.entry(twin) and tree.blob_id(twin) != tree.blob_id(path):
                    yield posixpath.join(vendor, module)


def _copies_in_environments(copy: Path, paths: Sequence[str]) -> Iterator[str]:
    """tox and nox install the project into environments of their own, and may not do so again."""
    for path in (path for path in paths if path.endswith(".py")):
        folders = list(upwards(posixpath.dirname(path)))
        names = [posixpath.relpath(path, folder or ".") for folder in folders]
        for folder in folders:
            for site in sorted((copy / folder).glob(".[tn]ox/*/lib/*/site-packages")):
                if any((site / name).is_file() for name in names):
                    yield str(site.parents[2].relative_to(copy))


def _installed_copies(
    copy: Path, tree: GitTree, folders: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each of these folders that was installed as a copy and not as a link, and where.

    pnpm and Yarn copy a `file:` dependency, and pnpm an injected member of a workspace.
    """
    manifests = (posixpath.join(folder, "package.json") for folder in folders)
    named = {
        str(parse(path, text_of(tree, path)).get("name")): posixpath.dirname(path)
        for path in filter(tree.entry, manifests)
    }
    for path in tree.paths() if named else ():
        if posixpath.basename(path) != "package.json":
            continue
        user = posixpath.dirname(path)
        for item in sorted(manifest_in(tree, path).requirements):
            _, is_local, target = item.text.strip('"').partition("file:")
            source = named.get(item.name)
            if is_local:
                source = posixpath.normpath(posixpath.join(user, target))
            if source is None or (source := "" if source == "." else source) not in folders:
                continue
            for place in (posixpath.join(up, "node_modules", item.name) for up in upwards(user)):
                real = os.path.relpath(os.path.realpath(copy / place), copy.resolve())
                # By its name alone it could be a release from the registry.
                is_ours = is_local or "workspace:" in item.text or "@file+" in real
                if is_ours and (copy / place).is_dir() and "node_modules" in real.split("/"):
                    yield source, place


def judge_copies(runner: TreeRunner, tree: GitTree) -> Judgement:
    """Nonsense cannot expose a stale copy of a package whose own tests read its source."""
    test = runner.config.test or ""
    ecosystems = ecosystems_named(words_reached(tree, runner.folder, test))
    if (ecosystems and "node" not in ecosystems) or NODE_INSTALL.search(test):
        return Judgement()
    changed = runner.workspace.changed(runner.checkout, tree)
    paths = [path for path in changed if kind_of(path) != "docs" and not is_test(path)]
    above = {folder for path in paths for folder in upwards(path)}
    for source, place in _installed_copies(runner.directory, tree, above):
        for path in (path for path in paths if source in upwards(path)):
            twin = runner.directory / place / posixpath.relpath(path, source or ".")
            if twin.is_file():
                is_stale = not (tree.entry(path) and _holds(twin, tree.read(path)))
            else:  # A package need not ship all its files.
                is_new = is_source(path) and not runner.checkout.entry(path)
                is_stale = is_new and twin.parent.is_dir()
            if is_stale:
                return Judgement(
                    "untested",
                    f"{code(place)} is a copy that was installed before this change to "
                    f"{code(path)}, so the tests would not see the change there. Rely on CI, or "
                    "install that package as a link.",
                )
    return Judgement()


def _holds(file: Path, data: bytes) -> bool:
    return file.stat().st_size == len(data) and file.read_bytes() == data


def same_results(*runs: SuiteRun) -> bool:
    return len({(run.check.status, run.check.passed, run.check.failed) for run in runs}) == 1


def judge_untried_build(build: str, after: SuiteRun) -> Judgement:
    """A run that fails with or without the nonsense does not show that the source is read."""
    return Judgement(
        "untested",
        f"{code(after.check.command)} may use {build}, which was built before the change. gpte "
        "could not check that, as a second run of the same files ended otherwise. See that "
        "`setup` installs all that `test` needs.",
    )


def judge_build(build: str, after: SuiteRun, spoilt: SuiteRun) -> Judgement:
    """`spoilt` ran with nonsense in place of the edited files that a build is made from.

    `build` is a phrase for what the tests may use instead.
    """
    if not same_results(after, spoilt):
        return Judgement()
    return Judgement(
        "untested",
        f"{code(after.check.command)} does not read all the source that this change edits. It may "
        f"use {build}, which was built before the change. If so, make it again in `test`.",
    )
