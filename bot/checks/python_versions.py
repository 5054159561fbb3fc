"""Whether the Python that ran the tests had the versions that a change asks for.

A machine can hold many environments, and a Makefile or a script can choose any of them. So an
install that succeeds shows nothing by itself. Each Python that runs the project's code reports
what it has, and that is compared with the change.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress

from packaging.requirements import Requirement as Pep508
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion

from bot.project.dependency_changes import DependencyChange
from bot.project.manifest_formats import BUILD, python_name
from bot.project.manifests import holds_requirements, is_manifest, manifest_in, own_name
from bot.project.python_locks import LOCKS, locked_versions
from bot.report import layout
from bot.text.outbound import code
from bot.tree import Tree

Allowed = Mapping[str, Sequence[SpecifierSet]]
"""For each package that a change moves, the specifiers of which its version must fit one.

One that must be gone has none.
"""

PROJECTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
MANIFESTS = (*PROJECTS, "environment.yml")
RECORD = re.compile(r"([\w.]+)-(\d[\w.!+]*?)(-py[\d.]+)?\.(dist|egg)-info")
REMEDY = "Set `setup` to the command that installs into the environment that the tests use."


def installed_versions(records: Iterable[str]) -> dict[str, str]:
    """From the names of `.dist-info` folders, in the order in which Python searches them."""
    versions: dict[str, str] = {}
    for record in records:
        if found := RECORD.fullmatch(posixpath.basename(record)):
            versions.setdefault(python_name(found[1]), found[2])
    return versions


def allowed_versions(
    old: Tree, new: Tree, change: DependencyChange, resolved: Mapping[str, str]
) -> Allowed:
    """A lock file is the last word, then what pip `resolved` the change to, then the manifest."""
    allowed: dict[str, list[SpecifierSet]] = defaultdict(list)
    manifests = [path for path in change.paths if _is_pythons(new, path)]
    declared = {item for path in manifests for item in manifest_in(new, path).requirements}
    wanted = {item.name for item in change.wanted}
    # A marker may leave a line out here, and choose another that did not change.
    marked = {item for item in declared if ";" in item.text and item.name in wanted}
    for item in sorted(declared & change.wanted | marked):
        if item.section != BUILD:
            allowed[item.name].append(_specifier(item.text))
    for name in allowed.keys() & resolved.keys():
        if _fits(resolved[name], allowed[name]) or any(item.name == name for item in marked):
            allowed[name] = [_specifier(f"=={resolved[name]}")]
    for path in (path for path in change.paths if posixpath.basename(path) in LOCKS):
        was = locked_versions(old, path)
        for name, versions in locked_versions(new, path).items():
            if name in allowed or versions != was.get(name):
                allowed[name] = [_specifier(f"=={version}") for version in sorted(versions)]
    return dict(allowed) | {name: [] for name in change.unlocked}


def required_packages(tree: Tree, change: DependencyChange) -> set[str]:
    """Those that a project's manifest newly asks for, or at another version, on every platform."""
    projects = [path for path in change.paths if posixpath.basename(path) in PROJECTS]
    declared = {item for path in projects for item in manifest_in(tree, path).requirements}
    moved = {(item.name, item.text) for item in change.replaced}
    names = {
        item.name
        for item in declared & change.wanted
        if item.section != BUILD and not item.condition and (item.name, item.text) not in moved
        if re.fullmatch(r"[\w-]+", item.name)
    }
    # A member of the workspace need not be a package that gets installed.
    own = (own_name(tree, path) for path in filter(is_manifest, tree.paths() if names else ()))
    return names.difference(python_name(name) for name in own if name)


def absence(required: Set[str], pythons: Sequence[Mapping[str, str]]) -> str | None:
    if pythons and (lacking := sorted(set(required).difference(*pythons))):
        return (
            f"The tests ran without {layout.names(lacking, 3)}, which this change asks for, "
            f"perhaps in an extra or a group that they do not install. {REMEDY}"
        )
    return None


def mismatch(allowed: Allowed, pythons: Sequence[Mapping[str, str]]) -> str | None:
    """Why the tests say nothing of these versions. It looks only at the packages that they had."""
    if allowed and not pythons:
        return (
            "Python dependencies changed, and gpte could not see which versions the tests had. "
            "That needs a Python that keeps `PYTHONPATH`, which `-I`, `-E` and `env -i` drop."
        )
    for name, version in (item for python in pythons for item in sorted(python.items())):
        if name in allowed and not _fits(version, allowed[name]):
            wanted = " or ".join(code(f"{name}{one}"[:200]) for one in allowed[name])
            had = code(f"{name} {version}"[:200])
            if not wanted:
                return (
                    f"The tests ran with {had}, which this change takes out of the lock. {REMEDY}"
                )
            return f"The tests ran with {had}, and this change asks for {wanted}. {REMEDY}"
    return None


def is_met(requirement: str, installed: Mapping[str, str]) -> bool:
    """False for one that names no package of a registry."""
    try:
        asked = Pep508(requirement)
    except ValueError:
        return False
    version = installed.get(python_name(asked.name))
    return bool(version and not asked.url and _fits(version, [asked.specifier]))


def is_ruled_out(version: str, requirements: Sequence[str]) -> bool:
    """Whether it fits none of these lines for one package. A marker may rule out a line itself."""
    allowed = [SpecifierSet() if ";" in text else _specifier(text) for text in requirements]
    return all(allowed) and not _fits(version, allowed)


def _is_pythons(tree: Tree, path: str) -> bool:
    name = posixpath.basename(path).replace(".yaml", ".yml")
    return name in MANIFESTS or holds_requirements(tree, path)


def _specifier(text: str) -> SpecifierSet:
    """In pip's, Poetry's, a Pipfile's or conda's spelling. Any other allows all versions."""
    if poetrys := re.fullmatch(r'"([~^]?)(\d+(?:\.\d+)*)"', text):
        return SpecifierSet(f"{'>=' if poetrys[1] else '=='}{poetrys[2]}")
    text = re.sub(r"^([\w.-]+)=(\d+(\.\d+)*)(=.*)?$", r"\1==\2.*", text.strip('"'))
    with suppress(ValueError):
        return Pep508(text).specifier
    with suppress(ValueError):
        return SpecifierSet(text)
    return SpecifierSet()


def _fits(version: str, specifiers: Sequence[SpecifierSet]) -> bool:
    try:
        return any(specifier.contains(version, prereleases=True) for specifier in specifiers)
    except InvalidVersion:
        return False
