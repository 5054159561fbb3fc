"""`gpte apply`: a reply from any chat window, applied to the work tree."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.inputs import read_bytes
from bot.cli.options import AsJson, Directory
from bot.edits import MAX_REPLY
from bot.run import Verdict
from bot.text.decoding import decode
from bot.text.invisible import printable
from bot.work.apply_reply import apply_reply

ReplyFile = Annotated[Path, typer.Argument(metavar="FILE", help="The reply, or - for stdin.")]
Check = Annotated[bool, typer.Option("--check", help="Give the verdicts, but write nothing.")]

QUOTED_LINES = 20
NO_EDITS = "The reply holds no edits. Ask for a unified diff, with the file's path in its header."


def command(
    file: ReplyFile, check: Check = False, directory: Directory = Path(), as_json: AsJson = False
) -> None:

    verdicts = apply_reply(directory, _read(file), check=check)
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

    data = read_bytes(file, 4 * MAX_REPLY)  # No encoding takes more bytes for a character.
    # A diff that git wrote holds the files' own bytes and line ends, which must stay as they are.
    if data.startswith(b"diff --git ") and not data.partition(b"\n")[0].endswith(b"\r"):
        return data.decode(errors="surrogateescape")
    return decode(data, "The reply" if str(file) == "-" else str(file))


def _row(verdict: Verdict) -> str:

    place = " ".join(verdict.path.split()) + (f":{verdict.line}" if verdict.line else "")
    rows = [f"{verdict.status:<9}{place}  {verdict.reason}".rstrip()]
    if verdict.status == "rejected" and "\n" in verdict.hunk:
        rows += _quoted("The hunk:", verdict.hunk)
    if verdict.status == "rejected" and verdict.closest:
        rows += _quoted("The closest lines:", verdict.closest)
    return printable("\n".join(rows))


def _quoted(title: str, text: str) -> list[str]:
    lines = printable(text).split("\n")
    if len(lines) > QUOTED_LINES:
        lines[QUOTED_LINES:] = [f"({len(lines) - QUOTED_LINES} more lines)"]
    return [f"  {title}", *(f"    {line}" for line in lines)]


def _total(verdicts: list[Verdict], check: bool) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"{summary}." + (" Nothing was written." if check else "")
