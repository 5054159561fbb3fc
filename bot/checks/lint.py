"""Judges `lint` and `format`: which complaints are new, and whether the tool ran at all."""

import json
import posixpath
import re
import signal
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import pairwise

from bot.checks.measurement import Measured, is_one_program
from bot.checks.transcript import MAX_LINE
from bot.checks.verdict import Judgement, judge_timeout, not_found
from bot.run import Step
from bot.text.outbound import code
from bot.tree import Tree

MAX_PROBLEMS = 200
_CRASH = re.compile(
    r"(?m)^Traceback \(most recent call last\)|^panic: |panicked at |^ +at .*:\d+:\d+\)?$"
    r"|errors prevented further checking|^An (unexpected )?error has occurred|INTERNAL ERROR"
)
_LOCATED = re.compile(
    r"\S+\.\w+(?::\d+|\(\d+,\d+\))[: ].*\S| +\S+\.\w+:\d+:\d+[: ].*\S|\S+\.\w+ \w+ +━+"
    r"|ERROR: \S+ Imports are .*"
)
_IN_ANY_FILE = re.compile(r"[\w./][\w./ @+-]*(?:(?<!\b\d\d):\d+|\(\d+,\d+\))[: ].*\S")
"""A path may have a space, or no ending. Too loose to tell a layout by, so it only adds to one."""
_ARROW = re.compile(r" *(?:-->|[╭┌]─+\[?|Location:) *(\S.*:\d+)")
_ANNOTATION = re.compile(r"::(?:error|warning|notice) (?:.*?,)?file=([^,:]+)(.*?)::(.*)")
"""A command to GitHub Actions, as ruff's `--output-format github` prints."""
_DIFF_OF = re.compile(r"(?:\+\+\+ (\S+)(?:\t.*)?|Diff in (\S+?)(?::\d+| at line \d+):)")
"""What opens a file in a formatter's diff."""
_UNDER_A_FILE = re.compile(r" +(\d+:\d+) +((?:error|warning) .*)")
_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run)?(?: -s| --silent)? (\w[\w:.-]*)")
_WITHOUT_A_LINE = re.compile(r"(?i)would reformat|\[warn\] \S+$|\S+\.\w+: error|error: failed to ")
"""A complaint of a whole file."""
_IN_TSCONFIG = re.compile(r"\S+\.json\S* (?:- )?error TS\d")
_NOT_PARSED = re.compile(r":0:0: (?:error )?Parsing error: ")
"""ESLint has no line to name if the fault is its parser's, such as a missing `tsconfig.json`."""
_NOT_OPENED = re.compile(
    r"(?i:no such file or directory|permission denied)|\bE902\b|:\d+: F0\d{3}: "
)
"""A file that could not be read, in the system's words, as ruff's and flake8's or as Pylint's."""
_HOOK = re.compile(r"(?m)^(.*\.{3}(?:Failed|Passed|(?:\([ \w]+\))?Skipped))$(?:\n- .*)*")
"""What pre-commit prints before the output of each hook."""
_REWRITTEN = "\n- files were modified by this hook\n"
_TOTAL = re.compile(r"(?m)^(?:Found |✖ )?(\d{1,9}) (?:errors?|problems?|issues?)\b")
_CUT = re.compile(r"(?m)^\[[\d,]+ bytes left out\]$|^Diagnostics not shown: ")
"""The sandbox keeps only the ends of a long output, and Biome shows only its first problems."""
_SUMMARY = re.compile(
    r"(?i)\b\d+ (files?|errors?|warnings?|problems?|issues?|fix\w*|hidden)\b|\b[\d.]+ ?m?s\b|^> "
)


