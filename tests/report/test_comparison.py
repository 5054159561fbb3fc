import pytest

from bot.report import description
from bot.run import ModelCommand, Run, Task


def page(**facts):
    usual = {"script": "python probe.py", "kind": "both", "role": "edit", "tree": "abc"}
    command = ModelCommand(**usual | {"exit_code": 0, "base_exit_code": 0} | facts)
    return description(Run(task=Task(prompt="Fix"), tree="abc", patch=b"x", commands=[command]))


def test_the_pull_request_shows_the_script_and_what_differs():
    text = page(output="-0.2\n+0.21")

    assert "```sh\npython probe.py\n```" in text
    assert "```diff\n-0.2\n+0.21\n```" in text


@pytest.mark.parametrize("facts", [{"tree": "earlier"}, {"kind": "plain"}])
def test_only_a_comparison_of_the_delivered_tree_is_shown(facts):
    assert "probe.py" not in page(**facts)


@pytest.mark.parametrize("exit_code", [1, None])
def test_a_script_that_fails_on_both_sides_is_not_called_the_same(exit_code):
    assert "the output is the same" in page()
    assert "did not finish cleanly" in page(exit_code=exit_code, base_exit_code=exit_code)
