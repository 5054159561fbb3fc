"""What the text of each kind of manifest asks for. Nothing in a manifest is run."""

import ast
import configparser
import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import yaml
from defusedxml.ElementTree import fromstring

PYTHON_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(?=\s*(?:$|[\[(<>=!~;@ ]))")
CONFLICT_MARKERS = tuple(sign * 7 for sign in "<|=>")
"""A template's update can leave them. They name no package, but they stop an install."""
EXTRA, GROUP, BUILD = "extra:", "group:", "build"
"""How `Requirement.section` starts in a Python project. The main section is the empty string."""


@dataclass(frozen=True, order=True)
class Requirement:
    name: str
    text: str
    """As it was written, with its version."""
    section: str = ""

    @property
    def condition(self) -> str:
        """Where a Python package is wanted: its marker, or Poetry's keys for one. Often empty."""
        if self.text.startswith(("{", "[")):
            return " ".join(re.findall(r'"(?:markers|python|platform)": ".*?"(?=[,}])', self.text))
        return self.text.partition(";")[2].strip()


@dataclass(frozen=True)
class Manifest:
    requirements: frozenset[Requirement] = frozenset()
    steering: str = ""
    """What else decides the versions, such as overrides. All of a file that cannot be read."""
    identity: str = ""
    """What a lock file records of the project itself, such as its version."""
    overrides: frozenset[Requirement] = frozenset()
    """npm's, which are part of the steering."""
    entry_points: str = ""
    """A Python project's commands, plugins and build system, which only a new install uses."""
    by_default: frozenset[str] = frozenset()
    """The groups that uv or Poetry installs without being asked."""
    poetry_extras: frozenset[tuple[str, str]] = frozenset()
    """Each package that one of Poetry's own extras names, with that extra as a section."""
    is_readable: bool = True

    def installs_like(self, other: "Manifest") -> bool:
        return (self.requirements, self.steering) == (other.requirements, other.steering)

    def is_optional(self, item: Requirement) -> bool:
        """Poetry 2 also leaves out a package that an extra names and that has no `optional`."""
        in_extra = any(name == item.name for name, _ in self.poetry_extras)
        return not item.section and (in_extra or '"optional": true' in item.text)


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table that these keys lead to. Empty if anything else is there."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def python_name(text: str) -> str:
    """The package that a requirement names, spelled as pip compares it. A URL stands for itself."""
    found = PYTHON_NAME.match(text)
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else text


def _pyproject(text: str) -> Manifest:
    data = tomllib.loads(text)
    project = table(data, "project")
    uv, poetry = table(data, "tool", "uv"), table(data, "tool", "poetry")
    found = [
        *_python(project.get("dependencies")),
        *_python(table(data, "build-system").get("requires"), BUILD),
        *_python(uv.get("dev-dependencies"), f"{GROUP}dev"),
        *_keyed(poetry.get("dependencies"), spell=python_name),
        *_keyed(poetry.get("dev-dependencies"), f"{GROUP}dev", python_name),
    ]
    for name, items in table(project, "optional-dependencies").items():
        found += _python(items, EXTRA + name)
    groups = table(data, "dependency-groups")
    for name in groups:
        found += _python(list(_with_included(groups, name)), GROUP + name)
    for name, items in table(data, "tool", "pdm", "dev-dependencies").items():
        found += _python(items, GROUP + name)
    for name, group in table(poetry, "group").items():
        found += _keyed(table(group, "dependencies"), GROUP + name, python_name)
    # Poetry lists the interpreter among the packages.
    packages = frozenset(item for item in found if item.name != "python")
    # Nearly all of uv's settings reach its lock or its install, and each release brings more.
    steering = (_json(uv) if uv else "") + _only(poetry, "source")
    # Poetry's lock has a hash of these tables as they are written, so even their order counts.
    identity = (
        _only(project, "name version requires-python dependencies optional-dependencies")
        + _only(data, "dependency-groups")
        + _only(poetry, "dependencies extras group")
    )
    entries = _only(project, "scripts gui-scripts entry-points") + _only(poetry, "scripts plugins")
    if uv.get("package", poetry.get("package-mode", True)):
        entries += _only(data, "build-system")
    by_default = _default_groups(data) & {item.section for item in packages}
    extras = frozenset(
        (python_name(text), EXTRA + name)
        for name, items in table(poetry, "extras").items()
        for text in _texts(items)
    )
    return Manifest(
        packages,
        steering,
        identity,
        entry_points=entries,
        by_default=by_default,
        poetry_extras=extras,
    )


def _default_groups(data: dict[str, Any]) -> frozenset[str]:
    poetry = table(data, "tool", "poetry")
    known = {"dev", *table(data, "dependency-groups"), *table(poetry, "group")}
    chosen = table(data, "tool", "uv").get("default-groups", "all" if poetry else ["dev"])
    names = known if chosen == "all" else _texts(chosen)
    return frozenset(GROUP + n for n in names if not table(poetry, "group", n).get("optional"))


def _with_included(groups: dict[str, Any], name: str) -> Iterator[str]:
    """A group's requirements, and those of each group that it includes."""
    by_name = {python_name(key): items for key, items in groups.items()}
    due = [name]
    while due:
        items = by_name.pop(python_name(due.pop()), None)
        yield from _texts(items)
        tables = map(table, items if isinstance(items, list) else ())
        due += [str(one["include-group"]) for one in tables if "include-group" in one]


def requirements_txt(text: str) -> Manifest:
    packages, options = [], []
    for line in text.replace("\r", "").replace("\\\n", " ").split("\n"):
        line = re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip().removeprefix("-e ")
        if line.startswith(("-", *CONFLICT_MARKERS)):
            options.append(line)
        elif line:
            packages.append(line)
    return Manifest(frozenset(_python(packages)), "\n".join(options))


def _setup_py(text: str) -> Manifest:
    """Nothing is run, so a list that is computed makes any change to the file count."""
    nodes = list(ast.walk(ast.parse(text)))
    assigned = {
        ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)
    }
    sections = {"install_requires": "", "tests_require": f"{GROUP}test", "extras_require": EXTRA}
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    found: list[Requirement] = []
    for node in nodes:
        if isinstance(node, ast.Constant) and node.value in sections:
            return _settings_only(text)
        if isinstance(node, ast.keyword) and node.arg in sections:
            if uses[ast.unparse(node.value)] > 2:  # More than where it is set and passed.
                return _settings_only(text)
            value = ast.literal_eval(assigned.get(ast.unparse(node.value), node.value))
            found += _python(value, sections[node.arg])
            for name, items in table(value).items():
                found += _python(items, f"{EXTRA}{name}")
    given = (n.value for n in nodes if isinstance(n, ast.keyword) and n.arg == "entry_points")
    entries = "".join(ast.unparse(assigned.get(ast.unparse(value), value)) for value in given)
    return Manifest(frozenset(found), entry_points=entries)


def _setup_cfg(text: str) -> Manifest:
    file = configparser.RawConfigParser(inline_comment_prefixes=("#",))
    file.read_string(text)
    found = list(_python(file.get("options", "install_requires", fallback="").split("\n")))
    if file.has_section("options.extras_require"):
        for name, lines in file.items("options.extras_require"):
            found += _python(lines.split("\n"), EXTRA + name)
    entries = _only({name: dict(file[name]) for name in file.sections()}, "options.entry_points")
    return Manifest(frozenset(found), entry_points=entries)


def _package_json(text: str) -> Manifest:
    data = table(json.loads(text))
    sections = "dependencies devDependencies optionalDependencies peerDependencies"
    steering = _only(data, "overrides resolutions pnpm workspaces catalog catalogs")
    overrides = frozenset(_overrides(table(data, "overrides")))
    identity = _only(data, "name version bin dependenciesMeta peerDependenciesMeta")
    return Manifest(_sections(data, sections), steering, identity, overrides)


def _overrides(rules: dict[str, Any], parent: str = "") -> Iterator[Requirement]:
    for key, value in rules.items():
        name = parent if key == "." else re.sub(r"(?<=.)@.*", "", key)
        if isinstance(value, dict):
            yield from _overrides(value, name)
        else:
            yield Requirement(name, _json(value), parent)


def _yarnrc(text: str) -> Manifest:
    settings = table(yaml.safe_load(text))
    return Manifest(steering=_only(settings, "catalog catalogs packageExtensions"))


def _cargo_toml(text: str) -> Manifest:
    data = tomllib.loads(text)
    found: frozenset[Requirement] = frozenset()
    for place in (data, table(data, "workspace"), *table(data, "target").values()):
        found |= _sections(table(place), "dependencies dev-dependencies build-dependencies")
    identity = _only(table(data, "package"), "name version") + _only(data, "workspace features")
    return Manifest(found, _only(data, "patch replace"), identity)


def cargo_config(text: str) -> Manifest:
    return Manifest(steering=_only(tomllib.loads(text), "patch paths source"))


def script_metadata(text: str) -> Manifest:
    data = tomllib.loads(text)
    return Manifest(frozenset(_python(data.get("dependencies"))), _only(table(data, "tool"), "uv"))


def _go_mod(text: str) -> Manifest:
    found, steering, block = set(), [], ""
    for line in text.split("\n"):
        words = line.partition("//")[0].split()
        if words[-1:] in (["("], [")"]):
            block = words[0].strip(")")
            continue
        if block and words:
            words.insert(0, block)
        if line.startswith(CONFLICT_MARKERS):
            steering.append(line)
        elif words[:1] == ["require"] and len(words) == 3:
            found.add(Requirement(words[1], words[2]))
        elif words[:1] in (["replace"], ["exclude"], ["use"], ["tool"]):
            steering.append(" ".join(words))
    return Manifest(frozenset(found), "\n".join(steering))


def _project_xml(text: str) -> Manifest:
    """Maven's and .NET's."""

    def field(element: Element, name: str) -> str:
        return (element.findtext(f"{{*}}{name}") or element.get(name) or "").strip()

    root = fromstring(text)
    found = set()
    for tag in ("dependency", "parent", "PackageReference"):
        for item in root.iterfind(f".//{{*}}{tag}"):
            name = field(item, "artifactId") or field(item, "Include")
            found.add(Requirement(name, field(item, "version") or field(item, "Version")))
    properties = [(item.tag, item.text) for item in root.iterfind("{*}properties/*")]
    return Manifest(frozenset(found), repr(properties) if properties else "")


def _environment_yml(text: str) -> Manifest:
    items = _texts(table(yaml.safe_load(text)).get("dependencies"), nested="pip")
    return Manifest(frozenset(_python(items)))


def _tables(load: Callable[[str], Any], sections: str) -> Callable[[str], Manifest]:
    return lambda text: Manifest(_sections(table(load(text)), sections))


def _script(declaration: str) -> Callable[[str], Manifest]:
    """A manifest that is a program, in which each line that matches declares one package."""

    def read(text: str) -> Manifest:
        lines = (line.strip() for line in text.split("\n"))
        code = (line for line in lines if not line.startswith(("#", "//")))
        matches = (found for line in code for found in re.finditer(declaration, line))
        return Manifest(frozenset(Requirement(found[1], found.string) for found in matches))

    return read


def _settings_only(text: str) -> Manifest:
    return Manifest(steering=text)


READERS: dict[str, Callable[[str], Manifest]] = {
    "pyproject.toml": _pyproject,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "Pipfile": _tables(tomllib.loads, "packages dev-packages"),
    "pixi.toml": _tables(tomllib.loads, "dependencies pypi-dependencies"),
    "environment.yml environment.yaml": _environment_yml,
    "package.json": _package_json,
    "deno.json deno.jsonc": _tables(json.loads, "imports"),
    ".yarnrc.yml": _yarnrc,
    "uv.toml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs": _settings_only,
    "Cargo.toml": _cargo_toml,
    "go.mod go.work": _go_mod,
    "pom.xml *.csproj": _project_xml,
    "libs.versions.toml": _tables(tomllib.loads, "libraries"),
    "*.gradle *.gradle.kts": _script(r"""["']([\w-]+\.[\w.-]+:[\w.-]+|[\w-]+:[\w.-]+(?=:\d))"""),
    "Gemfile *.gemspec": _script(r"""(?:\bgem|_dependency)[ (]+["']([\w.-]+)"""),
    "mix.exs": _script(r"""\{:(\w+), *(?:"|git|path|hex)"""),
    "composer.json": _tables(json.loads, "require require-dev"),
    "pubspec.yaml": _tables(yaml.safe_load, "dependencies dev_dependencies"),
}


def _python(items: Any, section: str = "") -> Iterator[Requirement]:
    """setuptools also takes one text, with a requirement on each line."""
    for text in _texts(items.split("\n") if isinstance(items, str) else items):
        yield Requirement(python_name(text), text, section)


def _texts(items: Any, nested: str = "") -> list[str]:
    """The texts in a list, and those that a table in it lists under the key `nested`."""
    found = []
    for item in items if isinstance(items, list | tuple | set) else ():
        if isinstance(item, str) and item.strip()[:1] not in ("", "#"):
            found.append(item.strip())
        elif nested:
            found += _texts(table(item).get(nested))
    return found


def _keyed(
    value: Any, section: str = "", spell: Callable[[str], str] = str
) -> Iterable[Requirement]:
    return [Requirement(spell(name), _json(spec), section) for name, spec in table(value).items()]


def _sections(data: dict[str, Any], names: str) -> frozenset[Requirement]:
    return frozenset(item for name in names.split() for item in _keyed(data.get(name), name))


def _only(data: dict[str, Any], keys: str) -> str:
    return "".join(f"{key}={_json(data[key])}\n" for key in keys.split() if key in data)


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
