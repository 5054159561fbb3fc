import json
import os
import pty
import subprocess
import sys
from importlib.metadata import Distribution
from importlib.resources import files

import pytest
import yaml

from bot.cli.init import installed_reference
from bot.config.loading import config_in_folder
from tests.repos import gpte

ACTION = "example/gpte@v1"
CONFIG = ".github/gpte.yml"
WORKFLOW = ".github/workflows/gpte.yml"
COMMIT = "a" * 40


def init(repo, *words):
    return gpte("init", "--action", ACTION, *words, cwd=repo.path)


def job(repo):
    return yaml.safe_load((repo.path / WORKFLOW).read_text())["jobs"]["gpte"]


def test_a_project_gets_its_test_command_its_install_steps_and_what_is_left_to_do(repo):
    repo.write({"pyproject.toml": "", "uv.lock": "", "tests/test_a.py": "def test_a(): ..."})
    done = gpte("init", "--yes", "--action", ACTION, "-C", repo.path / "tests", cwd="/")
    assert done.returncode == 0, done.stderr
    assert config_in_folder(repo.path).test == "uv run --no-sync python -m pytest -q"
    _, python, toolchain, install, action, _ = job(repo)["steps"]
    assert python["with"] == {"python-version": "3.12"}
    assert toolchain["uses"].startswith("astral-sh/setup-uv@")
    assert (install["run"], action["uses"]) == ("uv sync --locked\n", ACTION)
    for left in ("ANTHROPIC_API_KEY", "gh label create gpte", "create and approve pull requests"):
        assert left in done.stdout


def test_without_tests_it_says_so_and_sets_no_command(repo):
    assert "Found no tests" in init(repo).stdout
    assert config_in_folder(repo.path).test is None
    assert "is up to date" in init(repo).stdout


def test_existing_files_are_kept_aloud_unless_forced(repo):
    repo.write({".github/gpte.yaml": "label: it's ours\n", WORKFLOW: "# ours\n"})
    assert f"Kept {WORKFLOW}" in init(repo, "--yes").stdout
    assert (repo.path / WORKFLOW).read_text() == "# ours\n"
    assert config_in_folder(repo.path).label == "it's ours"
    init(repo, "--force")
    assert config_in_folder(repo.path).label == "gpte"
    assert job(repo)["runs-on"] == "ubuntu-latest"


def test_at_a_terminal_it_asks_about_each_existing_file(repo):
    repo.write({CONFIG: "label: it's ours\n", WORKFLOW: "# ours\n"})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    words = [sys.executable, "-I", "-m", "bot", "init", "--action", ACTION]
    subprocess.run(words, cwd=repo.path, stdin=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert job(repo)["if"].startswith("github.event.label.name == 'it''s ours' ||")


def test_the_prompts_are_copied_on_request(repo):
    init(repo, "--prompts")
    copied = {file.name: file.read_text() for file in repo.path.glob(".github/gpte/prompts/*")}
    shipped = [file for file in files("bot.prompts").iterdir() if file.name.endswith(".md")]
    assert copied == {file.name: file.read_text() for file in shipped}
    assert "edit.md" in copied


@pytest.mark.parametrize("action", ["example/gpte", "example/gpte@v1\n      - run: make"])
def test_a_bad_reference_writes_nothing(repo, action):
    done = gpte("init", "--action", action, cwd=repo.path)
    assert done.returncode == 2
    assert "OWNER/REPO@REF" in done.stderr
    assert not (repo.path / ".github").exists()


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def reference(record, env=None):
        (tmp_path / "direct_url.json").write_text(json.dumps(record))
        monkeypatch.setattr("bot.cli.init.distribution", lambda name: Distribution.at(tmp_path))
        return installed_reference(env or {})

    return reference


@pytest.mark.parametrize(
    ("url", "reference"),
    [
        ("https://github.com/example/gpte", f"example/gpte@{COMMIT}"),
        ("ssh://git@github.com/example/gpte.git", f"example/gpte@{COMMIT}"),
        ("https://git.example.com/tools/gpte.git", f"tools/gpte@{COMMIT}"),
        ("https://gitlab.com/example/gpte", None),
        ("file:///nowhere/gpte", None),
    ],
)
def test_the_reference_comes_from_the_git_url_that_was_installed(installed_from, url, reference):
    env = {"GITHUB_SERVER_URL": "https://git.example.com"}
    assert installed_from({"url": url, "vcs_info": {"commit_id": COMMIT}}, env) == reference


def test_a_clone_gives_its_origin_and_the_last_commit_that_was_pushed(installed_from, repo):
    record = {"url": repo.path.as_uri(), "dir_info": {"editable": True}}
    pushed = repo.commit({"vendor/gpte/a": "1"})
    assert installed_from(record) is None
    repo.git("remote", "add", "origin", "git@github.com:example/gpte.git")
    repo.git("update-ref", "refs/remotes/origin/main", pushed)
    repo.commit({"b": "2"})
    assert installed_from(record) == f"example/gpte@{pushed}"
    assert installed_from({"url": (repo.path / "vendor/gpte").as_uri()}) is None


def test_a_project_whose_ci_runs_nox_is_told_how_to_test_with_it(repo):
    ci = "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [run: nox -s tests]}}"
    repo.write({".github/workflows/ci.yml": ci})
    said = init(repo, "--yes").stdout
    assert "nox --install-only" in said
    assert "--notest" not in said
