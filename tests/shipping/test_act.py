"""Runs each of `act_scenarios` in a network namespace that has nothing but loopback.

act opens a socket towards a public address as it starts, so it is never run outside one.
"""

import os
import subprocess
import sys

import pytest

from tests.programs import lacking, need
from tests.reference import ROOT
from tests.servers.github import spec
from tests.shipping import act_scenarios


@pytest.fixture(scope="module")
def offline(source, tmp_path_factory):
    """The words that enter the namespace, once all that is needed inside has been fetched."""
    for program in ("act", "ip", "uv"):
        need(program)
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    enter = [need("unshare"), *user, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*enter, "true"]).returncode:
        lacking("a network namespace cannot be made here")
    spec.load()
    warm = tmp_path_factory.mktemp("warm")
    subprocess.run(["bash", source / "setup/install.sh", warm], check=True)
    return enter


@pytest.mark.parametrize("name", [name for name in vars(act_scenarios) if name.startswith("test_")])
def test_under_act(name, offline, tmp_path):
    scenario = f"{act_scenarios.__file__}::{name}"
    words = [sys.executable, "-m", "pytest", "--tb=short", f"--basetemp={tmp_path}/in", scenario]
    done = subprocess.run([*offline, *words], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
