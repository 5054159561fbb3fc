"""GitHub's API descriptions and example payloads, fetched once and cut down to load quickly.

Run this module to fetch them ahead of the tests.
"""

import base64
import fcntl
import hashlib
import json
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from tests.programs import lacking

OPENAPI = (
    "@octokit/openapi@24.0.0",
    "package/generated/api.github.com.json",
    "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg==",
)
WEBHOOKS = (
    "@octokit/webhooks-examples@7.6.1",
    "package/api.github.com/index.json",
    "De6U3XB6O3DtCa7bKgCMzTHdeopqqZ6SNivMYJnK65ierKL1AnNIA0tkRYCRS7lwGT792d+Ps1WbfHlso6MynQ==",
)
GRAPHQL = (
    "@octokit/graphql-schema@16.0.0",
    "package/schema.graphql",
    "PBlyNm5nXoz69XMBygjaotDtUQiv+ekLfDB4ixrpc+8KZ3zLyi8rlTmkx0EQhsTyYJZVKMBAu4+wxPssnvRRHQ==",
)
PATHS = (
    r"/user|/repos/{owner}/{repo}"
    r"(/(issues|pulls|git|collaborators|actions/(runs|jobs|workflows))\b.*)?"
)
EVENTS = {
    "issues": "labeled",
    "issue_comment": "created",
    "pull_request_review": "submitted",
    "pull_request_review_comment": "created",
    "workflow_dispatch": None,
    "workflow_run": "completed",
    "push": None,
}
PROSE = {"description", "title", "example", "examples", "discriminator"}

_KEY = hashlib.sha256(repr((OPENAPI, WEBHOOKS, GRAPHQL, PATHS, EVENTS)).encode()).hexdigest()[:12]
CACHE = Path(__file__).parents[3] / ".cache" / "github" / f"{_KEY}.json"


def load():
    """`operations` by "VERB /path", their `schemas`, `payloads` by event, and `graphql`."""
    found = _load()
    return lacking(found) if isinstance(found, str) else found


@cache
def _load():
    try:
        return json.loads(fetch().read_bytes())
    except (OSError, subprocess.SubprocessError) as error:
        return f"GitHub's API description could not be fetched from npm: {error}"


def fetch():
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        with CACHE.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Parallel workers wait for the first.
            if not CACHE.exists():
                slim = _slim(json.loads(_read(*OPENAPI)))
                slim["payloads"] = _payloads(json.loads(_read(*WEBHOOKS)))
                slim["graphql"] = re.sub(r'(?s)""".*?"""', "", _read(*GRAPHQL).decode())
                CACHE.with_suffix(".part").write_text(json.dumps(slim))
                CACHE.with_suffix(".part").replace(CACHE)
    return CACHE


def _read(package, member, digest):
    with tempfile.TemporaryDirectory() as folder:
        words = ["npm", "pack", "--silent", package]
        subprocess.run(words, cwd=folder, check=True, capture_output=True, timeout=300)
        [archive] = Path(folder).glob("*.tgz")
        if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(digest):
            raise OSError(f"{package} does not match its pinned digest")
        with tarfile.open(archive, "r|gz") as tar:
            return tar.extractfile(next(one for one in tar if one.name == member)).read()


def _slim(description):
    schemas = {}

    def follow(node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return description["components"][kind][name]

    def plain(schema):
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name not in schemas:
                schemas[name] = None
                schemas[name] = plain(follow(schema))
            return {"$ref": name}
        kept = {key: value for key, value in schema.items() if key not in PROSE}
        for key, value in kept.items():
            if key == "properties":
                kept[key] = {name: plain(one) for name, one in value.items()}
            elif key in ("oneOf", "anyOf", "allOf"):
                kept[key] = [plain(one) for one in value]
            elif key in ("items", "additionalProperties") and isinstance(value, dict):
                kept[key] = plain(value)
        return kept

    def body(node):
        schema = follow(node).get("content", {}).get("application/json", {}).get("schema")
        return schema and plain(schema)

    def operation(node):
        parameters = [follow(one) for one in node.get("parameters", ())]
        return {
            "query": {p["name"]: plain(p["schema"]) for p in parameters if p["in"] == "query"},
            "request": body(node.get("requestBody", {})),
            "replies": {code: body(one) for code, one in node["responses"].items() if code < "4"},
        }

    operations = {
        f"{verb.upper()} {path}": operation(node)
        for path, verbs in description["paths"].items()
        if re.fullmatch(PATHS, path)
        for verb, node in verbs.items()
    }
    return {"operations": operations, "schemas": schemas}


def _payloads(index):
    examples = {event["name"]: event["examples"] for event in index}
    return {
        name: next(one for one in examples[name] if one.get("action") == action)
        for name, action in EVENTS.items()
    }


if __name__ == "__main__":
    print(fetch())
