"""`gpte apply`: a reply from any chat window, applied to the work tree."""

import json
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, Directory

if TYPE_CHECKING:
    from bot.run import Verdict

ReplyFile = Annotated[Path, typer.Argument(metavar="FILE", help="The reply, or - for stdin.")]
Check = Annotated[bool, typer.Option("--check", help="Give the verdicts, but write nothing.")]

NO_EDITS = "The reply holds no edits. Ask for a unified diff, with the file's path in its header."


def command(
    file: ReplyFile, check: Check = False, directory: Directory = Path(), as_json: AsJson = False
) -> None:
    """Apply a model's reply to the work tree, with a verdict for each hunk."""
    from bot.work.apply_reply import apply_reply

    verdicts = apply_reply(directory, _read(file), check=check, refuse=_protection(directory))
    failed = [verdict for verdict in verdicts if verdict.status in ("rejected", "refused")]
    if as_json:
        print(json.dumps({"verdicts": [v.model_dump(exclude={"attempt"}) for v in verdicts]}))
    elif verdicts:
        print(*map(_row, verdicts), _total(verdicts, check), sep="\n")
    if not verdicts:
        print(NO_EDITS, file=sys.stderr)
    if failed or not verdicts:
        raise typer.Exit(1)


def _read(file: Path) -> str:
    from bot.cli.inputs import read_bytes
    from bot.edits import MAX_REPLY
    from bot.text.decoding import decode

    data = read_bytes(file, 4 * MAX_REPLY)  # No encoding takes more bytes for a character.
    # A diff that git wrote holds the files' own bytes and line ends, which must stay as they are.
    if data.startswith(b"diff --git ") and not data.partition(b"\n")[0].endswith(b"\r"):
        return data.decode(errors="surrogateescape")
    return decode(data, "The reply" if str(file) == "-" else str(file))


def _protection(directory: Path) -> Callable[[str], str | None]:
    """`files.protect` counts from the top of the repository, which may be further up."""
    from bot.config.loading import config_in_folder

    here = directory.resolve()
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    if not (patterns := config_in_folder(top).files.protect):
        return lambda path: None
    from bot.project.paths import matcher

    protected = matcher(patterns)

    def refuse(path: str) -> str | None:
        full = (here.relative_to(top) / path).as_posix()
        return "It is protected by `files.protect`." if protected(full) else None

    return refuse


def _row(verdict: "Verdict") -> str:
    from bot.text.invisible import printable

    place = " ".join(verdict.path.split()) + (f":{verdict.line}" if verdict.line else "")
    rows = [f"{verdict.status:<9}{place}  {verdict.reason}".rstrip()]
    if verdict.status == "rejected":
        for title, text in (("The hunk:", verdict.hunk), ("The closest lines:", verdict.closest)):
            if "\n" in text or (text and text is verdict.closest):
                lines = printable(text).split("\n")
                lines[20:] = [f"({len(lines) - 20} more lines)"] if len(lines) > 20 else []
                rows += [f"  {title}", *(f"    {line}" for line in lines)]
    return printable("\n".join(rows))


def _total(verdicts: "list[Verdict]", check: bool) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"{summary}." + (" Nothing was written." if check else "")
