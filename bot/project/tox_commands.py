"""Makes CI's tox command test the source as it is now, without the network."""

import configparser
import posixpath
import re

from bot.project.manifest_formats import table
from bot.project.manifests import parse, text_of
from bot.project.package_managers import upwards
from bot.tree import Tree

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
    key, chosen = _package_setting(tree, folder, flags)
    # By default tox installs a source archive, which pip needs the network to build.
    override = f" -x {key}=wheel" if chosen in ("", "sdist") else ""
    return "".join(launch) + UNFIT_FLAGS.sub("", flags) + override


def _package_setting(tree: Tree, folder: str, flags: str) -> tuple[str, str]:
    """The key for all environments' kind of package, which each format spells its own way."""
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
                chosen = table(settings, "env_run_base").get("package", "")
                return ".".join((*prefix, "env_run_base", "package")), str(chosen)
            text = str(settings.get("legacy_tox_ini", ""))
        if "[tox:tox]" in text if name == "setup.cfg" else text:
            return "testenv.package", _ini_package(text)
    return "testenv.package", ""


def _ini_package(text: str) -> str:
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(text)
    except configparser.Error:
        return ""
    return settings.get("testenv", "package", fallback="")
