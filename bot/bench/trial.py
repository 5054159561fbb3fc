"""One task from start to score, in a folder of its own."""

import shutil
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.bench.agents import Agent, Stoppable
from bot.bench.problem import Checkout, Problem, PythonTests, Score
from bot.bench.scoring import Scorer, scratch_folder
from bot.config import Config
from bot.errors import Cancelled, explain
from bot.models.protocol import Model
from bot.run import Run
from bot.sandbox import Sandbox, choose_sandbox
from bot.work.equip import redactor
from bot.workspace import Workspace
from bot.workspace.command import GitCommand

CARRIED_OVER = {"attempts", "timeout", "sandbox", "roles", "prices"}
"""The rest of the user's config is about their own project."""


@dataclass(frozen=True)
class Trial:
    agent: Agent
    open_model: Callable[[], Model] | None
    """Each task gets a model of its own. None if the agent takes none."""
    config: Config
    env: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)

    def __call__(self, problem: Problem, budget: float) -> Score:
        """Never raises, so that what was spent is always reported."""
        started = time.monotonic()
        runs: list[Run] = []
        solved, patch, finished = None, b"", False
        try:
            with scratch_folder() as folder:
                failure, patch = self._work(problem, budget, folder, runs.append)
            solved = failure is None if problem.hidden else None
            finished = bool(solved) or all(_had_a_fair_try(run, self.config) for run in runs)
            detail = "" if solved else " ".join([*(run.problem for run in runs), failure or ""])
        except (Exception, SystemExit, Cancelled) as error:
            detail = explain(error)
        run = runs[0] if runs else None
        return Score(
            id=problem.id,
            solved=solved,
            cost=run.spend.cost if run else None,
            seconds=round(time.monotonic() - started, 2),
            calls=len(run.calls) if run else 0,
            estimated=run.spend.estimated if run else False,
            outcome=run.outcome if run else "" if finished else "error",
            detail=redactor(self.env)(detail.strip()),
            finished=finished,
            patch=patch.decode(errors="replace"),
        )

    def _work(
        self, problem: Problem, budget: float, folder: Path, keep: Callable[[Run], None]
    ) -> tuple[str | None, bytes]:
        """Why the hidden tests fail, if they do, and the agent's patch."""
        _lay_out(problem.start, folder)
        workspace = Workspace.adopt(folder)
        before = workspace.snapshot()
        own = self.config.model_dump(include=CARRIED_OVER, exclude_unset=True)
        config = Config().override(**own, **problem.settings, budget=budget)
        config = config.override(files={"tokens": self.config.files.tokens})
        sandbox = choose_sandbox(config.sandbox, folder, self.env) if problem.hidden else None

        run = self._ask_agent(problem, folder, sandbox, config)
        if run:
            keep(run)
        tree = workspace.apply(before, run.patch) if run and run.patch else workspace.snapshot()
        patch = workspace.diff(before, tree)

        if not (sandbox and problem.hidden):
            return None, patch
        scorer = Scorer(workspace, sandbox, config)
        if isinstance(problem.hidden, PythonTests):
            replies = [call.reply for call in run.calls] if run else []
            return scorer.python(tree, problem.hidden, replies), patch
        return scorer.command(tree, problem.hidden), patch

    def _ask_agent(
        self, problem: Problem, folder: Path, sandbox: Sandbox | None, config: Config
    ) -> Run | None:
        offer: dict[str, object] = {"sandbox": sandbox, "config": config}
        if self.open_model:
            model = self.open_model()
            offer["model"] = Stoppable(model.name, model, self.stop)
        keywords = {word: offer[word] for word in self.agent.wants}
        answer = self.agent.function(problem.prompt, folder, **keywords)
        return answer if isinstance(answer, Run) else None


def _lay_out(start: Path | Checkout | None, folder: Path) -> None:
    if isinstance(start, Checkout):
        git = GitCommand(folder)
        git("clone", "-q", "--shared", "--no-checkout", "--", str(start.clone.resolve()), ".")
        git("checkout", "-q", "--detach", start.commit, "--")
    elif start:
        skip = shutil.ignore_patterns(".git")
        shutil.copytree(start, folder, symlinks=True, ignore=skip, dirs_exist_ok=True)


def _had_a_fair_try(run: Run, config: Config) -> bool:
    """A bad answer is the model's failure. An outage or a short share of the money is not."""
    if run.outcome == "over-budget":
        return bool(run.calls) and run.budget == config.budget
    reached = bool(run.calls) and run.calls[-1].stop not in ("failed", "cut")
    return not run.cancelled and (run.outcome != "error" or reached)
