"""Reads a project's own CI workflows for what its checks need, and what cannot be carried over."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from bot.project.ci_commands import Purpose, program_words, purpose_of, simple_commands
from bot.project.command_words import ecosystems_named
from bot.project.manifest_formats import table
from bot.project.manifests import UNREADABLE, text_of
from bot.tree import Tree

WORKFLOW = re.compile(r"\.github/workflows/(?!gpte\.)[^/]+\.ya?ml")
EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
TOOLCHAIN_ACTION = re.compile(r"[\w.-]+/[\w.-]*(setup|toolchain|install)[\w.-]*@[\w./-]+")
NEEDLESS_ACTION = re.compile(r"checkout|cache|artifact|codecov|coveralls|harden-runner")
NEEDLESS_PROGRAMS = {"echo", "ls", "pwd", "set", "cat", "env", "printenv", "which"}
GPTES_VARIABLES = re.compile(r"(ANTHROPIC|OPENAI|AZURE|AWS|GOOGLE|CLOUD_ML|GITHUB|GH|INPUT)_|CI$")
"""In gpte's job these would steer gpte itself."""
USUAL_PORTS = {
    "postgres": "5432", "postgis": "5432", "pgvector": "5432", "mysql": "3306", "mariadb": "3306",
    "redis": "6379", "valkey": "6379", "mongo": "27017", "memcached": "11211", "rabbitmq": "5672",
}  # fmt: skip


@dataclass(frozen=True)
class CiCommand:
    purpose: Purpose
    text: str
    folder: str = ""


