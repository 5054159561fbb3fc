"""Finds the jobs of a project's CI, with its own actions and called workflows written out."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import yaml

from bot.project.ci_commands import (
    Purpose,
    is_simple,
    program_words,
    purpose_of,
    simple_commands,
)
from bot.project.kept_database import KEEPS_DATABASE
from bot.project.manifest_formats import table
from bot.project.manifests import UNREADABLE, text_of
from bot.tree import Tree

WORKFLOW = re.compile(r"\.github/workflows/(?!gpte\.)[^/]+\.ya?ml")
OTHER_CI = re.compile(
    r"(\.(circleci|buildkite|semaphore|woodpecker|builds|(gitea|forgejo)/workflows)/[^/]+"
    r"|\.(gitlab-ci|travis|drone|cirrus|woodpecker)"
    r"|\.?(appveyor|azure-pipelines|bitbucket-pipelines))\.ya?ml|Jenkinsfile"
)
EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
NEEDLESS_PROGRAMS = {"echo", "printf", "ls", "pwd", "set", "cat", "printenv", "which"}
EXPORTS_ALL = re.compile(r"set\b.* ([-+])(\w*a|o +allexport)")
"""After `set -a`, what a script sets or reads with `source` reaches its programs."""
ENVIRONMENT_KEY = re.compile(
    r"(?i)(^|[-_])(version|py|python|node|go|rust|toolchain|java|ruby|php|django|os|db|database"
    r"|features|flags|resolution)$"
)
"""A matrix's keys that repeat the same tests elsewhere. Any other may share them out."""
TOX_FOR_THE_ROW = re.compile(r"(matrix\.[\w-]+ *\|\| *)?format\('py\{0\}', *matrix\.[\w-]+\)")
"""It names tox's environment for the job's Python, as `py` does."""
CHECKING_EVENTS = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_run"}
MAX_DEPTH = 8
"""Of tables inside tables. YAML's aliases can make a table that holds itself."""

Table = dict[str, Any]


@dataclass(frozen=True)
class CiCommand:
    purpose: Purpose
    text: str
    folder: str = ""
    is_borrowed: bool = False
    """Another folder's build, which says nothing of what this folder's checks cover."""


