"""Makes Python import the scratch copy where the project itself has been installed."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

SITES = ("lib/python*/site-packages", "versions/*/lib/python*/site-packages")


def python_path(prefixes: Iterable[Path], checkout: Path, *, editable: bool) -> list[Path]:
    """The checkout's source folders that an installation in one of these prefixes would hide.

    After `pip install .` the tests would import a snapshot of the unchanged code. With
    `editable`, the folders that `pip install -e .` points to are given too.
    """
    sites = {site for prefix in prefixes for pattern in SITES for site in prefix.glob(pattern)}
    found: list[Path] = []
    for site in sorted(sites):
        if editable:
            found += [Path(line) for pth in site.glob("*.pth") for line in _text(pth).splitlines()]
        found += _installed_from(site, editable=editable)
    inside = (Path(os.path.normpath(path)) for path in found)
    return list(dict.fromkeys(path for path in inside if path.is_relative_to(checkout)))


def _installed_from(site: Path, *, editable: bool) -> Iterator[Path]:
    for record in site.glob("*.dist-info/direct_url.json"):
        with suppress(ValueError, LookupError, TypeError, AttributeError, OSError, RecursionError):
            origin = json.loads(_text(record))
            # Compiled modules exist only in the installation, so the source cannot stand in.
            compiled = ".so," in _text(record.with_name("RECORD"))
            if editable if origin["dir_info"].get("editable") else not compiled:
                project = Path(unquote(urlparse(origin["url"]).path))
                yield project / "src" if any(project.glob("src/**/*.py")) else project


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < 1 << 22:
            return path.read_text(errors="replace")
    return ""