def judge_style(
    step: Step,
    after: Measured,
    base: Callable[[], Measured | None],
    tree: Tree,
    *,
    strict: bool,
    folder: str = "",
    renames: Collection[tuple[str, str]] = (),
) -> Judgement:
    """Only the problems that the base lacks count, unless `strict`.

    `base` runs the same command on the base branch. It gives None if that cannot be done.
    `renames` are the old and new paths of the files that have moved since.
    """
    check = after.check
    if check.status == "passed":
        return Judgement()
    if check.status == "timeout":
        old = base()
        return judge_timeout(step, check, old.check if old else None)
    names_files = _names_files(after.output, tree)
    old = None if strict and names_files and not after.missing else base()
    if after.missing and (not old or old.missing):
        return Judgement("untested", not_found(step, check))
    command = f"The {step} command, {code(check.command)},"
    found = problems(after.output)
    if old and old.check.status == "timeout" and not strict:
        return Judgement(
            "untested",
            f"{command} fails, and timed out without this change, so old problems cannot be told "
            "from new ones. Raise `timeout`.",
        )
    if old and old.check.status == "failed" and not after.missing:
        if not names_files and _names_files(old.output, tree):
            reason = f"{command} fails in a new way with this change."
            return Judgement("failing", reason, blamed=(step,))
        if not names_files:
            return Judgement(
                "untested",
                f"{command} fails with this change and without, and gpte can read no list of "
                "problems in its output. If it cannot run, give it what it needs with `setup` or "
                "`sandbox.paths`. If it can, mend the old problems.",
            )
        if not strict:
            inside = [(_within(folder, was), _within(folder, now)) for was, now in renames]
            found = new_problems(after.output, old.output, inside)
        if _was_killed(old) or (not found and _was_killed(after)):
            return Judgement(
                "untested",
                f"{command} was killed before its end, as for want of memory, so old problems "
                f"cannot be told from new ones. Give it more memory, or have `{step}` check less.",
            )
        if _is_cut(old.output) or (not found and _is_cut(after.output)):
            return Judgement(
                "untested",
                f"{command} finds more problems than can be read, so old ones cannot be told from "
                f"new ones. Mend the old ones, or have `{step}` list them all, each on one line.",
            )
        if not found and _total(after.output) > _total(old.output) > 0:
            reason = f"{command} counts more problems than it does without this change."
            return Judgement("failing", reason, blamed=(step,))
        if not found and _REWRITTEN in after.output:
            return Judgement(
                "untested",
                f"{command} rewrites files without this change too, so old problems cannot be told "
                "from new ones. Run it on the base branch, and commit what it changes.",
            )
        if not found and _stops_at_its_settings(after.output):
            return Judgement(
                "untested",
                f"{command} complains only of its own settings, as it does without this change, "
                "so it may not have read the code. Mend those settings.",
            )
        if not found and not is_one_program(_behind_script(check.command, tree, folder)):
            return Judgement(
                "untested",
                f"{command} may have stopped at problems that the base has too. Mend those, or "
                f"set `{step}` to the tool itself.",
            )
        if not found and (unopened := next(filter(_NOT_OPENED.search, problems(after.output)), "")):
            return Judgement(
                "untested",
                f"{command} cannot read a file that it is to check, with this change or without: "
                f"{code(unopened)}. Mend the paths in `{step}`, or make that file in `setup`.",
            )
        if not found and _leaves_code_unread(after):
            return Judgement(
                "untested",
                f"{command} stops at an error that keeps it from checking the code, as it does "
                "without this change. Mend that error, or give it what it needs with `setup`.",
            )
        if not found:
            return Judgement(excused=(f"{step}: its earlier problems",))
    kept = tuple(found[:MAX_PROBLEMS])
    names = tuple(f"{step}: {problem}" for problem in kept)
    return Judgement("failing", f"{command} fails.", names, blamed=(step,), problems=kept)


def _within(folder: str, path: str) -> str:
    return path.removeprefix(f"{folder}/")


def _is_cut(output: str) -> bool:
    """In an unknown layout, such as JSON, one long line may hold any number of problems."""
    lines = output.split("\n")
    is_long = any(len(line) > MAX_LINE for line in lines)
    return bool(_CUT.search(output)) or (is_long and not any(_located(_shortened(output))))


def _was_killed(run: Measured) -> bool:
    """A shell reports a signal as 128 and its number. What it printed until then is only a part."""
    exit_code = run.check.exit_code or 0
    return exit_code < 0 or exit_code - 128 in signal.valid_signals()


def _stops_at_its_settings(output: str) -> bool:
    """TypeScript checks no types once it refuses an option, such as one that it has dropped."""
    return all(map(_IN_TSCONFIG.match, problems(output) or [""]))


def _leaves_code_unread(run: Measured) -> bool:
    """mypy exits with 2 at a blocking error, and says so only in a summary that can be left out."""
    is_blocked = run.check.exit_code == 2 and ": error: " in run.output
    return is_blocked or any(map(_NOT_PARSED.search, problems(run.output)))


def _total(output: str) -> int:
    """The tool's own count, which also has the problems whose lines are not understood."""
    return sum(map(int, _TOTAL.findall(output)))


def _shortened(output: str) -> list[str]:
    return [line[:MAX_LINE].rstrip() for line in output.split("\n") if line.strip()]


