"""Which tool a manifest belongs to, and that tool's commands for locking and installing.

The commands say all that they need, because with `CI=true` several tools refuse to touch a lock.
"""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from bot.project.manifest_formats import EXTRA, GROUP, table
from bot.project.manifests import (
    holds_requirements,
    is_lock_file,
    is_requirements_file,
    text_of,
)
from bot.project.workspaces import data_in, is_member, node_members, patterns_in, uv_members
from bot.tree import EXECUTABLE, Tree

Manager = Literal[
    "uv", "poetry", "pip", "npm", "pnpm", "yarn", "go", "cargo", "maven", "gradle", "other"
]

LOCKS: dict[str, Manager] = {
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "go.sum": "go",
    "Cargo.lock": "cargo",
}
BUN_LOCKS = ("bun.lock", "bun.lockb")
NODE_SETTINGS: dict[str, Manager] = {
    "pnpm-workspace.yaml": "pnpm",
    ".pnpmfile.cjs": "pnpm",
    ".pnpmfile.mjs": "pnpm",
    ".yarnrc.yml": "yarn",
}
"""Files beside `package.json` that can choose versions, and the tool that reads each."""
PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
COMPILED_BY = re.compile(r"(?m)^# +((?:pip-compile|uv pip compile)\b[\w =./,:@-]*)\r?$")
INCLUDED = re.compile(r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")
YARN_FREEZE = re.compile(r'(?m)^"?(--(?:install\.|\*\.)?(?:frozen|pure)-lockfile)"? +"?true')
"""A line of Yarn 1's `.yarnrc` that keeps an install from writing the lock."""
YARN_ARCHIVES = re.compile(r"""(?m)^(?:"?yarn-offline-mirror"?|cacheFolder:) +["']?([^"'\s]+)""")
UV_MODES = {
    "resolution": "resolution-mode",
    "prerelease": "prerelease-mode",
    "fork-strategy": "fork-strategy",
}
"""Settings under which uv chooses every version anew, each with its name in the lock's options."""
OWN_TOOLS = "~/.local/share/gpte"
"""Where a missing uv or Poetry is put, in the sandbox's home folder."""


@dataclass(frozen=True)
class Packages:
    """The dependencies that one tool installs from one folder, such as a workspace's root."""

    manager: Manager
    folder: str = ""

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def inner(self, path: str) -> str:
        """A path from the project's root, as it is written in this folder."""
        return posixpath.relpath(path or ".", self.folder or ".")


def packages_of(tree: Tree, path: str) -> Packages:
    """`path` is a manifest or a lock file."""
    folder, name = posixpath.split(path)
    if name in LOCKS:
        return Packages(LOCKS[name], folder)
    if holds_requirements(tree, path):
        return Packages("pip", nearest(tree, folder, PYTHON_PROJECT, _beside_requirements(folder)))
    if name in (*PYTHON_PROJECT, "uv.toml"):
        return _python_packages(tree, folder)
    if name == "package.json" or name in NODE_SETTINGS:
        return _node_packages(tree, folder)
    if name in ("go.mod", "go.work"):
        return Packages("go", folder)
    if name == "Cargo.toml":
        return Packages("cargo", _cargo_root(tree, folder))
    if name == "pom.xml":
        builds = [up for up in upwards(folder) if tree.entry(posixpath.join(up, name))]
        return Packages("maven", builds[-1] if builds else folder)
    if name.endswith((".gradle", ".gradle.kts", ".versions.toml")):
        settings = ("settings.gradle", "settings.gradle.kts")
        return Packages("gradle", nearest(tree, folder, settings, folder))
    return Packages("other", folder)


def former_members(old: Tree, new: Tree, roots: Collection[str]) -> list[str]:
    """The folders that have left the Node workspaces at these roots."""
    found = []
    for path in old.paths() if roots else ():
        folder, name = posixpath.split(path)
        root = _node_packages(old, folder).folder if name == "package.json" else folder
        was_member = root != folder and root in roots
        if was_member and (not new.entry(path) or _node_packages(new, folder).folder != root):
            found.append(folder)
    return found


def can_relock(tree: Tree, path: str) -> bool:
    """Whether gpte can make this lock file again from its manifests."""
    return posixpath.basename(path) in LOCKS and bool(lock_command(tree, packages_of(tree, path)))


def lock_files(tree: Tree, packages: Packages) -> list[str]:
    names = [name for name, manager in LOCKS.items() if manager == packages.manager]
    return [path for path in map(packages.path, names) if tree.entry(path)]


def lock_command(
    tree: Tree, packages: Packages, changed: Collection[str] = (), overridden: Collection[str] = ()
) -> str | None:
    """Brings the lock in line with the manifests, and moves no other version.

    None if the project keeps no lock. `changed` are the manifests that were edited.
    """
    if packages.manager == "pip":
        return " && ".join(_compile_commands(tree, packages, changed)) or None
    if packages.manager == "go":  # A module's first dependency makes its first go.sum.
        if not tree.entry(packages.path("go.mod")):
            return None
        vendored = tree.entry(packages.path("vendor/modules.txt"))
        tidy = "go mod tidy"
        if any(tree.entry(posixpath.join(up, "go.work")) for up in upwards(packages.folder)):
            # Tidying cannot see a workspace's other modules. Listing puts the sums in go.work.sum.
            tidy += " || go list -deps -test ./... >/dev/null"
        return f"{tidy} && go mod vendor" if vendored else tidy
    if not lock_files(tree, packages):
        return None
    if _is_modern_yarn(tree, packages):
        return "yarn install --no-immutable"
    if packages.manager == "yarn":
        return _yarn_1_lock_command(tree, packages)
    if packages.manager == "uv":
        return _uv_lock_command(tree, packages)
    npm = "npm {} --package-lock-only --ignore-scripts --no-audit --no-fund".format
    # In a workspace `npm install` keeps a locked version that a new override rules out.
    again = f" && {npm('update')} -- {shlex.join(sorted(overridden))}" if overridden else ""
    return {
        # Poetry 1 upgrades everything without this flag, and Poetry 2 does not know it.
        "poetry": "poetry lock $(poetry lock --help | grep -o -m1 -e --no-update)",
        # npm also notes the new versions as installed, and would then never install them.
        "npm": f"{npm('install')}{again} && rm -f node_modules/.package-lock.json",
        "pnpm": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
        "cargo": "cargo fetch",
    }[packages.manager]


def with_npm_flags(command: str, flags: Collection[str]) -> str:
    """One of gpte's own commands, with these flags for each call of npm that resolves."""
    return re.sub(r"\bnpm (install|update)\b", lambda call: " ".join([call[0], *flags]), command)


def is_made_by_locking(tree: Tree, packages: Packages, path: str) -> bool:
    """Whether a change that the lock command makes to this path belongs in the commit."""
    name = packages.inner(path)
    if packages.manager == "go":
        is_workspace_sum = posixpath.basename(path) == "go.work.sum" and bool(tree.entry(path))
        return name in ("go.mod", "go.sum") or name.startswith("vendor/") or is_workspace_sum
    if packages.manager == "pip":
        return is_requirements_file(path)
    if name.startswith((".yarn/cache/", ".pnp.")) and tree.entry(packages.path(".pnp.cjs")):
        return True  # The project commits its installs.
    if packages.manager == "yarn" and path.endswith((".zip", ".tgz")):
        archives = f"{_yarn_archives(tree, packages)}/"
        return path.startswith(archives) and any(p.startswith(archives) for p in tree.paths())
    return is_lock_file(path) and bool(tree.entry(path))


def install_command(tree: Tree, packages: Packages, sections: Collection[str] = ()) -> str:
    """For any manager but pip and `other`. `sections` are a Python project's extras and groups."""
    if packages.manager == "uv":
        return shlex.join(["uv", "sync", *uv_flags(tree, packages, sections)])
    if packages.manager == "poetry":
        flags = _section_flags(sections, extra="--extras", group="--with")
        return shlex.join(["poetry", "install", *flags])
    if _is_modern_yarn(tree, packages):
        return "yarn install --no-immutable"
    maven = wrapper(tree, packages.folder, "mvnw") or "mvn"
    gradle = wrapper(tree, packages.folder, "gradlew") or "gradle"
    return {
        "npm": "npm install --no-save --no-audit --no-fund",
        "pnpm": "pnpm install --no-frozen-lockfile",
        "yarn": "yarn install --non-interactive",
        "go": "go mod download",
        "cargo": "cargo fetch",
        # Only a real run fetches the test runner: `dependency:go-offline` misses it.
        "maven": f"{maven} -B test -Dmaven.test.failure.ignore",
        "gradle": f"{gradle} --no-daemon testClasses && {{ {gradle} --no-daemon test || true; }}",
    }[packages.manager]


def uv_flags(tree: Tree, packages: Packages, sections: Collection[str]) -> list[str]:
    flags = _section_flags(sections, extra="--extra", group="--group")
    if uv_members(tree, packages.folder):
        flags.insert(0, "--all-packages")
    return flags


def installed_probe(packages: Packages) -> str:
    """A command that succeeds, without the network, if an earlier step did the install."""
    return {
        "uv": 'test -d "${UV_PROJECT_ENVIRONMENT:-.venv}"',
        "poetry": "poetry env info --path",
        "go": "GOPROXY=off go list -deps -test ./...",
        "cargo": "cargo metadata --offline --filter-platform $(rustc -vV | sed -n 's/host: //p')",
        "maven": "test -d ~/.m2/repository",
        "gradle": 'test -d "${GRADLE_USER_HOME:-$HOME/.gradle}/caches"',
    }.get(packages.manager, "test -d node_modules || test -f .pnp.cjs")


def tool_probe(tree: Tree, packages: Packages) -> str:
    if _is_modern_yarn(tree, packages):
        return r"yarn --version | grep -v '^1\.'"
    return f"command -v {packages.manager}"


def tool_command(tree: Tree, packages: Packages) -> str | None:
    """Puts a package manager that hosted runners lack into `~/.local/bin`."""
    name = packages.manager
    if name in ("uv", "poetry"):
        home = f"{OWN_TOOLS}/{name}"
        return (
            f"python3 -m venv {home} && {home}/bin/pip install --quiet {name} "
            f"&& mkdir -p ~/.local/bin && ln -sf {home}/bin/{name} ~/.local/bin/"
        )
    if name in ("pnpm", "yarn"):
        return f"npm install --global --force --prefix ~/.local {npm_package_of(tree, packages)}"
    return None


def npm_package_of(tree: Tree, packages: Packages) -> str:
    """The pnpm or Yarn that the project pins, or else one that writes its kind of lock file."""
    _, version = _pinned_manager(tree, packages.folder)
    if packages.manager == "pnpm":
        lock = text_of(tree, packages.path("pnpm-lock.yaml"))
        old = re.match(r"lockfileVersion: '?([56])\.", lock)
        return f"pnpm@{version or (int(old[1]) + 2 if old else 10)}"
    if _is_modern_yarn(tree, packages):
        return f"@yarnpkg/cli-dist@{version or 4}"
    return f"yarn@{version or 1}"


def wrapper(tree: Tree, folder: str, name: str) -> str | None:
    entry = tree.entry(posixpath.join(folder, name))
    if not entry:
        return None
    return f"./{name}" if entry.mode == EXECUTABLE else f"sh {name}"


def upwards(folder: str) -> Iterator[str]:
    """The folder, and each one above it. The root is the empty string."""
    yield folder
    while folder:
        folder = posixpath.dirname(folder)
        yield folder


def _python_packages(tree: Tree, folder: str) -> Packages:
    def has(name: str) -> bool:
        return bool(tree.entry(posixpath.join(folder, name)))

    tools = table(data_in(tree, folder, "pyproject.toml"), "tool")
    if has("uv.lock"):
        return Packages("uv", folder)
    for up in upwards(folder):
        if is_member(folder, up, uv_members(tree, up)):
            return Packages("uv", up)
    if has("poetry.lock") or "poetry" in tools:
        return Packages("poetry", folder)
    if has("pdm.lock") or has("pixi.lock"):
        return Packages("other", folder)
    return Packages("uv" if "uv" in tools else "pip", folder)


def _node_packages(tree: Tree, folder: str) -> Packages:
    roots = (up for up in upwards(folder) if is_member(folder, up, node_members(tree, up)))
    root = next(roots, folder)
    pinned, _ = _pinned_manager(tree, root)
    managers: tuple[Manager, ...] = ("pnpm", "yarn", "npm")
    candidates = [Packages(manager, root) for manager in managers]
    found = [packages for packages in candidates if packages.manager == pinned]
    found += [packages for packages in candidates if lock_files(tree, packages)]
    if found:
        return found[0]
    if any(tree.entry(posixpath.join(root, name)) for name in BUN_LOCKS):
        return Packages("other", root)
    for name, manager in NODE_SETTINGS.items():
        if tree.entry(posixpath.join(root, name)):
            return Packages(manager, root)
    return Packages("npm", root)


def _cargo_root(tree: Tree, folder: str) -> str:
    """Where Cargo keeps this crate's lock, which the project need not commit."""
    for up in upwards(folder):
        manifest = data_in(tree, up, "Cargo.toml")
        listed = patterns_in(table(manifest, "workspace").get("exclude"))
        left_out = {posixpath.normpath(posixpath.join(up, path)) for path in listed}
        is_root = "workspace" in manifest and left_out.isdisjoint(upwards(folder))
        if is_root or tree.entry(posixpath.join(up, "Cargo.lock")):
            return up
    return folder


def _pinned_manager(tree: Tree, folder: str) -> tuple[str, str]:
    """The tool that `package.json` names, and its version unless that is a range or a tag."""
    data = data_in(tree, folder, "package.json")
    pin = data.get("packageManager") or table(data, "devEngines", "packageManager").get("name")
    found = re.match(r"(pnpm|yarn)(?:$|@(\d+(?:\.\d+){0,2})?)", str(pin))
    return (found[1], found[2] or "") if found else ("", "")


def _is_modern_yarn(tree: Tree, packages: Packages) -> bool:
    if packages.manager != "yarn":
        return False
    _, version = _pinned_manager(tree, packages.folder)
    if version:
        return version.partition(".")[0] != "1"
    return bool(tree.entry(packages.path(".yarnrc.yml")))


def _uv_lock_command(tree: Tree, packages: Packages) -> str:
    """The job's variables are for one run of the tests, and the lock is for everyone.

    One stays only if the lock was made in a mode that the project's settings do not explain.
    """
    folder = packages.folder
    settings = table(data_in(tree, folder, "pyproject.toml"), "tool", "uv")
    settings |= data_in(tree, folder, "uv.toml")
    recorded = table(data_in(tree, folder, "uv.lock"), "options")
    modes = [key for key, option in UV_MODES.items() if key in settings or option not in recorded]
    names = (key.upper().replace("-", "_") for key in ("frozen", "locked", "no-sources", *modes))
    return f"unset {' '.join(f'UV_{name}' for name in names)} && uv lock"


def _yarn_1_lock_command(tree: Tree, packages: Packages) -> str:
    """No flag undoes one from `.yarnrc`, but a second settings file does."""
    settings = (text_of(tree, posixpath.join(up, ".yarnrc")) for up in upwards(packages.folder))
    thawed = [f"{flag} false" for flag in YARN_FREEZE.findall("\n".join(settings))]
    if not thawed:
        return "yarn install --non-interactive"
    return (
        f"rc=$(mktemp) && printf '%s\\n' {shlex.join(thawed)} >\"$rc\" "
        '&& yarn install --non-interactive --use-yarnrc "$rc"'
    )


def _yarn_archives(tree: Tree, packages: Packages) -> str:
    """Where Yarn keeps the packages for an install without the network."""
    settings = ".yarnrc.yml" if _is_modern_yarn(tree, packages) else ".yarnrc"
    found = YARN_ARCHIVES.search(text_of(tree, packages.path(settings)))
    return posixpath.normpath(packages.path(found[1] if found else ".yarn/cache"))


def _compile_commands(tree: Tree, packages: Packages, changed: Collection[str]) -> list[str]:
    """pip-tools and uv write at the top of a compiled file the command that makes it again."""
    sources = {posixpath.basename(path) for path in changed if not path.endswith(".txt")}
    if not sources:
        return []
    commands: dict[str, str] = {}
    made_from: dict[str, set[str]] = defaultdict(set)
    for path in sorted(filter(is_requirements_file, tree.paths())):
        if packages_of(tree, path) != packages:
            continue
        name, text = posixpath.basename(path), text_of(tree, path)
        named = INCLUDED.findall(text)
        if found := COMPILED_BY.search(text[:2000]):
            commands[_where_it_ran(tree, packages, path, found[1])] = name
            named += [*found[1].split(), f"{name.removesuffix('.txt')}.in"]
        made_from[name].update(map(posixpath.basename, named))

    def reached(name: str) -> set[str]:
        names = {name}
        while more := set().union(*(made_from[one] for one in names)) - names:
            names |= more
        return names

    due = [command for command, name in commands.items() if sources & reached(name)]
    # A file that includes another compiled one reaches all that it does, and so comes after it.
    return sorted(due, key=lambda command: len(reached(commands[command])))


def _where_it_ran(tree: Tree, packages: Packages, compiled: str, command: str) -> str:
    """A header's paths start at the project's folder, or else at the compiled file's own."""
    sources = [word for word in command.split() if word.endswith(".in")]

    def finds_them(folder: str) -> bool:
        return all(tree.entry(posixpath.join(folder, source)) for source in sources)

    own = posixpath.dirname(compiled)
    if finds_them(packages.folder) or not finds_them(own):
        return command
    return f"(cd {shlex.quote(f'./{packages.inner(own)}')} && {command})"


def _section_flags(sections: Collection[str], *, extra: str, group: str) -> list[str]:
    flags = []
    for section in sorted(sections):
        if section.startswith(EXTRA):
            flags += [extra, section.removeprefix(EXTRA)]
        elif section.startswith(GROUP):
            flags += [group, section.removeprefix(GROUP)]
    return flags


def _beside_requirements(folder: str) -> str:
    """A requirements file that has a folder of its own is installed from the one above."""
    above, name = posixpath.split(folder)
    return above if name in ("requirements", "tests", "test", "docs") else folder


def nearest(tree: Tree, folder: str, names: Collection[str], otherwise: str = "") -> str:
    """The folder, or the first one above it, that has a file of one of these names."""
    for up in upwards(folder):
        if any(tree.entry(posixpath.join(up, name)) for name in names):
            return up
    return otherwise
