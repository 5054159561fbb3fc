"""Hands over work that gpte could not push."""

import base64

from bot.report.layout import join
from bot.run import Run
from bot.text.outbound import block


def handover(run: Run, room: int, *, main: bool) -> str:
    """The held patches, and with `main` the run's own, in at most `room` characters."""
    own = _offer("The change", run.patch, "`patch`", room - 400) if main and run.patch else ""
    held = b"".join(file.patch for file in run.held)
    return join(own, (held and _offer("The part held back", held, "`held`", room - len(own))) or "")


def _offer(what: str, patch: bytes, key: str, room: int) -> str:
    if len(patch) < 4 * room:
        text = patch.decode(errors="replace")
        fenced, command = block(text, "diff"), "git apply gpte.patch"
        if f"diff\n{text}`" not in fenced or text.encode() != patch:
            # A page would alter these bytes: carriage returns, say, or one of gpte's markers.
            fenced = block(base64.encodebytes(patch).decode())
            command = "base64 -d < gpte.patch | git apply"
        offer = f"**{what}, as a patch.** Save it as `gpte.patch` and run `{command}`.\n\n{fenced}"
        if len(offer) <= room:
            return offer
    return (
        f"**{what} is too large to show as a patch.** "
        f"It is under {key} in the run record, which is the job's `run-file` output."
    )
