import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.project.detection import detect
from bot.tree import EXECUTABLE, SUBMODULE, File, MemoryTree
from tests.programs import need

PYTEST = "def test_it():\n    assert True\n"
UNITTEST = "import unittest\n\nclass It(unittest.TestCase):\n    def test_it(self): pass\n"
NODE_TEST = "require('node:test')('it', () => {});\n"
PROJECT = "[project]\nname = 'cart'\nversion = '1'\n"


def package(test="jest", **keys):
    return json.dumps({"scripts": {"test": test}, **keys})


def found(files):
    entries = {p: f if isinstance(f, File) else File(f.encode()) for p, f in files.items()}
    return detect(MemoryTree(entries))


@pytest.mark.parametrize(
    ("files", "kind", "test"),
    [
        ({"pyproject.toml": PROJECT, "tests/test_a.py": PYTEST}, "python", "python3 -m pytest -q"),
        ({"requirements-dev.txt": "pytest\n"}, "python", "python3 -m pytest -q"),
        ({"pyproject.toml": "[broken", "test_a.py": PYTEST}, "python", "python3 -m pytest -q"),
        (
            {"pyproject.toml": PROJECT, "uv.lock": "", "test_a.py": PYTEST},
            "python",
            "uv run --no-sync python -m pytest -q",
        ),
        (
            {"pyproject.toml": "[tool.poetry]", "test_a.py": UNITTEST},
            "python",
            "poetry run python -m unittest discover",
        ),
        (
            {"manage.py": "", "shop/tests.py": UNITTEST},
            "python",
            "python3 manage.py test --noinput",
        ),
        ({"setup.py": ""}, "python", None),
        ({"package.json": package()}, "node", "npm test"),
        ({"package.json": "\ufeff" + package(), "yarn.lock": ""}, "node", "yarn test"),
        ({"package.json": package(), "pnpm-lock.yaml": ""}, "node", "pnpm test"),
        ({"package.json": package('echo "Error: no test specified" && exit 1')}, "node", None),
        ({"package.json": "[1]"}, "node", None),
        ({"package.json": "{"}, "node", None),
        ({"go.mod": ""}, "go", "go test ./..."),
        ({"Cargo.toml": "[workspace]"}, "rust", "cargo test --offline --no-fail-fast --workspace"),
        ({"pom.xml": ""}, "maven", "mvn -B --offline test"),
        ({"pom.xml": "", "mvnw": File(b"", EXECUTABLE)}, "maven", "./mvnw -B --offline test"),
        (
            {"build.gradle.kts": "", "gradlew": ""},
            "gradle",
            "sh gradlew --no-daemon --continue test --offline",
        ),
        ({"Makefile": "all:\n\tcc a.c\nlint check: all\n"}, "make", "make check"),
        ({"Makefile": "test := 1\n.PHONY: test\ntest-data:\n"}, "make", None),
        ({"Makefile": File(b"", SUBMODULE)}, "make", None),
    ],
)
def test_each_kind_of_project_gets_its_test_command(files, kind, test):
    project = found(files)
    assert (project.kind, project.test) == (kind, test)


def test_a_folder_of_notes_is_no_project():
    assert found({"README.md": "", "node_modules/x/test_a.py": PYTEST}) is None


def test_the_kind_that_has_tests_wins():
    assert found({"requirements.txt": "mkdocs", "package.json": package()}).kind == "node"
    assert found({"go.mod": "", "scripts/test_release.py": PYTEST}).kind == "go"
    assert found({"package.json": "{}", "test_a.py": PYTEST}).kind == "python"


def test_pip_installs_the_project_editable_with_its_test_dependencies():
    extras = "[project.optional-dependencies]\ntest = ['pytest']\ndocs = ['sphinx']\n"
    project = found({"pyproject.toml": PROJECT + extras, "requirements/dev.txt": ""})
    assert project.install == ("python -m pip install -r requirements/dev.txt -e '.[test]' pytest",)


@pytest.mark.parametrize(
    ("listed", "gets_dev"), [("{include-group = 'test'}", False), ("'pytest', 'trio'", True)]
)
def test_pip_leaves_out_a_dev_group_that_includes_the_tests_group(listed, gets_dev):
    groups = f"[dependency-groups]\ntest = ['pytest']\ndev = ['sphinx', {listed}]\n"
    (install,) = found({"pyproject.toml": PROJECT + groups}).install
    assert ("--group test" in install, "--group dev" in install) == (True, gets_dev)


@pytest.mark.parametrize(
    ("keys", "first"),
    [
        ({"packageManager": "pnpm@9"}, "npm install --global pnpm@9"),
        ({"packageManager": "pnpm@latest"}, "npm install --global pnpm@10"),
        ({"devEngines": {"packageManager": {"name": "pnpm"}}}, "npm install --global pnpm@10"),
        ({"packageManager": "yarn@1"}, "yarn install --frozen-lockfile"),
    ],
)
def test_a_project_with_no_lock_is_installed_by_the_tool_that_it_names(keys, first):
    assert found({"package.json": package(**keys)}).install[0] == first


def test_the_pinned_package_manager_is_installed_and_no_other_text_from_the_manifest():
    project = found({"package.json": package(packageManager="pnpm@9.1.0; echo more")})
    assert project.install == ("npm install --global pnpm@9.1.0", "pnpm install")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"cart.py": "", "tests/test_a.py": "import cart\n" + PYTEST}, "1 passed"),
        ({"cart.py": "", "tests/test_a.py": "import cart\n" + UNITTEST}, "Ran 1 test"),
        ({"tests/__init__.py": "", "tests/test_a.py": UNITTEST}, "Ran 1 test"),
        ({"src/cart/__init__.py": "", "src/cart/test_a.py": UNITTEST}, "Ran 1 test"),
        ({"my tests/cart_test.py": UNITTEST}, "Ran 1 test"),
        ({"package.json": "{}", "cart.test.js": NODE_TEST}, "pass 1"),
    ],
)
def test_the_detected_command_finds_the_tests(repo, files, said):
    repo.write(files)
    project = found(files)
    if project.kind == "node":
        need("node")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        project.test,
        shell=True,
        cwd=repo.path,
        env={"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    assert said in done.stdout + done.stderr
