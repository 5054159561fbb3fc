"""The files that are generated from the code. `make reference` writes them."""

import json
import re
from pathlib import Path

import yaml

from bot import edits
from bot.agent import pipeline, prompts, running, serving
from bot.config import Config, SandboxConfig, Settings, loading
from bot.config.values import TASK_NAME
from bot.context import scope
from bot.forge import images
from bot.models import meter
from bot.pulls import admissible, references, slash_commands, threads
from bot.report import pages
from bot.sandbox import process

ROOT = Path(__file__).parent.parent


def schema():
    """pydantic's schema, widened by the short forms that the config's validators accept."""
    whole = Config.model_json_schema()
    for section in (whole, *whole["$defs"].values()):
        section.pop("title")
        section.pop("description", None)
        for name, key in section["properties"].items():
            section["properties"][name] = _key(name, key, section.get("required", ()))
    for name in ("RoleConfig", "SuiteConfig"):
        whole["$defs"][name]["type"] = ["object", "null"]
    whole["$defs"]["TaskConfig"]["anyOf"] = [{"required": ["run"]}, {"required": ["prompt"]}]
    whole["properties"]["tasks"]["anyOf"][0]["propertyNames"] = {"pattern": TASK_NAME}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "gpte's config"}
    return head | whole | {"type": ["object", "null"]}


def _key(name, key, required):
    key.pop("title", None)
    notes = {note: key.pop(note) for note in ("description", "default") if note in key}
    forms = key.get("anyOf", [key])
    if name == "sandbox":
        forms.append({"enum": list(SandboxConfig.model_fields["kind"].annotation.__args__)})
    if name not in required and {"type": "null"} not in forms:
        forms.append({"type": "null"})
    return notes | {"anyOf": forms}


def key_rows(model=Config, prefix=""):
    for name, field in model.model_fields.items():
        if prefix.startswith("tasks.") and name in Settings.model_fields:
            continue
        default = field.default if not field.default_factory and not field.is_required() else None
        shown = f"`{json.dumps(default)}`" if default not in (None, ()) else ""
        yield f"`{prefix}{name}`", shown, field.description
        if hasattr(field.annotation, "model_fields"):
            yield from key_rows(field.annotation, f"{name}.")
        elif field.default_factory is dict:
            entry = {"roles": "ROLE", "prices": "MODEL", "tasks": "NAME", "suites": "NAME"}[name]
            yield from key_rows(field.annotation.__args__[1], f"{name}.{entry}.")


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def config_page():
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = [
        (f"`{name}`", f"`{about['default']}`" if "default" in about else "", about["description"])
        for name, about in action["inputs"].items()
    ]
    outputs = [(f"`{name}`", about["description"]) for name, about in action["outputs"].items()]
    return with_tables(
        "docs/config.md",
        table(("Key", "Default", "Meaning"), key_rows()),
        table(("Input", "Default", "Meaning"), inputs),
        table(("Output", "Meaning"), outputs),
    )


def limits_page():
    free, refused = "An error, before any model call", "The edit is refused"
    rows = [
        ("A request", f"{pipeline.MAX_PROMPT:,} characters", free),
        ("The config", f"{loading.MAX_CONFIG_BYTES:,} bytes", free),
        ("Its nesting", f"{loading.MAX_DEPTH} levels", free),
        (
            "Its size with aliases written out",
            f"{loading.MAX_VALUES:,} values, {loading.MAX_CHARACTERS:,} characters",
            free,
        ),
        ("A prompt file, or a file of house rules", f"{prompts.MAX_BYTES:,} bytes", free),
        (
            "Images",
            f"{images.MAX_IMAGES}, of {images.MAX_BYTES:,} bytes each",
            "An attachment is left out with a note; `--image` is an error",
        ),
        (
            "People whose permission is looked up",
            f"The latest {admissible.MAX_AUTHORS} to comment",
            "Earlier ones' comments are left out",
        ),
        ("Review threads in a run", f"{threads.MAX_THREADS}", "The rest wait, with a note"),
        (
            "Linked issues, and links to code",
            f"{references.MAX_LINKS} of each, of {references.MAX_CHARACTERS:,} characters",
            "Further links are left out with a note, and a longer text is cut",
        ),
        ("A file that the model reads", f"{scope.LARGEST:,} bytes", "It is not shown"),
        (
            "A file that the model edits",
            f"{edits.MAX_FILE_BYTES:,} bytes, {edits.MAX_FILE_LINES:,} lines",
            refused,
        ),
        ("A model's reply", f"{meter.REPLY_CHARACTERS:,} characters", "An error, with the cost"),
        ("A reply given to `gpte apply`", f"{edits.MAX_REPLY:,} characters", "It is refused"),
        ("Hunks in a reply", f"{edits.MAX_HUNKS:,}", "The reply is refused"),
        (
            "A command's output",
            f"The first {process.HEAD:,} and the last {process.TAIL:,} bytes",
            "The middle is dropped",
        ),
        (
            "A reply's `run` blocks",
            f"{serving.MAX_SCRIPTS}, of {serving.MAX_SCRIPT_BYTES:,} bytes each",
            "The others are not run, and the model is told",
        ),
        (
            "The output of one, for the model",
            f"{running.MAX_OUTPUT:,} characters",
            "The middle is cut, and the model is told how to see it",
        ),
        (
            "A description or comment",
            f"{pages.LIMIT:,} characters",
            "Details are left to the run record",
        ),
    ]
    return with_tables("docs/limits.md", table(("What", "Limit", "Past it"), rows))


def commands_page():
    return with_tables("docs/commands.md", slash_commands.HELP.partition("\n\n")[0] + "\n")


def with_tables(path, *tables):
    """Each table takes the place of the page's table that has the same headings."""
    page = (ROOT / path).read_text()
    for new in tables:
        head = re.escape(new.splitlines()[0])
        page = page.replace(re.search(rf"(?m)^{head}\n(?:\|.*\n)*", page)[0], new)
    return page


GENERATED = {
    "gpte.schema.json": lambda: json.dumps(schema(), indent=2) + "\n",
    "docs/commands.md": commands_page,
    "docs/config.md": config_page,
    "docs/limits.md": limits_page,
    "examples/workflows/gpte.yml": (ROOT / "bot/cli/data/init/workflow.yml").read_text,
}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (ROOT / path).write_text(generate())
