"""More kinds of project, for tools that CI does not install. Name this file to pytest to run it.

Go's and Cargo's new dependency is a local one, so that they need no registry.
"""

import pytest

from tests.packages import package_json
from tests.programs import need
from tests.real_projects.journey import BRANCH, Kind, ci, travel, travel_bare
from tests.real_projects.test_kinds import node_test
from tests.shop import change, create

IGNORED = {".gitignore": "__pycache__/\n.venv/\nnode_modules/\ntarget/\n.yarn/\n.pnp.*\n"}
PYTHON = {"cart.py": "NAME = 'a'\n", "test_a.py": "import cart\ndef test_a(): assert cart.NAME\n"}
USES_SIX = change("cart.py", "NAME = 'a'", "import six\nNAME = six.__version__") + create(
    "test_b.py", "import cart\ndef test_b(): assert cart.NAME == '1.17.0'"
)
NAME = '  "name": "page",'
USES_IS_NUMBER = change(
    "package.json", NAME, NAME + '\n  "dependencies": {"is-number": "7.0.0"},'
) + create("b.test.js", node_test("two", "require('is-number')(2)"))


def test_pip(world):
    files = {"requirements.txt": "pytest\nsix==1.16.0\n"}
    files |= ci("pip install -r requirements.txt", "pytest")
    reply = change("requirements.txt", "six==1.16.0", "six==1.17.0") + USES_SIX
    assert travel(world, Kind(IGNORED | PYTHON | files, reply)).run.evidence.proven


def test_uv_on_a_bare_runner(world):
    wanted = "dependencies = []"
    head = '[dependency-groups]\ndev = ["pytest"]\n[project]\nname = "cart"\nversion = "1"\n'
    files = {"pyproject.toml": f"{head}{wanted}\n"} | ci("uv run --locked pytest")
    reply = change("pyproject.toml", wanted, 'dependencies = ["six==1.17.0"]') + USES_SIX
    travel_bare(world, Kind(IGNORED | PYTHON | files, reply, "uv lock"))


def test_pnpm_on_a_bare_runner(world):
    keys = {"name": "page", "packageManager": "pnpm@10.12.1", "scripts": {"test": "node --test"}}
    files = {"package.json": package_json(**keys), "a.test.js": node_test("one", "true")}
    files |= ci("pnpm install --frozen-lockfile", "pnpm test")
    lock = "npm install --global pnpm@10.12.1; pnpm install"
    travel_bare(world, Kind(IGNORED | files, USES_IS_NUMBER, lock))


@pytest.mark.parametrize("way", [travel, travel_bare])
def test_poetry(world, way):
    wanted = 'pytest = "*"'
    head = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.11"\n'
    steps = ("poetry config virtualenvs.in-project true", "poetry install", "poetry run pytest")
    files = {"pyproject.toml": f"{head}{wanted}\n"} | ci(*steps)
    reply = change("pyproject.toml", wanted, f'{wanted}\nsix = "1.17.0"') + USES_SIX
    lock = "uv tool install -q poetry; poetry lock"
    way(world, Kind(IGNORED | PYTHON | files, reply, lock))
    assert 'name = "six"' in world.file(BRANCH, "poetry.lock")


@pytest.mark.parametrize(
    ("package", "version", "frozen"),
    [("yarn", "1.22.22", "--frozen-lockfile"), ("@yarnpkg/cli-dist", "4.9.2", "--immutable")],
)
def test_yarn(world, package, version, frozen):
    keys = {"name": "page", "packageManager": f"yarn@{version}", "scripts": {"test": "node --test"}}
    files = {"package.json": package_json(**keys), "a.test.js": node_test("one", "true")}
    files |= ci(f"yarn install {frozen}", "yarn test")
    lock = f"npm install --global {package}@{version}; yarn install"
    travel(world, Kind(IGNORED | files, USES_IS_NUMBER, lock))
    assert "is-number" in world.file(BRANCH, "yarn.lock")


def test_go(world):
    need("go")
    test = 'package cart\n\nimport "testing"\n\nfunc Test{}(t *testing.T) {{\n\tif {} {{\n\t\tt.Fail()\n\t}}\n}}\n'  # noqa: E501
    files = {
        "go.mod": "module example.test/cart\n\ngo 1.19\n",
        "cart.go": "package cart\n\nconst Rate = 1\n",
        "a_test.go": test.format("A", "Rate == 0"),
        "tax/go.mod": "module example.test/tax\n\ngo 1.19\n",
        "tax/tax.go": "package tax\n\nconst Rate = 2\n",
    } | ci('test -z "$(gofmt -l .)"', "go vet ./...", "go test ./...")
    reply = (
        change("go.mod", "go 1.19", "go 1.19\n\nreplace example.test/tax => ./tax")
        + change("cart.go", "const Rate = 1", 'import "example.test/tax"\nconst Rate = tax.Rate')
        + create("b_test.go", test.format("B", "Rate != 2"))
    )
    result = travel(world, Kind(IGNORED | files, reply))
    assert "require example.test/tax" in world.file(BRANCH, "go.mod")
    assert result.run.evidence.proven


def test_cargo(world):
    need("cargo")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
    files = {
        "Cargo.toml": package.format("cart"),
        "src/lib.rs": "pub const RATE: u8 = 1;\n",
        "tests/a.rs": "#[test]\nfn a() {\n    assert!(cart::RATE > 0);\n}\n",
        "tax/Cargo.toml": package.format("tax"),
        "tax/src/lib.rs": "pub const RATE: u8 = 2;\n",
    } | ci("cargo test --locked")
    reply = (
        change("Cargo.toml", "[dependencies]", '[dependencies]\ntax = { path = "tax" }')
        + change("src/lib.rs", "pub const RATE: u8 = 1;", "pub const RATE: u8 = tax::RATE;")
        + create("tests/b.rs", "#[test]\nfn b() {\n    assert_eq!(cart::RATE, 2);\n}")
    )
    result = travel(world, Kind(IGNORED | files, reply, "cargo generate-lockfile"))
    assert 'name = "tax"' in world.file(BRANCH, "Cargo.lock")
    assert result.run.evidence.proven
