"""Recognises a project from its files, and says how to install and test it.

The install commands run in the workflow, with the network. The test command runs in the sandbox,
without it, so it must neither download nor update anything.
"""

import json
import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

from bot.tree import EXECUTABLE, REGULAR, Tree

Ecosystem = Literal["python", "node", "go", "rust", "maven", "gradle", "make"]

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
REQUIREMENTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_./](?:base|dev|tests?|testing))?\.txt"
)
PYTHON_TEST = re.compile(r"(?:.*/)?(?:test_[^/]*|tests?|[^/]*_test)\.py")
PYTEST_STYLE = re.compile(r"(?m)^(?:(?:async )?def test|class Test\w*:|(?:import|from) pytest)")
NODE_TEST = re.compile(r"(?:.*/)?(?:test/.*|[^/]*[._-]test|test)\.[cm]?js")
VENDORED = re.compile(r"(?:.*/)?(?:\.[^/]+|node_modules|site-packages|vendor|third_party)/")
TEST_GROUPS = ("test", "tests", "testing", "dev")
SAMPLED_TESTS = 50
MAX_MANIFEST_BYTES = 2_000_000


@dataclass(frozen=True)
class Project:
    kind: Ecosystem
    test: str | None
    """None if the project has no tests to run."""
    tool: str = ""
    """The package manager, where the kind has several."""
    install: tuple[str, ...] = ()
    """Shell commands that fetch what `test` needs, on a hosted runner."""


def detect(tree: Tree) -> Project | None:
    """The project at the tree's root. Of several kinds, the first that has tests wins."""
    untested = None
    for recognise in (_python, _node, _go, _rust, _maven, _gradle, _make, _loose_python):
        project = recognise(tree)
        if project and project.test:
            return project
        untested = untested or project
    return untested


def _python(tree: Tree) -> Project | None:
    requirements = sorted(filter(REQUIREMENTS.fullmatch, tree.paths()))
    if not requirements and not any(map(tree.entry, PYTHON_MANIFESTS)):
        return None
    runner = _python_runner(tree, requirements)
    pyproject = _toml(tree, "pyproject.toml")
    tools = _table(pyproject, "tool")
    extras = _test_groups(_table(pyproject, "project", "optional-dependencies"))
    groups = _test_groups(_table(pyproject, "dependency-groups"))
    if tree.entry("uv.lock") or ("uv" in tools and not tree.entry("poetry.lock")):
        flags = [f"--extra {name}" for name in extras] + [f"--group {name}" for name in groups]
        if tree.entry("uv.lock"):
            flags.insert(0, "--locked")
        sync = " ".join(["uv sync", *flags])
        return Project("python", runner and f"uv run --no-sync python {runner}", "uv", (sync,))
    if tree.entry("poetry.lock") or "poetry" in tools:
        # The sandbox hides the home folder, where Poetry would put the environment.
        install = " ".join(["poetry install", *(f"--extras {name}" for name in extras)])
        steps = ("pipx install poetry", f"POETRY_VIRTUALENVS_IN_PROJECT=true {install}")
        return Project("python", runner and f"poetry run python {runner}", "poetry", steps)
    wanted = [f"-r {path}" for path in requirements] + [f"--group {name}" for name in groups]
    if tree.entry("setup.py") or pyproject.keys() & {"project", "build-system"}:
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    return _with_pip(runner, wanted)


def _loose_python(tree: Tree) -> Project | None:
    runner = _python_runner(tree, [])
    return _with_pip(runner, []) if runner else None


def _with_pip(runner: str | None, wanted: list[str]) -> Project:
    if runner and "pytest" in runner:
        wanted = [*wanted, "pytest"]
    install = (f"python -m pip install {' '.join(wanted)}",) if wanted else ()
    return Project("python", runner and f"python3 {runner}", "pip", install)


