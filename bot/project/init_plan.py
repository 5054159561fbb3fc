"""What `gpte init` proposes: a project's own CI where that can be read, and detection otherwise."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.project.ci_commands import INSTALLS_OWN_PROGRAM, formatter_for, program_words
from bot.project.ci_workflow import Ci, read_ci
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.detection import Project, detect_parts, suite_name
from bot.project.install_hooks import after_hooks, hooks_for
from bot.project.kept_database import with_new_database
from bot.project.manifest_formats import table
from bot.project.manifests import parse, text_of
from bot.project.task_runners import as_check, hooks_install, setup_for
from bot.tree import Tree

NAMED_LIKE_A_SECRET = re.compile(r"_(TOKEN|SECRET|PASSWORD|KEY)$")
"""gpte would hide such a variable's value, say `postgres`, wherever it appears."""
SYSTEM_INSTALLS = ("apt", "apt-get", "rustup", "corepack")
PYTHON_VERSION = re.compile(r"(?:pypy-?)?3\.\d[\w.]*")
UV_PYTHON = re.compile(
    rf"""\buv (?:python install|[^&;|]*?(?:--python|-p))[ =]["']?({PYTHON_VERSION.pattern})"""
)
OWN_PROGRAMS = 'd=$(mktemp -d) && export GOBIN=$d/bin CARGO_INSTALL_ROOT=$d PATH="$d/bin:$PATH"'
"""In the sandbox, the folders that Go and Cargo install to are read-only."""
USUAL_PYTHON = "3.12"
OLDEST_PYTHON = 10
JAVA_VERSION = re.compile(
    r"(?:<(?:maven\.compiler\.(?:release|source)|java\.version)>|JavaLanguageVersion\.of\("
    r"|jvmToolchain\()(?:1\.)?(\d+)"
)


@dataclass(frozen=True)
class InitPlan:
    parts: list[Project]
    ci: Ci
    config: dict[str, Any]
    """The keys to write."""
    toolchains: dict[str, dict[str, str]]
    """Each action that installs a toolchain, with its settings."""
    installs: dict[str, list[str]]
    """The workflow's install commands, by folder."""
    variables: dict[str, str]
    """For the job's `env`."""
    detected: list[str]
    """The test commands that come from the project's files, and not from its CI."""


def plan_init(tree: Tree) -> InitPlan:
    ci, parts = read_ci(tree), detect_parts(tree)
    by_folder = {part.folder: part for part in parts}
    folders = sorted({*by_folder, *(command.folder for command in ci.commands)})
    hidden = {name: v for name, v in ci.variables.items() if NAMED_LIKE_A_SECRET.search(name)}
    variables = {name: value for name, value in ci.variables.items() if name not in hidden}
    exports = [f"export {name}={shlex.quote(value)}" for name, value in hidden.items()]
    config: dict[str, Any] = {}
    detected = {
        part.folder: part.test for part in parts if part.test and _is_missed(tree, ci, part)
    }
    for folder in folders:
        commands = _commands(tree, ci, folder, by_folder.get(folder), detected.get(folder))
        commands |= _with_hooks(tree, ci, folder, commands)
        if "test" in commands:
            commands["test"] = with_new_database(tree, folder, commands["test"])
        if "test" in commands and (others := ci.others_variables(folder)):
            commands["test"] = f"unset {' '.join(others)} && {commands['test']}"
        commands = {key: " && ".join([*exports, text]) for key, text in commands.items()}
        if not folder:
            config |= commands
        elif "test" in commands:
            config.setdefault("suites", {})[suite_name(folder)] = {"path": folder, **commands}
        else:  # As a suite, it would make each change to it untested.
            for key in filter(commands.get, ("setup", "format", "lint")):
                there = f"(cd {shlex.quote(folder)} && {commands[key]})"
                config[key] = " && ".join(filter(None, (config.get(key), there)))
    sandbox = {"ports": ci.ports, "env": list(variables)}
    if any(sandbox.values()):
        config["sandbox"] = {key: value for key, value in sandbox.items() if value}
    installs = {folder: _installs(ci, folder, by_folder.get(folder)) for folder in folders}
    toolchains = _toolchains(tree, ci, parts)
    return InitPlan(parts, ci, config, toolchains, installs, variables, list(detected.values()))


