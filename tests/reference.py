"""The files that are generated from the code. `make reference` writes them."""

import json
import re
from pathlib import Path

import yaml

from bot.config import Config, SandboxConfig, Settings
from bot.config_values import TASK_NAME

ROOT = Path(__file__).parent.parent


def schema():
    """pydantic's schema, widened by the short forms that the config's validators accept."""
    whole = Config.model_json_schema()
    for section in (whole, *whole["$defs"].values()):
        section.pop("title")
        section.pop("description", None)
        for name, key in section["properties"].items():
            section["properties"][name] = _key(name, key, section.get("required", ()))
    whole["$defs"]["RoleConfig"]["type"] = ["object", "null"]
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
            entry = {"roles": "ROLE", "prices": "MODEL", "tasks": "NAME"}[name]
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
    page = (ROOT / "docs/config.md").read_text()
    for head, rows in (
        (("Key", "Default", "Meaning"), key_rows()),
        (("Input", "Default", "Meaning"), inputs),
        (("Output", "Meaning"), outputs),
    ):
        old = re.search(rf"(?m)^\| {head[0]} \|.*\n(?:\|.*\n)*", page)[0]
        page = page.replace(old, table(head, rows))
    return page


GENERATED = {
    "gpte.schema.json": lambda: json.dumps(schema(), indent=2) + "\n",
    "docs/config.md": config_page,
    "examples/workflows/gpte.yml": (ROOT / "bot/cli/data/init/workflow.yml").read_text,
}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (ROOT / path).write_text(generate())
