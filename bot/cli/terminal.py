"""Progress and questions on stderr, results on stdout. Text stays text on both."""

import json
import re
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.markdown import Markdown

from bot.text.outbound import log

CLEAR_LINE = "\r\x1b[K"
PIPE_SECONDS = 15
DIFF_LINES = 500
DIFF_STYLES = (
    (("diff --git", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"), "bold"),
    (("@@",), "cyan"),
    (("+",), "green"),
    (("-",), "red"),
)


class Terminal:
    def __init__(self, *, yes: bool = False, as_json: bool = False) -> None:
        self.yes = yes
        self.as_json = as_json
        self.interactive = bool(sys.stdin and sys.stdin.isatty())
        self.piped_answers = True
        """Whether a pipe on stdin may answer a question. Not if it carries a model's replies."""
        self.redact: Callable[[str], str] = str
        self._live = sys.stderr.isatty()
        self._received = 0
        self._status_shown = False
        self._quiet_since: float | None = None
        """When gpte last said what it does. None while it is the person's turn."""

    @contextmanager
    def ticking(self) -> Iterator[None]:
        """Keeps any wait from being silent: a running clock, or in a pipe a line now and then."""
        done = threading.Event()

        def tick() -> None:
            while not done.wait(1 if self._live else PIPE_SECONDS):
                self._show_wait()

        self._quiet_since = time.monotonic()
        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()
            self._clear_status()

    @contextmanager
    def persons_turn(self) -> Iterator[None]:
        self._quiet_since = None
        self._clear_status()
        try:
            yield
        finally:
            self._quiet_since = time.monotonic()

    def say(self, text: str) -> None:
        self._clear_status()
        self._received, self._quiet_since = 0, time.monotonic()
        self._to_stderr(f"{self._safe(text)}\n")

    def receiving(self, text: str) -> None:
        """Shows that a reply is arriving. Its text is not shown: it has not been redacted yet."""
        self._received += len(text)

    def confirm(self, question: str) -> bool:
        if self.yes:
            self.say(f"{question} Yes (--yes).")
            return True
        if not (self.interactive or self._answer_waiting()):
            self.say(f"{question} No: there is nobody to ask, and no --yes.")
            return False
        return self.ask(f"{question} [y/N]").lower() in ("y", "yes")

    def ask(self, question: str, *, default: str = "") -> str:
        """Enter gives the default. The end of the input, as from a closed terminal, does not."""
        with self.persons_turn():
            self._to_stderr(self._safe(question) + (" " if self.interactive else "\n"))
            line = sys.stdin.readline().encode(errors="replace").decode()
        return (line.strip() or default) if line else ""

    def markdown(self, text: str) -> None:
        """Rendered on a terminal, and as it is in a pipe."""
        console = self._console()
        if console.is_terminal:
            # As on GitHub, a folded section shows only its label.
            folded = re.sub(r"(?s)\n<details><summary>(.*?)<.*?\n</details>\n?", r"\n▸ \1", text)
            console.print(Markdown(self._safe(folded), hyperlinks=False))
        else:
            console.out(self._safe(text))

    def plain(self, text: str) -> None:
        self._console().out(self._safe(text))

    def data(self, value: object) -> None:
        print(json.dumps(value, indent=2))

    def diff(self, patch: bytes) -> None:
        console = self._console()
        text = patch.decode(errors="replace").replace("\r", "")
        lines = self._safe(text).removesuffix("\n").split("\n")
        for line in lines[:DIFF_LINES]:
            style = next((style for starts, style in DIFF_STYLES if line.startswith(starts)), None)
            console.out(line[:1000], style=style)
        if len(lines) > DIFF_LINES:
            console.out(f"…and {len(lines) - DIFF_LINES:,} more lines.")
        console.out("")

    def _show_wait(self) -> None:
        if self._quiet_since is None:
            return
        seconds = time.monotonic() - self._quiet_since
        status = f"  {seconds:.0f} s"
        if self._received:
            status += f", {self._received:,} characters received"
        if self._live and seconds >= 1:
            self._status_shown = True
            self._to_stderr(CLEAR_LINE + status)
        elif not self._live and seconds >= PIPE_SECONDS:
            self._to_stderr(f"  Still at it after {status.strip()}.\n")

    def _clear_status(self) -> None:
        if self._status_shown:
            self._status_shown = False
            self._to_stderr(CLEAR_LINE)

    def _console(self) -> Console:
        self._clear_status()
        return Console(stderr=self.as_json, highlight=False, markup=False, emoji=False)

    def _safe(self, text: str) -> str:
        encoding = sys.stdout.encoding
        return self.redact(log(text)).encode(encoding, "replace").decode(encoding)

    def _answer_waiting(self) -> bool:
        return bool(self.piped_answers and sys.stdin and select.select([sys.stdin], [], [], 0)[0])

    def _to_stderr(self, text: str) -> None:
        with suppress(OSError):  # A closed pipe must not cost the work that was paid for.
            print(text, end="", file=sys.stderr, flush=True)