def _is_missed(tree: Tree, ci: Ci, part: Project) -> bool:
    """Whether the commands taken from CI leave this part's tests out."""
    if tests := ci.texts("test", part.folder, borrowed=False):
        # One language's tests must not stand for another's, which CI runs in a way of its own.
        named = ecosystems_named(words_reached(tree, part.folder, " ".join(tests)))
        is_plain = all(ecosystems_named(set(test.split())) for test in tests)
        return is_plain and part.kind not in (*named, "make")
    # CI may run this folder's tests from the root, as `pytest backend` does.
    words = set(re.findall(r"[\w.-]+", " ".join(ci.texts("test", "", borrowed=False))))
    return words.isdisjoint({*part.folder.split("/"), "make", "-r", "--workspaces"})


def _commands(
    tree: Tree, ci: Ci, folder: str, part: Project | None, detected: str | None
) -> dict[str, str]:
    lint = [as_check(tree, folder, text) for text in ci.texts("lint", folder)]
    test = [as_check(tree, folder, text) for text in ci.texts("test", folder)]
    if detected:
        own = detected.replace(" run ", " ").split(" && ")
        builds = [build.text for build in ci.builds if build.folder == folder]
        builds = [text for text in builds if text.replace(" run ", " ") not in own]
        test = [*dict.fromkeys(test + builds), detected]
    found = {
        "generate": [part.generate] if part and part.generate else [],
        "format": ci.texts("format", folder) or list(filter(None, map(formatter_for, lint))),
        "lint": lint,
        "test": test,
    }
    commands = {key: " && ".join(map(_offline, texts)) for key, texts in found.items() if texts}
    setup = " && ".join(dict.fromkeys(filter(None, map(setup_for, test + lint + found["format"]))))
    return {"setup": setup} | commands if setup else commands


def _with_hooks(tree: Tree, ci: Ci, folder: str, commands: dict[str, str]) -> dict[str, str]:
    """The checks, after what CI's install builds. Its other scripts are noted as left."""
    if any("--ignore-scripts" in text for text in ci.texts("install", folder)):
        return {}
    checks = {key: commands[key] for key in ("lint", "test") if key in commands}
    for hook in hooks_for(tree, folder, " ".join(checks.values())):
        left = (
            f"{hook.manifest}: `{hook.text[:80]}`, which an install runs "
            "(if it builds something from your source, put it in `test`)."
        )
        if not hook.repeat and left not in ci.left:
            ci.left.append(left)
    return {key: after_hooks(tree, folder, text) for key, text in checks.items()}


def _offline(command: str) -> str:
    """The same command, where it changes nothing that is installed."""
    if INSTALLS_OWN_PROGRAM.search(command):
        return f"{OWN_PROGRAMS} && {command}"
    return re.sub(r"\buv run(?!.*--no-sync)", "uv run --no-sync", command)


def _installs(ci: Ci, folder: str, part: Project | None) -> list[str]:
    own = ci.texts("install", folder)
    system = [text for text in own if program_words(text)[0] in SYSTEM_INSTALLS]
    detected = list(part.install) if part else []
    if detected and any(_installs_like(text, detected[-1]) for text in own):
        detected.pop()
    if any(re.search("pnpm/|setup-bun|poetry|corepack", text) for text in (*ci.toolchains, *own)):
        detected = [text for text in detected if not re.match("pipx |npm install --global", text)]
    # CI's `uv run --group lint ruff` installs that group as it goes.
    lint, test = ci.texts("lint", folder, borrowed=False), ci.texts("test", folder, borrowed=False)
    checks = " ".join(lint + test)
    flags = dict.fromkeys(
        re.findall(r"--(?:extra|group)[ =][\w-]+|--all-(?:extras|groups)", checks)
    )
    implied = [f"uv sync --inexact {flag}" for flag in flags if "uv run" in checks]
    if "uv run" in checks and not any("uv sync" in text for text in (*detected, *own, *implied)):
        implied.append("uv sync --inexact")
    rest = [text for text in own if text not in system]
    hooks = filter(None, map(hooks_install, lint))
    commands = list(dict.fromkeys([*system, *detected, *rest, *implied, *hooks]))
    # Each job had an environment of its own. Here a later sync would empty an earlier one's.
    for index in [index for index, text in enumerate(commands) if "uv sync" in text][1:]:
        commands[index] = re.sub(r"uv sync(?!.*--inexact)", "uv sync --inexact", commands[index])
    # With `--no-sync`, uv only warns if the environment has another Python than the one asked for.
    if asked := UV_PYTHON.search(" && ".join(ci.texts("test", folder))):
        sync = r"uv sync(?!.* (--python|-p)[ =])"
        commands = [re.sub(sync, f"uv sync --python {asked[1]}", text) for text in commands]
    return commands


