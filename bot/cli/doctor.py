"""`gpte doctor`: what would stop a run, and how to mend it. It changes nothing on GitHub."""

import json
import shlex
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from bot.agent.house_rules import HouseRules
from bot.agent.prompts import load_prompts
from bot.checks import Suites
from bot.cli.api_keys import environment
from bot.cli.init_templates import WORKFLOW_PATHS, label_condition
from bot.cli.live_call import LiveCall, call_live
from bot.cli.options import AsJson, Directory
from bot.config import Config, Role
from bot.context import Scope, select
from bot.errors import GpteError
from bot.forge.github import GitHub
from bot.forge.types import PULLS_SETTING
from bot.models.choose import model_name
from bot.models.prices import cost, is_estimated
from bot.models.providers import MANUAL, find_endpoint
from bot.project.ci_workflow import read_ci
from bot.project.detection import detected_commands
from bot.pulls.connection import connect
from bot.report import dollars
from bot.run import Evidence, Task, Usage
from bot.sandbox import choose_sandbox
from bot.sandbox.relay import closed_ports
from bot.text.decoding import decode
from bot.text.outbound import log
from bot.work import branch_names
from bot.work.checkout import Checkout, config_in_checkout
from bot.work.equip import redactor
from bot.workspace import Workspace
from bot.workspace.folder import Folder

Env = Mapping[str, str]
Say = Callable[[str], None]

FIRST_REPLY_TOKENS = 2000
OUTPUT_LINES = 20
NOT_FOUND = (
    "Correct it, or install what the command needs. If that is installed outside the usual "
    "places, show its folder with `sandbox.paths`."
)
REFUSED = "If the command should reach what gpte refused, add that to `sandbox.hosts`."
REMEDIES = {
    "setup": "Mend the command. If it needs a registry's login, pass that with `sandbox.env`.",
    "generate": "Mend the command. It runs without the network.",
    "format": "Mend the command, or what it finds. It runs without the network.",
    "lint": "Mend what it finds. Until then, only new problems count against a change.",
    "test": "Set `test` to the command that your CI runs, or mend the tests. If they pass outside "
    "the sandbox, install their packages in `setup`, and give them their services with "
    "`sandbox.ports`, their variables with `sandbox.env` and their files with `sandbox.paths`.",
}


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    output: str = ""
    """The end of what a failed command printed."""


def command(
    directory: Directory = Path(),
    as_json: AsJson = False,
    live: Annotated[
        bool, typer.Option("--live", help="Check only the model, with one tiny paid call.")
    ] = False,
) -> None:
    """Check the set-up, with a remedy for each problem. Spends nothing without --live."""

    def say(text: str) -> None:
        print(log(text), file=sys.stderr)

    workspace = Workspace.find(directory)
    root = workspace.root if workspace else directory.resolve()
    env = environment([directory, root], say)
    redact = redactor(env)
    tried = call_live(config_in_checkout(root), env) if live else None
    rows = []
    for diagnosis in _live(tried) if tried else examine(root, workspace, env, say):
        row = {key: log(redact(text)) for key, text in asdict(diagnosis).items()}
        rows.append(row)
        if not as_json:
            _print_row(row)
    healthy = all(row["status"] != "problem" for row in rows)
    report = {"report": log(redact(tried.bug_report))} if tried else {}
    if as_json:
        print(json.dumps({"ok": healthy, "checks": rows, **report}))
    elif report:
        print(f"\nFor a bug report, paste this:\n\n```text\n{report['report']}\n```")
    raise typer.Exit(0 if healthy else 1)


def _live(tried: LiveCall) -> Iterator[Diagnosis]:
    if tried.fault:
        yield Diagnosis("live", "problem", tried.fault.cause, tried.fault.remedy)
    if tried.result:
        yield Diagnosis("usage", "warning" if tried.fault else "ok", tried.result)
    for note in tried.notes:
        yield Diagnosis("note", "warning", note)


def _print_row(row: dict[str, str]) -> None:
    print("{status:8} {name:9} {detail}".format(**row), flush=True)
    for line in row["output"].splitlines():
        print(f"{'':18} | {line}")
    if row["remedy"]:
        print(f"{'':18} {row['remedy']}")


def examine(root: Path, workspace: Workspace | None, env: Env, say: Say) -> Iterator[Diagnosis]:
    try:
        config = config_in_checkout(root)
        load_prompts(Checkout(root))
        HouseRules(Checkout(root), config.files.exclude).everywhere()
    except GpteError as error:
        yield Diagnosis("config", "problem", error.cause, error.remedy)
        config = Config()
        say("The other checks use the default config.")
    else:
        yield Diagnosis("config", "ok", f"Valid, with a budget of {dollars(config.budget)} a run.")
    yield from _guarded("model", _models(config, env))
    yield from _guarded("workflow", _workflow(root, config))
    if not workspace:
        yield Diagnosis("git", "problem", f"{root} is not in a git repository.", "Run `git init`.")
        return
    yield from _guarded("files", _files(workspace, config))
    yield from _guarded("sandbox", _commands(workspace, config, env, say))
    yield from _guarded("github", _github(workspace, config, env))


