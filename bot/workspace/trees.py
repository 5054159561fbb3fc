"""A git tree, read straight from the object store."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bot.errors import GitError
from bot.tree import Entry, Tree
from bot.workspace.command import GitCommand


class GitTree(Tree):
    def __init__(self, git: GitCommand, tree_id: str) -> None:
        self._git = git
        self.id = tree_id

    @cached_property
    def _rows(self) -> dict[str, tuple[Entry, str]]:
        rows = {}
        for row in self._git("ls-tree", "-r", "-l", "-z", self.id).split(b"\0")[:-1]:
            try:
                facts, path = row.decode().split("\t", 1)
            except UnicodeDecodeError:
                continue  # No model can name such a file. It stays in every tree made from this.
            mode, _, blob, size = facts.split()
            rows[path] = Entry(mode, int(size) if size.isdigit() else 0), blob
        return rows

    def paths(self) -> Iterable[str]:
        return self._rows.keys()

    def entry(self, path: str) -> Entry | None:
        row = self._rows.get(path)
        return row[0] if row else None

    def blob_id(self, path: str) -> str:
        return self._rows[path][1]

    def read(self, path: str) -> bytes:
        return self._git("cat-file", "blob", self.blob_id(path))

    def read_many(self, paths: Sequence[str]) -> Iterator[bytes]:
        # The ids go through a file, because git blocks on a pipe until its output is read.
        with tempfile.TemporaryFile() as ids:
            ids.write("".join(f"{self.blob_id(path)}\n" for path in paths).encode())
            ids.seek(0)
            with self._git.start("cat-file", "--batch", "--buffer", stdin=ids) as process:
                assert process.stdout
                for path in paths:
                    header = process.stdout.readline().split()
                    if len(header) != 3:
                        raise GitError(f"git cannot read {path}.", "Run `git fsck`.")
                    yield process.stdout.read(int(header[2]))
                    process.stdout.read(1)
