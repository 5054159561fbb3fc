"""What gpte never commits, whoever wrote it: the model, a formatter or a scaffolding tool."""

from collections.abc import Callable, Sequence

from bot.agent.job import Tools
from bot.agent.prompts import OVERRIDES
from bot.config import Settings
from bot.config.loading import CONFIG_PATHS, differs_only_in_commands
from bot.edits import has_moved
from bot.project.file_kinds import is_boilerplate, suffix_of
from bot.project.paths import matcher
from bot.run import Held, Verdict
from bot.text.secrets import MASK, adds_credential
from bot.tree import REGULAR, SUBMODULE, SYMLINK
from bot.workspace import GitTree
from bot.workspace.filters import unfiltered
from bot.workspace.lfs import damaged_pointers, invented_pointers, lacking_pointers, moving_across

BELONGS_IN_LFS = "it belongs in Git LFS, and gpte cannot turn a file into a pointer"
CROSSES_LFS = "it moves a file into or out of Git LFS, which gpte cannot convert"
EDITS_A_POINTER = "the change was made to its Git LFS pointer, and not to its contents"
INVENTS_A_POINTER = "it is a new Git LFS pointer, and gpte has no contents to upload for it"
WORKFLOWS = ".github/workflows/"


def protection(config: Settings) -> Callable[[str], str | None]:
    """A function that gives the reason why a path may not change."""
    protected = matcher(config.files.protect)
    own = matcher([f"/{path}" for path in (*CONFIG_PATHS, OVERRIDES.removesuffix("/prompts"))])

    def reason(path: str) -> str | None:
        if own(path.lower()):
            return "gpte never changes its own config or prompts"
        return "it is listed in `files.protect`" if protected(path) else None

    return reason


def hold_back(
    tools: Tools,
    base: GitTree,
    tree: GitTree,
    missing: Sequence[Verdict] = (),
    first: GitTree | None = None,
) -> tuple[GitTree, list[Held]]:
    """The tree without the changes that may not be committed, and those changes.

    `missing` has the hunks that did not land. `first` is the tree before the model's edits, if it
    made any: a merge or a revert may have brought pointers that the base lacks.
    """
    workspace, protected, held = tools.workspace, protection(tools.config), []
    paths = workspace.changed(base, tree)
    for_lfs = dict.fromkeys(moving_across(workspace, base, tree, paths), CROSSES_LFS)
    for_lfs |= dict.fromkeys(lacking_pointers(workspace, tree, paths), BELONGS_IN_LFS)
    damaged = damaged_pointers(workspace, base, tree, paths)
    invented = invented_pointers(workspace, (base, first or tree), tree, paths)
    filters = unfiltered(workspace, base, tree, paths)
    for path in paths:
        if kind := _credential(tools, base, tree, path):
            held.append(Held(path=path, reason=f"it adds a credential ({kind})"))
        elif path in filters:  # It may be secret, so it gets no patch either.
            cause = f"git's `{filters[path]}` filter must change it, or is not set up here"
            held.append(Held(path=path, reason=cause))
        elif path in damaged:
            # Applied, its patch would put the pointer's text in place of the file.
            held.append(Held(path=path, reason=EDITS_A_POINTER))
        elif path in invented:
            held.append(Held(path=path, reason=INVENTS_A_POINTER))
        elif _keeps_new_commands(tools.config, base, tree, path):
            continue
        elif reason := (
            protected(path)
            or _needs_a_person(tools.config, base, tree, path)
            or for_lfs.get(path)
            or _copies_the_mask(tools, base, tree, path)
        ):
            held.append(Held(path=path, reason=reason, patch=workspace.diff(base, tree, [path])))
    held += _half_moves(base, tree, paths, held, missing)
    return workspace.take(tree, base, [change.path for change in held]), held