def _behind_script(command: str, tree: Tree, folder: str) -> str:
    """What a command such as `npm run lint` runs. Any other command stays as it is."""
    called = _PACKAGE_SCRIPT.fullmatch(command.strip())
    path = posixpath.join(folder, "package.json")
    if not called or not tree.entry(path):
        return command
    with suppress(ValueError, LookupError, TypeError):
        scripts = json.loads(tree.read(path))["scripts"]
        steps = (f"pre{called[1]}", called[1], f"post{called[1]}")
        if called[1] in scripts:
            return " && ".join(scripts[step] for step in steps if step in scripts)
    return command


def _names_files(output: str, tree: Tree) -> bool:
    """Whether the tool complains of the project's files, rather than of its own troubles."""
    if _CRASH.search(output):
        return False
    lines = _shortened(output)
    # A tool that only lists files puts little else on their lines.
    listing = [line for line in lines if len(line.split()) <= 3 or _IN_ANY_FILE.fullmatch(line)]
    words = re.findall(r"[\w.-]+", "\n".join([*_located(lines), *listing]))
    return not {path.rpartition("/")[2] for path in tree.paths()}.isdisjoint(words)


def new_problems(after: str, before: str, renames: Collection[tuple[str, str]] = ()) -> list[str]:
    """Line numbers are left out of the comparison, since an edit moves old problems about."""
    old = Counter(map(_without_numbers, problems(before)))
    # Once the last problem in a known layout is mended, lines that were always there are read too.
    old |= Counter(_without_numbers(line.strip()) for line in _shortened(before))
    found = problems(after)
    # Where a message has only become more frequent, the one on a new line is the likelier.
    unmoved = set(problems(before))
    new = set()
    for index in sorted(range(len(found)), key=lambda index: found[index] not in unmoved):
        key = _without_numbers(found[index])
        old[key] -= 1
        if old[key] < 0:
            new.add(index)
    return [found[index] for index in sorted(new) if not _came_along(found[index], old, renames)]


def _came_along(problem: str, old: Counter[str], renames: Collection[tuple[str, str]]) -> bool:
    """Whether its file had it under an earlier name. If so, it is taken from the `old` ones."""
    for key in (_without_numbers(problem.replace(now, was)) for was, now in renames):
        if old[key] > 0:
            old[key] -= 1
            return True
    return False


def problems(output: str) -> list[str]:
    """One line for each. Each hook of pre-commit is a tool with a layout of its own."""
    start, *hooks = _HOOK.split(output)
    if not hooks:
        return _of_one_tool(output)
    found = list(_located(_shortened(start)))
    for heading, said in zip(hooks[::2], hooks[1::2], strict=True):
        if heading.endswith("Failed"):
            found += [heading[:MAX_LINE], *_of_one_tool(said)]
        else:  # The command's next tool may follow the last hook.
            found += _located(_shortened(said))
    return found


def _of_one_tool(output: str) -> list[str]:
    """In an unknown layout, each line that is not a summary is a problem."""
    lines = _shortened(output)
    located, reformatted = list(_located(lines)), list(_reformatted(lines))
    if located:
        rest = (line for line in lines if not _LOCATED.fullmatch(line))
        files = [x for x in rest if _WITHOUT_A_LINE.match(x) or _IN_ANY_FILE.fullmatch(x)]
        return located + files + reformatted
    if reformatted:
        lines = [line for line in lines if line[0] not in " +-@" and not _DIFF_OF.fullmatch(line)]
    return reformatted + [line.strip() for line in lines if not _SUMMARY.search(line)]


def _located(lines: list[str]) -> Iterator[str]:
    heading = ""
    for line, following in pairwise([*lines, ""]):
        if found := _ARROW.match(line):
            yield f"{found[1]}: {heading}"
        elif found := _UNDER_A_FILE.fullmatch(line):
            yield f"{heading}:{found[1]}: {' '.join(found[2].split())}"
        elif found := _ANNOTATION.fullmatch(line):
            number = re.search(r",line=(\d+)", found[2])
            yield f"{found[1]}:{number[1] if number else 1}: {found[3].partition('%0A')[0]}"
        elif _LOCATED.fullmatch(line):
            goes_on = line.endswith(":") and following.startswith(" ")
            yield f"{line.strip()} {following.strip()}" if goes_on else line.strip()
        elif not line.startswith(" "):
            heading = line


def _reformatted(lines: list[str]) -> Iterator[str]:
    """The lines that a formatter's diff takes out or puts in. Those around them are no problem."""
    path = ""
    for line in lines:
        if found := _DIFF_OF.fullmatch(line):
            path = found[1] or found[2]
        elif path and line.startswith(("+", "-")) and not line.startswith("--- "):
            yield f"{path}: {line}"


def _without_numbers(problem: str) -> str:
    return re.sub(r"(?<![A-Za-z_\d])\d+", "#", problem).rstrip("━")  # Biome pads to a width.