def _installs_like(own: str, detected: str) -> bool:
    """Whether CI's command does the job of the detected one, and does not just fetch a tool."""
    tool, *rest = program_words(detected)
    words = program_words(own)
    if tool == "pip":
        return "pip install" in own and bool(re.search(r""" -r | -e | ['"]?\.(\[|$| )""", own))
    # `npm install` is only the guess for a project that has no lock and names no tool.
    tools = ("npm", "pnpm", "yarn", "bun") if detected == "npm install" else (tool,)
    verbs = {"sync", "ci", "install", "i", *rest[:1]}
    return words[0] in tools and (len(words) == 1 or (len(words) == 2 and words[1] in verbs))


def _toolchains(tree: Tree, ci: Ci, parts: list[Project]) -> dict[str, dict[str, str]]:
    found = dict(ci.toolchains)
    for part in parts:
        for action, settings in _usual_toolchain(tree, part, _python_of(ci, part.folder)):
            if not any(uses.startswith(action) for uses in found):
                found[action] = settings
    return found


def _python_of(ci: Ci, folder: str) -> str | None:
    """The version that CI gives to another tool than setup-python, with the tests' own first."""
    commands = " && ".join(ci.texts("test", folder) + ci.texts("install", folder))
    named = [
        *UV_PYTHON.findall(commands),
        ci.variables.get("UV_PYTHON", ""),
        *(settings.get("python-version", "") for settings in ci.toolchains.values()),
    ]
    return next(filter(PYTHON_VERSION.fullmatch, named), None)


def _usual_toolchain(
    tree: Tree, part: Project, cis_python: str | None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Hosted runners have Rust and make. Their Python and Java are too new for many projects."""
    start = f"{part.folder}/" if part.folder else ""

    def version(key: str, names: tuple[str, ...], otherwise: str) -> dict[str, str]:
        paths = (up + name for up in (start, "") for name in names)
        path = next(filter(tree.entry, paths), None)
        return {f"{key}-file": path} if path else {key: otherwise}

    if part.kind == "python" and cis_python:  # uv takes a prerelease without being asked.
        yield "actions/setup-python", {"python-version": cis_python, "allow-prereleases": "true"}
    elif part.kind == "python":
        python = _python_version(text_of(tree, f"{start}pyproject.toml"))
        yield "actions/setup-python", version("python-version", (".python-version",), python)
    if part.tool == "uv":
        yield "astral-sh/setup-uv", {}
    if part.kind == "node":
        yield "actions/setup-node", version("node-version", (".nvmrc", ".node-version"), "lts/*")
    if part.kind == "go":
        yield "actions/setup-go", {"go-version-file": f"{start}go.mod"}
    if part.kind in ("maven", "gradle"):
        java = version("java-version", (".java-version",), _java_version(tree, start))
        yield "actions/setup-java", {"distribution": "temurin", **java}


def _python_version(pyproject: str) -> str:
    """The oldest that the project allows, for which its dependencies are sure to have wheels."""
    data = parse("pyproject.toml", pyproject)
    allowed = table(data, "project").get("requires-python")
    allowed = allowed or table(data, "tool", "poetry", "dependencies").get("python")
    lowest = re.search(r"(>=|==|~=|\^|~|^) *3\.(\d+)", str(allowed))
    if not lowest:
        return USUAL_PYTHON
    has_ceiling = lowest[1] in ("==", "~=", "~") or "<3" in str(allowed).replace(" ", "")
    return f"3.{lowest[2] if has_ceiling else max(int(lowest[2]), OLDEST_PYTHON)}"


def _java_version(tree: Tree, start: str) -> str:
    """What the build asks for, or else the newest long-lived one that its Gradle can run on."""
    names = ("pom.xml", "build.gradle", "build.gradle.kts")
    asked = JAVA_VERSION.search("".join(text_of(tree, start + name) for name in names))
    properties = text_of(tree, f"{start}gradle/wrapper/gradle-wrapper.properties")
    found = re.search(r"gradle-(\d+)\.(\d+)", properties)
    gradle = (int(found[1]), int(found[2])) if found else None
    if asked and not (gradle and gradle >= (9, 0) and int(asked[1]) < 17):
        return asked[1]
    if not gradle or gradle >= (8, 5):
        return "21"
    return "17" if gradle >= (7, 3) else "11"
