"""Keeps a file whose replacement did not land, where nobody is going to ask for that again."""

from dataclasses import replace

from bot.edits.apply_edits import Applied
from bot.edits.parsed_reply import ParsedReply
from bot.edits.written_files import has_moved
from bot.tree import Tree


def without_half_moves(tree: Tree, reply: ParsedReply, applied: Applied) -> ParsedReply:
    """The reply with a fault in each deletion that has to wait for a hunk that failed.

    The replacement may share no line with the file, as when `setup.cfg` becomes `pyproject.toml`.
    """
    results = list(zip(reply.hunks, applied.verdicts, strict=not reply.exceeds))
    failed = [h for h, v in results if v.status in ("rejected", "refused") and h.kind != "delete"]
    failed = [h for h in failed if h.texts("+") or h.fault or h.source]
    if not failed:
        return reply
    kept = [file.data for path, file in applied.changes.items() if file and not tree.entry(path)]
    lost = ["\n".join(hunk.texts("+")).encode(errors="replace") for hunk in failed]
    target = f"`{failed[0].path}`" if failed[0].path else "another file"
    fault = f"It may be replaced by the edit of {target}, which did not land. Send both again."
    waiting = {
        n
        for n, (hunk, verdict) in enumerate(results)
        if (hunk.kind, verdict.status) == ("delete", "placed")
        and tree.entry(verdict.path)
        and not has_moved(tree.read(verdict.path), kept, lost)
    }
    hunks = (replace(h, fault=fault) if n in waiting else h for n, h in enumerate(reply.hunks))
    return replace(reply, hunks=tuple(hunks)) if waiting else reply
