"""Runs a reply's `run` blocks, records them, and words their results for the model."""

import difflib
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.agent.job import Job
from bot.agent.placing import some
from bot.agent.prompts import join
from bot.agent.reply import Script
from bot.agent.shell import Printed, Shell
from bot.checks.stale_build import NONSENSE, is_source, sources
from bot.errors import SandboxError
from bot.project.paths import is_test
from bot.report import INSTALL_FAILED, same_output, unclean_ending
from bot.run import ModelCommand
from bot.text.outbound import block
from bot.workspace import GitTree

MAX_OUTPUT = 16_000
"""Characters of one command's output that the model gets."""
SAMPLE = 600
"""Characters of an output that is the same on both sides, to show that the script did its work."""
GAP = " […]"
"""Stands for lines that are the same on both sides."""
MAX_COMPARED_LINES = 5_000
"""Finding the differences in a longer output can take minutes."""
MISSES_CHANGE = (
    "This shows nothing about the changed source: the output is also the same with nonsense there. "
    "If the script uses a build or an installed copy of the project, build in the script, or load "
    "the source by its path."
)
FAILS_ALIKE = "The script failed on both sides, so it may have stopped before it met the change."
EARLIER_COMMITS = (
    "The base also lacks gpte's earlier commits on this branch. What they changed shows as a "
    "difference, and if your edits undo it, it shows as none."
)
DROPPED = "What this script did to these files is undone, and is not in the change: {}"
UNSEEN = (
    "[The outputs differ only where it does not show, as in colour codes, line ends or invisible "
    "characters. Quoted values would show it.]"
)
CITATION = re.compile(r"(?i) *[\[(](commands? #?\d(?:[-\u2013\d#, ]|and|commands?)*)[\])]")
CITED = re.compile(r"(\d{1,9})(?: ?[-\u2013] ?#?(\d{1,9}))?")
"""A number or a range in a citation."""


@dataclass(frozen=True)
class Ran:
    command: ModelCommand
    report: str
    """For the model."""


def run_script(job: Job, shell: Shell, script: Script, tree: GitTree, role: str, room: int) -> Ran:
    """`room` is in characters."""
    room = min(room, MAX_OUTPUT)
    first_line = script.text.partition("\n")[0]
    job.tools.progress(f"Running for the model: {first_line[:80]}")
    before, warning = None, ""
    if script.kind == "both":
        before, warning = _run(job, shell, script, _base(job))
    after, own_warning = _run(job, shell, script, tree)
    dropped = [] if script.kind == "keep" else shell.touched()

    if before:
        same = _alike(before, after)
        ending = f"{_ending(job, before)} on the base, {_ending(job, after)} with the change"
        output = _cut(_differences(before.output, after.output), room, "print fewer lines")
        if not output and before.digest != after.digest:
            output = UNSEEN
    else:
        same, ending = False, _ending(job, after)
        output = _cut(after.output, room, "run it again with `| sed -n '{},$p'`, or with grep")
    command = ModelCommand(
        script=script.text,
        kind=script.kind,
        role=role,
        tree=(_compared(job, shell, tree, dropped) if before else tree).id,
        exit_code=after.exit_code,
        base_exit_code=before.exit_code if before else None,
        seconds=after.seconds + (before.seconds if before else 0),
        output=output,
        same_ending=after.output[-SAMPLE:] if same else "",
        misses_change=same and _misses_change(job, shell, script, tree, after),
        install_failed=bool(warning or own_warning),
    )
    job.run.commands.append(command)
    if same:
        output = f"Nothing differs. Both outputs end with:\n{command.same_ending}"
        if command.misses_change:
            output = join(output, MISSES_CHANGE)
        elif after.exit_code != 0:
            output = join(output, FAILS_ALIKE)
        elif tree.id == _base(job).id:
            output = join(output, "There is no change yet, so both sides are the same files.")
    if before and command.install_failed:
        output = join(output, INSTALL_FAILED)
    if before and job.task.mode != "review" and job.before.id != job.base.id:
        output = join(output, EARLIER_COMMITS)
    if dropped:
        output = join(output, DROPPED.format(some(dropped)))
    heading = f"Command {len(job.run.commands)}: {ending}"
    return Ran(command, join(own_warning or warning, f"{heading}\n{output}".rstrip()))


def compare_again(job: Job, tree: GitTree) -> None:
    """Only a comparison of the delivered tree is posted, so the last script that gives one runs."""
    shell, consent = job.shell, job.tools.consent
    if not (shell and consent) or tree.id == job.base.id:
        return
    compared = [command for command in job.run.commands if command.kind == "both"]
    with suppress(SandboxError):  # Then no comparison is posted.
        for command in reversed(compared):
            if command.tree != tree.id and consent(command.script):
                script = Script("both", command.script)
                command = run_script(job, shell, script, tree, "gpte", MAX_OUTPUT).command
            if command.tree == tree.id:
                return


