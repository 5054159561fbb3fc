"""`gpte select`: a free preview of what the model would see."""

import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, Directory, Prompt, PromptFile
from bot.errors import ConfigError

if TYPE_CHECKING:
    from bot.config import Config
    from bot.context import View
    from bot.run import Shown
    from bot.tree import Tree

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
    """Show what the model would see, and the price. Calls no model."""
    gc.disable()  # This makes many small objects and no cycles, and then exits.
    from bot.cli.inputs import read_prompt
    from bot.context import Scope, select
    from bot.models.prices import window
    from bot.text.tokens import estimate

    request = read_prompt(prompt, prompt_file, directory)
    root, tree, config = _project(directory)
    model = _model(config, [directory, root])
    budget = tokens or config.files.tokens
    if model and (size := window(model)):
        budget = min(budget, max(size * 3 // 4 - estimate(request), size // 10))
    view = select(Scope(tree, config.files), request, tokens=budget)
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


def _project(directory: Path) -> "tuple[Path, Tree, Config]":
    from bot.config.loading import config_in_folder
    from bot.workspace import Workspace

    workspace = Workspace.find(directory)
    root = workspace.root if workspace else directory
    if workspace and workspace.resolve("HEAD"):
        return root, workspace.tree("HEAD"), config_in_folder(root)
    from bot.workspace.folder import Folder

    return root, Folder(root), config_in_folder(root)


def _model(config: "Config", folders: list[Path]) -> str | None:
    """None if neither the config nor a key chooses one."""
    from bot.cli.keys import environment
    from bot.models.choose import model_name

    env = environment(folders, lambda note: print(note, file=sys.stderr))
    try:
        return model_name(config, "edit", env)
    except ConfigError:
        if config.model or config.roles.get("edit"):
            raise
        return None


def _price(model: str | None, tokens: int, config: "Config") -> str:
    from bot.models.choose import DEFAULT_ANTHROPIC
    from bot.models.prices import cost
    from bot.report import money
    from bot.run import Spend, Usage
    from bot.text.invisible import printable

    name = model or DEFAULT_ANTHROPIC
    dollars = cost(name, Usage(input=tokens, output=REPLY_TOKENS), config.prices)
    if dollars is None:
        return f"The price of {printable(name)} is unknown: add it under `prices`."
    return (
        f"Estimated price: {money(Spend(dollars=dollars))} for one call to {printable(name)}, "
        f"with a reply of {REPLY_TOKENS:,} tokens."
    )


def _table(view: "View") -> str:
    rows = ["Shown, best first (tokens, file):", *map(_row, view.shown)]
    if not view.shown:
        rows = ["No file would be shown."]
    if view.left_out:
        rows += ["", "Left out, for lack of room:", *map(_row, view.left_out)]
    return "\n".join([*rows, ""])


def _row(file: "Shown") -> str:
    from bot.context.view import label

    spans = [f"{first}-{last}" if first < last else str(first) for first, last in file.lines or ()]
    if len(spans) > 5:
        spans[4:] = [f"and {len(spans) - 4} more"]
    return f"{file.tokens:>8,}  {label(file.path)}" + (
        f"  lines {', '.join(spans)}" if spans else ""
    )
