"""gpte installed outside its checkout, in each way that people get it."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.programs import need
from tests.shop import FIX, FIXED


def run(*words, cwd, env=None):
    return subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)


def uv(*words, cwd):
    done = run(need("uv"), *words, cwd=cwd)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_takes_a_label_to_a_draft_pull_request(origin, source, world, tmp_path):
    package = f"git+{source.as_uri()}"
    if origin == "wheel":
        uv("build", "--out-dir", tmp_path, cwd=source)  # By way of the source archive.
        (package,) = tmp_path.glob("*.whl")
    uv("export", "--frozen", "--no-emit-project", "-o", tmp_path / "locked.txt", cwd=source)
    uv("venv", "--python", sys.executable, "venv", cwd=tmp_path)
    uv("pip", "install", "--python", "venv", "-c", "locked.txt", package, cwd=tmp_path)
    gpte = tmp_path / "venv/bin/gpte"

    world.model.replies = [FIX]
    label = world.github.label(1)
    payload = world.payload("issues", "writer", issue=world.github.issues[1], label=label)
    env = world.runner(tmp_path / "job", "issues", payload)
    checkout = env["GITHUB_WORKSPACE"]
    done = run(gpte, "action", cwd=checkout, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert FIXED in world.file("gpte/issue-1", "cart.py")
    assert [pull["draft"] for pull in world.pulls] == [True]

    # Neither origin is on GitHub, so there is no address to write, and none is made up.
    unaided = run(gpte, "init", "--yes", cwd=checkout)
    assert (unaided.returncode, "--action OWNER/REPO@REF" in unaided.stderr) == (2, True)
    aided = run(gpte, "init", "--yes", "--action", "example/gpte@v1", cwd=checkout)
    assert "Wrote .github/workflows/gpte.yml" in aided.stdout


def test_the_actions_installer_gets_past_a_broken_uv_and_the_projects_settings(source, tmp_path):
    (tmp_path / "uv").write_text("#!/bin/sh\nexit 2")
    (tmp_path / "uv").chmod(0o755)
    (tmp_path / "uv.toml").write_text('required-version = "==0.1"')
    env = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "UV_CONFIG_FILE": str(tmp_path / "uv.toml"),
        "UV_PROJECT_ENVIRONMENT": str(tmp_path / "theirs"),
        "UV_LOCKED": "1",
        "UV_OFFLINE": "1",
        "UV_PYTHON": "3.8",
    }
    done = run("bash", source / "setup/install.sh", tmp_path / "a folder", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    said = run(tmp_path / "a folder/bin/gpte", "--version", cwd=tmp_path).stdout
    assert said == f"gpte {version('gpte-bot')}\n"
    assert not (tmp_path / "theirs").exists()

    python = tmp_path / "a folder/venv/bin/python"
    assert run(python, "-I", "-c", "import boto3", cwd=tmp_path).returncode == 1
    settings = {"AWS_REGION": "us-east-1", "AWS_BEARER_TOKEN_BEDROCK": "unused"}
    settings["ANTHROPIC_BEDROCK_BASE_URL"] = "http://127.0.0.1:9"
    program = (
        "from bot.models import extras, providers\n"
        f"extras.require_extra(providers.find_endpoint('bedrock/x', {settings}))\n"
        "import boto3"
    )
    done = run(python, "-I", "-c", program, cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
