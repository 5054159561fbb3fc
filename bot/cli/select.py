"""`gpte select`: a free preview of what the model would see."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.agent import preview
from bot.agent.prompts import load_prompts
from bot.cli.api_keys import environment
from bot.cli.inputs import read_prompt
from bot.cli.options import AsJson, Directory, Prompt, PromptFile
from bot.cli.project import stands_alone
from bot.config import Config
from bot.context import View
from bot.context.view import label
from bot.errors import ConfigError
from bot.models.choose import DEFAULT_ANTHROPIC, model_name
from bot.models.prices import cost
from bot.report import money
from bot.run import Shown, Spend, Task, Usage
from bot.text.invisible import printable
from bot.text.tokens import estimate
from bot.tree import Tree
from bot.work.checkout import Checkout, config_in_checkout
from bot.work.equip import project_config
from bot.workspace import Workspace
from bot.workspace.folder import Folder

REPLY_TOKENS = 2000
"""What the price assumes of the reply."""

Tokens = Annotated[int | None, typer.Option(min=1, help="The budget, in place of files.tokens.")]


def command(
    prompt: Prompt = None,
    prompt_file: PromptFile = None,
    tokens: Tokens = None,
    directory: Directory = Path(),
    as_json: AsJson = False,
) -> None:
    gc.disable()  # This makes many small objects and no cycles, and then exits.

    request = read_prompt(prompt, prompt_file, directory)
    root, tree, config = _project(directory)
    model = _model(config, [directory, root])
    if tokens:
        config = config.override(files={"tokens": tokens})
    prompts = load_prompts(Checkout(root))
    view, budget = preview(Task(prompt=request), tree, config, prompts, model)
    used = estimate(view.text)
    if as_json:
        files, left_out = (
            [file.model_dump(exclude_none=True) for file in group]
            for group in (view.shown, view.left_out)
        )
        print(json.dumps({"files": files, "left_out": left_out, "tokens": used}))
        return
    print(_table(view))
    print(f"About {used:,} of {budget:,} tokens. {_price(model, used + estimate(request), config)}")


def _project(directory: Path) -> tuple[Path, Tree, Config]:
    workspace = Workspace.find(directory)
    if workspace and stands_alone(directory, workspace):
        own = Workspace.adopt(directory)
        return own.root, own.snapshot(), project_config(own)
    root = workspace.root if workspace else directory
    if workspace and workspace.resolve("HEAD"):
        return root, workspace.tree("HEAD"), config_in_checkout(root)

    return root, Folder(root), config_in_checkout(root)


def _model(config: Config, folders: list[Path]) -> str | None:
    """None if neither the config nor a key chooses one."""

    env = environment(folders, lambda note: print(note, file=sys.stderr))
    try:
        return model_name(config, "edit", env)
    except ConfigError:
        if config.model or config.roles.get("edit"):
            raise
        return None


def _price(model: str | None, tokens: int, config: Config) -> str:

    name = model or DEFAULT_ANTHROPIC
    dollars = cost(name, Usage(input=tokens, output=REPLY_TOKENS), config.prices)
    if dollars is None:
        return f"The price of {printable(name)} is unknown: add it under `prices`."
    return (
        f"Estimated price: {money(Spend(dollars=dollars))} for one call to {printable(name)}, "
        f"with a reply of {REPLY_TOKENS:,} tokens."
    )


def _table(view: View) -> str:
    rows = ["Shown, best first (tokens, file):", *map(_row, view.shown)]
    if not view.shown:
        rows = ["No file would be shown."]
    if view.left_out:
        rows += ["", "Left out, for lack of room:", *map(_row, view.left_out)]
    return "\n".join([*rows, ""])


def _row(file: Shown) -> str:

    spans = [f"{first}-{last}" if first < last else str(first) for first, last in file.lines or ()]
    if len(spans) > 5:
        spans[4:] = [f"and {len(spans) - 4} more"]
    row = f"{file.tokens:>8,}  {label(file.path)}"
    return f"{row}  lines {', '.join(spans)}" if spans else row
