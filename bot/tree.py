"""A read-only set of files. The pure packages see a repository only through this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol

# File modes, as git writes them.
REGULAR: Final = "100644"
EXECUTABLE: Final = "100755"
SYMLINK: Final = "120000"
SUBMODULE: Final = "160000"

LFS_POINTER: Final = b"version https://git-lfs"
"""How the text begins that git holds in place of a file in Git LFS."""


class Entry(NamedTuple):
    mode: str
    size: int


@dataclass(frozen=True)
class File:
    data: bytes
    mode: str = REGULAR


Changes = Mapping[str, File | None]
"""New contents by path; None deletes the file."""


class Tree(Protocol):
    """Paths are relative and use forward slashes. Folders are implied, never listed."""

    def paths(self) -> Iterable[str]: ...

    def entry(self, path: str) -> Entry | None: ...

    def read(self, path: str) -> bytes: ...

    def read_many(self, paths: Sequence[str]) -> Iterator[bytes]:
        """The contents in the order asked for, without holding them all in memory."""
        return map(self.read, paths)


@dataclass(frozen=True)
class MemoryTree(Tree):
    files: Mapping[str, File]

    def paths(self) -> Iterable[str]:
        return self.files.keys()

    def entry(self, path: str) -> Entry | None:
        file = self.files.get(path)
        return Entry(file.mode, len(file.data)) if file else None

    def read(self, path: str) -> bytes:
        return self.files[path].data
