import json
import os
import re
import signal
import subprocess
import sys

import pytest
import yaml

from tests.bench.samples import creating, mbpp, write_rows
from tests.programs import need
from tests.repos import gpte
from tests.servers.model import Hang, ModelServer, Quota


def answer(request):
    """Right, except for task 2."""
    number = int(re.search(r"adds (\d+)", request.text)[1])
    return creating("solution.py", f"def add(value):\n    return value + {number * (number != 2)}")


@pytest.fixture
def server(tmp_path):
    need("bwrap")
    write_rows(tmp_path / "mbpp.jsonl", map(mbpp, (1, 2, 3)))
    with ModelServer() as server:
        server.default = answer
        yield server


@pytest.fixture
def bench(server, tmp_path):
    return lambda *words: gpte("bench", *words, cwd=tmp_path, env=server.env("openai"))


def test_the_real_pipeline_is_scored_and_a_resumed_bench_pays_for_nothing_twice(server, bench):
    server.replies = [Quota()]
    first = bench("mbpp", "mbpp.jsonl", "--jobs", "2")
    assert (first.returncode, yaml.safe_load(first.stdout)["unfinished"]) == (2, 1)
    assert "--resume" in first.stderr

    done = bench("mbpp", "mbpp.jsonl", "--resume", "--json")
    results = json.loads(done.stdout)
    assert (done.returncode, results["solved"], results["total"]) == (0, 2, 3)
    assert [task["solved"] for task in results["tasks"]] == [True, False, True]
    assert all(task["cost"] > 0 and task["seconds"] > 0 for task in results["tasks"])
    assert results["cost"] == pytest.approx(sum(task["cost"] for task in results["tasks"]))
    assert len(server.requests) == 4
    assert not any("add(start)" in request.text for request in server.requests)


def test_the_bench_stops_at_its_total_budget(server, bench):
    server.default = lambda request: answer(request) + "Some more words. " * 200
    done = bench("mbpp", "mbpp.jsonl", "--budget", "0.02", "--jobs", "3", "--json")
    results = json.loads(done.stdout)
    assert (done.returncode, results["unfinished"] > 0) == (1, True)
    assert 0 < results["cost"] <= 0.02


def test_an_agent_of_your_own_needs_no_key_and_cannot_spoil_the_results(server, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def solve(prompt, directory):\n"
        "    print('working')\n"
        "    (directory / 'solution.py').write_text('add = lambda value: value + 1')\n"
    )
    words = ["mbpp", "mbpp.jsonl", "--agent", "mine:solve", "--shard", "1/2", "--json"]
    results = json.loads(gpte("bench", *words, "-C", tmp_path, cwd=tmp_path.parent).stdout)
    assert (results["solved"], results["total"], results["cost"]) == (1, 2, None)


def test_swebench_predictions_apply_to_the_base_commit(server, bench, repo, tmp_path):
    base = repo.commit({"size.py": "SIZE = 1\n"})
    repo.commit({"size.py": "SIZE = 'from the future'\n"})
    row = {"instance_id": "o__repo-1", "repo": "o/repo", "base_commit": base}
    write_rows(tmp_path / "swe.jsonl", [row | {"problem_statement": "SIZE must be 2."}])
    server.replies = ["```diff\n--- a/size.py\n+++ b/size.py\n@@ @@\n-SIZE = 1\n+SIZE = 2\n```"]
    done = bench("swebench", "swe.jsonl", "--model", "openai/gpt-6-luna")
    assert (done.returncode, yaml.safe_load(done.stdout)["solved"]) == (0, None)
    assert "future" not in server.requests[0].text

    prediction = json.loads((tmp_path / "predictions.jsonl").read_text())
    (tmp_path / "fix.patch").write_text(prediction.pop("model_patch"))
    assert prediction == {"instance_id": "o__repo-1", "model_name_or_path": "openai/gpt-6-luna"}
    repo.git("checkout", "-q", base)
    repo.git("apply", tmp_path / "fix.patch")
    assert (repo.path / "size.py").read_text() == "SIZE = 2\n"


def test_an_interrupted_bench_reports_what_it_has(server, tmp_path):
    server.replies = [answer, Hang("Let me see")]
    words = [sys.executable, "-m", "bot", "bench", "mbpp", "mbpp.jsonl", "--json"]
    env = os.environ | server.env("openai")
    with subprocess.Popen(words, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as process:
        assert server.hanging.wait(120)
        process.send_signal(signal.SIGTERM)
        results = json.loads(process.stdout.read())
    assert (process.returncode, results["solved"], results["unfinished"]) == (2, 1, 2)
    assert results["tasks"][1]["estimated"] and results["tasks"][1]["cost"] > 0
