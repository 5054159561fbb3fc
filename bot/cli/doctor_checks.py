"""The checks behind `gpte doctor`. None calls a model, or changes anything on GitHub."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from bot.agent.prompts import load_prompts
from bot.checks import Checker
from bot.cli.init_files import WORKFLOW_PATHS, label_condition
from bot.config import Config, Role
from bot.config.loading import config_in_folder
from bot.context import Scope, select
from bot.errors import GpteError
from bot.forge.failures import PULLS_SETTING
from bot.forge.github import GitHub
from bot.models.choose import model_name
from bot.models.endpoint import find_endpoint
from bot.models.manual import MANUAL
from bot.models.prices import cost
from bot.project.detection import detect
from bot.pulls.connection import connect
from bot.run import Task, Usage
from bot.sandbox import Sandbox, choose_sandbox
from bot.text.decoding import decode
from bot.workspace import Workspace
from bot.workspace.folder import Folder

Env = Mapping[str, str]
Say = Callable[[str], None]

FIRST_REPLY_TOKENS = 2000


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""


def examine(root: Path, workspace: Workspace | None, env: Env, say: Say) -> Iterator[Finding]:
    try:
        config = config_in_folder(root)
        load_prompts(Folder(root))
    except GpteError as error:
        yield Finding("config", "problem", error.cause, error.remedy)
        config = Config()
        say("The other checks use the default config.")
    else:
        yield Finding("config", "ok", f"Valid, with a budget of ${config.budget:.2f} a run.")
    yield from _guarded("model", _models(config, env))
    yield from _guarded("workflow", _workflow(root, config))
    if not workspace:
        yield Finding("git", "problem", f"{root} is not in a git repository.", "Run `git init`.")
        return
    yield from _guarded("files", _files(workspace, config))
    yield from _guarded("sandbox", _commands(workspace, config, env, say))
    yield from _guarded("github", _github(workspace, config, env))


def _guarded(name: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """One check's failure does not hide the next check."""
    try:
        yield from findings
    except GpteError as error:
        yield Finding(name, "problem", error.cause, error.remedy)


def _models(config: Config, env: Env) -> Iterator[Finding]:
    # A task may name its own model, and give its price.
    configs = [config, *map(config.for_task, config.tasks)]
    users = {model_name(c, role, env): c for c in reversed(configs) for role in get_args(Role)}
    for name, user in users.items():
        yield Finding("model", "ok", name)
        yield from _guarded("key", _key(name, env))
        yield _price(name, user)


def _key(name: str, env: Env) -> Iterator[Finding]:
    if name != MANUAL and (endpoint := find_endpoint(name, env)).key:
        yield Finding("key", "ok", f"{endpoint.key_variable} is set. It was not tried.")


def _price(name: str, config: Config) -> Finding:
    dollars = cost(name, Usage(input=config.files.tokens, output=FIRST_REPLY_TOKENS), config.prices)
    if dollars is None:
        detail = f"Price unknown for {name}, so a token ceiling stands in for the budget."
        remedy = f"Add `prices: {{{name}: {{input: N, output: N}}}}`, in dollars a million tokens."
        return Finding("price", "warning", detail, remedy)
    detail = f"A call that shows {config.files.tokens:,} tokens costs about ${dollars:.2f}."
    if dollars > config.budget:
        return Finding("price", "warning", detail, "Raise `budget`, or lower `files.tokens`.")
    return Finding("price", "ok", detail)


def _workflow(root: Path, config: Config) -> Iterator[Finding]:
    paths = (path for path in sorted(root.glob(".github/workflows/*.y*ml")) if path.is_file())
    texts = {path.name: decode(path.read_bytes(), path.name) for path in paths}
    ours = {name: text for name, text in texts.items() if "gpte" in (name + text).lower()}
    if not ours:
        yield Finding("workflow", "warning", f"{WORKFLOW_PATHS[0]} is missing.", "Run `gpte init`.")
    condition = label_condition(config.label)
    for name, text in ours.items():
        if "uses: OWNER/" in text:
            remedy = "Replace OWNER/gpte@REF with the repository that holds gpte, and a commit."
            yield Finding("workflow", "problem", f"{name} holds a placeholder.", remedy)
        elif "github.event.label.name == '" in text and condition.lower() not in text.lower():
            detail = f"{name} does not start for the config's label."
            yield Finding("workflow", "problem", detail, f"Put `{condition}` in the job's `if`.")
        else:
            yield Finding("workflow", "ok", name)


