"""Which of a repository's files a file imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_PYTHON = re.compile(rb"\n[ \t]*+(?:from ([\w.]+) )?import (\([^)]{0,2000}|[^\n]*)")
_DOTTED = re.compile(
    rb"\n(?:pub )?(?:import|use|mod|using) (?:static )?([\w.:\\]+)(?:\{([^}]{0,2000}))?"
)
_QUOTED = re.compile(
    rb"""(?:from |import[ (]|require(?:_relative)?[ (]|include ?)["'<]([\w./@~-]+)["'>]"""
)
_GO = re.compile(rb'\n(?:import |\t)(?:\w+ )?"([\w./-]+)"(?=\r?\n)')
_FOLDER_FILES = ("__init__", "index", "mod")
_ROOTS = ("crate", "super", "self", "@", "~", "..")


def imported_names(path: str, data: bytes) -> list[str]:
    """Each import as a path without a suffix. One that starts with `/` is from the root."""
    text, folder = b"\n" + data, posixpath.dirname(path)
    if path.endswith((".py", ".pyi", ".pyx")):
        return list(_python(text, folder))
    if path.endswith(".go"):
        return [name.decode() for name in _GO.findall(text)]
    names = []
    for name in map(bytes.decode, _QUOTED.findall(text)):
        bare = re.sub(r"\.(\w{1,3}|json)$", "", name)
        for stem in {name, bare}:
            names.append(_from(folder, stem) if name.startswith(".") else stem)
    for module, members in _DOTTED.findall(text):
        name = re.sub(r"[.:\\]+", "/", module.decode()).strip("/")
        names += [name, posixpath.dirname(name)]
        names += [f"{name}/{member.decode()}" for member in re.findall(rb"\w+", members)]
    return names


def _python(text: bytes, folder: str) -> Iterator[str]:
    for source, members in _PYTHON.findall(text):
        module = source.decode().lstrip(".").replace(".", "/")
        if dots := len(source) - len(module):
            module = _from(folder, "../" * (dots - 1) + module)
        if module:
            yield module
        for member in re.findall(rb"(?:^\(?|,)\s*([\w.]+)", members):
            yield posixpath.join(module, member.decode().replace(".", "/"))


def _from(folder: str, relative: str) -> str:
    return posixpath.normpath(f"/{folder}/{relative}" if folder else f"/{relative}")


def module_of(path: str) -> str:
    stem = posixpath.splitext(path)[0]
    by_folder = posixpath.basename(stem) in _FOLDER_FILES or path.endswith(".go")
    return posixpath.dirname(stem) if by_folder else stem


class Modules:
    """Finds files by the names that they are imported by."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._files: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            stem = module_of(path)
            parts = stem.split("/")
            self._files[f"/{stem}"].append(path)
            for start in range(len(parts)):
                self._files["/".join(parts[start:])].append(path)

    def find(self, name: str, importer: str = "") -> list[str]:
        """Where several files have the name, those nearest to the importer."""
        parts = name.split("/")
        # A Go import starts with its module's address, which is no folder here.
        starts: Iterable[int] = [0]
        if importer.endswith(".go"):
            starts = range(1, len(parts))
        elif parts[0] in _ROOTS:
            starts = [1]
        for start in starts:
            ending = "/".join(parts[start:])
            if found := self._files.get(f"/{ending}") or self._files.get(ending):
                return _nearest(found, importer)
        return []


def _nearest(paths: list[str], importer: str) -> list[str]:
    if len(paths) == 1:
        return paths
    shared = {path: len(posixpath.commonpath([path, importer])) for path in paths}
    most = max(shared.values())
    return [path for path in paths if shared[path] == most]
