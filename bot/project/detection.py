"""Recognises a project from its files, and says how to install and test it.

The install commands run in the workflow, with the network. The test command runs in the sandbox,
without it, so it must neither download nor update anything.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, Literal

from bot.project.command_words import MAKEFILES
from bot.project.dependency_changes import is_own_manifest
from bot.project.install_hooks import after_hooks
from bot.project.manifest_formats import EXTRA, GROUP, table
from bot.project.manifests import manifest_in, parse, text_of
from bot.project.package_managers import (
    PYTHON_PROJECT,
    Packages,
    lock_files,
    npm_package_of,
    packages_of,
    upwards,
    uv_flags,
    wrapper,
)
from bot.project.paths import is_test
from bot.project.workspaces import is_member, node_members
from bot.tree import Entry, Tree

Ecosystem = Literal["python", "node", "go", "rust", "maven", "gradle", "make"]

REQUIREMENTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_./](?:base|dev|tests?|testing))?\.txt"
)
PYTHON_TEST = re.compile(r"(?:.*/)?(?:test_[^/]*|tests?|[^/]*_test)\.py")
PYTEST_STYLE = re.compile(r"(?m)^(?:(?:async )?def test|class Test\w*:|(?:import|from) pytest)")
NODE_TEST = re.compile(r"(?:.*/)?(?:test/.*|[^/]*[._-]test|test)\.[cm]?js")
VENDORED = re.compile(r"(?:.*/)?(?:\.[^/]+|node_modules|site-packages|vendor|third_party)/")
ASIDES = {"docs", "doc", "examples", "example", "samples", "demo", "benchmarks", "templates"}
"""Folders whose projects are not parts of the product."""
TEST_GROUPS = ("test", "tests", "testing", "dev")
TEST_SECTIONS = {kind + name for kind in (EXTRA, GROUP) for name in TEST_GROUPS}
SAMPLED_TESTS = 50
PART_DEPTH = 2


@dataclass(frozen=True)
class Project:
    kind: Ecosystem
    test: str | None
    """None if the project has no tests to run."""
    tool: str = ""
    """The package manager, where the kind has several."""
    install: tuple[str, ...] = ()
    """Shell commands that fetch what `test` needs, on a hosted runner."""
    generate: str | None = None
    folder: str = ""


@dataclass(frozen=True)
class Subtree(Tree):
    """One folder of a tree, seen as if it were the root."""

    whole: Tree
    folder: str

    def paths(self) -> Iterable[str]:
        start = f"{self.folder}/"
        return [path.removeprefix(start) for path in self.whole.paths() if path.startswith(start)]

    def entry(self, path: str) -> Entry | None:
        return self.whole.entry(f"{self.folder}/{path}")

    def read(self, path: str) -> bytes:
        return self.whole.read(f"{self.folder}/{path}")


def detect(tree: Tree) -> Project | None:
    """The project at the tree's root. Of several kinds, the first that has tests wins."""
    return _first(tree, (*RECOGNISERS, _loose_python))


def detect_parts(tree: Tree) -> list[Project]:
    """The project at the root, if there is one, and those in folders that it does not cover."""
    root = _first(tree, RECOGNISERS)
    covered = root.kind if root and root.test else None
    manifests = (path for path in tree.paths() if path.count("/") <= PART_DEPTH)
    folders = {posixpath.dirname(path) for path in filter(is_own_manifest, manifests)}
    parts: list[Project] = []
    for folder in sorted(filter(_may_be_a_part, folders)):
        if any(part.test and part.folder in upwards(folder) for part in parts):
            continue
        part = _first(Subtree(tree, folder), RECOGNISERS)
        if part and part.kind != covered:
            parts.append(_placed(tree, part, folder))
    if not any(part.test for part in parts):
        root = detect(tree)
    return [root, *parts] if root else parts


def detected_commands(tree: Tree) -> dict[str, Any]:
    """Config keys for a project that names no test: the root's command, or else its parts'."""
    root = _first(tree, RECOGNISERS)
    parts = [root] if root and root.test else detect_parts(tree)
    tests = {p.folder: after_hooks(tree, p.folder, p.test) for p in parts if p.test}
    if not tests:
        return {}
    if "" in tests:
        return {"test": tests[""]}
    return {"suites": {suite_name(path): {"path": path, "test": tests[path]} for path in tests}}


def suite_name(folder: str) -> str:
    return folder.replace("/", "-")


def requirement_files(tree: Tree, folder: str = "") -> list[str]:
    """Those that tests need, named from the folder."""
    inside = Subtree(tree, folder) if folder else tree
    return sorted(filter(REQUIREMENTS.fullmatch, inside.paths()))


