"""Locking tools write down the registry that they used, which may be only the runner's."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_to_bytes

from bot.project.manifests import holds_requirements, is_lock_file, is_manifest, text_of
from bot.project.package_managers import COMPILED_BY
from bot.tree import EXECUTABLE, REGULAR, File, Tree

SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", ".pip-tools.toml", "pip.conf", "uv.toml")
PUBLIC = {"pypi.org", "registry.npmjs.org", "registry.yarnpkg.com", "codeload.github.com"}
INDEX_LINE = re.compile(
    rb"(?m)^(?:--(?:index-url|extra-index-url|trusted-host)|--find-links(?= +\w+://))"
    rb" +(\S+?)/?(?:\r?\n)+"
)
"""An option of a compiled file, with the blank lines after it."""
LOGIN = re.compile(rb"""(https?://)(?!git@)([^/\s"']+@)([\w.:-]+)""")
FETCHED_FROM = re.compile(
    rb"""\b(?:resolved|tarball|registry|index-url)["' :=]+https?://(?:[^/\s]+@)?([\w.:-]+)"""
)


def is_locked(tree: Tree, path: str) -> bool:
    """Whether this is a lock file or a compiled requirements file."""
    if is_lock_file(path):
        return True
    return holds_requirements(tree, path) and bool(COMPILED_BY.search(text_of(tree, path)))


def without_runners_settings(
    old: Tree, new: Tree, paths: Iterable[str], *, keep_indexes: bool = False
) -> dict[str, File]:
    """The locks that a command made from `old`, without logins and index options that it lacks.

    `keep_indexes` is for the maintainer's own commands, which may mean to add one.
    """
    locks = [path for path in paths if is_locked(new, path)]
    declared = _declared(new) if locks else b""
    files = {}
    for path in locks:
        was, made = _data(old, path), _data(new, path)
        data = _own_logins(made, declared + was)
        if not (keep_indexes or is_lock_file(path)):
            data = _own_indexes(data, was, declared + was)
        if data != made and (entry := new.entry(path)):
            files[path] = File(data, entry.mode)
    return files


def without_passed_logins(
    old: Tree, new: Tree, paths: Iterable[str], passed: Sequence[str]
) -> dict[str, File]:
    """The files that a command made from `old`, without the logins that these values gave it.

    Any other login stays, since a snapshot or a client may well hold a sample address.
    """
    values = [value.encode(errors="replace") for value in passed]
    secrets = {*values, *(_secret(url) for value in values for url in LOGIN.finditer(value))}
    files = {}
    for path in paths if passed else ():
        made = _data(new, path)
        given = {url[0] for url in LOGIN.finditer(made) if _secret(url) in secrets}
        if given and (entry := new.entry(path)):
            # A test service's login, as CI's workflow spells it out, is the project's own.
            workflows = (_data(old, p) for p in old.paths() if p.startswith(".github/workflows/"))
            others = (url[0] for url in LOGIN.finditer(made) if url[0] not in given)
            own = b"\n".join([_declared(old), _data(old, path), *workflows, *others])
            if (data := _own_logins(made, own)) != made:
                files[path] = File(data, entry.mode)
    return files


def _secret(url: re.Match[bytes]) -> bytes:
    """The password, or else the name, which is then a token."""
    name, _, password = url[2].removesuffix(b"@").partition(b":")
    return unquote_to_bytes(password or name)


def new_registries(old: Tree, new: Tree, path: str) -> list[str]:
    """The hosts that a lock has come to fetch from, although no file of the project names them."""
    was, now = (
        {host.decode() for host in FETCHED_FROM.findall(_data(tree, path))} for tree in (old, new)
    )
    # A public registry is news only where it takes another's place.
    gained = now - was if was - now - PUBLIC else now - was - PUBLIC
    declared = LOGIN.sub(rb"\1\3", _declared(new)) if gained else b""
    return sorted(host for host in gained if f"//{host}".encode() not in declared)


def _own_indexes(made: bytes, was: bytes, own: bytes) -> bytes:
    """The old file's options take the place of the first that came from elsewhere."""
    lost = [line[0] for line in INDEX_LINE.finditer(was) if line[0].strip() not in made]

    def kept(line: re.Match[bytes]) -> bytes:
        if line[1] in own:
            return line[0]
        restored = b"".join(lost)
        lost.clear()
        return restored

    return INDEX_LINE.sub(kept, made)


def _own_logins(data: bytes, own: bytes) -> bytes:
    """pip expands a login such as `${TOKEN}`, so that spelling is put back."""
    spelled: dict[bytes, bytes] = {
        host: login for _, login, host in LOGIN.findall(own) if b"${" in login
    }

    def kept(url: re.Match[bytes]) -> bytes:
        if url[0] in own or b"${" in url[2]:
            return url[0]
        return url[1] + spelled.get(url[3], b"") + url[3]

    return LOGIN.sub(kept, data)


def _declared(tree: Tree) -> bytes:
    def declares(path: str) -> bool:
        is_source = is_manifest(path) or path.endswith(".in")
        return (is_source and not is_locked(tree, path)) or posixpath.basename(path) in SETTINGS

    texts = (text_of(tree, path) for path in tree.paths() if declares(path))
    return "\n".join(texts).encode(errors="replace")


def _data(tree: Tree, path: str) -> bytes:
    """A lock can be larger than `text_of` reads."""
    entry = tree.entry(path)
    return tree.read(path) if entry and entry.mode in (REGULAR, EXECUTABLE) else b""
