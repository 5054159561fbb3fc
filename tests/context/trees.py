"""Small repositories in memory."""

from bot.config import Files
from bot.context import Scope
from bot.tree import File, MemoryTree

PRIVATE_KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEow1BAAKCAQEA7x" * 4 + "\n"


def tree_of(files):
    """Takes {path: text, bytes or File}."""

    def file(content):
        if isinstance(content, File):
            return content
        return File(content.encode() if isinstance(content, str) else content)

    return MemoryTree({path: file(content) for path, content in files.items()})


def scope_of(files, **settings):
    return Scope(tree_of(files), Files(**settings))


def paths(view):
    return [file.path for file in view.shown]


def functions(count, prefix="step"):
    """A long Python file in which each function takes five lines."""
    body = "    value = prepare(value)\n    value = finish(value)\n    return value\n\n"
    return "".join(f"def {prefix}_{n}(value):\n{body}" for n in range(count))


def crowd(suffix="py", count=60):
    """Unrelated files, so that a repository is too large to be shown whole."""
    return {f"lib/part{n}.{suffix}": functions(12, f"part{n}") for n in range(count)}
