"""The kinds of value in the config, each accepting the ways that people write it.

A config is validated again whenever it is overridden, so each function accepts its own output.
"""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

DOLLARS = re.compile(r"(?:US ?\$|USD|\$)? ?(\d+\.?\d*|\.\d+) ?(?:\$|USD|dollars?)?", re.IGNORECASE)
# Before these characters, a backslash is gitignore's escape and not Windows's separator.
SEPARATOR = re.compile(r"\\(?![#!\[\] ])")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\xa0\u2028\u2029]")
CURLY_QUOTE = re.compile(r"[\u2018-\u201e]")
SEVERAL_PATTERNS = re.compile(r"\{[^{}]*,[^{}]*\}|, |,\*|\*[,;]")
DRIVE_OR_HOME = re.compile(r"[A-Za-z]:/|~/")
HOST = re.compile(r"((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:(?P<port>\d+))?")
TASK_NAME = r"^\w[\w.-]{0,99}$"
STRING_OR_LIST = WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}})


def parse_dollars(text: str) -> float:
    """Reads `2.50`, `$2.50` or `2.50 USD`. The ValueError's text can follow a key's name."""
    amount = DOLLARS.fullmatch(" ".join(text.split()))
    if not amount:
        raise ValueError("must be an amount of US dollars, like 2.50")
    return float(amount[1])


def _number(value: Any) -> Any:
    # Python counts true as 1, and YAML reads `yes` and `on` as true.
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _dollars(value: Any) -> Any:
    if isinstance(value, str):
        return parse_dollars(value)
    return _number(value)


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        value = value.strip().split("\n")
    if isinstance(value, list):
        return [item for item in value if item not in (None, "")]
    return value


def _pattern(text: str) -> str:
    """Refuses what would match nothing: under `exclude` or `protect`, nobody would notice."""
    if CONTROL_CHARACTER.search(text):
        raise ValueError("must use forward slashes (in double quotes, a backslash is an escape)")
    if CURLY_QUOTE.match(text):
        raise ValueError("must be in straight quotes")
    if SEVERAL_PATTERNS.search(text):
        raise ValueError("must give each pattern as a list item of its own")
    sign = "!" if text.startswith("!") else ""
    path = re.sub("/+", "/", SEPARATOR.sub("/", text.removeprefix(sign)))
    if path in (".", "./"):
        return f"{sign}**"
    if not path or ".." in path.split("/") or DRIVE_OR_HOME.match(path):
        raise ValueError("must name a path from the repository's root")
    if path.startswith("./"):
        # gitignore anchors a pattern with a slash anywhere but at its end.
        path = re.sub(r"^(?:\./)+", "", path)
        if "/" not in path.rstrip("/"):
            path = f"/{path}"
    return sign + path


def _variable(name: str) -> str:
    if not re.fullmatch(r"[^\s=$,]+", name):
        raise ValueError("must list only the variables' names; set their values in the workflow")
    return name


def _port_list(value: Any) -> Any:
    return [value] if isinstance(value, int) else _listed(value)


def _host(text: str) -> str:
    name = text.lower().removesuffix(".")
    found = HOST.fullmatch(name)
    if not found or int(found["port"] or 0) > 65535:
        raise ValueError("must list names like `example.com` or `*.example.com`, with no URL")
    return name


def _folder(text: str) -> str:
    """The repository's root becomes `.`."""
    path = PurePosixPath(text.replace("\\", "/"))
    outside = path.is_absolute() or ".." in path.parts or DRIVE_OR_HOME.match(str(path))
    if outside or CONTROL_CHARACTER.search(text):
        raise ValueError("must name a folder from the repository's root, like `frontend`")
    return str(path)


def _task_name(name: str) -> str:
    if not re.fullmatch(TASK_NAME, name) or ".." in name or name.endswith((".", ".lock")):
        raise ValueError("must be a name that fits in a branch's, like `update-deps`")
    return name


Text = Annotated[str, StringConstraints(strict=True, strip_whitespace=True)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_number)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Dollars = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False),
    BeforeValidator(_dollars),
    WithJsonSchema({"type": ["number", "string"], "minimum": 0, "pattern": "[0-9]"}),
]
TaskName = Annotated[str, AfterValidator(_task_name)]
SuiteName = Annotated[str, Field(min_length=1)]
FolderPath = Annotated[Text, AfterValidator(_folder)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Followed = Literal["ci", "reviews", "conflicts"]

_Pattern = Annotated[Text, AfterValidator(_pattern)]
_Login = Annotated[Text, AfterValidator(lambda login: login.lstrip("@"))]
_Variable = Annotated[Text, AfterValidator(_variable)]
_Host = Annotated[Text, AfterValidator(_host)]
_Port = Annotated[int, Field(ge=1, le=65535), BeforeValidator(_number)]

Ports = Annotated[
    tuple[_Port, ...],
    BeforeValidator(_port_list),
    WithJsonSchema({"type": ["integer", "array"], "items": {"type": "integer"}}),
]
Hosts = Annotated[tuple[_Host, ...], BeforeValidator(_listed), STRING_OR_LIST]
Follow = Annotated[tuple[Followed, ...], BeforeValidator(_listed), STRING_OR_LIST]
Strings = Annotated[tuple[Text, ...], BeforeValidator(_listed), STRING_OR_LIST]
Patterns = Annotated[tuple[_Pattern, ...], BeforeValidator(_listed), STRING_OR_LIST]
Logins = Annotated[tuple[_Login, ...], BeforeValidator(_listed), STRING_OR_LIST]
Variables = Annotated[tuple[_Variable, ...], BeforeValidator(_listed), STRING_OR_LIST]
