"""Which parts of a monorepo a change can reach. In doubt, it can."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from bot.project.file_kinds import is_noise_name
from bot.project.manifests import is_manifest, manifest_in, own_name
from bot.project.package_managers import upwards
from bot.project.paths import is_test
from bot.tree import SUBMODULE, Tree

UNREAD = re.compile(r"^\.github/|(^|/)(\.gitignore|[A-Z_-]+\.(md|rst))$")
"""Files that name folders without making one part use another."""
PAGES = (".md", ".rst")
"""Inside a part, these may be what it builds or tests."""


def folders_affected(
    tree: Tree, commands: Mapping[str, str], changed: Collection[str], earlier: Sequence[Tree] = ()
) -> set[str]:
    """`commands` has each part's folder, with the text of its commands.

    `earlier` are the trees before the change, in which a package may have had another name.

    A part is unaffected only if every changed file lies in another part, and nothing in it or in
    the files that all parts share names that other part.
    """
    holders = [commands.keys() & set(upwards(posixpath.dirname(path))) for path in changed]
    if not holders or not all(holder - {""} for holder in holders):
        return set(commands)
    affected = set().union(*holders)
    pending = sorted(affected - {""})
    while pending and affected != commands.keys():
        source = pending.pop()
        names = {name for one in (tree, *earlier) for name in _names_of(one, source)}
        modules = {name for one in (tree, *earlier) for name in _modules(one, source)}
        for folder in sorted(commands.keys() - affected):
            pattern = b"|".join([_any_word(names), _import_of(modules - _modules(tree, folder))])
            if source in upwards(folder) or _mentions(tree, folder, commands, pattern):
                affected.add(folder)
                pending.append(folder)
    return affected


def loads_code_of(tree: Tree, folder: str, other: str, commands: str = "") -> bool:
    """Whether one part imports another, or names it by a relative path. In doubt, it does not."""
    name = re.escape(posixpath.basename(other))
    by_path = rf"\.\./([\w.-]+/)*{name}(?![\w.-])".encode()
    if re.search(by_path, commands.encode()):
        return True
    by_import = _import_of(_modules(tree, other) - _modules(tree, folder))
    own = [p for p in tree.paths() if p.startswith(f"{folder}/") and not p.endswith(PAGES)]
    python = [path for path in own if path.endswith(".py")]
    return _any_holds(tree, own, by_path) or _any_holds(tree, python, by_import)


def depends_on(tree: Tree, folder: str, other: str) -> bool:
    """Whether a manifest of one part lists a package of another."""
    manifests = (
        path for path in tree.paths() if path.startswith(f"{folder}/") and is_manifest(path)
    )
    listed = {item.name for path in manifests for item in manifest_in(tree, path).requirements}
    return not listed.isdisjoint(_packages_in(tree, other))


def within_reach(
    tree: Tree, folder: str, commands: str, parts: Collection[str], paths: Iterable[str]
) -> Iterator[str]:
    """Those of the paths that one part may read: its own, and those of the parts that it uses."""

    @cache
    def uses(home: str) -> bool:
        if posixpath.basename(home) == "node_modules":
            is_above = posixpath.dirname(home) in upwards(folder)
            return is_above and bool(tree.entry(f"{folder}/package.json"))
        return loads_code_of(tree, folder, home, commands) or depends_on(tree, folder, home)

    for path in paths:
        above = list(upwards(posixpath.dirname(path)))
        # A file that lies in no part is known by its top folder, or at the top by its own name.
        homes = {up for up in above if up in parts or up.endswith("node_modules")} - {""}
        if folder in above or any(map(uses, homes or {path.partition("/")[0]})):
            yield path


def _names_of(tree: Tree, folder: str) -> Iterator[str]:
    """The folder's own name, and those of the packages in it."""
    yield posixpath.basename(folder)
    yield from _packages_in(tree, folder)


def _packages_in(tree: Tree, folder: str) -> Iterator[str]:
    inside = (path for path in tree.paths() if path.startswith(f"{folder}/") and is_manifest(path))
    yield from filter(None, (own_name(tree, path) for path in inside))


def _modules(tree: Tree, folder: str) -> set[str]:
    """The names by which Python imports a part's code, which its manifest need not give."""
    start = f"{folder}/"
    inside = (path.removeprefix(start) for path in tree.paths() if path.startswith(start))
    code = (path for path in inside if path.endswith(".py") and not is_test(path))
    return {path.removeprefix("src/").partition("/")[0].removesuffix(".py") for path in code}


def _any_word(names: Collection[str]) -> bytes:
    spellings = ("[-_]".join(map(re.escape, re.split("[-_]", name))) for name in sorted(names))
    return rf"(?<!\w)(?i:{'|'.join(spellings)})(?!\w)".encode()


def _import_of(modules: Collection[str]) -> bytes:
    names = "|".join(map(re.escape, sorted(modules))) or "(?!)"
    return rf"\b(from|import) +({names})\b".encode()


def _mentions(tree: Tree, folder: str, commands: Mapping[str, str], pattern: bytes) -> bool:
    def is_read(path: str) -> bool:
        holders = commands.keys() & set(upwards(posixpath.dirname(path))) - {""}
        return folder in holders or not (holders or path.endswith(PAGES))

    if re.search(pattern, commands[folder].encode()):
        return True
    return _any_holds(tree, list(filter(is_read, tree.paths())), pattern)


def _any_holds(tree: Tree, paths: Sequence[str], pattern: bytes) -> bool:
    files = (path for path in paths if (entry := tree.entry(path)) and entry.mode != SUBMODULE)
    read = [path for path in files if not (UNREAD.search(path) or is_noise_name(path))]
    return any(map(re.compile(pattern).search, tree.read_many(read)))