@dataclass(frozen=True)
class CiJob:
    path: str
    name: str
    workflow: Table
    keys: Table
    steps: list[Table]
    caller: Table = field(default_factory=dict)
    """The keys of the job that calls this one's workflow."""

    @property
    def env(self) -> Table:
        return table(self.workflow, "env") | table(self.keys, "env")

    @cached_property
    def commands(self) -> list[tuple[Table, CiCommand]]:
        """Each with its step."""
        return [(step, command) for step in self.steps for command in self._commands(step)]

    @property
    def rows(self) -> str:
        """What its matrix varies, in words. Empty only if it is known to run once."""
        varied = []
        for keys in (self.caller, self.keys):
            matrix = table(keys, "strategy").get("matrix", {})
            for name, values in (table(matrix) or {"matrix": matrix or [""]}).items():
                is_single = isinstance(values, list) and len(values) == 1
                if not is_single or (name == "include" and len(matrix) > 1):
                    varied.append(f"{name}: {', '.join(texts(values)) or '…'}")
        return "; ".join(varied)

    def resolved(self, value: Any, *, any_row: bool = True) -> str | None:
        """None unless the value is a text whose expressions are all known."""
        text = self.filled(value, any_row=any_row) if isinstance(value, str) else "${{"
        return None if "${{" in text else text

    def filled(self, text: str, *, any_row: bool = True) -> str:
        """Without `any_row`, it keeps what may give each row of a matrix a share of the work."""

        def fill(found: re.Match[str]) -> str:
            key = found[1].removeprefix("matrix.")
            is_share = len(set(self._choices(key))) > 1 and not ENVIRONMENT_KEY.search(key)
            return found[0] if is_share and not any_row else self._value_of(found[1]) or found[0]

        return EXPRESSION.sub(fill, text)

    def on_loopback(self, name: str, value: str) -> str:
        """A variable's value, with `localhost` where a container has a service's name as host."""
        for service in table(self.keys, "services") if "container" in self.keys else ():
            if value == service and re.search("HOST|SERVER", name):
                return "localhost"
            host = rf"(@|//|^(?=.*:\d+$)){re.escape(service)}(?=(:\d+)?($|/))"
            value = re.sub(host, r"\1localhost", value)
        return value

    def skips(self, step: Table) -> bool:
        """Whether the step is only for another row of the matrix than the one that is read."""
        condition = EXPRESSION.sub(r"\1", str(step.get("if", "")))
        found = re.fullmatch(r"matrix\.([\w-]+) *([=!])= *'([^']*)'", condition)
        if not found or not (value := _plainest(self._choices(found[1]))):
            return False
        return (value == found[3]) != (found[2] == "=")

    def _commands(self, step: Table) -> Iterator[CiCommand]:
        script = step.get("run")
        if not isinstance(script, str):
            return
        settings = table(self.workflow, "defaults", "run") | table(self.keys, "defaults", "run")
        folder = self.filled(str((settings | step).get("working-directory", "")), any_row=False)
        context = unused = ""
        for given in simple_commands(script):
            # One row's packages will do for an install. Its share must not stand for a whole check.
            purpose = purpose_of(self.filled(given))
            text = self.filled(KEEPS_DATABASE.sub("", given), any_row=purpose == "install")
            program, *arguments = program_words(text) or [""]
            program = program if is_simple(text) else ""
            if program in ("apt", "apt-get") and "container" in self.keys and "sudo" not in text:
                text = f"sudo {text}"  # A container's steps run as root, and gpte's do not.
            if program == "cd" and len(arguments) == 1:
                folder = posixpath.join(folder, arguments[0])
            elif program in ("source", ".", "export"):
                context, unused = f"{context}{text} && ", context + text
            elif program == "set" and (switch := EXPORTS_ALL.match(text)):
                context += f"set {switch[1]}a && "
            elif program not in NEEDLESS_PROGRAMS or re.search(r">|\$\(|`", text):
                place = posixpath.normpath(folder)
                yield CiCommand(purpose, context + text, "" if place == "." else place)
                unused = ""
        if unused:  # A script that is read with `source` may be the check itself.
            yield CiCommand("unknown", unused)

    def _value_of(self, expression: str) -> str | None:
        context, _, key = expression.partition(".")
        if TOX_FOR_THE_ROW.fullmatch(expression):
            return "py"
        if context == "matrix":
            return _plainest(self._choices(key))
        if context == "env" and isinstance(self.env.get(key), str):
            return str(self.env[key])
        if port := re.fullmatch(r"job\.services\.([\w-]+)\.ports\['?(\d+)'?\]", expression):
            given = texts(table(self.keys, "services", port[1]).get("ports"))
            pairs = (port_pair(text).partition(":") for text in given)
            return next((outer for outer, _, inner in pairs if inner == port[2]), None)
        return None

    def _choices(self, key: str) -> list[str]:
        """A key's values in the matrix, or in those added rows that fit the row that is read."""
        matrix = table(self.keys, "strategy", "matrix")
        chosen = {name: _plainest(one) for name, one in matrix.items() if isinstance(one, list)}
        if key in chosen:
            return texts(matrix[key])
        rows = map(table, matrix["include"] if "include" in chosen else [])
        fitting = (row for row in rows if all(chosen.get(k, v) == v for k, v in row.items()))
        return texts([row.get(key) for row in fitting])


def _plainest(listed: list[Any]) -> str:
    """Linux, a database that needs no server, and else the last, which is usually the newest."""
    values = texts(listed)
    unusual = re.compile("dev|nightly|beta|lowest|pypy|windows|macos", re.IGNORECASE)
    stable = [value for value in values if not unusual.search(value)]
    serverless = [value for value in stable if "sqlite" in value.lower()]
    return (serverless or stable or values or [""])[-1]


def find_jobs(tree: Tree) -> tuple[list[CiJob], list[str]]:
    """Those that a pull request must pass, or else those of a push; and the files left out."""
    loaded = {path: _load(tree, path) for path in sorted(filter(WORKFLOW.fullmatch, tree.paths()))}
    workflows = {path: workflow for path, workflow in loaded.items() if workflow}

    def started_by(event: str) -> list[CiJob]:
        paths = [path for path, workflow in workflows.items() if event in texts(workflow.get("on"))]
        return [job for path in paths for job in _jobs(tree, path, workflows[path], follow=True)]

    def has_checks(jobs: list[CiJob]) -> bool:
        return any(c.purpose in ("test", "lint") for job in jobs for _, c in job.commands)

    event = "pull_request"
    jobs = started_by(event)
    # A project may test on each push, and only label or scan its pull requests.
    if not has_checks(jobs) and (has_checks(pushed := started_by("push")) or not jobs):
        jobs = pushed
        event = "push"
    left = [f"{path}: it is not valid YAML." for path in loaded if loaded[path] is None]
    for path, workflow in workflows.items():
        events = set(texts(workflow.get("on")))
        if event not in events and (others := sorted(events & CHECKING_EVENTS)):
            left.append(f"{posixpath.basename(path)}: all of it (it runs on {others[0]}).")
    for path in sorted(filter(OTHER_CI.fullmatch, tree.paths())):
        left.append(f"{path}: all of it (gpte reads only GitHub's workflows).")
    return jobs, left


