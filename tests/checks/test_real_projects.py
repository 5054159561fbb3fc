"""Real projects, installed as an earlier workflow step would leave them."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from bot.checks import feedback
from bot.config import Settings
from bot.sandbox import choose_sandbox
from tests.checks.projects import BUGGY, FIXED, checking, host_env
from tests.programs import need

PYTEST = """
import socket, subprocess
from cart import total

def test_git_is_clean():
    subprocess.run(["git", "diff-index", "--quiet", "HEAD"], check=True)

def test_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
"""


def install(project, venv, *, editable):
    """Writes what pip would, as no build backend can be had without the network."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    (site / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    (site / "cart-1.dist-info").mkdir()
    origin = {"url": project.as_uri(), "dir_info": {"editable": editable}}
    (site / "cart-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    name, text = ("cart.pth", f"{project}/src\n") if editable else ("cart.py", BUGGY)
    (site / name).write_text(text)


@pytest.mark.parametrize(
    ("kind", "place", "editable"),
    [
        ("bubblewrap", "repo/.venv", True),
        ("bubblewrap", "venv", True),
        ("bubblewrap", "venv", False),
        ("none", "repo/.venv", True),
    ],
)
def test_an_installed_python_project_is_tested_on_the_changed_code(repo, kind, place, editable):
    venv = repo.path.parent / place
    install(repo.path, venv, editable=editable)
    env = host_env()
    env["PATH"] = f"{venv}/bin:{env['PATH']}"
    files = {".gitignore": ".venv\n", "src/cart.py": BUGGY, "tests/test_cart.py": PYTEST}
    test = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q --color=yes"
    added = PYTEST + "\ndef test_total():\n    assert total([1]) == 1\n"
    with checking(repo, files, env=env, test=test, sandbox=kind) as subject:
        evidence = subject.prove({"src/cart.py": FIXED, "tests/test_cart.py": added})
    assert (evidence.verdict, evidence.before.passed, evidence.after.passed) == ("passed", 2, 3)
    assert evidence.proving == ("tests/test_cart.py::test_total",)
    assert evidence.flags == ()


@pytest.mark.parametrize("place", ["repo/apps/api/.venv", "home/.cache/pypoetry/virtualenvs/api"])
def test_a_path_dependency_that_was_installed_as_a_copy_is_read_from_its_source(repo, place):
    need("bwrap")
    repo.write({"lib/cart.py": FIXED, "poetry.lock": "", "apps/api/main.py": ""})
    venv = repo.path.parent / place
    install(repo.path / "lib", venv, editable=False)
    env = host_env(HOME=str(repo.path.parent / "home"))
    sandbox = choose_sandbox(Settings().sandbox, repo.path, env)
    command = "cd ./apps/api && echo $PYTHONPATH"
    result = sandbox.run(command, repo.path, timeout=120, network=False)
    assert result.output.strip().split(":")[0] == str(repo.path / "lib")


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_a_node_project_has_its_modules(repo, reporter):
    need("node")
    head = "const {test} = require('node:test'), {equal} = require('assert'), f = require('.');\n"
    tests = head + "test('old fault', () => equal(1, 2));\ntest('zero', () => equal(f(0), 0));\n"
    files = {
        ".gitignore": "node_modules\n",
        "node_modules/two/index.js": "module.exports = 2",
        "index.js": "module.exports = n => n * n * require('two')",
        "index.test.js": tests,
    }
    added = {"index.test.js": tests + "test('doubles', () => equal(f(3), 6));\n"}
    with checking(repo, files, test=f"node --test --test-reporter={reporter}") as subject:
        evidence = subject.prove(added | {"index.js": files["index.js"].replace("n * n", "n")})
        wrong = subject.check(added)
    assert (evidence.verdict, evidence.after.passed) == ("passed", 2)
    assert (evidence.excused, evidence.proving) == (
        ("index.test.js > old fault",),
        ("index.test.js > doubles",),
    )
    assert "18 == 6" in feedback(wrong)
    assert "old fault" not in feedback(wrong)


def test_a_rust_project_is_rebuilt_for_each_tree_and_its_inline_tests_are_tried_alone(repo):
    cargo = need("cargo")
    tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() { panic!() }\n"
    code = "pub fn double(n: u8) -> u8 { n * n }\n\n"
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
        "src/lib.rs": code + tests + "}\n",
        "tests/outer.rs": "#[test]\nfn outer() {}\n",
    }
    repo.write(files)
    subprocess.run([cargo, "test", "--offline", "--no-run"], cwd=repo.path, capture_output=True)
    built = {path: path.stat().st_mtime_ns for path in Path(repo.path, "target").rglob("*")}
    added = "    #[test]\n    fn three() { assert_eq!(super::double(3), 6) }\n}\n"
    with checking(repo, files, test="cargo test") as subject:
        evidence = subject.prove({"src/lib.rs": code.replace("n * n", "n + n") + tests + added})
    assert (evidence.verdict, evidence.after.passed) == ("passed", 2)
    assert (evidence.excused, evidence.proving) == (("m::tests::old",), ("m::tests::three",))
    assert built
    assert built == {path: path.stat().st_mtime_ns for path in built}


def test_an_old_failure_does_not_hide_a_rust_test_with_a_harness_of_its_own(repo):
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
        '[[test]]\nname = "own"\nharness = false\n',
        "src/lib.rs": "pub const N: u8 = 1;\n",
        "tests/old.rs": "#[test]\nfn old() { panic!() }\n#[test]\nfn fine() {}\n",
        "tests/own.rs": "fn main() { assert_eq!(m::N, 1) }\n",
    }
    change = {
        "src/lib.rs": "pub const N: u8 = 2;\n",
        "tests/new.rs": "#[test]\nfn two() { assert_eq!(m::N, 2) }\n",
    }
    # By its full path, it meets no probe.
    with checking(repo, files, test=f"{need('cargo')} test --no-fail-fast") as subject:
        assert subject.check(change).verdict == "failing"


def test_a_rust_test_with_a_harness_of_its_own_must_still_run_unless_it_is_deleted(repo):
    need("cargo")
    package = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
    manifest = package + '[[test]]\nname = "my-own"\nharness = false\n'
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": manifest,
        "tests/a.rs": "#[test]\nfn fine() {}\n",
        "tests/my-own.rs": "fn main() {}\n",
    }
    with checking(repo, files, test="cargo test --verbose") as subject:
        hidden = subject.check({"Cargo.toml": manifest + "test = false\n"})
        deleted = subject.check({"Cargo.toml": package, "tests/my-own.rs": None})
    assert (hidden.verdict, list(hidden.failures)) == ("failing", ["my_own"])
    assert (deleted.verdict, list(deleted.removed)) == ("passed", ["my_own"])


def test_gos_cache_gives_no_result_of_the_base_for_a_program_that_a_test_starts(repo):
    need("go")
    program = 'package main\nimport "os"\nfunc main() { os.Exit(0) }\n'
    body = 'if exec.Command("go", "run", "../cmd").Run() != nil { t.Fail() }'
    test = f'package e\nimport ("os/exec"; "testing")\nfunc TestA(t *testing.T) {{ {body} }}\n'
    files = {"go.mod": "module x.test/a\ngo 1.19\n", "cmd/main.go": program, "e/a_test.go": test}
    with checking(repo, files, test="go test -vet=off ./e") as subject:
        assert subject.check({"cmd/main.go": program.replace("0", "1")}).verdict == "failing"