def _python_runner(tree: Tree, requirements: list[str]) -> str | None:
    """The words after `python`. `-m` makes the project importable even if it is not installed."""
    tests = _matching(tree, PYTHON_TEST)
    sources = _texts(tree, tests[:SAMPLED_TESTS])
    settings = (*PYTHON_MANIFESTS, "tox.ini", *requirements)
    if (
        any(map(tree.entry, ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")))
        or any("pytest" in _text(tree, path) for path in settings)
        or any(map(PYTEST_STYLE.search, sources.values()))
    ):
        return "-m pytest -q"
    if tree.entry("manage.py"):
        return "manage.py test"
    cases = [path for path, source in sources.items() if "unittest" in source]
    if not cases:
        return None
    first = PurePosixPath(cases[0])
    # Discovery enters packages only, so it has to start in the last folder that is not one.
    start = next((up for up in first.parents if not tree.entry(f"{up}/__init__.py")), ".")
    words = ["-m", "unittest", "discover"]
    if str(start) != ".":
        words += ["-s", str(start)]
    if not first.name.startswith("test"):
        words += ["-p", "*_test.py"]
    return shlex.join(words)


def _test_groups(table: dict[str, Any]) -> list[str]:
    return [name for name in TEST_GROUPS if name in table]


def _node(tree: Tree) -> Project | None:
    if not tree.entry("package.json"):
        return None
    try:
        package = _table(json.loads(_text(tree, "package.json")))
    except (ValueError, RecursionError):
        package = {}
    pin = re.match(r"(pnpm|yarn)@(\d+\.\d+\.\d+)", str(package.get("packageManager")))
    tool, version = "npm", None
    if pin:
        tool, version = pin.groups()
    elif tree.entry("pnpm-lock.yaml"):
        tool = "pnpm"
    elif tree.entry("yarn.lock"):
        tool = "yarn"

    # Corepack would download the package manager again inside the sandbox.
    install: tuple[str, ...]
    if tool == "pnpm":
        install = (f"npm install --global pnpm@{version or 'latest'}", "pnpm install")
    elif tool == "yarn" and version and not version.startswith("1."):
        berry = f"npm install --global --force @yarnpkg/cli-dist@{version}"
        install = (berry, "YARN_ENABLE_GLOBAL_CACHE=false yarn install")
    elif tool == "yarn":
        install = ("yarn install --frozen-lockfile",)
    else:
        install = ("npm ci" if tree.entry("package-lock.json") else "npm install",)

    script = _table(package, "scripts").get("test")
    if isinstance(script, str) and script.strip() and "no test specified" not in script:
        return Project("node", f"{tool} test", tool, install)
    tests = _matching(tree, NODE_TEST)[:SAMPLED_TESTS]
    built_in = any("node:test" in _text(tree, path) for path in tests)
    return Project("node", "node --test" if built_in else None, tool, install)


def _go(tree: Tree) -> Project | None:
    if not tree.entry("go.mod"):
        return None
    return Project("go", "go test ./...", install=("go mod download",))


def _rust(tree: Tree) -> Project | None:
    if not tree.entry("Cargo.toml"):
        return None
    members = " --workspace" if "workspace" in _toml(tree, "Cargo.toml") else ""
    return Project("rust", f"cargo test --offline --no-fail-fast{members}", "", ("cargo fetch",))


def _maven(tree: Tree) -> Project | None:
    if not tree.entry("pom.xml"):
        return None
    maven = _wrapper(tree, "mvnw") or "mvn"
    # Only a real run fetches the test runner: `dependency:go-offline` misses it.
    return Project("maven", f"{maven} -B --offline test", "", (f"{maven} -B test --fail-never",))


def _gradle(tree: Tree) -> Project | None:
    scripts = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    if not any(map(tree.entry, scripts)):
        return None
    test = f"{_wrapper(tree, 'gradlew') or 'gradle'} --no-daemon --continue test"
    return Project("gradle", f"{test} --offline", "", (f"{test} || true",))


def _wrapper(tree: Tree, name: str) -> str | None:
    entry = tree.entry(name)
    if not entry:
        return None
    return f"./{name}" if entry.mode == EXECUTABLE else f"sh {name}"


def _make(tree: Tree) -> Project | None:
    makefile = next(filter(tree.entry, ("GNUmakefile", "makefile", "Makefile")), None)
    if not makefile:
        return None
    rules = re.findall(r"(?m)^(\w[\w ./-]*)::?(?![:=])", _text(tree, makefile))
    targets = " ".join(rules).split()
    target = next((name for name in ("test", "tests", "check") if name in targets), None)
    return Project("make", target and f"make {target}")


def _matching(tree: Tree, pattern: re.Pattern[str]) -> list[str]:
    """The project's own files of that name, nearest the root first."""
    own = (path for path in tree.paths() if pattern.fullmatch(path) and not VENDORED.match(path))
    return sorted(own, key=lambda path: (path.count("/"), path))


def _text(tree: Tree, path: str) -> str:
    return _texts(tree, [path]).get(path, "")


def _texts(tree: Tree, paths: list[str]) -> dict[str, str]:
    """Of those paths that are ordinary files of a modest size."""
    plain = [
        path
        for path in paths
        if (entry := tree.entry(path))
        and entry.mode in (REGULAR, EXECUTABLE)
        and entry.size <= MAX_MANIFEST_BYTES
    ]
    contents = zip(plain, tree.read_many(plain) if plain else (), strict=True)
    return {path: data.decode("utf-8-sig", errors="replace") for path, data in contents}


def _toml(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(tree, path))
    except (ValueError, RecursionError):
        return {}  # A broken manifest may be the very thing that gpte is asked to mend.


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}
