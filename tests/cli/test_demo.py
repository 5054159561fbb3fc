import json
import re

from tests.cli.scenes import path_without_bubblewrap
from tests.reference import ROOT
from tests.repos import gpte
from tests.servers.model import ModelServer


def test_without_a_key_or_a_sandbox_it_replays_a_rejected_hunk_and_a_repair(tmp_path):
    done = gpte("demo", cwd=tmp_path, env=path_without_bubblewrap(tmp_path / "bin"))
    assert done.returncode == 0, done.stderr
    assert "**Tests pass**, and the new test fails without this change." in done.stdout
    assert "3 calls (3 replayed)" in done.stdout and "a later reply" in done.stdout
    assert "replays bundled, model-written replies" in done.stdout
    # The README quotes it. Token counts and the command vary with the machine's paths.
    quoted = re.findall(r"(?m)^> (.+)", (ROOT / "README.md").read_text())
    parts = [part for line in quoted for part in re.split(r"[\d,]+ tokens|`python3.*?`", line)]
    assert parts and [part for part in parts if part not in done.stdout] == []


def test_a_real_models_code_is_not_run_without_a_sandbox_unasked(tmp_path):
    reply = f"```diff\n--- /dev/null\n+++ b/test_a.py\n@@ @@\n+open('{tmp_path}/ran', 'w')\n```"
    with ModelServer([reply]) as server:
        env = server.env() | path_without_bubblewrap(tmp_path / "bin")
        done = gpte("demo", "--json", cwd=tmp_path, env=env)
    assert json.loads(done.stdout)["outcome"] == "untested" and "replays" not in done.stderr
    assert "a cent off" in server.requests[0].text and not (tmp_path / "ran").exists()
