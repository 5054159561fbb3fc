"""Every workflow and action that we ship, or that `gpte init` writes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bot.cli.init_templates import workflow_text
from bot.project.init_plan import plan_init
from bot.tree import File, MemoryTree
from tests.programs import need
from tests.reference import ROOT

EXAMPLES = sorted(ROOT.glob("examples/workflows/*.yml"))
ACTIONS = [ROOT / "action.yml", ROOT / "setup/action.yml"]
PROJECTS = [
    "requirements.txt", "setup.py .python-version", "pyproject.toml uv.lock",
    "pyproject.toml poetry.lock", "package.json .nvmrc", "package.json pnpm-lock.yaml", "go.mod",
    "Cargo.toml", "pom.xml", "build.gradle", "Makefile", "README.md",
]  # fmt: skip


def load(path):
    return yaml.safe_load(path.read_text())


def jobs(paths):
    return [job for path in paths for job in load(path)["jobs"].values()]


@pytest.fixture(scope="module")
def workflows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("init")
    for number, names in enumerate(PROJECTS):
        tree = MemoryTree({name: File(b"") for name in names.split()})
        text = workflow_text(f"example/gpte@{'a' * 40}", "it's ours", plan_init(tree))
        (folder / f"{number}.yml").write_text(text)
    (pasted,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text())
    (folder / "readme.yml").write_text(pasted.replace("OWNER/gpte@REF", f"example/gpte@{'a' * 40}"))
    return [*EXAMPLES, *ROOT.glob(".github/workflows/*.yml"), *folder.iterdir()]


def test_actionlint_is_clean(workflows):
    words = [need("actionlint"), "-config-file", ".github/actionlint.yaml", *workflows]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_zizmor_is_clean(workflows):
    zizmor = Path(sys.executable).with_name("zizmor")
    words = [zizmor, "--offline", "--strict-collection", *workflows, *ACTIONS]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_other_actions_are_pinned_and_no_script_holds_an_expression(workflows):
    for job in [*jobs(workflows), *(load(path)["runs"] for path in ACTIONS)]:
        for step in job["steps"]:
            assert "${{" not in step.get("run", "")
            assert "uses" not in step or re.search(r"@[0-9a-f]{40}$|^OWNER/gpte", step["uses"])


def test_each_example_checks_out_the_default_branch_and_keeps_no_token():
    for job in jobs(EXAMPLES):
        assert job["steps"][0]["with"] == {
            "ref": "${{ github.event.repository.default_branch || github.ref }}",
            "persist-credentials": False,
        }


def test_each_job_that_runs_gpte_queues_and_gives_only_inputs_that_exist():
    running = [
        (job, step)
        for job in jobs(EXAMPLES)
        for step in job["steps"]
        if step.get("uses") == "OWNER/gpte@REF"
    ]
    assert len(running) == 5
    for job, step in running:
        assert job["concurrency"]["queue"] == "max"
        assert step["with"].keys() <= load(ROOT / "action.yml")["inputs"].keys()


def test_in_two_stages_no_job_has_both_a_model_key_and_the_right_to_write():
    solve, publish = jobs([ROOT / "examples/workflows/two-stage.yml"])
    assert set(solve["permissions"].values()) == {"read"}
    assert "secrets." not in yaml.safe_dump(publish)
    assert publish["environment"]
