import gzip
import json

import pytest

from bot.bench.datasets import load
from bot.errors import ConfigError
from tests.bench.samples import HUMANEVAL, apps, mbpp, write_rows


def read(suite, path, limit=None, shard="1/1"):
    return load(suite, path, clones=path.parent, limit=limit, shard=shard)


def test_a_prompt_names_the_file_and_the_function_but_shows_no_test(tmp_path):
    (exercise,) = read("mbpp", write_rows(tmp_path / "rows", [mbpp(3)]))
    assert "def add(value):" in exercise.prompt and "`solution.py`" in exercise.prompt
    assert "703" not in exercise.prompt and "step()" not in exercise.prompt


def test_the_whole_of_mbpp_is_narrowed_to_its_test_split(tmp_path):
    exercises = read("mbpp", write_rows(tmp_path / "rows", map(mbpp, range(1, 600))))
    assert (exercises[0].id, len(exercises)) == ("11", 500)


def test_shards_divide_the_limited_tasks_with_none_lost_or_doubled(tmp_path):
    path = write_rows(tmp_path / "rows", map(mbpp, range(1, 9)))
    shards = [[p.id for p in read("mbpp", path, 5, f"{i}/3")] for i in (1, 2, 3)]
    assert shards == [["1", "4"], ["2", "5"], ["3"]]


def test_a_gzipped_json_list_is_read(tmp_path):
    path = tmp_path / "rows.json.gz"
    path.write_bytes(gzip.compress(json.dumps([HUMANEVAL], indent=1).encode()))
    assert [exercise.id for exercise in read("humaneval", path)] == ["Tiny/0"]


def test_a_task_without_tests_is_left_out(tmp_path):
    rows = [apps() | {"problem_id": 1, "input_output": ""}, apps(inputs=["2"], outputs=["1"])]
    assert [exercise.id for exercise in read("apps", write_rows(tmp_path / "rows", rows))] == ["4"]


SWE = {"instance_id": "a", "repo": "o/n", "base_commit": "abc", "problem_statement": "?"}


@pytest.mark.parametrize(
    ("suite", "rows", "shard", "words"),
    [
        ("mbp", [], "1/1", "Did you mean `mbpp`"),
        ("mbpp", [], "1/1", "no mbpp tasks"),
        ("mbpp", [mbpp(1), HUMANEVAL], "1/1", "row 2: there is no 'test_list' field"),
        ("mbpp", [7], "1/1", "row 1"),
        ("mbpp", [mbpp(1), mbpp(1)], "1/1", "same id"),
        ("mbpp", [mbpp(1)], "0/2", "from 1/N"),
        ("swebench", [SWE], "1/1", "no clone at .*o__n"),
        ("swebench", [SWE | {"base_commit": "--force"}], "1/1", "base_commit"),
        ("folder", [], "1/1", "task.yml"),
    ],
)
def test_bad_input_is_named(tmp_path, suite, rows, shard, words):
    with pytest.raises(ConfigError, match=words):
        read(suite, write_rows(tmp_path / "rows", rows), shard=shard)


@pytest.mark.parametrize(
    ("text", "words"), [("prompt: Go", "no `score`"), ("prompt: a\nscore: b\nsetpu: c", "`setup`")]
)
def test_a_mistake_in_a_task_file_is_named(tmp_path, text, words):
    (tmp_path / "one").mkdir()
    (tmp_path / "one/task.yml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        read("folder", tmp_path)
