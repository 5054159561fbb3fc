"""Bumps in Go, Cargo and uv, from local sources and on a warm cache. Name this file to run it.

In each, a test holds the old version, so it fails only if the new one arrived.
"""

import os
import zipfile
from pathlib import Path

import pytest

from tests.checks.projects import checking, host_env
from tests.packages import shell
from tests.programs import need

GO_MOD = "module x.test/{}\n\ngo 1.19\n"
GO_TEST = """package cart
import ("testing"; "x.test/tax")
func TestRate(t *testing.T) { if tax.Rate != 1 { t.Fatal("ARRIVED") } }
"""
CRATE = '[package]\nname = "{}"\nversion = "1.{}.0"\nedition = "2021"\n[dependencies]\n'
PYPROJECT = '[project]\nname = "{}"\nversion = "{}"\n'


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


@pytest.fixture
def env(tmp_path, source):
    (tmp_path / "home").mkdir()
    rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    go = {"GOSUMDB": "off", "GOPROXY": source.as_uri()}
    return host_env(HOME=str(tmp_path / "home"), RUSTUP_HOME=rustup, **go)


@pytest.fixture
def arrives(repo, env, source):
    def check(change, test):
        with checking(repo, {}, env=env, test=test, sandbox={"paths": [str(source)]}) as subject:
            evidence = subject.check(change)
        assert (evidence.before.status, evidence.blamed) == ("passed", ("test",)), evidence.reason
        return "ARRIVED" in evidence.after.output

    return check


def release(source, env, number, files):
    for name, text in files.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    commit = "git -c user.name=a -c user.email=a@b commit -qm a"
    shell(f"git init -q; git add -A; {commit}; git tag v{number}", source, env)


@pytest.mark.parametrize("way", ["plain", "committed vendor", "ignored vendor", "workspace"])
def test_go(repo, env, source, arrives, way):
    def wants(number):
        return {"go.mod": GO_MOD.format("cart") + f"require x.test/tax v1.{number}.0\n"}

    need("go")
    (versions := source / "x.test/tax/@v").mkdir(parents=True)
    for number in (1, 2):
        version = f"v1.{number}.0"
        (versions / f"{version}.mod").write_text(GO_MOD.format("tax"))
        (versions / f"{version}.info").write_text(f'{{"Version": "{version}"}}')
        with zipfile.ZipFile(versions / f"{version}.zip", "w") as archive:
            archive.writestr(f"x.test/tax@{version}/a.go", f"package tax\nconst Rate = {number}\n")
    repo.write(wants(1) | {"a_test.go": GO_TEST, ".gitignore": "vendor" * ("ignored" in way)})
    shell("go mod tidy" + "; go mod vendor" * ("vendor" in way), repo.path, env)
    if way == "workspace":
        repo.write({"lib/go.mod": GO_MOD.format("lib"), "lib/a.go": "package lib\n"})
        repo.write({"a.go": 'package cart\nimport _ "x.test/lib"\n'})
        shell("go work init . lib", repo.path, env)
    assert arrives(wants(2), "go test ./...")


def test_a_crate_from_git(repo, env, source, arrives):
    def wants(number):
        line = f'tax = {{ git = "{source.as_uri()}", tag = "v{number}" }}\n'
        return {"Cargo.toml": CRATE.format("cart", 0) + line}

    def crate(number):
        code = f"pub const RATE: u8 = {number};"
        return {"Cargo.toml": CRATE.format("tax", number), "src/lib.rs": code}

    need("cargo")
    release(source, env, 1, crate(1))
    test = '#[test]\nfn rate() { assert!(tax::RATE == 1, "ARRIVED"); }'
    repo.write(wants(1) | {"src/lib.rs": test, ".gitignore": "target"})
    shell("cargo test", repo.path, env)
    release(source, env, 2, crate(2))
    assert arrives(wants(2), "cargo test --locked")


def test_a_wider_range_in_a_cargo_workspace_that_commits_no_lock(repo, env, source, arrives):
    def wants(versions):
        return {"cart/Cargo.toml": CRATE.format("cart", 0) + f'tax = "{versions}"\n'}

    need("cargo")
    for number in (1, 2):
        (crate := source / f"tax-{number}").joinpath("src").mkdir(parents=True)
        (crate / "Cargo.toml").write_text(CRATE.format("tax", number))
        (crate / "src/lib.rs").write_text(f"pub const RATE: u8 = {number};")
        (crate / ".cargo-checksum.json").write_text('{"files": {}}')
    registry = f'[source]\ncrates-io.replace-with = "local"\nlocal.directory = "{source}"\n'
    test = '#[test]\nfn rate() { assert!(tax::RATE == 1, "ARRIVED"); }'
    repo.write({"Cargo.toml": 'workspace.members = ["cart"]', ".cargo/config.toml": registry})
    repo.write(wants("~1.1") | {"cart/src/lib.rs": test, ".gitignore": "target\nCargo.lock"})
    shell("cargo fetch", repo.path, env)
    assert arrives(wants("1.1"), "cargo test --lib")


def test_a_python_package_from_git(repo, env, source, arrives):
    def wants(number):
        line = f'dependencies = ["tax @ git+{source.as_uri()}@v{number}"]\n'
        return {"pyproject.toml": PYPROJECT.format("cart", 1) + line}

    def package(number):
        return {"pyproject.toml": PYPROJECT.format("tax", number), "tax.py": f"RATE = {number}"}

    need("uv")
    release(source, env, 1, package(1))
    test = "import tax, unittest\nclass T(unittest.TestCase):\n"
    test += "    def test_rate(self): assert tax.RATE == 1, 'ARRIVED'\n"
    repo.write(wants(1) | {"test_a.py": test, ".gitignore": ".venv"})
    shell("uv sync", repo.path, env)
    release(source, env, 2, package(2))
    assert arrives(wants(2), "uv run --no-sync python -m unittest")
