"""Says in plain words why a config was not accepted, and which key was probably meant."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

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
class Problem:
    location: Location
    cause: str
    remedy: str


def problems(error: ValidationError, model: type[BaseModel]) -> list[Problem]:
    return [_problem(details, model) for details in error.errors()]


def nearest(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word[:100].lower(), list(choices), n=1, cutoff=0)[0]


def quoted(value: object) -> str:
    """A person's value, short and safe to print."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:81].replace("`", "'"))
    return f"`{text[:80]}…`" if len(text) > 80 else f"`{text}`"


def _problem(details: ErrorDetails, model: type[BaseModel]) -> Problem:
    kind, value = details["type"], details["input"]
    location = tuple(part for part in details["loc"] if part != "[key]")
    name = quoted(".".join(part for part in location if isinstance(part, str)))
    if kind == "extra_forbidden" or (kind == "literal_error" and "[key]" in details["loc"]):
        return Problem(location, f"{name} is not a key.", _suggestion(model, location))
    if kind == "missing":
        return Problem(location, f"{name} is missing.", "Add it.")
    if not location:
        return Problem((), "The config must hold keys and values.", "Write lines like `budget: 2`.")

    rule = details["msg"].removeprefix("Value error, ").replace("Input should", "must")
    rule = EXPECTED.get(kind.split("_")[0], rule)
    # `sandbox.env: [NAME=value]` is a likely slip, and the value may be a secret.
    shown = not isinstance(value, dict | list) and "env" not in location
    cause = f"{name} {rule}; it is {quoted(value)}." if shown else f"{name} {rule}."
    needs_quotes = kind in ("string_type", "tuple_type") and shown
    return Problem(location, cause, "Put it in quotes." if needs_quotes else "Correct it.")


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
        kind = get_args(kind)[1] if get_origin(kind) is dict else kind.model_fields[key].annotation
    return kind


def _keys(kind: Any) -> list[str]:
    if get_origin(kind) is dict:
        return [key for key in get_args(get_args(kind)[0]) if isinstance(key, str)]
    return list(getattr(kind, "model_fields", ()))
