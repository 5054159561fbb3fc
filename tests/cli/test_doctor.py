import json

import pytest
import responses

from bot.cli.doctor import examine
from bot.forge.github import GitHub
from bot.workspace import Workspace
from tests.programs import lacking
from tests.reference import ROOT
from tests.repos import gpte
from tests.servers.github.faults import Status
from tests.servers.github.state import READ_ONLY_TOKEN, TOKEN
from tests.world import sandbox_kind

KEY = {"ANTHROPIC_API_KEY": "sk-test-0a1b2c3d4e5f6g7h8i9j"}
WORKFLOW = (ROOT / "examples/workflows/gpte.yml").read_text()
SETTINGS = "GET /labels|GET /actions/permissions"


@pytest.fixture
def sandboxed():
    if sandbox_kind() == "none":
        lacking("bubblewrap does not work here")


def findings(root, env=KEY):
    env = {"PATH": "/usr/bin:/bin", "HOME": str(root.parent / "home"), **env}
    return {found.name: found for found in examine(root, Workspace.find(root), env, print)}


def test_a_sound_set_up_passes_with_nothing_spent_or_written(world, tmp_path, sandboxed):
    world.configure(test="python3 -m unittest")
    checkout = world.checkout(tmp_path / "checkout")
    gpte("init", "--yes", "--action", "example/gpte@v1", cwd=checkout)
    world.github.fail(Status(403, "Must have admin rights"), SETTINGS, forever=True)
    done = gpte("doctor", "--json", cwd=checkout, env=world.github.env() | world.model.env())
    assert done.returncode == 0, done.stdout + done.stderr
    statuses = {row["name"]: row["status"] for row in json.loads(done.stdout)["checks"]}
    sound = ("config", "model", "key", "price", "workflow", "files", "sandbox", "test", "github")
    assert statuses == dict.fromkeys(sound, "ok") | {"actions": "warning"}
    assert world.model.requests == []
    assert {request.verb for request in world.github.requests if "/api/" in request.path} == {"GET"}
    assert world.tip("gpte/doctor") is None


def test_every_problem_is_shown_with_its_remedy_and_the_exit_code_is_1(repo):
    repo.commit({".github/gpte.yml": "bugdet: 1"})
    done = gpte("doctor", cwd=repo.path)
    assert done.returncode == 1
    for said in ("line 1", "Did you mean `budget`?", "Set ANTHROPIC_API_KEY", "Run `gpte init`"):
        assert said in done.stdout


@pytest.mark.parametrize(
    ("config", "name", "status", "said"),
    [
        ("model: gpt-6.2-sol", "key", "problem", "OPENAI_API_KEY"),
        ("model: mine", "model", "problem", "anthropic/NAME"),
        ("model: anthropic/mine", "price", "warning", "prices: {anthropic/mine:"),
        ("model: claude-sonnet-9", "price", "warning", "not in the price table"),
        ("budget: 0.01", "price", "warning", "Raise `budget`"),
        ("files: {include: scr/}", "files", "problem", "scr/"),
        ("label: bot", "workflow", "problem", "github.event.label.name == 'bot'"),
        ("sandbox: none\ntest: touch ran", "sandbox", "warning", "secrets"),
        ("", "test", "warning", "will use `make test`"),
        ("test: no-such-runner", "test", "problem", "install what the command needs"),
        ("test: echo broken; exit 1", "test", "problem", "fails already: broken"),
        ("test: exit 1\nsandbox: {env: DB_URL}", "test", "problem", "Set DB_URL here"),
        ("test: exit 1\nsandbox: {env: PYTHON}", "test", "problem", "still fails: Set `test`"),
        ("setup: echo no; exit 1\ntest: make", "setup", "problem", "registry's login"),
        ("format: no-such-tool\ntest: make", "format", "problem", "cannot start"),
        ("generate: exit 1\ntest: make", "generate", "problem", "without the network"),
        (
            "setup: git ls-remote http://made-up.invalid\ntest: make\nsandbox: {hosts: []}",
            "setup",
            "problem",
            "add that to `sandbox.hosts`",
        ),
        ("suites: {web: {path: www, test: make}}", "suite", "problem", "`suites.web.path`"),
        ("suites: {web: {lint: make}}", "suite", "warning", "No test command"),
        (
            "suites:\n  a: {generate: date +%N > a, test: make}\n"
            "  b: {generate: date +%N > a, test: make}",
            "suite",
            "problem",
            "keep changing each other's files",
        ),
    ],
)
def test_a_fault_is_found_and_named(repo, sandboxed, config, name, status, said):
    workflow = WORKFLOW.replace("OWNER/", "example/")
    files = {".github/gpte.yml": config, ".github/workflows/gpte.yml": workflow}
    repo.commit(files | {"Makefile": "test:\n\ttrue\n"})
    found = findings(repo.path)[name]
    assert found.status == status
    assert said in f"{found.detail} {found.remedy}"
    assert repo.git("status", "--porcelain") == ""


def test_every_suite_is_tried_though_a_generator_changes_only_one(repo, sandboxed):
    config = "suites: {a: {path: a, generate: touch new, test: make}, b: {path: b, test: exit 1}}"
    repo.commit({".github/gpte.yml": config, "a/Makefile": "test:\n\ttrue\n", "b/file": ""})
    assert "In `b`, `exit 1` fails" in findings(repo.path)["test"].detail


def test_a_failed_commands_output_is_shown(repo, sandboxed):
    repo.commit({".github/gpte.yml": "setup: echo why-$((1+1)); echo bye; exit 1\ntest: make"})
    assert "| why-2\n" in gpte("doctor", cwd=repo.path).stdout


def test_a_pasted_placeholder_and_a_missing_sandbox_are_problems(repo):
    repo.commit({".github/workflows/gpte.yml": WORKFLOW, ".github/gpte.yml": "sandbox: container"})
    found = findings(repo.path)
    assert (found["workflow"].status, found["sandbox"].status) == ("problem", "problem")


@pytest.mark.parametrize(
    ("token", "base", "said"),
    [
        (READ_ONLY_TOKEN, "main", "contents: write"),
        ("ghs_expired", "main", "has not expired"),
        (TOKEN, "develop", "pull_request.base"),
    ],
)
def test_what_github_would_refuse_is_a_problem(world, tmp_path, token, base, said):
    world.configure(sandbox="none", pull_request={"base": base})
    world.github.fail(Status(403, "Must have admin rights"), SETTINGS, forever=True)
    found = findings(world.checkout(tmp_path / "checkout"), world.github.env(token))["github"]
    assert (found.status, said in found.remedy) == ("problem", True)


@responses.activate
@pytest.mark.parametrize("allowed", [True, False])
def test_the_repositorys_settings_are_read(allowed):
    root = "http://127.0.0.1:1/repos/example/shop"
    workflow = {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": allowed}
    responses.get(f"{root}/actions/permissions/workflow", json=workflow)
    responses.get(f"{root}/labels", json=[{"name": "GPTE" if allowed else "bug"}])
    github = GitHub(TOKEN, "example/shop", "http://127.0.0.1:1")
    assert github.actions_may_open_pulls() is allowed
    assert github.lacks_label("gpte") is not allowed
