"""Commits made through the API, which GitHub signs."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from bot.errors import ForgeError
from bot.forge.api import Api, Purpose
from bot.forge.types import Json
from bot.tree import REGULAR, Changes, File

COMMIT = Purpose("create the commit", "contents: write")
INLINE_BYTES = 100_000


def create_tree(api: Api, root: str, base_tree: str, changes: Changes) -> str:
    def content(file: File | None) -> dict[str, str | None]:
        if file is None:
            return {"mode": REGULAR, "sha": None}
        # Text travels inside the tree, since GitHub allows only 80 writes a minute.
        with suppress(UnicodeDecodeError):
            if 0 < len(file.data) <= INLINE_BYTES and b"\0" not in file.data:
                return {"mode": file.mode, "content": file.data.decode()}
        blob = {"content": base64.b64encode(file.data).decode(), "encoding": "base64"}
        return {"mode": file.mode, "sha": _store(api, root, "blobs", blob)}

    entries = [{"path": path, "type": "blob", **content(file)} for path, file in changes.items()]
    if not entries:
        return base_tree
    return _store(api, root, "trees", {"base_tree": base_tree, "tree": entries})


def create_commit(api: Api, root: str, parents: Sequence[str], tree: str, message: str) -> str:
    # Naming an author or a committer would turn the signature off.
    body = {"message": message, "tree": tree, "parents": list(parents)}
    return _store(api, root, "commits", body)


def move(api: Api, root: str, branch: str, commit: str, *, new: bool) -> None:
    purpose = Purpose(f"move the branch {branch}", "contents: write")
    ref = f"heads/{quote(branch)}"

    def landed() -> bool:
        try:
            return bool(api.get(purpose, f"{root}/git/ref/{ref}")["object"]["sha"] == commit)
        except ForgeError as error:
            if error.status == 404:
                return False
            raise

    if new:
        body = {"ref": f"refs/heads/{branch}", "sha": commit}
        api.create(purpose, f"{root}/git/refs", body, landed)
    else:
        api.send(purpose, "PATCH", f"{root}/git/refs/{ref}", {"sha": commit, "force": False})


def _store(api: Api, root: str, kind: str, body: Json) -> str:
    # Sending any of these twice leaves at most an object that nothing refers to.
    return str(api.send(COMMIT, "POST", f"{root}/git/{kind}", body)["sha"])
