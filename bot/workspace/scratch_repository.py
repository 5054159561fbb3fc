"""The repository that git on the host uses for a scratch copy. It lies out of commands' reach."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from bot.workspace.git import GitCommand, GitTree
from bot.workspace.repository import GPTE, Workspace


class ScratchRepository:
    def __init__(self, workspace: Workspace, folder: Path, copy: Path) -> None:
        """Creates it in `folder`, with `copy` as its work tree."""
        self._workspace, self._folder, self._copy = workspace, folder, copy
        self._head = ""
        self._assumed: set[str] = set()
        words = ("rev-parse", "--show-object-format", "--path-format=absolute", "--git-path")
        kind, self._objects = os.fsdecode(workspace.git(*words, "objects")).splitlines()
        init = ("init", "-q", "--bare", "--template=", "--initial-branch=main")
        # An image's git may be too old for reftable.
        plain = {"GIT_DEFAULT_REF_FORMAT": "files"}
        GitCommand(folder.parent)(*init, f"--object-format={kind}", folder.name, env=plain)
        with (folder / "config").open("a") as config:
            config.write(f"[core]\nbare = false\n[user]\nname = gpte\nemail = {GPTE.email}\n")
        # Tools such as setuptools-scm take the project's version from the nearest tag.
        described = workspace.git.attempt("describe", "--tags", "--abbrev=0")
        self._tag = os.fsdecode(described.stdout).strip()

    def check_out(self, tree: GitTree, paths: Iterable[str]) -> None:
        self._git("read-tree", "--reset", tree.id)
        self._git("checkout-index", "-fuz", "--stdin", names=paths)

    def assume_unchanged(self, paths: set[str]) -> None:
        self._assumed = paths
        if paths:
            self._git("update-index", "--assume-unchanged", "-z", "--stdin", names=paths)

    def commit(self, tree: GitTree, untracked: Iterable[str], folders: Iterable[str]) -> None:
        """Gives the copy a `.git` in which this tree is committed, and `untracked` are ignored.

        So is any folder with a name in `folders`. It has no history. The trees that were laid
        before are no past of the project's, and some are spoilt on purpose.
        """
        head = self._git("commit-tree", "-m", "Snapshot", tree.id).decode().strip()
        revisions = f"{head}\n^{self._head}^{{tree}}\n" if self._head else f"{head}\n"
        pack = str(self._folder / "objects/pack/pack")
        self._git("pack-objects", "-q", "--revs", "--window=0", pack, stdin=revisions.encode())
        updates = f"update refs/heads/main {head}\n"
        if self._tag:
            updates += f"update refs/tags/{self._tag} {head}\n"
        no_log = ("-c", "core.logAllRefUpdates=false")
        self._git(*no_log, "update-ref", "--stdin", stdin=os.fsencode(updates))
        self._head = head
        # The checkout may ignore these through files that the copy lacks.
        literal = (re.sub(r"[*?\[\\]", r"\\\g<0>", path) for path in untracked)
        patterns = [*(f"{name}/" for name in folders), *(f"/{path}" for path in literal)]
        (self._folder / "info").mkdir(exist_ok=True)
        (self._folder / "info/exclude").write_bytes(os.fsencode("\n".join(patterns)))
        shutil.copytree(self._folder, self._copy / ".git")

    def unignored(self, new: set[str]) -> set[str]:
        """Those of these untracked files that no rule ignores."""
        listed = self._git("ls-files", "-zo", "--exclude-standard", "--exclude=__pycache__/")
        found = set(os.fsdecode(listed).split("\0"))
        # Git lists only the folder where a generator ran `git init`, and none of its files.
        repositories = tuple(path for path in found if path.endswith("/"))
        inside = {p for p in new if p.startswith(repositories) and "/__pycache__/" not in p}
        return (new & found) | (inside - self._ignored(inside))

    def _ignored(self, paths: set[str]) -> set[str]:
        if not paths:
            return set()
        # The command fails unless one of its paths is ignored.
        with (self._folder / "info/exclude").open("a") as rules:
            rules.write("\n/.git\n")
        names = [f"./{path}" for path in (*paths, ".git")]
        listed = self._git("check-ignore", "--no-index", "-z", "--stdin", names=names)
        return {path.removeprefix("./") for path in os.fsdecode(listed).split("\0")}

    def record(self, tree: GitTree, written: set[str], gone: set[str]) -> GitTree:
        """The laid tree with these changes of the copy's, stored in the workspace."""
        if not written and not gone:
            return tree
        store = {"GIT_OBJECT_DIRECTORY": self._objects}
        self._git("update-index", "--force-remove", "-z", "--stdin", names=gone)
        if assumed := written & self._assumed:
            self._git("update-index", "--no-assume-unchanged", "-z", "--stdin", names=assumed)
        self._git("update-index", "--add", "--replace", "-z", "--stdin", names=written, env=store)
        return self._workspace.tree(self._git("write-tree", env=store).decode().strip())

    def _git(
        self,
        *words: str,
        names: Iterable[str] = (),
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
    ) -> bytes:
        """Without the user's settings, a hostile `.gitattributes` finds no filter to run."""
        git = GitCommand(self._copy, (f"--git-dir={self._folder}", "--work-tree=."))
        plain = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        plain["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{self._objects}"'
        stdin += b"".join(os.fsencode(name) + b"\0" for name in sorted(names))
        return git(*words, stdin=stdin, env=plain | (env or {}))