def _guarded(name: str, diagnoses: Iterator[Diagnosis]) -> Iterator[Diagnosis]:
    """One check's failure does not hide the next check."""
    try:
        yield from diagnoses
    except GpteError as error:
        yield Diagnosis(name, "problem", error.cause, error.remedy)


def _models(config: Config, env: Env) -> Iterator[Diagnosis]:
    # A task may name its own model, and give its price.
    configs = [config, *map(config.for_task, config.tasks)]
    users: dict[str, Config] = {}
    for user in configs:
        for role in get_args(Role):
            users.setdefault(model_name(user, role, env), user)
    for name, user in users.items():
        yield Diagnosis("model", "ok", name)
        yield from _guarded("key", _key(name, env))
        yield _price(name, user)


def _key(name: str, env: Env) -> Iterator[Diagnosis]:
    if name != MANUAL and (endpoint := find_endpoint(name, env)).sign_in != "none":
        yield Diagnosis("key", "ok", f"Signs in with {endpoint.credential}. `--live` tries it.")


def _price(name: str, config: Config) -> Diagnosis:
    price = cost(name, Usage(input=config.files.tokens, output=FIRST_REPLY_TOKENS), config.prices)
    if price is None:
        detail = f"Price unknown for {name}, so a token ceiling stands in for the budget."
        remedy = f"Add `prices: {{{name}: {{input: N, output: N}}}}`, in dollars a million tokens."
        return Diagnosis("price", "warning", detail, remedy)
    detail = f"A call that shows {config.files.tokens:,} tokens costs about {dollars(price)}."
    if price > config.budget:
        return Diagnosis("price", "warning", detail, "Raise `budget`, or lower `files.tokens`.")
    if is_estimated(name, config.prices):
        remedy = f"That is a high estimate: {name} is not in the price table. Add it to `prices`."
        return Diagnosis("price", "warning", detail, remedy)
    return Diagnosis("price", "ok", detail)


def _workflow(root: Path, config: Config) -> Iterator[Diagnosis]:
    paths = (path for path in sorted(root.glob(".github/workflows/*.y*ml")) if path.is_file())
    texts = {path.name: decode(path.read_bytes(), path.name) for path in paths}
    ours = {name: text for name, text in texts.items() if "gpte" in (name + text).lower()}
    if not ours:
        yield Diagnosis(
            "workflow", "warning", f"{WORKFLOW_PATHS[0]} is missing.", "Run `gpte init`."
        )
    condition = label_condition(config.label)
    for name, text in ours.items():
        if "uses: OWNER/" in text:
            remedy = "Replace OWNER/gpte@REF with the repository that holds gpte, and a commit."
            yield Diagnosis("workflow", "problem", f"{name} holds a placeholder.", remedy)
        elif "github.event.label.name == '" in text and condition.lower() not in text.lower():
            detail = f"{name} does not start for the config's label."
            yield Diagnosis("workflow", "problem", detail, f"Put `{condition}` in the job's `if`.")
        else:
            yield Diagnosis("workflow", "ok", name)


def _files(workspace: Workspace, config: Config) -> Iterator[Diagnosis]:
    scope = Scope(workspace.snapshot(), config.files)
    view = select(scope, "", tokens=config.files.tokens)
    yield Diagnosis("files", "ok", f"{len(view.shown):,} would be shown for an empty prompt.")


def _commands(workspace: Workspace, config: Config, env: Env, say: Say) -> Iterator[Diagnosis]:
    tree = workspace.snapshot()
    if not config.test and not config.suites:
        detail = "No test command is set or detected, so changes are marked untested."
        if detected := detected_commands(tree):
            tests = " and ".join(f"`{test}`" for test in config.override(**detected).tests)
            detail = f"No test command is set. The action will use {tests}."
        yield Diagnosis("test", "warning", detail, "Set `test` in the config.")
    for name, suite in config.suites.items():
        if suite.folder and not any(path.startswith(f"{suite.folder}/") for path in tree.paths()):
            detail = f"There is no folder `{suite.path}`."
            yield Diagnosis("suite", "problem", detail, f"Correct `suites.{name}.path`.")
    sandbox = choose_sandbox(config.sandbox, workspace.root, env)
    if config.sandbox.kind == "none":
        detail = "There is none: generated code can read the job's secrets. No test was run here."
        yield Diagnosis("sandbox", "warning", detail, "Remove `sandbox: none` if you can.")
        return
    yield Diagnosis("sandbox", "ok", f"{type(sandbox).__name__} works.")
    if not config.commands:
        return
    task = Task(prompt="")
    with Suites(workspace, sandbox, config, task, before=tree, progress=say) as suites:
        _, evidence = suites.check(tree)
    lacking = _lacking(workspace.root, config, env)
    for part in evidence.parts:
        commands = config.suites.get(part.suite, config)
        results = list(_results(part, lacking, commands.generate))
        yield from results
        is_explained = any(result.status == "problem" for result in results)
        if part.verdict == "untested" and part.suite and not is_explained:
            detail = f"Changes in `{part.suite}` can end as untested."
            yield Diagnosis("suite", "problem" if commands.test else "warning", detail, part.reason)


