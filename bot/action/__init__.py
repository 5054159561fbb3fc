"""`gpte action`: a GitHub event in, a pull request or a comment out."""

import os

from bot.action import workflow_io
from bot.action.events import read_trigger
from bot.errors import explain


def main() -> int:
    """Returns the exit code. An event that is not ours is dismissed before the rest is imported."""
    env = dict(os.environ)
    try:
        trigger = read_trigger(env)
        if trigger is None:
            workflow_io.log("ignored: this event is not for gpte.")
            workflow_io.set_outputs(env, {"outcome": "ignored", "cost": "0"})
            return 0
        from bot.action.workflow_job import run_job

        return run_job(trigger, env)
    except (Exception, KeyboardInterrupt) as error:
        workflow_io.log_error(explain(error))
        workflow_io.set_outputs(env, {"outcome": "error"})
        return 2
