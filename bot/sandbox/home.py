"""Takes out of a sandbox's home folder what one check made there, so that no other meets it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.disk import erase

SHARED = (".cache", ".config", ".local", ".local/share", ".local/state")
"""Folders in which each program has an entry of its own, as it has in the home folder."""
TOOLS = re.compile(
    r"""\.?(
      bin|lib|pip|pipx|uv|pypoetry|pdm|hatch|pipenv|virtualenvs?|pyenv|conda|mamba|pixi|rattler
    | pre-commit|black|pylint|pyright-python|matplotlib|fontconfig|numba|huggingface|torch
    | npm|npmrc|node|node-gyp|nvm|volta|pnpm|yarn|bun|deno|prisma|electron|mongodb-binaries
    | ms-playwright|puppeteer|Cypress|selenium|go|golangci-lint|staticcheck|cargo|rustup
    | m2|gradle|ivy2|sbt|coursier|kotlin|konan|android|dotnet|nuget|NuGet|bundle|gem|rubocop_cache
    | composer|hex|mix|stack|cabal|pub-cache|swiftpm|zig|bazel|bazelisk|conan2?|s?ccache|mise|asdf
    )(-(build|mod|store))?""",
    re.VERBOSE,
)
"""Where tools keep packages, builds and their own settings. These stay."""


@contextmanager
def tidied(home: Path) -> Iterator[None]:
    """An entry goes whole or not at all, so an unknown tool never finds half of its cache."""
    kept = set(_entries(home))
    yield
    for path in _entries(home):
        if path not in kept and not TOOLS.fullmatch(path.name):
            with suppress(OSError):
                if _is_shared(path, home):
                    path.rmdir()  # Only if it is empty by now.
                else:
                    erase(path)


def _entries(home: Path, folder: Path | None = None) -> Iterator[Path]:
    """A shared folder comes after what it holds."""
    with suppress(OSError):
        for path in list((folder or home).iterdir()):
            if _is_shared(path, home):
                yield from _entries(home, path)
            yield path


def _is_shared(path: Path, home: Path) -> bool:
    return path.relative_to(home).as_posix() in SHARED and not path.is_symlink() and path.is_dir()