def _results(evidence: Evidence, lacking: str, generate: str | None) -> Iterator[Diagnosis]:
    """`lacking` is what this machine is known not to give the commands."""
    step = "generate" if evidence.setup and evidence.setup.command == generate else "setup"
    checks = {step: evidence.setup, "format": evidence.format}
    checks |= {"lint": evidence.lint, "test": evidence.after}
    place = f"In `{evidence.suite}`, " if evidence.suite else ""
    for name, check in checks.items():
        if not check:
            continue
        subject = f"{place}`{check.command}`"
        lines = check.output.strip().split("\n")[-OUTPUT_LINES:]
        output = "\n".join(lines)
        if check.status == "passed" and closed_ports(check.output):
            detail = f"{subject} passes without reaching its service."
            yield Diagnosis(name, "problem", detail, lacking, output)
        elif check.status == "passed":
            yield Diagnosis(name, "ok", f"{subject} passes.")
        elif check.status == "timeout":
            detail = f"{subject} timed out after {check.seconds:,.0f} s."
            yield Diagnosis(name, "problem", detail, lacking or "Raise `timeout`.", output)
        elif check.status == "failed":
            detail = f"{subject} fails already: {lines[-1][:200]}"
            remedy = REMEDIES[name]
            if lacking and name not in ("format", "lint"):
                remedy = f"{lacking} If it still fails: {remedy}"
            remedy = REFUSED if "`sandbox.hosts`" in output else remedy
            yield Diagnosis(name, "problem", detail, remedy, output)
        elif check.exit_code in (126, 127):
            yield Diagnosis(name, "problem", f"{subject} cannot start.", NOT_FOUND, output)
        else:
            detail = f"{subject} checked nothing."
            yield Diagnosis(name, "problem", detail, lacking or evidence.reason, output)


def _lacking(root: Path, config: Config, env: Env) -> str:
    remedies = []
    if unset := [name for name in config.sandbox.env if name not in env]:
        remedies.append(f"Set {', '.join(unset)} here as the workflow does.")
    for port in config.sandbox.ports:
        try:
            socket.create_connection(("localhost", port), timeout=2).close()
        except OSError:
            remedies.append(f"Start the service on port {port}, where nothing listens now.")
    ports = read_ci(Folder(root)).ports
    if unlisted := [port for port in ports if port not in config.sandbox.ports]:
        remedies.append(f"Your CI has services. To reach them, add {unlisted} to `sandbox.ports`.")
    return " ".join(remedies)


def _github(workspace: Workspace, config: Config, env: Env) -> Iterator[Diagnosis]:
    if not (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")):
        detail = "Not checked, because GITHUB_TOKEN is not set."
        yield Diagnosis("github", "warning", detail, "Run `export GITHUB_TOKEN=$(gh auth token)`.")
        return
    link = connect(workspace, env)
    repository = link.github.repository()  # The API explains a bad token better than git does.
    base = config.pull_request.base or repository.default_branch
    head = workspace.resolve("HEAD")
    if not link.remote.tip(f"refs/heads/{base}"):
        detail = f"{link.repository} has no branch `{base}`."
        yield Diagnosis("github", "problem", detail, "Push it, or correct `pull_request.base`.")
    elif head and not link.remote.accepts_pushes(head, f"refs/heads/{branch_names.FOLDER}/doctor"):
        detail = f"The token cannot push to {link.repository}."
        yield Diagnosis("github", "problem", detail, "Give it `contents: write`.")
    else:
        yield Diagnosis("github", "ok", f"The token can use {link.repository}.")
    yield from _github_settings(link.github, config)


def _github_settings(github: GitHub, config: Config) -> Iterator[Diagnosis]:
    if github.lacks_label(config.label):
        remedy = f"Run `gh label create {shlex.quote(config.label)}`."
        yield Diagnosis("label", "warning", f"There is no label `{config.label}`.", remedy)
    remedy = f'Turn on "{PULLS_SETTING}" under Settings > Actions > General, or use an App token.'
    match github.actions_may_open_pulls():
        case True:
            yield Diagnosis("actions", "ok", "Actions may open pull requests.")
        case False:
            yield Diagnosis("actions", "problem", "Actions may not open pull requests.", remedy)
        case None:
            detail = "This token cannot see whether Actions may open pull requests."
            yield Diagnosis("actions", "warning", detail, remedy)
