"""Makes CI's tox command test the source as it is now, without the network."""

import configparser
import posixpath
import re
import shlex
from typing import Any

from bot.project.manifest_formats import table
from bot.project.manifests import parse, text_of
from bot.project.package_managers import upwards
from bot.tree import Tree

Sections = dict[str, dict[str, Any]]
"""tox's settings, under the names that `-x` takes."""

SETTINGS = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")
"""In the order in which tox looks for them."""
NAMED_SETTINGS = re.compile(r" (?:-c|--conf)[ =]([\w./-]+)")
UNFIT_FLAGS = re.compile(
    r" (-[vq]*r[vq]*|--recreate|--skip-(pkg|env)-install|--installpkg[ =]\S+)(?!\S)"
)
"""They throw away what `setup` fetched, or keep a package that was built before the change."""


def fit_for_checks(tree: Tree, folder: str, command: str) -> str:
    """`command` ends before the `--` that passes arguments on."""
    *launch, flags = re.split(r"((?<!\S)tox(?:@\S+)?(?!\S))", command)
    base, sections = _sections(tree, folder, flags)
    # By default tox installs a source archive, which pip needs the network to build.
    is_archive = sections.get(base, {}).get("package", "") in ("", "sdist")
    overrides = [f"{base}.package=wheel"] if is_archive else []
    overrides += [
        f"{name}.recreate=false"
        for name, keys in sections.items()
        if str(keys.get("recreate", "false")).lower() != "false"
    ]
    added = "".join(f" -x {shlex.quote(text)}" for text in overrides)
    return "".join(launch) + UNFIT_FLAGS.sub("", flags) + added


def _sections(tree: Tree, folder: str, flags: str) -> tuple[str, Sections]:
    """First comes the name of the section for all environments, which differs with the format."""
    paths = [posixpath.join(up, name) for up in upwards(folder) for name in SETTINGS]
    if named := NAMED_SETTINGS.search(flags):
        place = posixpath.join(folder, named[1])
        paths = [place, *(posixpath.join(place, name) for name in SETTINGS)]
    for path in filter(tree.entry, map(posixpath.normpath, paths)):
        text, name = text_of(tree, path), posixpath.basename(path)
        if name.endswith(".toml"):
            prefix = ("tool", "tox") if name == "pyproject.toml" else ()
            settings = table(parse(path, text), *prefix)
            if settings.keys() - {"legacy_tox_ini"}:
                own = (("env", env) for env in table(settings, "env"))
                places = [("env_run_base",), ("env_pkg_base",), *own]
                sections = {".".join((*prefix, *keys)): table(settings, *keys) for keys in places}
                return next(iter(sections)), sections
            text = str(settings.get("legacy_tox_ini", ""))
        if "[tox:tox]" in text if name == "setup.cfg" else text:
            return "testenv", _ini_sections(text)
    return "testenv", {}


def _ini_sections(text: str) -> Sections:
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(settings[name]) for name in settings.sections()}
