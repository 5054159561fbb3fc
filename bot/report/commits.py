"""Titles and commit messages."""

import json
import re
import textwrap

from bot.report.layout import clip, join
from bot.run import Run, Trailer
from bot.text.outbound import GAP, plain

QUOTED_PATH = re.compile(r'"([\w./-]|\\u[0-9a-f]{4})+"', re.ASCII)


def title(run: Run) -> str:
    refresh = f"Refresh {run.task.name}" if run.task.name else ""
    choices = (run.title, run.task.title, run.task.prompt, refresh)
    return next(filter(None, (_line(text, 256) for text in choices)), "Apply gpte's change")


def mark_lost_rejects(run: Run, paths: list[str]) -> None:
    """The hunks of a deleted `.rej` file never landed either, and only the commit can say so."""
    run.state.pop(Trailer.MISSING, None)
    if paths:
        run.state[str(Trailer.MISSING)] = _listed(paths)


def commit_message(run: Run) -> str:
    fields = {str(key): value for key, value in run.trailers.items()}
    for key, gaps in ((Trailer.MISSING, run.missing), (Trailer.HELD, run.held)):
        own = list(dict.fromkeys(gap.path or "?" for gap in gaps))
        if paths := own + paths_in(fields.get(key)):
            fields[key] = _listed(paths)
    if run.mends:
        fields[Trailer.MENDS] = _listed(run.mends)
    if run.cut_short:
        fields[Trailer.CUT_SHORT] = "true"
    if person := run.task.requester:
        who, address = (re.sub(r"[<>]", "", text) for text in (person.name, person.email))
        fields["Co-authored-by"] = f"{plain(who)} <{address}>"
    subject = _line(run.title, 72) or _line(title(run), 72)
    # Wrapping can bring any word to the start of a line, so the text is made inert after it.
    body = plain("\n".join(map(_wrapped, clip(run.summary.strip(), 4000).splitlines())))
    last = "\n".join(f"{key}: {' '.join(value.split())}" for key, value in fields.items())
    return join(subject, body if body != subject else "", last) + "\n"


def _line(text: str, limit: int) -> str:
    first = plain(text[:2000]).strip().partition("\n")[0]
    return clip(plain(" ".join(re.sub(r"^#+ ", "", first).split())), limit)


def _wrapped(line: str) -> str:
    if line.startswith("---"):
        return ""  # git reads no trailers below such a line.
    if line.startswith((" ", "\t")):
        return line
    return textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)


def _listed(paths: list[str]) -> str:
    """Later runs act on this list, so it has every path, in a form that reads back exactly."""
    return ", ".join(map(_quoted, paths))


def _quoted(path: str) -> str:
    if path == " ".join(plain(path).split()) and not re.search('[,"]', path):
        return path
    pieces = (
        re.sub(r"[^\w./-]", lambda mark: f"\\u{ord(mark[0]):04x}", character)
        if character.isascii()
        else json.dumps(character)[1:-1]
        for character in path
    )
    return f'"{"".join(pieces)}"'


def paths_in(trailer: str | None) -> list[str]:
    paths = trailer.replace(GAP, "").split(", ") if trailer else []
    return [json.loads(path) if QUOTED_PATH.fullmatch(path) else path for path in paths]


def summary_in(message: str) -> str:
    """What stands between the subject and the trailers, unwrapped."""
    subject, *body = message.split("\n\n")[:-1] or [""]
    return re.sub(r"(?<=\S)\n(?![-*\s]|\d+\.)", " ", "\n\n".join(body)) or subject