def _files(workspace: Workspace, config: Config) -> Iterator[Finding]:
    scope = Scope(workspace.snapshot(), config.files)
    view = select(scope, "", tokens=config.files.tokens)
    yield Finding("files", "ok", f"{len(view.shown):,} would be shown for an empty prompt.")


def _commands(workspace: Workspace, config: Config, env: Env, say: Say) -> Iterator[Finding]:
    if not config.test:
        project = detect(workspace.snapshot())
        detail = "No test command is set or detected, so changes are marked untested."
        if project and project.test:
            detail = f"No test command is set. The action will use `{project.test}`."
        yield Finding("test", "warning", detail, "Set `test` in the config.")
    sandbox = choose_sandbox(config.sandbox, workspace.root, env)
    if config.sandbox.kind == "none":
        detail = "There is none: generated code can read the job's secrets. No test was run here."
        yield Finding("sandbox", "warning", detail, "Remove `sandbox: none` if you can.")
        return
    yield Finding("sandbox", "ok", f"{type(sandbox).__name__} works.")
    if config.test:
        say(f"Running `{config.test}` in the sandbox.")
        yield from _guarded("test", _tests(workspace, config, sandbox))


def _tests(workspace: Workspace, config: Config, sandbox: Sandbox) -> Iterator[Finding]:
    tree = workspace.snapshot()
    with Checker(workspace, sandbox, config, Task(prompt=""), before=tree) as checker:
        _, evidence = checker.check(tree)
    check = evidence.after
    if check and check.status == "passed":
        yield Finding("test", "ok", f"`{check.command}` passes.")
    elif check and check.status == "failed":
        detail = f"`{check.command}` fails already: {_last_line(check.output)}"
        remedy = "Mend the tests. If they pass outside the sandbox, see `sandbox.env` and `paths`."
        yield Finding("test", "problem", detail, remedy)
    else:
        remedy = "Correct `test`, `setup` or `timeout`, or install what the command needs."
        yield Finding("test", "problem", evidence.reason, remedy)


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:200]


def _github(workspace: Workspace, config: Config, env: Env) -> Iterator[Finding]:
    if not (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")):
        detail = "Not checked, because GITHUB_TOKEN is not set."
        yield Finding("github", "warning", detail, "Run `export GITHUB_TOKEN=$(gh auth token)`.")
        return
    link = connect(workspace, env)
    repository = link.github.repository()  # The API explains a bad token better than git does.
    base = config.pull_request.base or repository.default_branch
    head = workspace.resolve("HEAD")
    if not link.remote.tip(f"refs/heads/{base}"):
        detail = f"{link.repository} has no branch `{base}`."
        yield Finding("github", "problem", detail, "Push it, or correct `pull_request.base`.")
    elif head and not link.remote.accepts_pushes(head, "refs/heads/gpte/doctor"):
        detail = f"The token cannot push to {link.repository}."
        yield Finding("github", "problem", detail, "Give it `contents: write`.")
    else:
        yield Finding("github", "ok", f"The token can use {link.repository}.")
    yield from _github_settings(link.github, config)


def _github_settings(github: GitHub, config: Config) -> Iterator[Finding]:
    if github.lacks_label(config.label):
        remedy = f"Run `gh label create {shlex.quote(config.label)}`."
        yield Finding("label", "warning", f"There is no label `{config.label}`.", remedy)
    remedy = f'Turn on "{PULLS_SETTING}" under Settings > Actions > General, or use an App token.'
    match github.actions_may_open_pulls():
        case True:
            yield Finding("actions", "ok", "Actions may open pull requests.")
        case False:
            yield Finding("actions", "problem", "Actions may not open pull requests.", remedy)
        case None:
            detail = "This token cannot see whether Actions may open pull requests."
            yield Finding("actions", "warning", detail, remedy)
