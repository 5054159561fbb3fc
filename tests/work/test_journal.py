from bot.run import Run, Task
from bot.work.journal import Journal


def test_the_result_is_the_worst_run_that_nothing_superseded():
    red, green = (Run(task=Task(prompt=""), outcome=outcome) for outcome in ("failing", "passed"))

    assert Journal(runs=[red, green]).result.outcome == "failing"
    assert Journal(runs=[red, green], superseded=red).result.outcome == "passed"
    assert Journal(runs=[red], superseded=red).result.outcome == "failing"
