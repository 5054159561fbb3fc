"""Holds requests and replies to GitHub's OpenAPI description."""

from functools import cache

from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.servers.github import spec

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


class Violation(Exception):
    """Something was sent that GitHub's description does not allow."""


def check_request(route, query, body):
    operation = _operation(route)
    for name, value in query.items():
        if name not in operation["query"]:
            raise Violation(f"{route} has no parameter {name}")
        schema = operation["query"][name]
        _check(route, schema, int(value) if schema.get("type") == "integer" else value)
    schema = operation["request"]
    if bool(schema) != (body is not None):
        raise Violation(f"{route} takes {'a' if schema else 'no'} body")
    if schema:
        _check(route, schema, body)
        # GitHub ignores a misspelt field, which would hide the mistake.
        if unknown := body.keys() - _branch(schema, body)["properties"].keys():
            raise Violation(f"{route} has no field {sorted(unknown)}")


def reply(route, status, value):
    """The value as this route sends it: required fields added, and unknown ones removed."""
    replies = _operation(route)["replies"]
    if str(status) not in replies:
        raise Violation(f"{route} never answers {status}")
    if schema := replies[str(status)]:
        value = _complete(schema, value)
        _check(route, schema, value)
    return value


@cache
def _operation(route):
    return _expand(spec.load()["operations"][route])


def _expand(node):
    """Replace references, and spell OpenAPI's `nullable` as JSON Schema does."""
    if isinstance(node, list):
        return [_expand(one) for one in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _expand(spec.load()["schemas"][node["$ref"]])
    node = {key: _expand(value) for key, value in node.items()}
    return {"anyOf": [node, {"type": "null"}]} if node.pop("nullable", False) else node


def _check(route, schema, value):
    if error := best_match(Draft4Validator(schema).iter_errors(value)):
        raise Violation(f"{route}: {error.json_path}: {error.message[:300]}")


def _branch(schema, value):
    """Of several allowed shapes, the one that knows most of the value's fields."""
    fields = value.keys() if isinstance(value, dict) else set()
    while options := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        schema = max(options, key=lambda one: len(fields & one.get("properties", {}).keys()))
    return schema


def _complete(schema, value):
    schema = _branch(schema, value)
    if isinstance(value, list):
        return [_complete(schema.get("items", {}), one) for one in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    # The description requires a few fields that it does not describe.
    return dict.fromkeys(schema.get("required", ())) | {
        name: _complete(field, value[name]) if name in value else _blank(field)
        for name, field in schema["properties"].items()
        if name in value or name in schema.get("required", ())
    }


def _blank(schema):
    if {"type": "null"} in schema.get("anyOf", ()):
        return None
    schema = _branch(schema, None)
    return schema["enum"][0] if "enum" in schema else _complete(schema, BLANKS[schema["type"]])
