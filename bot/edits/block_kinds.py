"""What a code block with no diff header is: a diff, a file, a snippet for one, or only talk."""

import re

from bot.edits.blocks import Fence, fence_in
from bot.edits.document import is_prose_file
from bot.edits.file_names import Exists, path_in_sentence, path_line

_INSTRUCTION = re.compile(
    r"(?i)\b(?:add|append|chang|creat|edit|fix|insert|modif|put|replac|sav|updat)\w*\b.*:\W*$"
)
_SENTENCE = re.compile(r"[^\W\d_].*[.!?\u3002]\s*|[A-Z][a-z']* [a-z]+ .*")
_TERMINAL = ("bash", "sh", "shell", "zsh", "console", "terminal", "output", "powershell", "cmd")


def is_bare_diff(fence: Fence, body: list[str], path: str | None, exists: Exists) -> bool:
    """Whether a block is a diff that has neither a header nor an `@@` line."""
    marks = {line[:1] for line in body}
    if fence.language in ("diff", "patch", "udiff"):
        return bool(marks & {"+", "-"}) or path is not None
    if path is None or "+" not in marks:
        return False
    return marks <= {"+", "-", " ", ""} or (exists(path) and not is_prose_file(path))


def is_terminal(fence: Fence, path: str) -> bool:
    """Whether the block shows how to run the file, not what it holds."""
    name = path.rpartition("/")[2]
    script = re.search(r"^[^.]*$|^\.|\.(?:\w*sh|bat|cmd|ps1|env|example)$", name)
    return fence.language in _TERMINAL and not script


def snippet_for(sentence: str, body: list[str], exists: Exists, *, after_edits: bool) -> str | None:
    """The file that a block is offered as a change to, by the sentence above it or a comment."""
    for_reader = re.search(r"(?i)\b(?:your?|example|e\.g|would|could)\b", sentence)
    instructs = _INSTRUCTION.search(sentence) and not (for_reader and after_edits)
    path = path_in_sentence(sentence, exists) if instructs else None
    if body and body[0].startswith(("# ", "// ")) and not for_reader:
        return path_line(body[0], exists) or path
    return path


def is_all_code(rest: list[str], path: str) -> bool:
    """Whether all that follows an unclosed fence is the file, and prose cannot have taken over."""
    body = [line for line in rest if line.strip()]
    if not body or is_prose_file(path) or any(map(fence_in, body)):
        return False
    return not any(map(_SENTENCE.fullmatch, body))
