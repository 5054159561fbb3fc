"""Tiny model-written tasks, in each suite's format."""

import json


def mbpp(number):
    return {
        "task_id": number,
        "text": f"Write a function that adds {number}.",
        "code": f"def step():\r\n\treturn {number}\r\ndef add(value):\r\n\treturn value + step()",
        "test_setup_code": "start = 700",
        "test_list": [f"assert abs(add(start)) == {700 + number}", f"assert add(0) == {number}"],
    }


HUMANEVAL = {
    "task_id": "Tiny/0",
    "entry_point": "double",
    "prompt": 'from typing import List\n\ndef double(items: List[int]):\n    """Doubles."""\n',
    "test": "def check(candidate):\n    assert candidate([317]) == [634]\n",
}


def apps(**cases):
    row = {"problem_id": 4, "question": "Halve it.", "starter_code": ""}
    return row | {"input_output": json.dumps(cases)}


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def creating(path, text):
    added = "".join(f"+{line}\n" for line in text.splitlines())
    return f"# Solve it\n\nDone.\n\n```diff\n--- /dev/null\n+++ b/{path}\n@@ ... @@\n{added}```\n"
