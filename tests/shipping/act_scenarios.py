"""The example workflows and the real action.yml, run by act. `test_act` starts these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bot.run import Run
from tests.servers.github.state import APP_TOKEN, REPOSITORY, TOKEN
from tests.shop import FIX, FIXED, change, create

# GitHub's own actions need the network, so these stand in: their inputs, and a script.
STAND_INS = {
    "actions/checkout": (
        ("ref", "persist-credentials"),
        'git clone -q --depth=1 -b "${REF#refs/heads/}" "$BARE" .\n'
        'git remote set-url origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"\n'
        # A new install compiles the SDK on its first run, which one scenario is enough to show.
        "venv=$RUNNER_TEMP/gpte-install/venv\n"
        '[ -z "$INSTALLED" ] || { mkdir -p "$venv" && cp -al "$INSTALLED/venv/lib" "$venv"; }',
    ),
    "actions/upload-artifact": (
        ("name", "path"),
        'mkdir "$ARTIFACTS/$NAME" && cp "$WHERE" "$ARTIFACTS/$NAME"\n'
        'echo "id=$NAME" >>"$GITHUB_OUTPUT"',
    ),
    "actions/download-artifact": (("artifact-ids", "path"), 'cp -R "$ARTIFACTS/$IDS" "$WHERE"'),
    "actions/create-github-app-token": (
        ("client-id", "private-key"),
        f'echo "id={APP_TOKEN}" >>"$GITHUB_OUTPUT"',
    ),
}
VARIABLES = {"ref": "REF", "name": "NAME", "path": "WHERE", "artifact-ids": "IDS"}


def stand_in(folder, inputs, script):
    env = {VARIABLES[name]: f"${{{{ inputs.{name} }}}}" for name in inputs if name in VARIABLES}
    action = {
        "inputs": {name: {"description": name} for name in inputs},
        "outputs": {
            name: {"description": name, "value": "${{ steps.it.outputs.id }}"}
            for name in ("artifact-id", "token")
        },
        "runs": {
            "using": "composite",
            "steps": [{"id": "it", "shell": "bash", "env": env, "run": script}],
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "action.yml").write_text(yaml.safe_dump(action))
    return folder


@pytest.fixture
def act(world, source, tmp_path):
    """Runs a workflow, and returns the run records that it kept as artifacts."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in links if link] == ["lo"], "Run tests/shipping/test_act.py."

    def run(name, event, payload, *, cold=False):
        folder = tmp_path / f"act-{len(list(tmp_path.glob('act-*')))}"
        (folder / "artifacts").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(payload))
        # act 0.2.87 is older than this one key, and refuses a workflow that has it.
        example = (source / "examples/workflows" / name).read_text()
        (workflow := folder / name).write_text(example.replace("      queue: max\n", ""))
        env = world.github.env() | world.model.env()
        secrets = {name: env.pop(name) for name in ("GITHUB_TOKEN", "ANTHROPIC_API_KEY")}
        env |= {
            "BARE": world.github.git.path.as_uri(),
            "ARTIFACTS": folder / "artifacts",
            "INSTALLED": "" if cold else os.environ["INSTALLED"],
            "UV_OFFLINE": "1",
            "UV_CACHE_DIR": subprocess.check_output(["uv", "cache", "dir"], text=True).strip(),
        }
        actions = {"OWNER/gpte@REF": source}
        for job in yaml.safe_load(workflow.read_text())["jobs"].values():
            for uses in (step.get("uses", "") for step in job["steps"]):
                if (known := uses.partition("@")[0]) in STAND_INS:
                    actions[uses] = stand_in(folder / known, *STAND_INS[known])
        words = [
            "act", event, "-W", workflow, "-e", folder / "event.json", "--no-skip-checkout",
            "-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--pull=false",
            "--container-daemon-socket", "-", "--no-cache-server", "--defaultbranch", "main",
            "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1",
        ]  # fmt: skip
        for flag, pairs in (("-s", secrets), ("--env", env), ("--local-repository", actions)):
            words += [f"{flag}={key}={value}" for key, value in pairs.items()]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(
            words,
            cwd=world.checkout(folder / REPOSITORY),
            env={"HOME": folder / "home", "PATH": path, "ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            check=True,
        )
        return [Run.load(path) for path in sorted(folder.glob("artifacts/*/run.json"))]

    return run


def labelled(world, name="gpte"):
    label = world.github.label(1, name)
    return world.payload("issues", "writer", issue=world.github.issues[1], label=label)


def test_a_label_becomes_a_draft_pull_request(world, act):
    assert act("gpte.yml", "issues", labelled(world, "bug")) == []
    world.model.replies = [FIX]
    (record,) = act("gpte.yml", "issues", labelled(world), cold=True)
    assert (record.outcome, record.evidence.proven) == ("passed", True)
    assert FIXED in world.file("gpte/issue-1", "cart.py")
    assert [pull["draft"] for pull in world.pulls] == [True]


def test_a_comment_adds_a_commit_to_a_pull_request(world, act):
    number = world.open_pull("notes", {"NOTES.md": "Round once.\n"})
    world.model.replies = [FIX]

    def say(text):
        parts = {
            "issue": world.github.issues[number],
            "comment": world.github.comment(number, text),
        }
        return act("gpte.yml", "issue_comment", world.payload("issue_comment", "writer", **parts))

    assert say(f"See {world.github.url}/{REPOSITORY}/tree/gpte/issue-1") == []
    (record,) = say("Thanks.\r\n/gpte Round the total once, in cart.py.")
    assert record.outcome == "passed"
    assert FIXED in world.file("notes", "cart.py")


def test_the_matrix_runs_each_task_and_waiting_issue_and_may_be_empty(world, act):
    schedule = {"schedule": "17 4 * * *"}
    assert act("matrix.yml", "schedule", schedule) == []
    world.configure(tasks={"notes": {"prompt": "Start a changelog."}})
    world.github.label(1)
    notes = "Started.\n\n" + create("CHANGES.md", "# Changes\n")
    world.model.default = lambda request: notes if "Start a changelog." in request.text else FIX
    assert [run.outcome for run in act("matrix.yml", "schedule", schedule)] == ["passed"] * 2
    assert {pull["head"]["ref"] for pull in world.pulls} == {"gpte/issue-1", "gpte/task-notes"}


def test_one_job_solves_and_another_publishes(world, act):
    world.model.replies = [FIX]
    world.github.approvals = [{"state": "approved"}]
    (record,) = act("two-stage.yml", "issues", labelled(world))
    assert record.delivery.commit is None
    assert FIXED in world.file("gpte/issue-1", "cart.py")
    assert len(world.pulls) == 1


def test_red_ci_on_gptes_pull_request_is_mended_unasked(world, act):
    world.configure(pull_request={"follow": ["ci"]})
    world.token = APP_TOKEN
    world.open_own_pull({"NOTES.md": "Round onse.\n"})
    world.token = TOKEN
    world.model.replies = [change("NOTES.md", "Round onse.", "Round once.")]
    red = world.red_run("gpte/issue-1", "##[error]NOTES.md: onse is misspelt")
    (record,) = act("follow.yml", "workflow_run", red)
    assert record.outcome == "passed"
    assert world.file("gpte/issue-1", "NOTES.md") == "Round once.\n"
    assert world.github.comments_on(2)[0]["user"]["login"] == "gpte-app[bot]"
