"""Finds where the project itself is installed, so that Python can import the changed code."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

SITES = ("lib/python*/site-packages", "versions/*/lib/python*/site-packages")
LARGEST_RECORD = 4 << 20


@dataclass(frozen=True)
class LocalInstall:
    """A package that was installed from a folder of the checkout."""

    project: Path
    editable: bool
    compiled: bool

    @property
    def source(self) -> Path:
        return self.project / "src" if any(self.project.glob("src/**/*.py")) else self.project


def environments_near(root: Path, command: str) -> list[Path]:
    """The virtual environments at the root, and in any folder that the command names or enters."""
    named = (Path(os.path.normpath(word)) for word in set(re.findall(r"[\w./-]+", command)))
    inside = [path for path in named if not path.is_absolute() and ".." not in path.parts]
    folders = {root, *(root / up for path in inside for up in (path, *path.parents))}
    present = sorted(filter(os.path.isdir, folders))
    return [config.parent for folder in present for config in folder.glob("*/pyvenv.cfg")]


def installations(prefixes: Iterable[Path], checkout: Path) -> Iterator[LocalInstall]:
    for site in _sites(prefixes):
        for record in site.glob("*.dist-info/direct_url.json"):
            found = _installation(record)
            if found and found.project.is_relative_to(checkout):
                yield found


def shadowed_sources(prefixes: Iterable[Path], checkout: Path) -> list[Path]:
    """Source folders that `pip install .` hides behind a snapshot of the unchanged code.

    Compiled modules exist only in the installation, so their source cannot stand in for it.
    """
    found = installations(prefixes, checkout)
    return [one.source for one in found if not one.editable and not one.compiled]


def editable_sources(prefixes: list[Path], checkout: Path) -> list[Path]:
    """The folders of the checkout that `pip install -e .` points to."""
    lists = (file for site in _sites(prefixes) for file in site.glob("*.pth"))
    paths = (Path(os.path.normpath(line)) for file in lists for line in _text(file).splitlines())
    listed = [path for path in paths if path.is_relative_to(checkout)]
    return listed + [one.source for one in installations(prefixes, checkout) if one.editable]


def _sites(prefixes: Iterable[Path]) -> list[Path]:
    found = {site for prefix in prefixes for pattern in SITES for site in prefix.glob(pattern)}
    return sorted(found)


def _installation(record: Path) -> LocalInstall | None:
    """A command may have written the record, so it can hold anything."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        origin = json.loads(_text(record))
        return LocalInstall(
            project=Path(os.path.normpath(unquote(urlparse(origin["url"]).path))),
            editable=bool(origin["dir_info"].get("editable")),
            compiled=".so," in _text(record.with_name("RECORD")),
        )
    return None


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < LARGEST_RECORD:
            return path.read_text(errors="replace")
    return ""