@dataclass
class Ci:
    """What the jobs that test or lint the project have between them."""

    files: list[str] = field(default_factory=list)
    toolchains: dict[str, dict[str, str]] = field(default_factory=dict)
    """The settings of each action that installs a toolchain, by its `uses`."""
    services: dict[str, dict[str, Any]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    commands: list[CiCommand] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    """What could not be carried over, each with the reason."""

    @property
    def ports(self) -> list[int]:
        pairs = (pair for service in self.services.values() for pair in service.get("ports", ()))
        return sorted({int(pair.partition(":")[0]) for pair in pairs})

    def texts(self, purpose: Purpose, folder: str) -> list[str]:
        found = (c.text for c in self.commands if (c.purpose, c.folder) == (purpose, folder))
        return list(dict.fromkeys(found))


def read_ci(tree: Tree) -> Ci:
    ci = Ci()
    for path, workflow in _workflows(tree, ci):
        for name, job in table(workflow, "jobs").items():
            _JobReader(ci, path, name, workflow, table(job)).read()
    ci.files, ci.left = list(dict.fromkeys(ci.files)), list(dict.fromkeys(ci.left))
    return ci


def _workflows(tree: Tree, ci: Ci) -> list[tuple[str, dict[str, Any]]]:
    """Those that a pull request must pass, or else those that run on a push."""
    workflows = {}
    for path in sorted(filter(WORKFLOW.fullmatch, tree.paths())):
        try:  # This loader keeps every value as text, so that 3.10 is not 3.1.
            workflows[path] = table(yaml.load(text_of(tree, path), yaml.BaseLoader))
        except UNREADABLE:
            ci.left.append(f"{path}: it is not valid YAML.")

    def started_by(event: str) -> list[tuple[str, dict[str, Any]]]:
        return [item for item in workflows.items() if event in _texts(item[1].get("on"))]

    return started_by("pull_request") or started_by("push")


class _JobReader:
    def __init__(
        self, ci: Ci, path: str, name: str, workflow: dict[str, Any], job: dict[str, Any]
    ) -> None:
        self._ci, self._path, self._job = ci, path, job
        self._place = f"{posixpath.basename(path)}, job `{name}`"
        self._env = table(workflow, "env") | table(job, "env")
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        self._folder = defaults.get("working-directory", "")
        steps = job.get("steps")
        self._steps = [table(step) for step in steps] if isinstance(steps, list) else []

    def read(self) -> None:
        if "uses" in self._job:
            return self._leave("all of it", "it calls another workflow")
        runner = self._resolved(self._job.get("runs-on")) or ""
        if re.search("windows|macos", runner) or "environment" in self._job:
            return None
        commands = [(step, command) for step in self._steps for command in self._commands(step)]
        checks = [command for _, command in commands if command.purpose in ("test", "lint")]
        if checks and all(map(self._is_tested_already, checks)):
            return self._leave("its tests", "another job's tests for the same code are used")
        self._ci.files.append(self._path)
        if "container" in self._job:
            self._leave("its container", "set `sandbox.image`, and reach services at localhost")
        # A job with no known check may still be the one that tests, through a script of its own.
        builds = any(command.purpose == "build" for _, command in commands)
        if checks or builds or "services" in self._job:
            self._read_needs(commands)
        else:
            self._leave("all of it", "no command in it is a known test, linter or build")
        return None

    def _read_needs(self, commands: list[tuple[dict[str, Any], CiCommand]]) -> None:
        for name, service in table(self._job, "services").items():
            self._read_service(name, service)
        self._read_variables(self._env)
        for step in self._steps:
            if isinstance(step.get("uses"), str):
                self._read_action(step["uses"], table(step, "with"))
        builds: list[CiCommand] = []
        unused: list[CiCommand] = []
        for step, command in commands:
            if "${{" in command.text + command.folder:
                self._leave(_short(command.text), "it holds an expression")
            elif command.purpose == "unknown":
                self._leave(_short(command.text), "gpte does not know what it is for")
            elif "if" in step and command.purpose != "install":
                self._leave(_short(command.text), "it runs only on a condition")
            elif command.purpose == "build":
                builds.append(command)
                unused.append(command)
            else:
                self._read_variables(table(step, "env"))
                if command.purpose in ("test", "lint"):
                    # Each check starts from a clean copy, so each repeats the builds before it.
                    here = [build for build in builds if build.folder == command.folder]
                    self._ci.commands += [replace(b, purpose=command.purpose) for b in here]
                    unused = [build for build in unused if build not in here]
                self._ci.commands.append(command)
        self._ci.commands += [replace(build, purpose="lint") for build in unused]

    def _is_tested_already(self, command: CiCommand) -> bool:
        def ecosystems(text: str) -> list[str]:
            return ecosystems_named(set(text.split()))

        earlier = self._ci.texts("test", command.folder)
        same = (ecosystems(text) == ecosystems(command.text) for text in earlier)
        return command.purpose == "test" and any(same)

    def _commands(self, step: dict[str, Any]) -> Iterator[CiCommand]:
        script = step.get("run")
        if not isinstance(script, str):
            return
        folder = self._filled(str(step.get("working-directory", self._folder)))
        context = ""
        for text in simple_commands(self._filled(script)):
            program, *arguments = program_words(text) or [""]
            if program == "cd" and len(arguments) == 1:
                folder = posixpath.join(folder, arguments[0])
            elif program in ("source", ".", "export"):
                context += f"{text} && "
            elif program not in NEEDLESS_PROGRAMS or "GITHUB_" in text:
                place = posixpath.normpath(folder)
                purpose = "unknown" if place.startswith(("/", "..", "$")) else purpose_of(text)
                yield CiCommand(purpose, context + text, "" if place == "." else place)

    def _read_action(self, uses: str, settings: dict[str, Any]) -> None:
        if TOOLCHAIN_ACTION.fullmatch(uses):
            kept = {key: value for key, value in settings.items() if "cache" not in key}
            name = uses.partition("@")[0]
            if not any(known.startswith(f"{name}@") for known in self._ci.toolchains):
                self._ci.toolchains[uses] = self._plain(kept, f"{name}'s")
        elif not NEEDLESS_ACTION.search(uses):
            self._leave(f"the action `{uses}`", "gpte runs only commands")

    def _read_service(self, name: str, value: Any) -> None:
        given = {"image": value} if isinstance(value, str) else table(value)
        image = self._resolved(given.get("image"))
        if not image or "credentials" in given:
            return self._leave(f"the service `{name}`", "its image needs a login or an expression")
        service: dict[str, Any] = {"image": image}
        if env := self._plain(table(given, "env"), f"the service `{name}`'s"):
            service["env"] = env
        usual = USUAL_PORTS.get(re.split("[:@]", posixpath.basename(image))[0], "")
        pairs = [_port_pair(self._filled(port)) for port in _texts(given.get("ports")) or [usual]]
        if any(pairs):
            service["ports"] = list(filter(None, pairs))
        else:
            self._leave(f"the port of `{name}`", "add it to the service and to `sandbox.ports`")
        if options := self._resolved(given.get("options")):
            service["options"] = options.strip()
        self._ci.services.setdefault(name, service)
        return None

    def _read_variables(self, variables: dict[str, Any]) -> None:
        for name, value in self._plain(variables, "the variable").items():
            if GPTES_VARIABLES.match(name):
                self._leave(f"the variable `{name}`", "gpte reads or sets it itself")
            elif self._ci.variables.setdefault(name, value) != value:
                self._leave(f"this value of `{name}`", "an earlier step gives it another")

    def _plain(self, values: dict[str, Any], whose: str) -> dict[str, str]:
        plain = {}
        for name, value in values.items():
            text = self._resolved(value)
            if text is None:
                self._leave(f"{whose} `{name}`", "it comes from a secret or another expression")
            else:
                plain[name] = text
        return plain

    def _resolved(self, value: Any) -> str | None:
        text = self._filled(value) if isinstance(value, str) else "${{"
        return None if "${{" in text else text

    def _filled(self, text: str) -> str:
        return EXPRESSION.sub(lambda found: self._value_of(found[1]) or found[0], text)

    def _value_of(self, expression: str) -> str | None:
        """Of a matrix, Linux and otherwise the last value, which is usually the newest version."""
        context, _, key = expression.partition(".")
        if context == "matrix":
            matrix = table(self._job, "strategy", "matrix")
            rows = matrix.get("include")
            included = [table(row).get(key) for row in rows] if isinstance(rows, list) else []
            listed = matrix.get(key)
            values = _texts(listed if isinstance(listed, list) else included)
            stable = [v for v in values if not re.search("dev|nightly|beta|pypy|windows|macos", v)]
            return (stable or values or [""])[-1]
        if context == "env" and isinstance(self._env.get(key), str):
            return str(self._env[key])
        if port := re.fullmatch(r"job\.services\.([\w-]+)\.ports\['?(\d+)'?\]", expression):
            given = _texts(table(self._job, "services", port[1]).get("ports"))
            pairs = (_port_pair(text).partition(":") for text in given)
            return next((outer for outer, _, inner in pairs if inner == port[2]), None)
        return None

    def _leave(self, what: str, why: str) -> None:
        self._ci.left.append(f"{self._place}: {what} ({why}).")


def _port_pair(text: str) -> str:
    """`OUTER:INNER`. A port that GitHub would map at random keeps its own number."""
    found = re.fullmatch(r"(?:[\d.]+:(?=\d+:))?(?:(\d+):)?(\d+)(?:/tcp)?", text)
    return f"{found[1] or found[2]}:{found[2]}" if found else ""


def _texts(value: Any) -> list[str]:
    """One text, or those in a list, or a table's keys."""
    items = value if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, str)]


def _short(command: str) -> str:
    first, more, _ = command.partition("\n")
    return f"`{first[:80]}{'…' if more or len(first) > 80 else ''}`"