def with_commands(job: Job, text: str, earlier: int = 0, *, numbered: bool = False) -> str:
    """A reviewer's words, followed by each command that they cite, as it really ran.

    So many commands are `earlier` than the review. It never saw them, so they show nothing.
    A text of several claims is `numbered`: its citations stay, to say which command shows which.
    """
    own = dict(enumerate(job.run.commands[earlier:], earlier + 1))
    spans = CITED.findall(" ".join(CITATION.findall(text)))
    named = [n for first, last in spans for n in own if int(first) <= n <= int(last or first)]
    cited = {number: own[number] for number in named}
    parts = [text if numbered else CITATION.sub("", text)]
    for number, command in cited.items():
        label = f"Command {number}:" if numbered else "Shown by:"
        parts += [label, block(command.script, "sh"), unclean_ending(command)]
        if command.install_failed:
            parts.append(INSTALL_FAILED)
        if command.kind == "both":
            differs = "These lines differ (`-` without the change, `+` with it):"
            parts.append(differs if command.output else same_output(command))
        if command.output:
            parts.append(block(_cut(command.output, 2 * SAMPLE, "run it")))
    return join(*parts) if cited else text


def _base(job: Job) -> GitTree:
    """A review that was asked for is of the whole branch."""
    return job.origin if job.task.mode == "review" else job.before


def _compared(job: Job, shell: Shell, tree: GitTree, touched: list[str]) -> GitTree:
    """A script that tries out an edit to the changed files shows that edit, and not the change."""
    changed = set(job.tools.workspace.changed(_base(job), tree))
    edited = [path for path in touched if path in changed and not is_test(path)]
    return shell.as_left(tree, edited) if edited else tree


def _run(job: Job, shell: Shell, script: Script, tree: GitTree) -> tuple[Printed, str]:
    """The result, and a warning if the dependencies are not installed."""
    redact, warning = job.tools.redact, ""
    if (failure := shell.set_up(tree)) is not None:
        warning = f"Installing the dependencies failed in this copy:\n{redact(failure)[-SAMPLE:]}"
    return _printed(job, shell.run(script.text, tree, keeps=script.kind == "keep")), warning


def _printed(job: Job, result: Printed) -> Printed:
    """Redacted before any cut, which could halve a secret."""
    return replace(result, output=job.tools.redact(result.output).rstrip())


def _alike(one: Printed, other: Printed) -> bool:
    return (one.digest, one.exit_code) == (other.digest, other.exit_code)


def _misses_change(job: Job, shell: Shell, script: Script, tree: GitTree, after: Printed) -> bool:
    """`setup` does not run again for a change to source, so a script may meet only the old code."""
    workspace, base = job.tools.workspace, _base(job)
    if not sources(workspace, base, tree) or after.exit_code != 0:
        return False
    # New files count too, or a script that loads only a moved module would seem to miss it.
    written = [path for path in workspace.changed(base, tree) if tree.entry(path)]
    spoilt = workspace.change(tree, dict.fromkeys(filter(is_source, written), NONSENSE))
    return _alike(after, shell.run(script.text, spoilt))


def _ending(job: Job, result: Printed) -> str:
    if result.exit_code is None:
        return f"timed out after {job.tools.config.timeout:g} s"
    return f"exit code {result.exit_code}"


def _differences(before: str, after: str) -> str:
    """The base's lines with `-` and the change's with `+`, below the line that precedes them."""
    if before == after:
        return ""
    old, new = before.split("\n"), after.split("\n")
    limit = MAX_COMPARED_LINES
    rows = list(difflib.unified_diff(old[:limit], new[:limit], n=1, lineterm=""))[2:]
    rows = [GAP if row.startswith("@@") else row for row in rows[1:]]
    if old[limit:] != new[limit:]:
        rows.append(f"[The outputs also differ after line {limit:,}, which is not shown.]")
    return "\n".join(rows)


def _cut(output: str, room: int, remedy: str) -> str:
    """The start and the end. The remedy may have a place for the first line that was cut.

    The sandbox may have cut the output before, so the count is a lower bound.
    """
    if len(output) <= room:
        return output
    head, tail = output[: room * 2 // 3], output[-(room // 3) :]
    head = head.rpartition("\n")[0] or head
    tail = tail.partition("\n")[2] or tail
    line = head.count("\n") + 1 + (output[len(head)] == "\n")
    left_out = len(output) - len(head) - len(tail)
    how = remedy.format(line)
    return f"{head}\n[At least {left_out:,} characters are cut here. To see them, {how}.]\n{tail}"
