"""Whether a suite's tests had the versions that its own requirements ask for.

In CI each part of a monorepo has a Python to itself. In gpte's job they share one, in which the
last install wins.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.checks.python_versions import is_ruled_out
from bot.project.asked_packages import declared_in
from bot.project.ci_workflow import read_ci
from bot.project.manifest_formats import python_name
from bot.project.manifests import manifest_in
from bot.project.package_managers import packages_of
from bot.project.pip_files import pip_files
from bot.text.outbound import code
from bot.tree import Tree


def foreign_version(
    tree: Tree, folder: str, setup: str, pythons: Sequence[Mapping[str, str]]
) -> str | None:
    """Why these tests say nothing of the suite. uv and Poetry give each its own environment."""
    if not pythons or packages_of(tree, posixpath.join(folder, "pyproject.toml")).manager != "pip":
        return None
    files = pip_files(tree, folder)
    listed = [item for item in declared_in(tree, folder) if not item.section]
    for path in (files.in_ci or files.requirements) | files.constraints:
        listed += manifest_in(tree, path).requirements
    asked: dict[str, list[str]] = defaultdict(list)
    for item in sorted(listed):
        asked[item.name].append(item.text)
    # An install may pick another version on purpose, as a row of a matrix does.
    installs = " ".join([*read_ci(tree).texts("install", folder), setup])
    picked = set(map(python_name, re.findall(r"""(?<=[\s"'])\w[\w.-]*""", installs)))
    for name in sorted(asked.keys() - picked):
        had = [python[name] for python in pythons if name in python]
        if had and all(is_ruled_out(version, asked[name]) for version in had):
            return (
                f"The tests ran with {code(f'{name} {had[0]}'[:200])}, and this suite asks for "
                f"{code(asked[name][0][:200])}. Suites share the job's Python, so give this one "
                "a `setup` that installs its own packages."
            )
    return None
