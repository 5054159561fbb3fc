"""Says in plain words why a config was not accepted, and which key was probably meant."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

QUOTED_LENGTH = 80
EXPECTED = {
    "bool": "must be true or false",
    "dict": "must hold keys and values",
    "model": "must hold keys and values",
    "finite": "must be a finite number",
    "float": "must be a number",
    "int": "must be a whole number",
    "string": "must be text",
    "tuple": "must be text or a list",
}
"""By the first word of pydantic's name for the error."""


@dataclass(frozen=True)
class Mistake:
    location: Location
    cause: str
    remedy: str


def mistakes(error: ValidationError, model: type[BaseModel]) -> list[Mistake]:
    return [_mistake(details, model) for details in error.errors()]


def nearest(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word[:100].lower(), list(choices), n=1, cutoff=0)[0]


def quoted(value: object) -> str:
    """A person's value, short and safe to print."""
    text = str(value)
    if isinstance(value, bool):
        text = text.lower()
    text = "".join(map(_printable, text[: QUOTED_LENGTH + 1].replace("`", "'")))
    if len(text) > QUOTED_LENGTH:
        text = text[:QUOTED_LENGTH] + "…"
    return f"`{text}`"


def _printable(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]


def _mistake(details: ErrorDetails, model: type[BaseModel]) -> Mistake:
    kind, value = details["type"], details["input"]
    location = tuple(part for part in details["loc"] if part != "[key]")
    name = quoted(".".join(part for part in location if isinstance(part, str)))
    if kind == "extra_forbidden" or (kind == "literal_error" and "[key]" in details["loc"]):
        return Mistake(location, f"{name} is not a key.", _suggestion(model, location))
    if kind == "missing":
        return Mistake(location, f"{name} is missing.", "Add it.")
    if not location:
        return Mistake((), "The config must hold keys and values.", "Write lines like `budget: 2`.")

    rule = details["msg"].removeprefix("Value error, ").replace("Input should", "must")
    rule = EXPECTED.get(kind.split("_")[0], rule)
    # `sandbox.env: [NAME=value]` is a likely slip, and the value may be a secret.
    if isinstance(value, dict | list) or "env" in location:
        return Mistake(location, f"{name} {rule}.", "Correct it.")
    cause = f"{name} {rule}; it is {quoted(value)}."
    if kind in ("string_type", "tuple_type"):
        return Mistake(location, cause, "Put it in quotes.")
    return Mistake(location, cause, "Correct it.")


def _suggestion(model: type[BaseModel], location: Location) -> str:
    *parents, key = map(str, location)
    siblings = _keys(_section(model, parents))
    # A real key at the wrong depth is a slip of indentation, not of spelling.
    homes = [f"`{name}.{key}`" for name in _keys(model) if key in _keys(_section(model, [name]))]
    if parents and key in model.model_fields:
        homes = [f"`{key}`, without the indent"]
    meant = " or ".join(homes) or f"`{nearest(key, siblings)}`"
    return f"Did you mean {meant}? The keys here are {', '.join(siblings)}."


def _section(kind: Any, parents: list[str]) -> Any:
    for key in parents:
        if get_origin(kind) is dict:
            _, kind = get_args(kind)
        else:
            kind = kind.model_fields[key].annotation
    return kind


def _keys(kind: Any) -> list[str]:
    if get_origin(kind) is dict:
        return [key for key in get_args(get_args(kind)[0]) if isinstance(key, str)]
    return list(getattr(kind, "model_fields", ()))
