"""The model's last `run both`, as gpte measured it on the tree that is delivered."""

from bot.report.layout import clip, folded, join
from bot.run import ModelCommand, Run
from bot.text.outbound import block

MAX_SHOWN = 3000
INSTALL_FAILED = (
    "The dependencies could not be installed for this script, so it may have run with the old ones."
)
MISSES_CHANGE = (
    "Its output is the same even with nonsense in the changed source, so it shows nothing about "
    "that code. It may use a build or an installed copy of the project."
)


def comparison(run: Run) -> str:
    compared = [c for c in run.commands if c.kind == "both" and c.tree == run.tree]
    if not (run.patch and compared):
        return ""
    command = compared[-1]
    codes = (command.base_exit_code, command.exit_code)
    parts = ["The model wrote this script, and gpte ran it without the change and with it."]
    parts.append(block(clip(command.script, MAX_SHOWN), "sh"))
    parts.append(unclean_ending(command))
    if command.output:
        parts.append("These lines differ (`-` without, `+` with):")
        parts.append(block(clip(command.output, MAX_SHOWN), "diff"))
    else:
        parts.append(same_output(command))

    if command.install_failed:
        finding = "the dependencies could not be installed"
        parts.append(INSTALL_FAILED)
    elif None in codes or 0 not in codes:
        finding = "the script did not finish cleanly"
    elif command.output or codes != (0, 0):
        finding = "what differs"
    elif command.misses_change:
        finding = "the script did not reach the changed source"
    else:
        finding = "the output is the same"
        parts.append("A build that the script does not make is the old one on both sides.")
    return folded(f"Before and after: {finding}", join(*parts))


def same_output(command: ModelCommand) -> str:
    """A script may fail alike on both sides and still exit with 0, as behind `| tail`."""
    same = "Its output is the same on both sides"
    ending = command.same_ending
    said = join(f"{same}, and ends with:", block(ending)) if ending else f"{same}."
    return join(said, MISSES_CHANGE if command.misses_change else "")


def unclean_ending(command: ModelCommand) -> str:
    """How a script failed or timed out. Empty if it did neither."""
    before, after = command.base_exit_code, command.exit_code
    if command.kind != "both":
        return "" if after == 0 else f"It {_ending(after)}."
    if before == after == 0:
        return ""
    return f"It {_ending(before)} without the change, and {_ending(after)} with it."


def _ending(exit_code: int | None) -> str:
    return "timed out" if exit_code is None else f"exited with {exit_code}"
