"""Four kinds of project, with the real tools and packages from the real registries."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.packages import package_json
from tests.programs import lacking, need
from tests.real_projects.journey import BRANCH, Kind, ci, travel
from tests.shop import change, create

IGNORED = {".gitignore": "__pycache__/\n.venv/\nnode_modules/\ndist/\n"}


def node_test(name, condition):
    return f"require('node:test')('{name}', () => require('node:assert')({condition}));\n"


def test_a_uv_project_gains_a_dependency_and_its_lock(world):
    pyproject = """[project]
name = "cart"
version = "1"
requires-python = ">=3.11"
dependencies = []

[dependency-groups]
dev = ["pytest==8.3.5", "ruff==0.11.0"]

[build-system]
requires = ["hatchling==1.27.0"]
build-backend = "hatchling.build"
"""
    files = {
        "pyproject.toml": pyproject,
        "src/cart/__init__.py": "def label(name):\n    return name\n",
        "tests/test_a.py": 'from cart import label\n\n\ndef test_a():\n    assert label("a")\n',
    } | ci("uv sync --locked", "uv run ruff format --check", "uv run pytest")
    untidy = "import six\ndef label(name):\n    return six.ensure_str( name )"
    test = 'from cart import label\ndef test_bytes():\n    assert label(b"a") == "a"'
    reply = (
        change("pyproject.toml", "dependencies = []", 'dependencies = ["six==1.17.0"]')
        + change("src/cart/__init__.py", "def label(name):\n    return name", untidy)
        + create("tests/test_bytes.py", test)
    )
    result = travel(world, Kind(IGNORED | files, reply, "uv lock -q"))
    assert 'name = "six"' in world.file(BRANCH, "uv.lock")
    assert result.run.evidence.proven


def test_a_pnpm_workspace_is_built_from_the_changed_code(world):
    need("npm")
    build = {"build": "mkdir -p dist && cp src.js dist/index.js"}
    files = {
        "package.json": package_json(private=True, packageManager="pnpm@10.12.1"),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        "packages/lib/package.json": package_json(name="lib", main="dist/index.js", scripts=build),
        "packages/lib/src.js": "exports.isPrice = (value) => true;\n",
        "packages/app/package.json": package_json(
            name="app", scripts={"test": "node --test"}, dependencies={"lib": "workspace:*"}
        ),
        "packages/app/a.test.js": node_test("one", "require('lib').isPrice(1)"),
    } | ci("pnpm install --frozen-lockfile", "pnpm -r build", "pnpm -r test")
    name, wanted = '  "name": "lib",', '  "dependencies": {"is-number": "7.0.0"},'
    source = "exports.isPrice = require('is-number');"
    reply = (
        change("packages/lib/package.json", name, f"{name}\n{wanted}")
        + change("packages/lib/src.js", files["packages/lib/src.js"], source)
        + create("packages/app/b.test.js", node_test("word", "!require('lib').isPrice('a')"))
    )
    lock = "npm install --global pnpm@10.12.1; pnpm install --lockfile-only"
    result = travel(world, Kind(IGNORED | files, reply, lock))
    assert "is-number" in world.file(BRANCH, "pnpm-lock.yaml")
    assert result.run.evidence.proven


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


@pytest.fixture
def postgres():
    """The port of a real server on loopback."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    programs = found[-1] if found else lacking("PostgreSQL's server is not installed")
    user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
    # Below the ports that the kernel hands out, which another test could get during `initdb`.
    port = next(filter(is_free, range(20_000 + os.getpid() % 10_000, 31_000)))
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            words = [programs / program, "-D", "data", *words]
            subprocess.run(words, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''")
        yield port
        run("pg_ctl", "stop", "-m", "immediate")


def test_django_gets_its_migration_and_its_database(world, postgres):
    settings = """import os

SECRET_KEY = "for tests"
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASE = {"NAME": "postgres", "USER": "postgres", "HOST": "127.0.0.1"}
ENGINE = "django.db.backends.postgresql"
DATABASES = {"default": {"ENGINE": ENGINE, "PORT": os.environ["DB_PORT"], **DATABASE}}
"""
    manage = """import os

from django.core.management import execute_from_command_line

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line()
"""
    field = "    name = models.TextField()"
    test = """from django.test import TestCase

from shop.models import Item


class ItemTest(TestCase):
    def test_it_is_saved(self):
        Item.objects.create({})
"""
    files = {
        "requirements.txt": "django==5.2.7\npsycopg2-binary==2.9.11\n",
        "manage.py": manage,
        "settings.py": settings,
        "shop/__init__.py": "",
        "shop/models.py": f"from django.db import models\n\n\nclass Item(models.Model):\n{field}\n",
        "shop/test_name.py": test.format("name='a'"),
    } | ci(
        "pip install -r requirements.txt",
        "python manage.py makemigrations --check",
        "python manage.py test",
        services={"db": {"image": "postgres:16", "ports": [f"{postgres}:5432"]}},
        env={"DB_PORT": str(postgres)},
    )
    reply = change("shop/models.py", field, f"{field}\n    stock = models.IntegerField(default=0)")
    reply += create("shop/test_stock.py", test.format("stock=2"))
    first = (
        "uv pip install -q -p ../python -r requirements.txt; "
        f"DB_PORT={postgres} python manage.py makemigrations shop"
    )
    result = travel(world, Kind(IGNORED | files, reply, first))
    assert "AddField" in world.file(BRANCH, "shop/migrations/0002_item_stock.py")
    assert result.run.evidence.after.passed == 2


def test_a_backend_and_a_frontend_each_get_their_own_evidence(world):
    need("npm")
    test = "import unittest, tax\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}"
    files = {
        "backend/requirements.txt": "",
        "backend/tax.py": "RATE = 1\n",
        "backend/test_tax.py": test.format("assert tax.RATE\n"),
        "frontend/package.json": package_json(name="page", scripts={"test": "node --test"}),
        "frontend/a.test.js": node_test("one", "true"),
    } | ci(
        {"run": "python -m unittest", "working-directory": "backend"},
        "cd frontend && npm ci --no-audit && npm test",
    )
    name, wanted = '  "name": "page",', '  "dependencies": {"is-number": "7.0.0"},'
    reply = (
        change("backend/tax.py", "RATE = 1", "RATE = 2")
        + create("backend/test_rate.py", test.format("assert tax.RATE == 2"))
        + change("frontend/package.json", name, f"{name}\n{wanted}")
        + create("frontend/b.test.js", node_test("two", "require('is-number')(2)"))
    )
    result = travel(world, Kind(IGNORED | files, reply, "cd frontend; npm install --no-audit"))
    counts = {part.suite: part.after.passed for part in result.run.evidence.suites}
    assert counts == {"backend": 2, "frontend": 2}
    body = world.pulls[0]["body"]
    assert "**Tests pass**" in body
    assert "Not held" not in body
    assert body.index("`backend`") < body.index("`frontend`")
