"""Makes trees, patches and commits in a local repository."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

from bot.disk import write_whole
from bot.errors import ConfigError, GitError
from bot.run import Person, Trailer
from bot.text.secrets import Redactor
from bot.tree import Changes
from bot.workspace.folder import Folder
from bot.workspace.git import GitCommand, GitTree
from bot.workspace.secret_files import SecretFiles
from bot.workspace.writing import not_written, write_change

GPTE = Person(name="gpte", email="41898282+github-actions[bot]@users.noreply.github.com")
NEVER_SNAPSHOT = (".env", ".env.*", ".gpte/", ".venv/", "__pycache__/", "node_modules/")
UNTRACKED = "?"
HUNK_HEADING = re.compile(rb"(?m)^(@@ \S+ \S+ @@) .*")
"""After `@@`, git quotes 80 bytes of a line further up. Part of a secret cannot be masked there."""


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    committer: str
    message: str

    def trailer(self, key: Trailer) -> str | None:
        found = re.findall(rf"^{key}: (.+)$", self.message.rpartition("\n\n")[2], re.MULTILINE)
        return found[-1] if found else None

    @property
    def began_as_gptes(self) -> bool:
        """Unlike `by_gpte`, this outlasts a rebase, which makes a person the committer."""
        return self.trailer(Trailer.OUTCOME) is not None

    @property
    def only_merges(self) -> bool:
        """Whether this commit of gpte's is a merge of the base branch. A refresh does more."""
        return len(self.parents) > 1 and not self.trailer(Trailer.TASK)

    @property
    def by_gpte(self) -> bool:
        """A commit that a person amended keeps the trailer, but has that person as committer."""
        committers = (GPTE.email, "noreply@github.com")
        return self.began_as_gptes and self.committer in committers


def standing(commits: Sequence[Commit]) -> list[Commit]:
    """The commits, newest first, without gpte's reverts and those that they undid."""
    kept: list[Commit] = []
    for commit in reversed(commits):
        undone = commit.trailer(Trailer.UNDO)
        if not undone:
            kept.append(commit)
            continue
        # A rebase changes every id. gpte only ever reverts the last of its own that stands.
        own = [other for other in kept if other.trailer(Trailer.OUTCOME)]
        for target in [other for other in kept if other.id == undone] or own[-1:]:
            kept.remove(target)
    return kept[::-1]


