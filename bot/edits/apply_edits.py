"""Applies a reply to a tree, and gives every hunk a verdict."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from bot.edits import restated, target_files, whole_files
from bot.edits.document import Document, fold, printable
from bot.edits.file_names import BINARY
from bot.edits.hunk_order import Landing, patch
from bot.edits.hunks import (
    NO_PATH,
    AlreadyApplied,
    Doubtful,
    Duplicate,
    Harmless,
    Hunk,
    NoChange,
    Refused,
    Rejected,
)
from bot.edits.matching import NotFound
from bot.edits.moved_code import deletions_since, with_lazy_moves
from bot.edits.old_names import with_new_names
from bot.edits.parsed_reply import ParsedReply
from bot.edits.second_thoughts import ALTERNATIVE
from bot.edits.snippets import BESIDE_EDITS, NOT_AN_EDIT, ONLY_IF_MEANT, UNDER_TITLE
from bot.edits.target_files import MISSING, Overlay
from bot.edits.undone import undone
from bot.edits.unread import COMMAND, SET_OFF
from bot.project.file_kinds import is_code
from bot.run import Verdict
from bot.tree import EXECUTABLE, LFS_POINTER, REGULAR, SUBMODULE, SYMLINK, Changes, File, Tree

TWICE = "It overlaps an earlier edit of the same file. Send one or the other."
QUOTE = "It only quotes the file."
PERSONAL = "The file is ignored by git or named like a secret, so it is not replaced. Send a diff."
IN_LFS = "The file is in Git LFS, and gpte has only its pointer to edit."
ONLY_COPY = "Git does not have this file's contents. Commit them first, or delete it yourself."
ASIDES = (ALTERNATIVE, SET_OFF, COMMAND, BESIDE_EDITS, UNDER_TITLE, NOT_AN_EDIT)
"""The faults of what the reply does not offer as its edit. It is neither draft nor correction."""


@dataclass(frozen=True)
class Applied:
    changes: Changes
    verdicts: tuple[Verdict, ...]
    final: bool = True
    """The reply was neither cut off nor waiting for an answer, so it said all that it had to."""


def apply(
    tree: Tree,
    reply: ParsedReply,
    *,
    seen: Container[str] | None = None,
    refuse: Callable[[str], str | None] = lambda path: None,
    unlisted: Callable[[str], bool] = lambda path: False,
    personal: Callable[[str], bool] = lambda path: False,
    uncommitted: Callable[[str], bool] = lambda path: False,
    existed: Callable[[str], bool] = lambda path: False,
    first: Tree | None = None,
) -> Applied:
    """`seen` holds the files that the model saw in full, or is None if that is unknown.

    `refuse` gives the reason, if any, why a path must be left alone. `unlisted` says whether
    something that the tree does not list, such as an ignored file, is on disk at a path.
    `personal` says whether a file may hold a person's own values, which only a diff may change.
    `uncommitted` says whether deleting a file would lose the only copy of its contents.
    `existed` says whether a path had a file before the replies that came earlier.
    `first` is the tree to which the first of those was applied.
    """
    if reply.exceeds:
        reason = f"The reply has more than {reply.exceeds}. Split it up."
        return Applied({}, (Verdict(path="", status="refused", reason=reason),), final=False)
    files = Overlay(tree, unlisted, existed)
    application = _Application(files, seen, refuse, personal, uncommitted, first)
    verdicts = application.take(reply.hunks)
    return Applied(application.files.changes(), verdicts, reply.final)


class _Application:
    """Takes the hunks of one reply in order, and keeps what became of each."""

    def __init__(
        self,
        files: Overlay,
        seen: Container[str] | None,
        refuse: Callable[[str], str | None],
        personal: Callable[[str], bool],
        uncommitted: Callable[[str], bool],
        first: Tree | None,
    ) -> None:
        self.first, self.uncommitted = first, uncommitted
        self.files, self.seen, self.refuse, self.personal = files, seen, refuse, personal
        self.hunks: list[Hunk] = []
        self.results: dict[int, Landing] = {}
        self.queued: dict[str, list[int]] = {}
        """Edits wait here, so that a file's hunks are placed together."""
        self.unmoved: dict[tuple[str | None, str], Rejected] = {}
        """Renames that failed. The edits under them must fail too."""
        self.deleted: set[str] = set()
        """Files that the reply deletes in order to write them anew."""

    def take(self, hunks: Sequence[Hunk]) -> tuple[Verdict, ...]:
        self.hunks = list(with_new_names(hunks, lambda path: self._document(self._allowed(path))))
        drafts = self._drafts()
        earlier = deletions_since(self.first, self.files.tree)
        self.hunks = with_lazy_moves(self.hunks, self._lines, earlier)
        for n, hunk in enumerate(self.hunks):
            try:
                if n in drafts:
                    raise drafts[n]
                self._take(n, hunk)
            except Rejected as error:
                self.results[n] = error
                if hunk.kind in ("rename", "copy") and not isinstance(error, Harmless):
                    self.unmoved[hunk.source, hunk.path] = error
        for path in list(self.queued):
            self._flush(path)
        return tuple(_verdict(hunk, self.results[n]) for n, hunk in enumerate(self.hunks))

    def _drafts(self) -> dict[int, Rejected]:
        """Only a file that is edited in several blocks can have been written twice."""
        if len({hunk.block for hunk in self.hunks}) < 2:
            return {}
        usable: dict[int, Hunk] = {}
        blocks: dict[str, set[int]] = defaultdict(set)
        created: set[str] = set()
        for n, hunk in enumerate(self.hunks):
            with suppress(Rejected):
                named = replace(hunk, path=self._allowed(hunk.path or self._restated_path(hunk)))
                if named.path and hunk.fault not in ASIDES:
                    usable[n] = replace(named, path=self._resolved(named))
                    path = usable[n].path
                    if hunk.kind in restated.WHOLE:
                        created.add(path)
                    elif _could_create(hunk) and path not in created and not self.files.knows(path):
                        usable[n] = replace(usable[n], kind="create")
                    blocks[path].add(hunk.block)
        files: dict[str, Document | None] = {}
        for path in (path for path in blocks if len(blocks[path]) > 1):
            with suppress(Rejected):
                files[path] = self._document(path) if self.files.knows(path) else None
        drafts = restated.drafts(usable, files)
        standing = {n: hunk for n, hunk in usable.items() if n not in drafts and not hunk.fault}
        drafts |= undone(standing, files)
        redone = {usable[n].path for n in drafts}
        for n, hunk in usable.items():
            if hunk.path in redone:
                self.hunks[n] = hunk
        return drafts

    def _document(self, path: str) -> Document:
        return Document.decode(path, self.files.text(path).data)

    def _lines(self, path: str) -> list[str]:
        try:
            return self._document(self._allowed(path)).lines
        except Rejected:
            return []

    def _take(self, n: int, hunk: Hunk) -> None:
        if error := self.unmoved.get((hunk.source, hunk.path)):
            raise error
        if hunk.fault in (SET_OFF, COMMAND):
            raise Doubtful(hunk.fault)
        if not target_files.normal(hunk.path):
            if path := self._restated_path(hunk):
                shown = {fold(text) for h in self.hunks if h.path == path for text in h.old}
                is_same = {fold(text) for text in hunk.texts(" ")} <= {"", *shown}
                raise Duplicate() if is_same else Doubtful(f"{NO_PATH} {ONLY_IF_MEANT}")
            if self._named_changes and not hunk.fault and not _is_located(hunk):
                raise Doubtful(f"{NO_PATH} {ONLY_IF_MEANT}")
            raise Rejected(hunk.fault or NO_PATH)
        if hunk.fault in (BESIDE_EDITS, UNDER_TITLE):
            raise Harmless(QUOTE) if self._is_quote(hunk) else Doubtful(hunk.fault)
        hunk = self.hunks[n] = replace(hunk, path=self._allowed(hunk.path))
        hunk = self.hunks[n] = replace(hunk, path=self._resolved(hunk))
        if hunk.dismissed:
            raise restated.Withdrawn("dismiss an earlier diff, which may be this one")
        path = hunk.path
        _check_content(hunk)
        if (_could_create(hunk) or hunk.kind == "whole") and not self.files.knows(path):
            self._check_is_new(hunk)
        if _could_create(hunk) and self.files.current(path) is None:
            hunk = self.hunks[n] = replace(hunk, kind="create")
        if hunk.kind == "edit":
            self.files.text(path)
            self.queued.setdefault(path, []).append(n)
            return
        self._flush(path)
        if hunk.kind == "delete":
            self._delete(hunk, later=self.hunks[n + 1 :])
        elif hunk.kind == "mode":
            self._set_mode(hunk)
        elif hunk.kind in ("rename", "copy"):
            self._move(hunk)
        else:
            self._write(hunk)
        self.results[n] = 0

    def _is_quote(self, hunk: Hunk) -> bool:
        """Whether a code block that nobody called a change shows only what its file has or had."""
        try:
            path = self._resolved(replace(hunk, path=self._allowed(hunk.path)))
            if hunk.fault != UNDER_TITLE and path not in self._edited:
                return False
            before = self._document(path)
            self._flush(path)
            return before.holds(hunk.new) or self._document(path).holds(hunk.new)
        except Rejected:
            return False

    def _check_is_new(self, hunk: Hunk) -> None:
        """Code that is not declared a new file may be meant for one that it names in part."""
        if not is_code(hunk.path):
            return
        named = [path for path in self.files.completions(hunk.path) if self.files.tree.entry(path)]
        first = next((text for text in hunk.new if text.strip()), "")
        goes_on = bool(first) and (first != hunk.new[0] or first.startswith(("  ", "\t")))
        # In a run, the model is shown every path in full.
        if named and (goes_on or self.seen is None):
            raise Rejected(f"{MISSING} Send a diff against `{named[0]}`, or a new-file diff.")
        if goes_on and hunk.kind == "edit" and not (hunk.span and hunk.span.start == 0):
            raise Rejected(f"{MISSING} To create it, send a new-file diff.")

    def _restated_path(self, hunk: Hunk) -> str:
        """For a diff without a path, the file whose hunks make all the same changes, if any."""
        shown = _changed_lines(hunk)
        named = self._named_changes.items()
        return next((path for path, changed in named if shown and shown <= changed), "")

    @cached_property
    def _named_changes(self) -> dict[str, set[tuple[str, str]]]:
        changed: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for hunk in self.hunks:
            if hunk.path:
                changed[hunk.path] |= _changed_lines(hunk)
        return changed

    @cached_property
    def _edited(self) -> set[str]:
        return {target_files.normal(hunk.path) for hunk in self.hunks if hunk.kind == "edit"}

    def _allowed(self, name: str) -> str:
        path = target_files.normal(name)
        target_files.check_name(path)
        target_files.check_place(self.files.tree, path)
        if reason := self.refuse(path):
            raise Refused(reason)
        return path

    def _resolved(self, hunk: Hunk) -> str:
        """A path that names no file may be the end of one that does."""
        path = hunk.path
        creates = _could_create(hunk) and hunk.fault != UNDER_TITLE
        explicit = creates or hunk.kind in ("create", "rename", "copy")
        if explicit or self.files.knows(path):
            return path
        found = self.files.completions(path)
        if hunk.kind == "whole":
            found = [name for name in found[:20] if self._is_version_of(name, hunk)]
        if not found:
            return path
        if hunk.kind == "delete" and not hunk.lines:
            raise Rejected(f"{MISSING} To delete `{found[0]}`, give its path in full.")
        return self._allowed(target_files.only(found))

    def _is_version_of(self, path: str, hunk: Hunk) -> bool:
        try:
            return whole_files.resembles(self._document(self._allowed(path)), hunk)
        except Rejected:
            return False

    def _flush(self, path: str) -> None:
        if numbers := self.queued.pop(path, None):
            file = self.files.text(path)
            document, hunks = self._document(path), [self.hunks[n] for n in numbers]
            document, results = patch(document, hunks, self._first_version(path))
            if file.data.startswith(LFS_POINTER):
                results = [Refused(IN_LFS) if isinstance(r, NotFound) else r for r in results]
            self.results.update(zip(numbers, results, strict=True))
            if any(isinstance(result, int) for result in results):
                self.files.put(path, File(document.encode(), file.mode))

    def _first_version(self, path: str) -> Document | None:
        """The file before the replies that came earlier, if they changed it."""
        if self.first is None:
            return None
        data = self.first.read(path) if self.first.entry(path) else b""
        now = self.files.original(path)
        return None if data == (now.data if now else b"") else Document.decode(path, data)

    def _write(self, hunk: Hunk) -> None:
        path = hunk.path
        if self.files.current(path) is None:
            self.files.check_room(path)
            self.files.put(path, File(whole_files.new_file(hunk), hunk.mode or REGULAR))
            return
        file, original = self.files.text(path), self.files.original(path)
        seen = None
        if self.seen is not None and original is not None:
            seen = path in self.seen
        before = Document.decode(path, (original or file).data)
        if path in self._edited and before.holds(hunk.new):
            raise Harmless(QUOTE)
        try:
            document = whole_files.rewritten(
                self._document(path), hunk, seen=seen, deleted=path in self.deleted
            )
        except Rejected as error:
            may_explain = len(self.hunks) > 1 and hunk.kind == "whole" and path not in self.deleted
            if may_explain and error.status == "rejected" and before.holds(hunk.new):
                raise Doubtful(UNDER_TITLE) from error
            raise
        if original is None or file.data != original.data:
            raise Rejected(TWICE)
        if before.filled and self.personal(path):
            raise Rejected(PERSONAL)
        self.files.put(
            path, File(document.encode(), EXECUTABLE if hunk.mode == EXECUTABLE else file.mode)
        )

    def _delete(self, hunk: Hunk, later: Sequence[Hunk]) -> None:
        if self.files.current(hunk.path) is None:
            self.files.check_is_deleted(hunk.path)
            raise Harmless("It is already deleted.")
        document = self._document(hunk.path)
        whole_files.check_deletion(document, hunk)
        # Otherwise this would get round the rules for replacing a file, or lose it for nothing.
        if any(
            h.kind in ("create", "whole") and target_files.normal(h.path) == hunk.path
            for h in later
        ):
            self.deleted.add(hunk.path)
            raise Harmless("A later hunk gives the file anew.")
        if not whole_files.lists_all(document, hunk) and self.uncommitted(hunk.path):
            raise Refused(ONLY_COPY)
        self.files.put(hunk.path, None)

    def _set_mode(self, hunk: Hunk) -> None:
        file = self.files.text(hunk.path)
        if file.mode == hunk.mode:
            raise NoChange()
        self.files.put(hunk.path, File(file.data, hunk.mode or file.mode))

    def _move(self, hunk: Hunk) -> None:
        source = self._allowed(hunk.source or "")
        self._flush(source)
        if self.files.current(hunk.path) is not None:
            if source == hunk.path or self._has_arrived(source, hunk.path):
                raise AlreadyApplied()
            if self.files.current(source) is None:
                raise Rejected(f"`{source}` does not exist, and `{hunk.path}` does.")
            raise Rejected(f"`{source}` cannot take the place of a file that exists.")
        file = self.files.text(source)
        self.files.check_room(hunk.path, leaving=source if hunk.kind == "rename" else "")
        if hunk.kind == "rename":
            self.files.put(source, None)
            self.files.put(hunk.path, file)
        else:
            self.files.put(hunk.path, self.files.original(source) or file)

    def _has_arrived(self, source: str, path: str) -> bool:
        """Whether the reply or the run took the source away, and put a new file at the path."""
        before, file = self.first or self.files.tree, self.files.current(path)
        if not file or self.files.current(source) or not before.entry(source):
            return False
        return not before.entry(path) or file.data == before.read(source)


