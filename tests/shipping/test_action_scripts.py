"""The action's shell, with stand-ins for the programs that would change this machine."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.reference import ROOT

BASH = shutil.which("bash")
HOSTED = {"RUNNER_ENVIRONMENT": "github-hosted", "RUNNER_OS": "Linux"}


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_the_step_becomes_gpte_and_an_empty_input_leaves_a_key_from_env(tmp_path):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    report = "import json, os, sys; print(json.dumps([os.getpid(), sys.argv[1:], {**os.environ}]))"
    program(tmp_path / "gpte-install/venv/bin/python", f"#!{sys.executable}\n{report}")
    env = dict.fromkeys(step["env"], "") | {
        "RUNNER_TEMP": str(tmp_path),
        "ANTHROPIC_API_KEY": "from env",
        "GITHUB_TOKEN": "from env",
        "INPUT_GITHUB_TOKEN": "from $(input)",
    }
    with subprocess.Popen([BASH, "-ec", step["run"]], env=env, stdout=subprocess.PIPE) as shell:
        pid, words, seen = json.load(shell.stdout)
    assert (pid, words) == (shell.pid, ["-I", "-m", "bot", "action"])
    assert (seen["ANTHROPIC_API_KEY"], seen["GITHUB_TOKEN"]) == ("from env", "from $(input)")
    assert not seen.keys() & {"OPENAI_API_KEY", "INPUT_GITHUB_TOKEN"}


@pytest.fixture
def provide_bubblewrap(tmp_path):
    """Runs the script with only an `id` on PATH, and a `sudo` that logs and then acts as told."""

    def provide(env, sudo):
        program(tmp_path / "id", "#!/bin/sh\necho 1001")
        program(tmp_path / "sudo", f'#!/bin/sh\necho "$*" >>log\n{sudo}')
        program(tmp_path / "packaged", "#!/bin/sh\n[ -e unrestricted ]")
        (tmp_path / "log").touch()
        done = subprocess.run(
            [BASH, ROOT / "setup/bubblewrap.sh"],
            cwd=tmp_path,
            env={"PATH": str(tmp_path), **env},
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout, (tmp_path / "log").read_text().splitlines()

    return provide


def test_a_hosted_runner_gets_bubblewrap_and_the_apparmor_setting(provide_bubblewrap):
    sudo = 'case "$*" in *install*) /bin/cp packaged bwrap;; *sysctl*) : >unrestricted;; esac'
    said, (install, setting) = provide_bubblewrap(HOSTED, sudo)
    assert install.endswith("install bubblewrap")
    assert setting.endswith("kernel.apparmor_restrict_unprivileged_userns=0")
    assert said == ""


def test_without_sudo_the_job_goes_on_with_a_warning(provide_bubblewrap):
    said, _ = provide_bubblewrap(HOSTED, "exit 1")
    assert said.startswith("::warning::")


def test_a_self_hosted_runner_is_left_alone(provide_bubblewrap):
    assert provide_bubblewrap(HOSTED | {"RUNNER_ENVIRONMENT": "self-hosted"}, "") == ("", [])
