"""Lists what a project's code has put in a sandbox's home folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
"""Where tools keep packages, builds and their own settings."""


def entries(home: Path) -> set[Path]:
    """One for each program that is not a known tool, so that none is left with half a cache."""
    return {path for path in _entries(home, home) if not TOOLS.fullmatch(path.name)}


def _entries(home: Path, folder: Path) -> Iterator[Path]:
    """A command has had the folder, so no link is followed."""
    with suppress(OSError):
        for path in list(folder.iterdir()):
            is_shared = path.relative_to(home).as_posix() in SHARED
            if is_shared and path.is_dir() and not path.is_symlink():
                yield from _entries(home, path)
            else:
                yield path