def own_jobs(tree: Tree) -> Iterator[CiJob]:
    """Those of gpte's own workflow."""
    for path in (".github/workflows/gpte.yml", ".github/workflows/gpte.yaml"):
        yield from _jobs(tree, path, _load(tree, path) or {}, follow=False)


def port_pair(text: str) -> str:
    """`OUTER:INNER`. A port that GitHub would map at random keeps its own number."""
    found = re.fullmatch(r"(?:[\d.]+:(?=\d+:))?(?:(\d+):)?(\d+)(?:/tcp)?", text)
    return f"{found[1] or found[2]}:{found[2]}" if found else ""


def texts(value: Any) -> list[str]:
    """One text, or those in a list, or a table's keys."""
    items = value if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, str)]


def _load(tree: Tree, path: str) -> Table | None:
    try:  # This loader keeps every value as text, so that 3.10 is not 3.1.
        return table(yaml.load(text_of(tree, path), yaml.BaseLoader))
    except UNREADABLE:
        return None


def _jobs(tree: Tree, path: str, workflow: Table, *, follow: bool) -> Iterator[CiJob]:
    for name, value in table(workflow, "jobs").items():
        keys = table(value)
        called_path = _own_path(keys)
        called = _load(tree, called_path) if follow and called_path else None
        if called:
            inputs = table(called, "on", "workflow_call", "inputs")
            caller = CiJob(path, name, workflow, keys, [])
            passed = table(keys, "with").items()
            given = {key: caller.filled(str(one), any_row=False) for key, one in passed}
            called = _with_inputs(called, _defaults(inputs) | given)
            for job in _jobs(tree, called_path, called, follow=False):
                yield replace(job, caller=keys)
        else:
            steps = [one for step in _steps(keys) for one in _written_out(tree, step)]
            yield CiJob(path, name, workflow, keys, steps)


def _written_out(tree: Tree, step: Table) -> list[Table]:
    """The steps of the project's own composite action, or else this step alone."""
    folder = _own_path(step)
    names = ("action.yml", "action.yaml") if folder else ()
    action = next(filter(None, (_load(tree, f"{folder}/{name}") for name in names)), {})
    inputs = _defaults(table(action, "inputs")) | table(step, "with")
    inner = _steps(_with_inputs(table(action, "runs"), inputs))
    # A job's default folder does not reach into an action.
    return [{"working-directory": ""} | _inside(step, one) for one in inner] or [step]


def _inside(outer: Table, step: Table) -> Table:
    """A step, with the keys of the one that holds it."""
    shared = {key: outer[key] for key in outer if key not in ("uses", "with", "parallel")}
    return shared | step | {"env": table(outer, "env") | table(step, "env")}


def _own_path(keys: Table) -> str:
    uses = str(keys.get("uses", ""))
    return posixpath.normpath(uses) if uses.startswith("./") else ""


def _steps(keys: Table) -> list[Table]:
    """Those that run side by side are taken one after another."""

    def tables(value: Any) -> list[Table]:
        return list(map(table, value)) if isinstance(value, list) else []

    return [
        one
        for step in tables(keys.get("steps"))
        for one in [_inside(step, inner) for inner in tables(step.get("parallel"))] or [step]
    ]


def _defaults(inputs: Table) -> Table:
    return {name: table(value).get("default", "") for name, value in inputs.items()}


def _with_inputs(value: Any, inputs: Table, depth: int = 0) -> Any:
    def given(found: re.Match[str]) -> str:
        context, _, name = found[1].partition(".")
        return str(inputs[name]) if context == "inputs" and name in inputs else found[0]

    if isinstance(value, str):
        return EXPRESSION.sub(given, value)
    if isinstance(value, list) and depth < MAX_DEPTH:
        return [_with_inputs(item, inputs, depth + 1) for item in value]
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {key: _with_inputs(item, inputs, depth + 1) for key, item in value.items()}
    return value