def sections_for_pip(pyproject: dict[str, Any]) -> set[str]:
    """A `dev` that includes the tests' group adds other tools, which may need a newer Python."""
    dev = table(pyproject, "dependency-groups").get("dev")
    included = [table(item).get("include-group") for item in dev] if isinstance(dev, list) else []
    is_wider = any(name in TEST_GROUPS for name in included)
    return TEST_SECTIONS - {f"{GROUP}dev"} if is_wider else TEST_SECTIONS


def _first(tree: Tree, recognisers: Iterable[Callable[[Tree], Project | None]]) -> Project | None:
    untested = None
    for recognise in recognisers:
        project = recognise(tree)
        if project and project.test:
            return project
        untested = untested or project
    return untested


def _may_be_a_part(folder: str) -> bool:
    aside = ASIDES.intersection(folder.split("/")) or folder.endswith("requirements")
    return bool(folder) and not (aside or is_test(f"{folder}/_") or VENDORED.match(f"{folder}/"))


def _placed(tree: Tree, part: Project, folder: str) -> Project:
    """A workspace's member is installed from the root, with the root's tool."""
    manifest = {"node": "package.json", "python": "pyproject.toml"}.get(part.kind)
    packages = packages_of(tree, f"{folder}/{manifest}") if manifest else None
    if not packages or packages.folder == folder:
        return replace(part, folder=folder)
    if packages.manager == "other":  # Such as Bun, whose scripts npm can run.
        return Project(part.kind, part.test, part.tool, folder=folder)
    test = part.test
    if test and test.startswith("npm "):
        test = test.replace("npm", packages.manager)
    elif test and test.startswith("python3 "):
        test = f"uv run --no-sync python {test.removeprefix('python3 ')}"
    return Project(part.kind, test, packages.manager, folder=folder)


def _python(tree: Tree) -> Project | None:
    requirements = requirement_files(tree)
    if not requirements and not any(map(tree.entry, PYTHON_PROJECT)):
        return None
    pyproject = _data(tree, "pyproject.toml")
    extras = _test_groups(table(pyproject, "project", "optional-dependencies"))
    groups = _test_groups(table(pyproject, "dependency-groups"))
    runner = _python_runner(tree, requirements)
    packages = packages_of(tree, "pyproject.toml")
    if packages.manager == "uv":
        sections = [EXTRA + name for name in extras] + [GROUP + name for name in groups]
        locked = ["--locked"] if lock_files(tree, packages) else []
        sync = " ".join(["uv", "sync", *locked, *uv_flags(tree, packages, sections)])
        return _with_python(tree, "uv run --no-sync python", runner, "uv", [sync])
    if packages.manager == "poetry":
        # The sandbox hides the home folder, where Poetry would put the environment.
        install = " ".join(["poetry install", *(f"--extras {name}" for name in extras)])
        steps = ["pipx install poetry", f"POETRY_VIRTUALENVS_IN_PROJECT=true {install}"]
        return _with_python(tree, "poetry run python", runner, "poetry", steps)
    groups = [name for name in groups if GROUP + name in sections_for_pip(pyproject)]
    wanted = [f"-r {path}" for path in requirements] + [f"--group {name}" for name in groups]
    if tree.entry("setup.py") or pyproject.keys() & {"project", "build-system"}:
        wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    return _with_pip(tree, runner, wanted)


def _loose_python(tree: Tree) -> Project | None:
    runner = _python_runner(tree, [])
    return _with_pip(tree, runner, []) if runner else None


def _with_pip(tree: Tree, runner: str | None, wanted: list[str]) -> Project:
    if runner and "pytest" in runner:
        wanted = [*wanted, "pytest"]
    install = [f"python -m pip install {' '.join(wanted)}"] if wanted else []
    return _with_python(tree, "python3", runner, "pip", install)


def _with_python(
    tree: Tree, python: str, runner: str | None, tool: str, install: list[str]
) -> Project:
    generate = None
    if tree.entry("manage.py") and any("/migrations/" in path for path in tree.paths()):
        # With `--noinput`, Django would take a renamed field for a new one, and drop its column.
        generate = f"{python} manage.py makemigrations"
    return Project("python", runner and f"{python} {runner}", tool, tuple(install), generate)


