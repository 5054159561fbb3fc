import json

import pytest

from bot.checks.python_versions import (
    absence,
    allowed_versions,
    installed_versions,
    mismatch,
    required_packages,
)
from bot.project.dependency_changes import dependency_changes
from bot.tree import File, MemoryTree

POETRYS = "[tool.poetry.dependencies]\npad = '{}'\n"
POETRY = {"pyproject.toml": POETRYS.format("*")}
LOCK = "[[package]]\nname = 'Pad'\nversion = '{}'\n"
OWN = LOCK + "source = {{editable = '.'}}\n"
PIPFILE_LOCK = json.dumps({"default": {"pad": {"version": "==@"}}})
MARKED = "pad=={}; python_version < '3'\npad==1.0; python_version >= '3'\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "fits"),
    [
        ("requirements.txt", "pad==1.0", "Pad[fast]==2.0", False),
        ("requirements.txt", "pad>=1", "pad>=1.1", False),
        ("requirements.txt", "pad>=0.5", "pad>=0.9", True),
        ("requirements.txt", "pad==3\nink==1", "pad==3\nink==2", True),
        ("requirements.txt", MARKED.format("0.1"), MARKED.format("0.2"), True),
        ("poetry.lock", LOCK.format("1.0"), LOCK.format("1.1"), False),
        ("poetry.lock", LOCK.format("0.9"), LOCK.format("1.0.0"), True),
        ("poetry.lock", OWN.format("1.0"), OWN.format("1.1"), True),
        ("pyproject.toml", POETRYS.format("1.0"), POETRYS.format("1.1"), False),
        ("pyproject.toml", POETRYS.format("^1.0"), POETRYS.format("^1.1"), False),
        ("pyproject.toml", POETRYS.format("^0.9"), POETRYS.format("~1"), True),
        ("Pipfile", "[packages]\npad = '==1.0'", "[packages]\npad = '==2.0'", False),
        ("Pipfile.lock", PIPFILE_LOCK.replace("@", "1.0"), PIPFILE_LOCK.replace("@", "2"), False),
        ("environment.yml", "dependencies: [pad=1]", "dependencies: [pad=2.1]", False),
        ("environment.yml", "dependencies: [pad=0]", "dependencies: [pad=1]", True),
        ("package.json", '{"dependencies": {}}', '{"dependencies": {"pad": ">=2"}}', True),
    ],
)
def test_the_tests_python_must_have_what_the_change_asks_for(path, old, new, fits):
    def tree(text):
        files = POETRY | {"Pipfile": "[packages]\n"} | {path: text}
        return MemoryTree({name: File(data.encode()) for name, data in files.items()})

    (change,) = dependency_changes(tree(old), tree(new), [path])
    allowed = allowed_versions(tree(old), tree(new), change, {})
    assert (mismatch(allowed, [{"pad": "1.0"}]) is None) == fits


def test_the_package_that_python_finds_first_is_the_installed_one():
    records = ["/a/Big_Pad-2.0+cpu.dist-info", "big.pad-1.dist-info", "ink-1.2-py3.11.egg-info"]
    assert installed_versions(records) == {"big-pad": "2.0+cpu", "ink": "1.2"}


@pytest.mark.parametrize(
    ("docs", "is_required"),
    [
        ("'pad>=2'", True),
        ("'ink'", False),
        ("'pad; os_name == \"nt\"'", False),
        ("'cart[a]'", False),
    ],
)
def test_a_package_that_a_change_asks_for_must_be_in_one_of_the_tests_pythons(docs, is_required):
    old, new = (
        MemoryTree({"pyproject.toml": File(f"[project]\nname = 'cart'\n{text}".encode())})
        for text in ("dependencies = ['ink']", f"optional-dependencies.docs = [{docs}]")
    )
    (change,) = dependency_changes(old, new, ["pyproject.toml"])
    required = required_packages(new, change)
    assert bool(absence(required, [{"six": "1"}])) == is_required
    assert not absence(required, [{"six": "1"}, {"pad": "2"}])