def _changed_paths(git: GitCommand, old: str, new: str) -> list[str]:
    if old == new:
        return []
    names = git("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    return names.decode(errors="replace").split("\0")[:-1]


class Workspace:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        self.git = GitCommand(root, (f"--git-dir={git_dir}", f"--work-tree={root}"))
        # Listing a large tree is slow, and a run comes back to the same few.
        self._tree: Callable[[str], GitTree] = lru_cache(4)(partial(GitTree, self.git))
        self._changed = lru_cache(16)(partial(_changed_paths, self.git))
        self.secret_files = SecretFiles(root, Redactor(()), {})
        self.left_out: dict[str, str] = {}
        """The uncommitted files that the last snapshot lacks as secret, each with the reason."""
        self.login: Mapping[str, str] = {}
        """Variables with which git may fetch what a partial clone lacks."""

    @classmethod
    def find(cls, directory: Path, *, any_owner: bool = False) -> "Workspace | None":
        """The repository that holds this folder, if there is one.

        Git refuses another user's, since its config can run programs. With `any_owner` it does not.
        """
        if not directory.is_dir():
            raise ConfigError(f"{directory} is not a folder.", "Check the path.")
        git = GitCommand(directory, ("-c", "safe.directory=*") if any_owner else ())
        done = git.attempt("rev-parse", "--show-toplevel", "--absolute-git-dir")
        if done.returncode == 0:
            root, git_dir = os.fsdecode(done.stdout).splitlines()
            return cls(Path(root), Path(git_dir))
        if b"not a git repository" in done.stderr:
            return None
        raise GitError(done.stderr.decode(errors="replace").strip(), "Then try again.")

    @classmethod
    def adopt(cls, directory: Path) -> "Workspace":
        """Any folder as a root. Unless it is a repository's top, `.gpte/` holds the objects."""
        root = directory.resolve()
        if (root / ".git").exists() and (found := cls.find(root)):
            return found
        git_dir = root / ".gpte"
        if not (git_dir / "HEAD").exists():
            GitCommand(root)("init", "-q", "--bare", "--template=", str(git_dir))
            write_whole(git_dir / ".gitignore", b"*\n")
        return cls(root, git_dir)

    @property
    def adopted(self) -> bool:
        return self.git_dir == self.root / ".gpte"

    @property
    def store(self) -> Path:
        """Where local run records, plans and cached replies are kept."""
        return self.git_dir / "gpte"

    def resolve(self, revision: str) -> str | None:
        done = self.git.attempt("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def tree(self, revision: str | None) -> GitTree:
        """The tree of a commit or tree id. None gives the empty tree."""
        if not revision:
            return self._tree(self.git.text("mktree"))
        if self._promisor:
            self._fetch_missing(revision, self._promisor)
        return self._tree(self.git.text("rev-parse", "--verify", f"{revision}^{{tree}}"))

    def withhold(self, job: Redactor, env: Mapping[str, str]) -> None:
        """Also count as secret an untracked file with one of the job's values, or its logins."""
        self.secret_files = SecretFiles(self.root, job, env)

    def snapshot(self) -> GitTree:
        """The work tree as git sees it, with its never committed files unless they are secret."""
        with self.index(None) as env:
            if (index := self.git_dir / "index").exists():
                shutil.copy2(index, env["GIT_INDEX_FILE"])
            excludes = [f"--exclude={pattern}" for pattern in NEVER_SNAPSHOT]
            listed = self.git("ls-files", "-ztmdo", "--exclude-standard", *excludes, env=env)
            files, self.left_out = [], self._staged_secrets(env)
            if staged := b"".join(os.fsencode(name) + b"\0" for name in self.left_out):
                self.git("update-index", "--force-remove", "-z", "--stdin", stdin=staged, env=env)
            for row in os.fsdecode(listed).split("\0")[:-1]:
                state, name = row.split(" ", 1)
                if state == UNTRACKED and (reason := self.secret_files.reason(name)):
                    self.left_out[name] = reason
                elif not (name.endswith("/") or name in self.left_out):
                    files.append(os.fsencode(name) + b"\0")
            update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self.git(*update, stdin=b"".join(files), env=env)
            return self._write_tree(env)

    def _staged_secrets(self, env: Mapping[str, str]) -> dict[str, str]:
        """The secret files that only the index has, with the reasons. A moved file is not new."""
        if not Path(env["GIT_INDEX_FILE"]).exists():
            return {}
        head = self.resolve("HEAD") or self.tree(None).id
        words = ("diff-index", "--cached", "-z", "--no-renames", "--diff-filter=AD", head, "--")
        fields = os.fsdecode(self.git(*words, env=env)).split("\0")[:-1]
        rows = dict(zip(fields[1::2], map(str.split, fields[::2]), strict=True))
        deleted = {old for _, _, old, _, status in rows.values() if status == "D"}

        def is_moved(name: str) -> bool:
            return self.git.attempt("hash-object", "--", name).stdout.decode().strip() in deleted

        new = (name for name, row in rows.items() if row[-1] == "A")
        reasons = ((name, self.secret_files.reason(name)) for name in new)
        return {name: reason for name, reason in reasons if reason and not is_moved(name)}

    def is_unlisted(self, base: GitTree, path: str) -> bool:
        """Whether the disk has a file at this path that `base` lacks, such as an ignored one."""
        return not base.entry(path) and Folder(self.root).entry(path) is not None

    def has_own_filter(self, paths: Sequence[str]) -> bool:
        """Whether attributes that are in no tree, such as the user's, speak of a path's filter."""
        if not paths:
            return False
        words = ("check-attr", "--cached", "-z", "--stdin", "filter")
        with self.index(None) as env:
            fields = self.git(*words, stdin="\0".join(paths).encode(), env=env).split(b"\0")
        return any(value != b"unspecified" for value in fields[2::3])

    def is_dirty(self) -> bool:
        return bool(self.git("status", "--porcelain", env={"GIT_OPTIONAL_LOCKS": "0"}))

    def change(self, tree: GitTree, changes: Changes) -> GitTree:
        blobs = {
            path: (file.mode, self.git.text("hash-object", "-w", "--stdin", stdin=file.data))
            for path, file in changes.items()
            if file
        }
        return self._update(tree, changes.keys() - blobs.keys(), blobs)

    def take(self, tree: GitTree, source: GitTree, paths: Sequence[str]) -> GitTree:
        """`tree`, with these paths as they are in `source`."""
        blobs = {
            path: (entry.mode, source.blob_id(path))
            for path in paths
            if (entry := source.entry(path))
        }
        return self._update(tree, set(paths) - blobs.keys(), blobs)

    def changed(self, old: GitTree, new: GitTree) -> list[str]:
        """The paths that differ. A rename gives both of its names."""
        return list(self._changed(old.id, new.id))

    def diff(self, old: GitTree, new: GitTree, paths: Sequence[str] = ()) -> bytes:
        words = ("diff-tree", "-r", "-p", "-M", "--binary", old.id, new.id, "--", *paths)
        return HUNK_HEADING.sub(rb"\1", self.git(*words, env={"GIT_LITERAL_PATHSPECS": "1"}))

    def apply(self, tree: GitTree, patch: bytes) -> GitTree:
        if not patch:
            return tree
        with self.index(tree) as env:
            self.git("apply", "--cached", "--whitespace=nowarn", stdin=patch, env=env)
            return self._write_tree(env)

    def write(self, old: GitTree, new: GitTree) -> GitTree:
        """Make this change in the work tree: all of it, or nothing if an edit is in the way.

        Returns the work tree's new state, which is `new` unless it had moved on from `old`.
        """
        present = self.snapshot()
        if present.id != old.id:
            # A patch whose lines were edited meanwhile would slide to others that look the same.
            new, conflicts = self.merge(old, present, new)
            if conflicts:
                raise not_written(f"in {conflicts[0]}, it meets changes of yours")
        write_change(self.git, present, new)
        return new

    def merge(self, base: GitTree, ours: GitTree, theirs: GitTree) -> tuple[GitTree, list[str]]:
        """A three-way merge, and the paths that conflict. Those hold conflict markers."""
        root = self.commit(base, [], "base")
        sides = [self.commit(tree, [root], "side") for tree in (ours, theirs)]
        # A checkout's own driver, such as the usual `ours`, would drop one side without a word.
        drivers = self.git.attempt("config", "--name-only", "--get-regexp", r"^merge\..*\.driver$")
        plain = [
            word
            for key in os.fsdecode(drivers.stdout).splitlines()
            for word in ("-c", f"{key}=git merge-file %A %O %B")
        ]
        done = GitCommand(self.root, (*self.git.options, *plain)).attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides
        )
        if done.returncode > 1 or not done.stdout:
            said = done.stderr.decode(errors="replace").strip()[:200]
            raise GitError(f"git could not merge: {said}", "This needs git 2.38 or later.")
        merged, *conflicts = done.stdout.decode(errors="replace").split("\0")[:-1]
        return self._tree(merged), conflicts

    def commit(
        self, tree: GitTree, parents: Sequence[str], message: str, author: Person = GPTE
    ) -> str:
        env = {
            "GIT_AUTHOR_NAME": author.name,
            "GIT_AUTHOR_EMAIL": author.email,
            "GIT_COMMITTER_NAME": GPTE.name,
            "GIT_COMMITTER_EMAIL": GPTE.email,
        }
        links = [word for parent in parents for word in ("-p", parent)]
        words = ("commit-tree", "--no-gpg-sign", tree.id, *links)
        return self.git.text(*words, stdin=message.encode(), env=env)

    def move_branch(self, name: str, commit: str, expected: str | None) -> None:
        """Fails unless the branch is at `expected`, or is new where that is None."""
        self.git("update-ref", f"refs/heads/{name}", commit, expected or "")

    def log(self, tip: str, *, since: str | None = None, limit: int = 1000) -> list[Commit]:
        """The branch's own commits, newest first, without those that `since` has."""
        span = [tip, f"^{since}"] if since else [tip]
        words = ("log", "-z", "--first-parent", "--no-show-signature", f"-n{limit}")
        rows = self.git.text(*words, "--format=%H%n%P%n%ce%n%B", *span, "--").split("\0")[:-1]
        fields = (row.split("\n", 3) for row in rows)
        return [Commit(sha, tuple(up.split()), who, text.strip()) for sha, up, who, text in fields]

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git.attempt("merge-base", one, other).stdout.decode().strip() or None

    def setting(self, key: str) -> str | None:
        return self.git.attempt("config", key).stdout.decode(errors="replace").strip() or None

    @cached_property
    def _promisor(self) -> str | None:
        """The remote that has what a partial clone lacks."""
        words = ("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", "true")
        keys = self.git.attempt(*words).stdout.decode(errors="replace").split()
        return keys[0].removeprefix("remote.").removesuffix(".promisor") if keys else None

    def _fetch_missing(self, revision: str, remote: str) -> None:
        """Left to itself, git would fetch one file at a time, and without the job's token."""
        fetch = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        # Told which commits are here, the server would assume that their files are too.
        git = GitCommand(self.root, (*self.git.options, "-c", "fetch.negotiationAlgorithm=noop"))
        tree = git.text("rev-parse", "--verify", f"{revision}^{{tree}}", env=self.login)
        asked: set[str] = set()
        while True:  # A folder that was missing may name files that are missing too.
            rows = git.text("rev-list", "--objects", "--missing=print", tree).splitlines()
            missing = {row[1:] for row in rows if row.startswith("?")} - asked
            if not missing:
                return
            asked |= missing
            ids = "".join(f"{name}\n" for name in missing).encode()
            git(*fetch, "--filter=blob:none", "--stdin", remote, stdin=ids, env=self.login)

    def _update(
        self, tree: GitTree, gone: set[str], blobs: Mapping[str, tuple[str, str]]
    ) -> GitTree:
        """`blobs` gives each path's mode and object id."""
        # Removals come first, so that a file can take the place of a folder.
        rows = [f"0 {'0' * len(tree.id)}\t{path}\0" for path in gone]
        rows += [f"{mode} {blob}\t{path}\0" for path, (mode, blob) in blobs.items()]
        if not rows:
            return tree
        with self.index(tree) as env:
            self.git("update-index", "-z", "--index-info", stdin="".join(rows).encode(), env=env)
            return self._write_tree(env)

    def _write_tree(self, env: Mapping[str, str]) -> GitTree:
        return self._tree(self.git.text("write-tree", env=env))

    @contextmanager
    def index(self, tree: GitTree | None) -> Iterator[dict[str, str]]:
        """The variables that make git use a temporary index, which holds this tree."""
        with tempfile.TemporaryDirectory(prefix="gpte-") as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            if tree:
                self.git("read-tree", tree.id, env=env)
            yield env
