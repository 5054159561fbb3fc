"""Pieces of Markdown whose size is bounded, however large the run."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from bot.text import outbound

Item = TypeVar("Item")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def name(text: str) -> str:
    """A path, a command or a test's name."""
    return outbound.code(clip(text, 160))


def names(texts: Sequence[str], limit: int = 5) -> str:
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(name, texts[:limit])) + more


def phrase(text: str, limit: int = 600) -> str:
    return _within(outbound.phrase, text, limit)


def prose(text: str, limit: int) -> str:
    return _within(outbound.prose, text, limit)


def _within(render: Callable[[str], str], text: str, limit: int) -> str:
    # The source is cut, never the result: a cut could open a code span or a fence.
    size = limit
    while len(result := render(clip(text, size))) > limit:
        size = size * 3 // 4
    return result


def output(text: str, limit: int) -> str:
    """A command's output. Runners put what matters at the end."""
    return outbound.block(text if len(text) <= limit else "…" + text[-limit:])


def rows(items: Sequence[Item], render: Callable[[Item], str], limit: int) -> str:
    """One line for each item, for as long as there is room."""
    lines: list[str] = []
    for item in items:
        line = render(item)
        limit -= len(line) + 1
        if limit < 0:
            lines.append(f"\n…and {len(items) - len(lines):,} more, in the run record.")
            break
        lines.append(line)
    return "\n".join(lines)


def folded(label: str, body: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{body}\n\n</details>" if body else ""


def join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
