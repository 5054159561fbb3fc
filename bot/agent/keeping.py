"""Decides which of the files that a `run keep` script wrote become part of the change."""

from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename

from bot import edits
from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.line_ends import keep_line_ends
from bot.agent.placing import refusals, refuser, some, with_applied
from bot.agent.shell import Shell
from bot.run import ModelCommand
from bot.text.outbound import code
from bot.tree import EXECUTABLE, REGULAR, Changes, Tree

REPLACEMENT = "\ufffd".encode()


def keep(
    job: Job, shell: Shell, draft: Draft, script: str, command: ModelCommand, *, with_hunks: bool
) -> tuple[Draft, str]:
    """The draft with what the script has just written, and what to tell the model of that."""
    if command.exit_code is None:
        return draft, "Nothing was kept: a file may be half written."
    changes, new_files = shell.written(draft.tree), shell.new_files()
    if submodules := shell.lost_submodules(draft.tree):
        # That is refused. The rest would leave `.gitmodules` wrong, and commit the moved files.
        changes, new_files = dict.fromkeys(submodules), []
    if loss := _loss(draft.tree, changes, failed=command.exit_code != 0):
        return draft, f"Nothing was kept: {loss}"
    # A script that came with hunks was written before they were rejected, so it answers none.
    standing = draft.rejected if with_hunks else []
    rest = replace(draft, missing=tuple(v for v in draft.missing if v not in standing))
    draft, kept = _take_written(job, rest, script, changes, new_files)
    if draft.tree.id != rest.tree.id:
        draft = replace(draft, script_failed=command.exit_code != 0)
    return job.keep(replace(draft, missing=(*standing, *draft.missing))), kept


def _take_written(
    job: Job, draft: Draft, script: str, changes: Changes, new_files: Sequence[str]
) -> tuple[Draft, str]:
    scope, refusal = job.scope.at(draft.tree), refuser(job, draft)
    ignored = [path for path in new_files if path not in changes]
    carried = _carried_along(job, draft, changes)
    lost = {basename(path): path for path in ignored}

    def refuse(path: str) -> str | None:
        target = None if changes[path] else lost.get(basename(path))
        if target and not _has_arrived(draft.tree, changes, path):
            return f"It may have moved to `{target}`, which git ignores."
        # A file that the command's copy lacked would be replaced unseen.
        if draft.tree.entry(path):
            return refusal(path) or scope.hidden(path)
        if job.tools.workspace.is_unlisted(job.base, path):
            return "an untracked file is at this path"
        return refusal(path)

    own = {path: file for path, file in changes.items() if path not in carried}
    wanted, of_line_ends = keep_line_ends(draft.tree, _with_modes(draft.tree, own, script), script)
    applied = edits.admit(draft.tree, wanted, refuse=refuse)
    kept = [path if file else f"{path} (deleted)" for path, file in applied.changes.items()]
    lines = [f"Kept: {some(kept) or 'nothing'}", of_line_ends, refusals(applied.verdicts)]
    if ignored:
        lines.append(f"Not kept, as git ignores them: {some(ignored)}")
    if carried:
        paths = some([code(path) for path in carried])
        lines.append(f"Not kept, as git did not track them before the move: {paths}")
        job.note(f"A script's move leaves out what git did not track at the old place: {paths}.")
    if tracked := [code(path) for path in ignored if draft.tree.entry(path)]:
        job.note(f"What a script wrote to {some(tracked)} is left out: tracked, but git-ignored.")
    return with_applied(job, draft, applied), "\n".join(filter(None, lines))


def _with_modes(tree: Tree, changes: Changes, script: str) -> Changes:
    """`sed … a > t && mv t a` takes away the executable bit, and the model never sees that."""
    if "chmod" in script:
        return changes
    kept = dict(changes)
    for path, file in changes.items():
        if (
            file
            and (entry := tree.entry(path))
            and (entry.mode, file.mode) == (EXECUTABLE, REGULAR)
        ):
            kept[path] = replace(file, mode=EXECUTABLE)
            if file.data == tree.read(path):
                del kept[path]
    return kept


