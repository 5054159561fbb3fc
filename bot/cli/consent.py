"""A run's tools at a terminal, where nothing runs that the person did not name or agree to."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.agent import Tools
from bot.checks.probing import PRELUDE
from bot.cli.handover import exchange
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.errors import SandboxError
from bot.project.manifests import is_manifest
from bot.run import Run
from bot.sandbox import NoSandbox, Releasable, Result, Unsandboxed, explain_hidden, isolates
from bot.tree import Tree
from bot.work.checkout import Checkout
from bot.work.equip import equip, with_detected_test
from bot.workspace import Workspace

SCRIPT = "run.sh"
SCRIPT_SECONDS = 60


def terminal_tools(
    workspace: Workspace, config: Config, env: dict[str, str], terminal: Terminal, *, cache: bool
) -> Tools:
    def by_hand(prompt: str) -> str:
        with terminal.persons_turn():
            return exchange(workspace.store)(prompt)

    tools = equip(
        workspace,
        config,
        Checkout(workspace.root),
        env,
        exchange=by_hand,
        cache_folder=workspace.store / "cache" if cache else None,
    )
    terminal.redact = tools.redact
    models = (config.model, *(role.model for role in config.roles.values()))
    terminal.piped_answers = "manual" not in models
    return replace(tools, progress=terminal.say, on_text=terminal.receiving)


def agree_on_checks(
    tools: Tools, tree: Tree, env: dict[str, str], terminal: Terminal, *, also: str | None = None
) -> Tools:
    """Offers a detected test command, and asks before any command runs without a sandbox."""

    def accept(command: str) -> bool:
        if terminal.confirm(f"No test command is set. Test with `{command}`?"):
            return True
        terminal.say("The change will be untested. Pass --test COMMAND, or --yes to accept.")
        return False

    tools = with_detected_test(tools, tree, accept)
    config = tools.config
    commands = [also, *config.commands] if also else config.commands
    if commands and any(map(is_manifest, tree.paths())):
        commands.append("and the project's package manager, if dependencies must be installed")
    if not isinstance(missing := tools.sandbox, NoSandbox):
        return replace(tools, consent=_consent(tools, terminal))
    bare = Unsandboxed(config.sandbox, tools.workspace.root, env)
    if commands and _accepts_risk(missing, commands, terminal):
        return replace(tools, sandbox=bare)
    if not commands and terminal.interactive and not terminal.yes:
        return replace(tools, sandbox=AskFirst(bare, missing, terminal))
    return tools


def _consent(tools: Tools, terminal: Terminal) -> Callable[[str], bool] | None:
    """To the model's own commands. The person sees the first, and one answer holds for all."""
    if "commands" in tools.config.allow.model_fields_set or not isolates(tools.sandbox):
        return tools.consent
    if not (terminal.yes or terminal.interactive):
        terminal.say("The model may run no commands. Pass --yes, or set `allow.commands: true`.")
        return None
    answers: list[bool] = []

    def consent(script: str) -> bool:
        if not answers:
            terminal.say("".join(f"    {line}\n" for line in script.splitlines()))
            question = "Let the model run this and further commands, in the sandbox?"
            answers.append(terminal.confirm(question))
        return answers[0]

    return consent


@dataclass
class AskFirst:
    """For the commands that a model proposes, which a person must see before saying yes."""

    bare: Unsandboxed
    missing: NoSandbox
    terminal: Terminal
    answers: dict[str, bool] = field(default_factory=dict)
    isolates = False

    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        proposed = command.removeprefix(PRELUDE)  # That line is gpte's own.
        if proposed not in self.answers:
            self.answers[proposed] = _accepts_risk(self.missing, [proposed], self.terminal)
        if not self.answers[proposed]:
            raise SandboxError(self.missing.cause, self.missing.remedy)
        return self.bare.run(command, directory, timeout=timeout, network=network)

    def release(self, directory: Path) -> None:
        self.bare.release(directory)


def _accepts_risk(missing: NoSandbox, commands: Sequence[str], terminal: Terminal) -> bool:
    terminal.say("\n".join([str(missing), *(f"    {command}" for command in commands)]))
    return terminal.confirm("Run this on the model's code, with no protection for your files?")


def offer_script(runs: Sequence[Run], tools: Tools, terminal: Terminal) -> None:
    """Shows a new `run.sh`, and on a yes runs it on a copy of the project."""
    workspace, sandbox, config = tools.workspace, tools.sandbox, tools.config
    run = runs[-1]
    tree = workspace.tree(run.tree)
    if not tree.entry(SCRIPT) or workspace.tree(runs[0].base).entry(SCRIPT):
        return
    script = tree.read(SCRIPT).decode(errors="replace")
    terminal.say(f"\n{SCRIPT}:\n" + "".join(f"    {line}\n" for line in script.splitlines()))
    if isinstance(sandbox, NoSandbox):
        terminal.say(f"There is no sandbox to try it in. Read it, then run `bash {SCRIPT}`.")
        return
    network = config.sandbox.network or bool(run.evidence and run.evidence.setup)
    seconds = min(config.timeout, SCRIPT_SECONDS)
    place = f"in the sandbox, {'with' if network else 'without'} the network"
    place = "without a sandbox" if config.sandbox.kind == "none" else place
    if not terminal.confirm(f"Run it {place}, for up to {seconds:g} s?"):
        return
    with tempfile.TemporaryDirectory(prefix="gpte-", ignore_cleanup_errors=True) as folder:
        workspace.git("read-tree", tree.id, env=(index := {"GIT_INDEX_FILE": f"{folder}/index"}))
        workspace.git("checkout-index", "-a", f"--prefix={folder}/project/", env=index)
        copy = Path(folder, "project")
        try:
            result = sandbox.run(f"bash {SCRIPT}", copy, timeout=seconds, network=network)
            hidden = explain_hidden(sandbox, copy, result.output) if result.exit_code else {}
        finally:
            if isinstance(sandbox, Releasable):
                sandbox.release(copy)
    terminal.plain("\n".join([result.output[-20_000:].rstrip(), *hidden.values()]))
    ending = "was stopped" if result.exit_code is None else f"exited with {result.exit_code}"
    terminal.say(f"{SCRIPT} {ending}. To use the program, with input, run `bash {SCRIPT}`.")
