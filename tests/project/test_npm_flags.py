import pytest

from bot.project.npm_flags import npm_flags
from bot.project.package_managers import Packages, lock_command, with_npm_flags
from tests.project.test_dependency_changes import tree
from tests.project.test_init_plan import ci, workflow

LEGACY = "--legacy-peer-deps"


@pytest.mark.parametrize(
    ("files", "setup", "flags"),
    [
        (ci(f"npm ci {LEGACY}"), "", [LEGACY]),
        ({".github/workflows/gpte.yml": workflow("issues", a=["npm i --force"])}, "", ["--force"]),
        ({"Makefile": f"deps:\n\tnpm ci {LEGACY}"}, "make deps", [LEGACY]),
        (ci(f"cd web && npm ci {LEGACY}", "npm install --force -g yarn"), "npm ci", []),
    ],
)
def test_npm_gets_the_flags_of_the_projects_own_install(files, setup, flags):
    assert npm_flags(tree(files), Packages("npm"), setup, "") == flags


def test_each_call_that_locks_gets_them():
    command = lock_command(tree({"package-lock.json": ""}), Packages("npm"), overridden=["pad"])
    assert with_npm_flags(command, [LEGACY]).count(LEGACY) == 2
