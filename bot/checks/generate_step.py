"""Runs `generate` on a tree whose dependencies are installed."""

from collections.abc import Callable
from dataclasses import replace

from bot.checks.failed_step import judge_failure
from bot.checks.prepared import Prepared
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement, combine
from bot.report import layout
from bot.workspace import GitTree
from bot.workspace.scratch import WROTE_TOO_MUCH, is_too_large

TOO_LARGE = (
    f"`generate` {WROTE_TOO_MUCH} to {{}}, so this change and its tests lack that output. "
    "Make it smaller, or have git ignore it and make it in `test`."
)


def generate(
    runner: TreeRunner, prepared: Prepared, origin: GitTree, install: Callable[[GitTree], Prepared]
) -> Prepared:
    generated, result = runner.generate(prepared.tree)
    if not result.green:
        failed = judge_failure(
            runner, "generate", result, lambda: _generates(runner, origin), fetches=False
        )
        if prepared.judgement.verdict != "passed":
            failed = prepared.judgement
        return Prepared(prepared.tree, result.check, ready=False, judgement=failed)
    too_large = [path for path in runner.touched() if is_too_large(runner.directory / path)]
    if runner.dependency_changes(prepared.tree, generated):
        prepared = install(generated)
    else:
        prepared = replace(prepared, tree=generated)
    if not too_large:
        return prepared
    lost = Judgement("untested", TOO_LARGE.format(layout.names(too_large)))
    return replace(prepared, judgement=combine([prepared.judgement, lost]))


def _generates(runner: TreeRunner, origin: GitTree) -> bool:
    return runner.make_ready(origin) and runner.generate(origin)[1].green
