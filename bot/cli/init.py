"""`gpte init`: writes the config and the workflow, and says what is left to do on GitHub."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from urllib.request import url2pathname

import typer

from bot.cli.init_templates import WORKFLOW_PATHS, config_text, prompt_texts, workflow_text
from bot.cli.options import Directory
from bot.config.loading import CONFIG_PATHS
from bot.config.mistakes import quoted
from bot.errors import ConfigError, GpteError
from bot.project.init_plan import InitPlan, plan_init
from bot.project.task_runners import WITHOUT_NETWORK
from bot.text.git_url import parse_git_url
from bot.text.outbound import log
from bot.work.checkout import Checkout, config_in_checkout
from bot.workspace import Workspace
from bot.workspace.folder import Folder

REFERENCE = re.compile(r"[\w.-]+/[\w.-]+(?:/[\w./-]+)?@[\w./+-]+|\./[\w./-]*", re.ASCII)
"""What may follow `uses:`: OWNER/REPO[/FOLDER]@REF, or ./FOLDER."""

LEFT_TO_DO = """
Left to do:
1. Add a secret named ANTHROPIC_API_KEY (or OPENAI_API_KEY) to the repository:
     gh secret set ANTHROPIC_API_KEY
2. Create the label:
     gh label create {label}
3. Under Settings > Actions > General, turn on
     "Allow GitHub Actions to create and approve pull requests".
4. Push these files to the default branch, run `gpte doctor`, and label an issue."""


def command(
    directory: Directory = Path(),
    action: Annotated[
        str | None,
        typer.Option(metavar="OWNER/REPO@REF", help="Where the workflow finds gpte's action."),
    ] = None,
    prompts: Annotated[bool, typer.Option("--prompts", help="Copy the prompts too.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, and keep the files that exist.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the files that exist.")] = False,
) -> None:
    """Write the config and the workflow for this project."""
    reference = _checked(action) if action else None
    workspace = Workspace.find(directory)
    root = workspace.root if workspace else directory
    tree = workspace.snapshot() if workspace else Folder(root)
    may_ask = not yes and sys.stdin.isatty()

    def place(paths: tuple[str, ...]) -> str:
        return next((path for path in paths if _exists(root, path)), paths[0])

    def write(path: str, text: str) -> None:
        print(_write(root, path, text, force=force, may_ask=may_ask))

    plan = plan_init(tree)
    print(log("\n".join(_findings(plan))))
    write(place(CONFIG_PATHS), config_text(plan))
    if prompts:
        for path, text in prompt_texts().items():
            write(path, text)

    label = config_in_checkout(root).label
    workflow = place(WORKFLOW_PATHS)
    reference = reference or installed_reference(os.environ)
    if not reference and _exists(root, workflow) and not force:
        print(f"Kept {workflow}.")
    else:
        reference = reference or _checked(_ask_for_reference(may_ask))
        write(workflow, workflow_text(reference, label, plan))
    print(log(LEFT_TO_DO.format(label=shlex.quote(label))))


def _findings(plan: InitPlan) -> Iterator[str]:
    for part in plan.parts:
        place = f" in {part.folder}/" if part.folder else ""
        yield f"Found a {part.tool or part.kind} project{place}."
    if plan.ci.files:
        yield f"Read {', '.join(plan.ci.files)}."
    suites = [plan.config, *plan.config.get("suites", {}).values()]
    tests = [f"`{suite['test']}`" for suite in suites if "test" in suite]
    if tests:
        yield f"Changes will be tested by {' and '.join(tests)}."
    else:
        yield "Found no tests. Until `test` is set in the config, changes are marked untested."
    if plan.detected and (plan.ci.files or plan.ci.left):
        for test in dict.fromkeys(plan.detected):
            yield f"`{test}` came from your files, not from CI. Check that it runs the same tests."
    if plan.ci.services:
        yield f"The workflow starts CI's services: {', '.join(plan.ci.services)}."
    if plan.ci.left:
        yield "Not carried over from CI, so a change can pass without it. Add what matters by hand:"
        yield from (f"  - {text}" for text in plan.ci.left)
    for tool, remedy in WITHOUT_NETWORK.items():
        call = re.compile(rf"[` ]{tool}[` ]")
        if any(map(call.search, plan.ci.left)) and not any(map(call.search, tests)):
            yield f"To test with {tool}, install it in gpte's workflow. {remedy}"


def _exists(root: Path, path: str) -> bool:
    """Also if a sparse checkout leaves it out."""
    return os.path.lexists(root / path) or bool(Checkout(root).entry(path))


def _write(root: Path, path: str, text: str, *, force: bool, may_ask: bool) -> str:
    """Returns what was done, as a sentence."""
    file = root / path
    if file.is_file() and file.read_bytes() == text.encode():
        return f"{path} is up to date."
    exists = _exists(root, path)
    if exists and not (force or (may_ask and typer.confirm(f"Replace {path}?"))):
        return f"Kept {path}, which exists. `--force` replaces it."
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # A link is replaced, not written through.
    file.write_bytes(text.encode())
    return f"{'Replaced' if exists else 'Wrote'} {path}."


def _ask_for_reference(may_ask: bool) -> str:
    if not may_ask:
        raise ConfigError(
            "The workflow was not written: this copy of gpte was not installed from GitHub, so "
            "the address of its action is unknown.",
            "Run `gpte init --action OWNER/REPO@REF`, naming a repository that holds gpte.",
        )
    return str(typer.prompt("Where is gpte's action (OWNER/REPO@REF)?")).strip()


def _checked(reference: str) -> str:
    if not REFERENCE.fullmatch(reference):
        raise ConfigError(
            f"{quoted(reference)} is not a reference to an action.",
            "Write `--action OWNER/REPO@REF`, where REF is a commit or a tag.",
        )
    return reference


def installed_reference(env: Mapping[str, str]) -> str | None:
    """None unless the installer's record leads to a commit on GitHub."""
    try:
        record = json.loads(distribution("gpte-bot").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return None
    url = record.get("url", "")
    commit = record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:"):
        url, commit = _published(Path(url2pathname(urlsplit(url).path)), commit)
    origin = parse_git_url(url)
    hosts = ("github.com", urlsplit(env.get("GITHUB_SERVER_URL", "")).hostname)
    if origin and commit and origin.host in hosts:
        return f"{origin.repository}@{commit}"
    return None


def _published(folder: Path, commit: str | None) -> tuple[str, str | None]:
    """A clone's origin, and the nearest commit that is there too: a runner can fetch no other."""
    with suppress(GpteError):
        clone = Workspace.find(folder)
        # A copy inside another project's repository says nothing of gpte's address.
        if clone and clone.root == folder.resolve():
            pushed = clone.git.text("rev-parse", "--remotes=origin").split()
            shared = pushed and clone.git.text("merge-base", commit or "HEAD", *pushed)
            return clone.setting("remote.origin.url") or "", shared or None
    return "", None