def _has_arrived(tree: Tree, changes: Changes, path: str) -> bool:
    """Whether a deleted file is in a new one of its name, and each deleted namesake can be too."""
    namesakes = {p: file for p, file in changes.items() if basename(p) == basename(path)}
    new = [file.data for p, file in namesakes.items() if file and not tree.entry(p)]
    gone = [p for p, file in namesakes.items() if not file]
    old = tree.read(path) if tree.entry(path) else b""
    return len(new) >= len(gone) and edits.has_moved(old, new, ())


def _carried_along(job: Job, draft: Draft, changes: Changes) -> list[str]:
    """New files that were a moved folder's ignored ones. Git may not ignore their new paths."""
    new = [path for path, file in changes.items() if file and not draft.tree.entry(path)]
    gone = [path for path, file in changes.items() if not file]
    moves = {_move(old, path) for old in gone for path in new if basename(old) == basename(path)}

    def is_untracked(path: str) -> bool:
        return not draft.tree.entry(path) and job.tools.workspace.is_unlisted(job.base, path)

    return [
        path
        for path in new
        if any(is_untracked(old + path[len(to) :]) for old, to in moves if path.startswith(to))
    ]


def _move(old: str, new: str) -> tuple[str, str]:
    """The folders in which two paths differ, each empty or ending in a slash."""
    before, after = old.split("/"), new.split("/")
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    return "/".join([*before, ""]), "/".join([*after, ""])


def _loss(tree: Tree, changes: Changes, *, failed: bool) -> str:
    """What a generator that did not work has destroyed. With no history, nothing brings it back.

    The exit code alone does not tell: a linter may fix and fail, and `gen > a; wc a` succeeds.
    """
    filled = {path for path in changes if (entry := tree.entry(path)) and entry.size}
    emptied = [path for path, file in changes.items() if path in filled and file and not file.data]
    if emptied := [path for path in emptied if not _only_marks_a_package(tree, path)]:
        return f"the script emptied {some(emptied)}. If that is meant, do it in a diff."
    if garbled := _garbled(tree, changes):
        return (
            f"the script destroyed characters of {some(garbled)}, which it read as UTF-8. "
            "Read and write such a file as bytes or as Latin-1, or leave it alone."
        )
    if not failed:
        return ""
    # A move loses nothing, and its script often ends in a grep for the old name, which fails.
    new = [file for path, file in changes.items() if file and path not in filled]
    moved = {line for file in new for line in file.data.splitlines()}
    for path in sorted(filled):
        file = changes[path]
        old, rest = tree.read(path), file.data if file else b""
        lines = set(old.splitlines())
        lost = (lines - moved).difference(rest.splitlines())
        if 2 * len(rest) < len(old) and 2 * len(lost) > len(lines):
            loss = f"deleted most of {path}" if file else f"deleted {path}"
            return f"the script {loss}, and then failed. If that is meant, make it succeed."
    return ""


def _garbled(tree: Tree, changes: Changes) -> list[str]:
    """Files in another encoding whose bytes were replaced or dropped, as by Node's `utf8`.

    The model cannot see that, since it is shown such bytes as replaced either way.
    """
    old = {path: tree.read(path) for path in changes if (e := tree.entry(path)) and e.size}
    new = {path: file.data for path, file in changes.items() if file}
    moved = b"\n".join(data for path, data in new.items() if path not in old)
    garbled = []
    for path, data in old.items():
        lines, now = set(data.splitlines()), new.get(path, moved)
        foreign = [line for line in lines if _as_utf8(line) != line]
        if foreign and b"\0" not in data and _as_utf8(now) == now:
            stripped = {_as_utf8(line) for line in foreign if _as_utf8(line).strip()} - lines
            if now.count(REPLACEMENT) > data.count(REPLACEMENT) or stripped & {*now.splitlines()}:
                garbled.append(path)
    return garbled


def _as_utf8(data: bytes) -> bytes:
    return data.decode(errors="ignore").encode()


def _only_marks_a_package(tree: Tree, path: str) -> bool:
    """A codemod that drops a header or an import leaves such a file empty, as it often is."""
    code = [line for line in tree.read(path).splitlines() if line.strip()[:1] not in (b"", b"#")]
    return basename(path) == "__init__.py" and len(code) <= 1
