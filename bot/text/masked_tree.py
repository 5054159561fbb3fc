"""Lets a model edit lines in which it was shown a mask for one of the job's own values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bot.text.secrets import MASK, Redactor
from bot.tree import Changes, Entry, Tree


@dataclass(frozen=True)
class MaskedTree(Tree):
    """A tree's files as the model saw them, such as settings with the test database's password.

    A file is masked only where that can be undone for certain: it holds one value, and no mask.
    """

    tree: Tree
    redactor: Redactor

    def paths(self) -> Iterable[str]:
        return self.tree.paths()

    def entry(self, path: str) -> Entry | None:
        return self.tree.entry(path)

    def read(self, path: str) -> bytes:
        data = self.tree.read(path)
        value = self._value_in(data)
        return data.replace(value, MASK.encode()) if value else data

    def unmasked(self, changes: Changes, renamed_from: Mapping[str, str]) -> Changes:
        """Each file gets back its own value, so no value can reach a file that lacked it.

        A file keeps its masks if it gains one that may stand for another secret.
        """
        result = dict(changes)
        for path, file in changes.items():
            source = renamed_from.get(path, path)
            before = self.tree.read(source) if file and self.tree.entry(source) else b""
            if not file or not (value := self._value_in(before)):
                continue
            gains = file.data.count(MASK.encode()) > before.count(value)
            if not gains or self.redactor.masked <= {value.decode()}:
                result[path] = replace(file, data=file.data.replace(MASK.encode(), value))
        return result

    def _value_in(self, data: bytes) -> bytes:
        values = self.redactor.values_in(data.decode(errors="replace"))
        if len(values) != 1 or MASK.encode() in data:
            return b""
        return values[0].encode()
