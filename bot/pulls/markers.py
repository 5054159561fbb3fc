"""The hidden marks in what gpte posts. They are stored state, so each has a version."""

import base64
import hashlib
import json
import re
from typing import Any

PREFIX = "<!-- gpte"
VERSION = 1
STATE = re.compile(r"<!-- gpte:v(\d+) (\{.*?\}) -->")
MEMO = re.compile(r"<!-- gpte:v1:memo ((?:[A-Za-z0-9+/=]{4})*) -->")


def with_state(state: dict[str, Any], body: str) -> str:
    data = json.dumps(state, separators=(",", ":")).replace(">", "\\u003e")
    return f"{PREFIX}:v{VERSION} {data} -->\n{body}"


def read_state(body: str) -> dict[str, Any] | None:
    """Only the very start of a comment counts, where no quoted text can stand."""
    found = STATE.match(body)
    try:
        return dict(json.loads(found[2])) if found and int(found[1]) <= VERSION else None
    except ValueError:
        return None


def section(name: str, text: str) -> str:
    return f"{PREFIX}:v{VERSION}:{name} -->\n{text}\n\n{PREFIX}:end -->"


def read_section(name: str, body: str) -> str | None:
    found = _find(name, body)
    return found[1].replace("\r\n", "\n").strip("\n") if found else None


def replace_section(name: str, body: str, text: str) -> str:
    """What a person wrote above or below the section stays. Without the section, all of it does."""
    found = _find(name, body)
    return body[: found.start()] + section(name, text) + body[found.end() :] if found else body


def without_sections(body: str) -> str:
    """What people wrote in a description."""
    return replace_section("template", replace_section("description", body, ""), "")


def memo(text: str) -> str:
    """Hidden text, encoded so that it can neither end the mark nor mention or close anything."""
    return f"{PREFIX}:v{VERSION}:memo {base64.b64encode(text.encode()).decode()} -->"


def read_memo(body: str) -> bytes:
    found = MEMO.search(body)
    try:
        return base64.b64decode(found[1]) if found else b""
    except ValueError:
        return b""


def digest(text: str) -> str:
    """Lets a mark tell later whether a text is still the same."""
    return hashlib.sha256(text.strip().encode()).hexdigest()[:16]


def _find(name: str, body: str) -> re.Match[str] | None:
    return re.search(rf"(?s){PREFIX}:v\d+:{name} -->(.*?){PREFIX}:end -->", body)