def _changed_lines(hunk: Hunk) -> set[tuple[str, str]]:
    return {(line.op, fold(line.text)) for line in hunk.lines if line.op != " "}


def _is_located(hunk: Hunk) -> bool:
    """Whether it shows where it goes, as a test's output or a sketch of a change does not."""
    return bool(hunk.span or hunk.headings or hunk.texts(" "))


def _could_create(hunk: Hunk) -> bool:
    """Whether it only adds lines, and says nothing of a place in an existing file."""
    located = hunk.headings or hunk.at_end or (hunk.span and hunk.span.start > 1)
    return hunk.kind == "edit" and not hunk.old and not located


def _check_content(hunk: Hunk) -> None:
    if hunk.mode == BINARY or any("\0" in text for text in hunk.texts("+")):
        raise Refused("The change is binary.")
    if hunk.mode in (SYMLINK, SUBMODULE):
        raise Refused("It makes a symbolic link or a submodule.")
    if hunk.mode not in (None, REGULAR, EXECUTABLE):
        raise Rejected(f"The mode must be {REGULAR} or {EXECUTABLE}.")
    if hunk.fault == ALTERNATIVE:
        raise Doubtful(hunk.fault)
    if hunk.fault:
        raise Rejected(hunk.fault)


def _verdict(hunk: Hunk, result: Landing) -> Verdict:
    verdict = Verdict(
        path=printable(hunk.path[: target_files.MAX_PATH]),
        status="placed",
        hunk=printable(hunk.as_diff()),
        kind=hunk.kind,
        source=printable(hunk.source or "")[: target_files.MAX_PATH],
    )
    if isinstance(result, int):
        return verdict.model_copy(update={"line": result or None})
    why = {"status": result.status, "reason": printable(result.reason), "cause": result.cause}
    return verdict.model_copy(update=why | {"closest": result.closest})
