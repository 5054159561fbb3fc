"""`gpte demo`: the real pipeline on a bundled project, in a repository that is thrown away."""

import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bot import report
from bot.cli.api_keys import ENDPOINTS, environment
from bot.cli.consent import agree_on_checks, terminal_tools
from bot.cli.options import AsJson, Directory, Yes
from bot.cli.results import Results, show
from bot.cli.terminal import Terminal
from bot.config import Config, Price
from bot.errors import ModelError
from bot.models.protocol import Reply, Request
from bot.run import EXIT_CODES, Task
from bot.sandbox import NoSandbox, Unsandboxed
from bot.work import branch_names
from bot.work.journal import Journal
from bot.work.local_destinations import LocalBranch
from bot.work.orchestrator import Session, carry_out
from bot.work.signals import cancel_on_signals
from bot.workspace import Workspace
from bot.workspace.git import GitCommand

DATA = Path(__file__).parent / "data" / "demo"
BUDGET = 0.5
REPLAYING = (
    "No model is called: this demo replays bundled, model-written replies. File selection, "
    "patching, git and the tests are real."
)


class Replay:
    name = "demo/replay"

    def __init__(self) -> None:
        self._replies = iter(sorted(DATA.glob("reply-*.md")))

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if path := next(self._replies, None):
            return Reply(path.read_text(encoding="utf-8"), replayed=True)
        raise ModelError("The demo has no further reply.", "Run `gpte doctor` to check the set-up.")


def command(
    replay: Annotated[
        bool, typer.Option("--replay", help="Use the bundled replies even if a key is set.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    directory: Directory = Path(),
) -> None:
    terminal, results = Terminal(yes=yes, as_json=as_json), Results()
    env = environment([directory], terminal.say)
    replay = replay or not any(env.get(key) for key in ENDPOINTS)
    cancel_on_signals()
    journal = results.journal
    with (
        tempfile.TemporaryDirectory(prefix="gpte-demo-") as folder,
        journal.catching(Task(prompt="")),
    ):
        _solve(Path(folder, "shop"), env, terminal, journal, replay=replay)
    run = journal.result
    if terminal.as_json or run.outcome == "error":
        raise typer.Exit(show(results, terminal))
    terminal.plain("")
    terminal.diff(run.patch)
    terminal.plain(f"The pull request: {report.title(run)}\n")
    terminal.markdown(report.description(run))
    if replay:
        terminal.plain(f"\n{REPLAYING} Set an API key to use a real model.")
    raise typer.Exit(EXIT_CODES.get(run.outcome, 0))


def _solve(
    root: Path, env: dict[str, str], terminal: Terminal, journal: Journal, *, replay: bool
) -> None:
    terminal.say(
        REPLAYING if replay else f"Using a real model, for at most {report.dollars(BUDGET)}."
    )
    workspace = _repository(root)
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    free = {Replay.name: Price(input=0, output=0)}
    config = Config(test=f"{python} -m unittest", budget=BUDGET, prices=free)
    tools = terminal_tools(workspace, config, env, terminal, cache=False)
    if replay:
        model = Replay()
        tools = replace(tools, model=lambda role: model)
    if replay and isinstance(tools.sandbox, NoSandbox):
        terminal.say("There is no sandbox here. The bundled code is gpte's own, and runs without.")
        tools = replace(tools, sandbox=Unsandboxed(config.sandbox, workspace.root, env))
    tools = agree_on_checks(tools, workspace.tree("HEAD"), env, terminal)
    issue = (DATA / "issue.md").read_text(encoding="utf-8").strip()
    terminal.say(f"\nThe issue: {issue}\n")
    task = Task(prompt=issue, title=issue.partition("\n")[0])
    journal.redact = tools.redact
    carry_out(task, Session(tools, LocalBranch(workspace, branch_names.for_topic("demo")), journal))


def _repository(root: Path) -> Workspace:
    shutil.copytree(DATA / "project", root, ignore=shutil.ignore_patterns("__pycache__"))
    GitCommand(root)("init", "-q", "-b", "main")
    workspace = Workspace.adopt(root)
    workspace.move_branch("main", workspace.commit(workspace.snapshot(), [], "Add the shop"), None)
    return workspace
