"""What a code block with no diff header is: a diff, a file, or only talk."""

import re

from bot.edits.blocks import Fence, fence_in
from bot.edits.document import is_prose_file
from bot.edits.file_names import Exists

_SENTENCE = re.compile(r"[^\W\d_].*[.!?\u3002]\s*|[A-Z][a-z']* [a-z]+ .*")
TERMINAL = ("bash", "sh", "shell", "zsh", "console", "terminal", "output", "powershell", "cmd")


def is_bare_diff(fence: Fence, body: list[str], path: str | None, exists: Exists) -> bool:
    """Whether a block is a diff that has neither a header nor an `@@` line."""
    marks = {line[:1] for line in body}
    if fence.language in ("diff", "patch", "udiff"):
        return bool(marks & {"+", "-"}) or path is not None
    if path is None and fence.language not in ("", "text", "markdown", "md", *TERMINAL):
        return marks - {" ", ""} == {"+", "-"}
    if path is None or "+" not in marks:
        return False
    return marks <= {"+", "-", " ", ""} or (exists(path) and not is_prose_file(path))


def is_terminal(fence: Fence, path: str) -> bool:
    """Whether the block shows how to run the file, not what it holds."""
    name = path.rpartition("/")[2]
    script = re.search(r"^[^.]*$|^\.|\.(?:\w*sh|bat|cmd|ps1|env|example)$", name)
    return fence.language in TERMINAL and not script


def is_all_code(rest: list[str], path: str) -> bool:
    """Whether all that follows an unclosed fence is the file, and prose cannot have taken over."""
    body = [line for line in rest if line.strip()]
    if not body or is_prose_file(path) or any(map(fence_in, body)):
        return False
    return not any(map(_SENTENCE.fullmatch, body))
