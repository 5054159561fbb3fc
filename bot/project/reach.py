"""Which parts of a monorepo a change can reach. In doubt, it can."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from bot.project.command_words import ecosystems_named, words_reached
from bot.project.file_kinds import is_noise_name
from bot.project.manifests import is_manifest, manifest_in, own_name
from bot.project.package_managers import PYTHON_PROJECT, upwards
from bot.project.paths import is_test
from bot.tree import SUBMODULE, Tree

UNREAD = re.compile(r"^\.github/|(^|/)(\.gitignore|[A-Z_-]+\.(md|rst))$")
"""Files that name folders without making one part use another."""
PAGES = (".md", ".rst")
"""Inside a part, these may be what it builds or tests."""
RELATIVE_PATH = re.compile(rb"\.\./([\w./-]+)")
GO_IMPORT = re.compile(rb'"[\w.-]+/([\w./-]+)"')
PYTHON_IMPORT = re.compile(
    rb"(?m)^[ \t]*(?:from +(\w[\w.]*) +)?import +(\([^()]*|(?:\\\n|[^\n#])*)"
)
ENTRY_POINT = re.compile(r"""(?<![\w.-])([\w.-]+)"? *[:=] *"?[\w.]+:\w""")

Reference = tuple[str, str]
"""A kind of name, and the name."""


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
            own = _modules(tree, folder)
            # Python also loads a module by a string, so there any use of its name counts.
            loaded = {name.rpartition(".")[2] for name in modules - own}
            words = names | loaded if _has_python(tree, folder, commands[folder]) else names
            pattern = b"|".join([_any_word(words), _import_of(modules - own)])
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
    modules = _modules(tree, other) - _modules(tree, folder)
    own = [p for p in tree.paths() if p.startswith(f"{folder}/") and not p.endswith(PAGES)]
    python = tree.read_many(_readable(tree, [path for path in own if path.endswith(".py")]))
    return _any_holds(tree, own, by_path) or any(modules & _imported(text) for text in python)


def depends_on(tree: Tree, folder: str, other: str) -> bool:
    """Whether a manifest of one part lists a package of another."""
    manifests = (
        path for path in tree.paths() if path.startswith(f"{folder}/") and is_manifest(path)
    )
    listed = {item.name for path in manifests for item in manifest_in(tree, path).requirements}
    return not listed.isdisjoint(_packages_in(tree, other))


def within_reach(
    tree: Tree, folder: str, commands: str, parts: Collection[str], paths: Collection[str]
) -> list[str]:
    """Those of the paths that a part may read: its own, and those of all that it comes to use."""
    if not paths:
        return []
    shared = set(upwards(folder)) - {folder}

    def home_of(path: str) -> str:
        """The outermost part that holds it, or else the folder or file where the ways fork."""
        own = [up for up in upwards(path) if up not in shared][::-1] or [path]
        return next((up for up in own if up in parts), own[0])

    homes: dict[str, list[str]] = defaultdict(list)
    for path in (*tree.paths(), *paths):
        homes[home_of(path)].append(path)
    unreached = {home: _known_by(tree, home, homes[home]) for home in homes if home != folder}
    pending = [_referred_to(tree, folder, homes[folder]) | _folders_named(commands.encode())]
    if tree.entry(f"{folder}/package.json"):
        pending[0].add(("path", "node_modules"))
    while pending:
        references = pending.pop()
        for home in [home for home, names in unreached.items() if names & references]:
            del unreached[home]
            pending.append(_referred_to(tree, home, homes[home]))
    return [path for path in paths if home_of(path) not in unreached]


def _known_by(tree: Tree, home: str, paths: Sequence[str]) -> set[Reference]:
    names = {("path", posixpath.basename(home))}
    names |= {("package", name) for name in _packages_in(tree, home)}
    if any(path.endswith(".py") for path in paths):
        for path in (*_modules_among(paths, home), home, posixpath.basename(home)):
            names.add(("python", path.removesuffix(".py").replace("/", ".")))
    return names


def _referred_to(tree: Tree, home: str, paths: Sequence[str]) -> set[Reference]:
    read = _readable(tree, [path for path in paths if not path.endswith(PAGES)])
    found: set[Reference] = set()
    for path, text in zip(read, tree.read_many(read), strict=True):
        found |= _folders_named(text)
        if path.endswith(".go"):
            found |= _folders_named(text, GO_IMPORT)
        if path.endswith(".py"):
            found |= {("python", name) for name in _imported(text)}
        if is_manifest(path):
            found |= {("package", item.name) for item in manifest_in(tree, path).requirements}
    return found - {("python", name) for name in _modules_among(paths, home)}


def _imported(text: bytes) -> set[str]:
    """Each dotted name that this Python source imports, and the packages above it."""
    found: set[str] = set()
    for package, listed in PYTHON_IMPORT.findall(text):
        start = package.decode().split(".") if package else []
        found.update(_dotted(start))
        for name in re.findall(rb"[\w.]+", re.sub(rb"#.*|\bas +\w+", b"", listed)):
            found.update(_dotted([*start, *name.decode().split(".")]))
    return found


def _dotted(steps: Iterable[str]) -> Iterator[str]:
    return accumulate(steps, "{}.{}".format)


def _folders_named(text: bytes, pattern: re.Pattern[bytes] = RELATIVE_PATH) -> set[Reference]:
    return {("path", name) for path in pattern.findall(text) for name in path.decode().split("/")}


def _names_of(tree: Tree, folder: str) -> Iterator[str]:
    """The folder's own name, and those of the packages in it and of their Python entry points."""
    yield posixpath.basename(folder)
    yield from _packages_in(tree, folder)
    for path in tree.paths():
        if path.startswith(f"{folder}/") and posixpath.basename(path) in PYTHON_PROJECT:
            yield from ENTRY_POINT.findall(manifest_in(tree, path).entry_points.replace("\\n", " "))


def _has_python(tree: Tree, folder: str, commands: str) -> bool:
    inside = (path for path in tree.paths() if path.startswith(f"{folder}/"))
    named = ecosystems_named(words_reached(tree, folder, commands))
    return "python" in named or any(path.endswith(".py") for path in inside)


def _packages_in(tree: Tree, folder: str) -> Iterator[str]:
    inside = (path for path in tree.paths() if path.startswith(f"{folder}/") and is_manifest(path))
    yield from filter(None, (own_name(tree, path) for path in inside))


def _modules(tree: Tree, folder: str) -> set[str]:
    """The names by which Python imports a part's code, which its manifest need not give."""
    return _modules_among(tree.paths(), folder)


def _modules_among(paths: Iterable[str], folder: str) -> set[str]:
    """Down to the first real package, since several parts can share a namespace above it."""
    start = f"{folder}/"
    inside = (path.removeprefix(start) for path in paths if path.startswith(start))
    code = (path for path in inside if path.endswith(".py") and not is_test(path))
    modules = {path.removeprefix("src/").removesuffix(".py").replace("/", ".") for path in code}
    found = set()
    for module in modules - {"__init__"}:
        for name in _dotted(module.split(".")):
            found.add(name)
            if f"{name}.__init__" in modules:
                break
    return found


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
    return any(map(re.compile(pattern).search, tree.read_many(_readable(tree, paths))))


def _readable(tree: Tree, paths: Sequence[str]) -> list[str]:
    files = (path for path in paths if (entry := tree.entry(path)) and entry.mode != SUBMODULE)
    return [path for path in files if not (UNREAD.search(path) or is_noise_name(path))]