def _half_moves(
    base: GitTree, tree: GitTree, paths: list[str], held: list[Held], missing: Sequence[Verdict]
) -> list[Held]:
    """The deletions whose other half is held back or did not land. Each would only lose a file."""
    gone = {path for path in paths if not tree.entry(path)} - {change.path for change in held}
    new = [change.path for change in held if not base.entry(change.path)]
    failed = [verdict for verdict in missing if _may_take(verdict)]
    if not gone or not (new or failed):
        return []
    kept = [_content(tree, path) for path in paths if not base.entry(path) and path not in new]
    lost = [_content(tree, path) for path in new] + [b"\n".join(_added(v)) for v in failed]
    found = []
    for path in sorted(gone):
        if has_moved(_content(base, path), kept, lost):
            continue
        targets = [f"{one}, which is held back" for one in new if _may_become(path, one)]
        others = (verdict.path or "an unnamed file" for verdict in failed if verdict.path != path)
        targets += [f"{other}, whose edit did not land" for other in others]
        if targets:
            reason = f"it would be deleted, and may have moved to {targets[0]}"
            found.append(Held(path=path, reason=reason))
    return found


def _may_take(verdict: Verdict) -> bool:
    """Whether a hunk was to put something in place. Like a placeholder, that may share no line."""
    if verdict.kind == "edit" and verdict.hunk:
        return bool(_added(verdict))
    return verdict.kind not in ("delete", "mode")


def _added(verdict: Verdict) -> list[bytes]:
    lines = verdict.hunk.encode(errors="replace").splitlines()
    return [line[1:].strip() for line in lines if line.startswith(b"+")]


def _may_become(old: str, new: str) -> bool:
    """A workflow can take the place of a script or of settings, but not of a page."""
    is_workflow = new.startswith(WORKFLOWS) and suffix_of(new) in ("yml", "yaml")
    return not (is_workflow and suffix_of(old) in ("md", "rst"))


def _keeps_new_commands(config: Settings, base: GitTree, tree: GitTree, path: str) -> bool:
    """The one change that gpte makes to its config: a new project's `setup` and `test`."""
    if path not in CONFIG_PATHS or not all(map(is_boilerplate, base.paths())):
        return False
    entry = tree.entry(path)
    if not entry or entry.mode != REGULAR or matcher(config.files.protect)(path):
        return False
    return differs_only_in_commands(_content(base, path), _content(tree, path))


def _needs_a_person(config: Settings, base: GitTree, tree: GitTree, path: str) -> str | None:
    if path.lower().startswith(WORKFLOWS) and not config.allow.workflows:
        return "workflow files need `allow.workflows`, and a token that may push them"
    modes = [entry.mode for entry in (base.entry(path), tree.entry(path)) if entry]
    if not modes:
        return "its name is not UTF-8"
    if SUBMODULE in modes:
        return "it is a submodule"
    if tree.entry(path) and modes[-1] == SYMLINK:
        target = tree.read(path)
        if target.startswith(b"/") or target.split(b"/").count(b"..") > path.count("/"):
            return "it is a link that may lead out of the repository"
    return None


def _credential(tools: Tools, base: GitTree, tree: GitTree, path: str) -> str | None:
    before, after = (_content(side, path) for side in (base, tree))
    if tools.redact.added_in(before, after):
        return "one of this job's secrets"
    return adds_credential(before, after)


def _copies_the_mask(tools: Tools, base: GitTree, tree: GitTree, path: str) -> str | None:
    """The model sees a mask in place of a secret, and may write the mask back."""
    if MASK in path and not base.entry(path) and tools.redact.masked:
        return f"its name has `{MASK}`, which the model may have seen in place of a secret"
    before, after = (_content(side, path) for side in (base, tree))
    gained = after.count(MASK.encode()) > before.count(MASK.encode())
    if gained and (tools.redact.masked or tools.redact.found_in(before)):
        return f"it gains `{MASK}`, which the model may have seen in place of a secret"
    return None


def _content(tree: GitTree, path: str) -> bytes:
    entry = tree.entry(path)
    return tree.read(path) if entry and entry.mode != SUBMODULE else b""