def _python_runner(tree: Tree, requirements: list[str]) -> str | None:
    """The words after `python`. `-m` makes the project importable even if it is not installed."""
    sources = {path: text_of(tree, path) for path in _matching(tree, PYTHON_TEST)}
    settings = (*PYTHON_PROJECT, "tox.ini", *requirements)
    if (
        any(map(tree.entry, ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")))
        or any("pytest" in text_of(tree, path) for path in settings)
        or any(map(PYTEST_STYLE.search, sources.values()))
    ):
        return "-m pytest -q"
    if tree.entry("manage.py"):
        return "manage.py test --noinput"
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


def _test_groups(groups: dict[str, Any]) -> list[str]:
    return [name for name in TEST_GROUPS if name in groups]


def _node(tree: Tree) -> Project | None:
    if not tree.entry("package.json"):
        return None
    packages = packages_of(tree, "package.json")
    tool = "npm" if packages.manager == "other" else packages.manager
    members = _members(tree)
    test = _node_script(tree, tool, members, "test")
    if not test and any("node:test" in text_of(tree, path) for path in _matching(tree, NODE_TEST)):
        test = "node --test"
    # One member's tests import another's build, which must be of the changed code.
    if test and _members_need_a_build(tree, members):
        test = f"{_node_script(tree, tool, members, 'build')} && {test}"
    if packages.manager == "other":  # npm can run Bun's scripts, but cannot read its lock.
        return Project("node", test, "bun", ("npm install --global bun", "bun install"))
    return Project("node", test, tool, _node_install(tree, packages))


def _node_install(tree: Tree, packages: Packages) -> tuple[str, ...]:
    """Corepack would download the package manager again inside the sandbox."""
    tool = npm_package_of(tree, packages)
    if packages.manager == "pnpm":
        return f"npm install --global {tool}", "pnpm install"
    if packages.manager != "yarn":
        return ("npm ci" if lock_files(tree, packages) else "npm install",)
    if tool.startswith("yarn@"):
        return ("yarn install --frozen-lockfile",)
    return f"npm install --global --force {tool}", "YARN_ENABLE_GLOBAL_CACHE=false yarn install"


def _node_script(tree: Tree, tool: str, members: list[str], name: str) -> str | None:
    """The root's script of that name, or else each member's."""
    run = name if name == "test" else f"run {name}"
    if _has_script(tree, "package.json", name):
        return f"{tool} {run}"
    if not any(_has_script(tree, member, name) for member in members):
        return None
    if tool == "pnpm":
        return "pnpm -r --no-bail test" if name == "test" else f"pnpm -r {run}"
    if tool == "yarn" and tree.entry(".yarnrc.yml"):
        return f"yarn workspaces foreach --all --topological-dev run {name}"
    return f"npm {run} --workspaces --if-present"


def _has_script(tree: Tree, path: str, name: str) -> bool:
    script = table(_data(tree, path), "scripts").get(name)
    return isinstance(script, str) and bool(script.strip()) and "no test specified" not in script


def _members(tree: Tree) -> list[str]:
    patterns = node_members(tree, "")
    found = (path for path in tree.paths() if patterns and path.endswith("/package.json"))
    own = filter(is_own_manifest, found)
    return [path for path in own if is_member(posixpath.dirname(path), "", patterns)]


def _members_need_a_build(tree: Tree, members: list[str]) -> bool:
    used = {item.name for path in members for item in manifest_in(tree, path).requirements}
    built = (path for path in members if _has_script(tree, path, "build"))
    return any(str(_data(tree, path).get("name")) in used for path in built)


def _go(tree: Tree) -> Project | None:
    if not tree.entry("go.mod"):
        return None
    return Project("go", "go test ./...", install=("go mod download",))


def _rust(tree: Tree) -> Project | None:
    if not tree.entry("Cargo.toml"):
        return None
    members = " --workspace" if "workspace" in _data(tree, "Cargo.toml") else ""
    return Project("rust", f"cargo test --offline --no-fail-fast{members}", "", ("cargo fetch",))


def _maven(tree: Tree) -> Project | None:
    if not tree.entry("pom.xml"):
        return None
    maven = wrapper(tree, "", "mvnw") or "mvn"
    # Only a real run fetches the test runner: `dependency:go-offline` misses it.
    return Project("maven", f"{maven} -B --offline test", "", (f"{maven} -B test --fail-never",))


def _gradle(tree: Tree) -> Project | None:
    scripts = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    if not any(map(tree.entry, scripts)):
        return None
    test = f"{wrapper(tree, '', 'gradlew') or 'gradle'} --no-daemon --continue test"
    return Project("gradle", f"{test} --offline", "", (f"{test} || true",))


def _make(tree: Tree) -> Project | None:
    makefile = next(filter(tree.entry, MAKEFILES), None)
    if not makefile:
        return None
    rules = re.findall(r"(?m)^(\w[\w ./-]*)::?(?![:=])", text_of(tree, makefile))
    targets = " ".join(rules).split()
    target = next((name for name in ("test", "tests", "check") if name in targets), None)
    return Project("make", target and f"make {target}")


RECOGNISERS = (_python, _node, _go, _rust, _maven, _gradle, _make)


def _matching(tree: Tree, pattern: re.Pattern[str]) -> list[str]:
    """A sample of the project's own files of that name, nearest the root first."""
    own = (path for path in tree.paths() if pattern.fullmatch(path) and not VENDORED.match(path))
    return sorted(own, key=lambda path: (path.count("/"), path))[:SAMPLED_TESTS]


def _data(tree: Tree, path: str) -> dict[str, Any]:
    return parse(path, text_of(tree, path))
