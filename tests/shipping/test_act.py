"""Runs each of `act_scenarios` in a network namespace that has nothing but loopback.

act opens a socket towards a public address as it starts, so it is never run outside one.
"""

import fcntl
import os
import subprocess
import sys

import pytest

from tests.programs import lacking, need
from tests.reference import ROOT
from tests.servers.github import spec
from tests.shipping import act_scenarios


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory, testrun_uid):
    """One install for all of pytest's workers, with its bytecode. It fills uv's cache too."""
    need("uv")
    folder = tmp_path_factory.getbasetemp().parent / f"installed-{testrun_uid}"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            subprocess.run(["bash", source / "setup/install.sh", folder], check=True)
            imports = "import anthropic.resources, genai_prices.data, bot.action.workflow_job"
            subprocess.run([folder / "venv/bin/python", "-I", "-c", imports], check=True)
    return folder


@pytest.fixture(scope="module")
def offline(installed):
    """The words that enter the namespace, once all that is needed inside has been fetched."""
    for program in ("act", "ip"):
        need(program)
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    enter = [need("unshare"), *user, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*enter, "true"]).returncode:
        lacking("a network namespace cannot be made here")
    spec.load()
    return [*enter, "env", f"INSTALLED={installed}"]


@pytest.mark.parametrize("name", [name for name in vars(act_scenarios) if name.startswith("test_")])
def test_under_act(name, offline, tmp_path):
    scenario = f"{act_scenarios.__file__}::{name}"
    words = [sys.executable, "-m", "pytest", "--tb=short", f"--basetemp={tmp_path}/in", scenario]
    done = subprocess.run([*offline, *words], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
