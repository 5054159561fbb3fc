"""One exercise from start to score, in a folder of its own."""

import inspect
import shutil
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

from bot.bench.datasets import Exercise, PythonTests, StartCommit
from bot.bench.hidden_tests import Scorer, scratch_folder
from bot.bench.score_log import Score, total_cost
from bot.bench.stoppable import Stoppable
from bot.config import Config
from bot.errors import Cancelled, ConfigError, explain
from bot.models.prices import cost
from bot.models.protocol import Model
from bot.run import Run
from bot.sandbox import Sandbox, choose_sandbox
from bot.work.equip import redactor
from bot.workspace import GitCommand, Workspace

CARRIED_OVER = {"attempts", "effort", "timeout", "sandbox", "roles", "prices"}
"""The rest of the user's config is about their own project."""
OFFERED = ("model", "sandbox", "config")


@dataclass(frozen=True)
class Agent:
    """What solves a task: `bot.solve`, or a function of the user's with the same shape."""

    function: Callable[..., object]
    wants: frozenset[str]
    """Which of the offered keywords it takes."""


def find_agent(name: str, directory: Path) -> Agent:
    remedy = "Write `module:function`, for a function that takes (prompt, directory)."
    if name != "bot:solve":
        sys.path.append(str(directory))
    try:
        function = resolve_name(name)
        signature = inspect.signature(function)
        parameters = signature.parameters
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        wants = frozenset(word for word in OFFERED if takes_any or word in parameters)
        signature.bind("prompt", directory, **dict.fromkeys(wants))
    except Exception as error:
        raise ConfigError(f"The agent `{name}` cannot be used: {error}.", remedy) from error
    return Agent(function, wants)


@dataclass(frozen=True)
class Trial:
    agent: Agent
    open_model: Callable[[], Model] | None
    """Each task gets a model of its own. None if the agent takes none."""
    config: Config
    env: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)
    _models: dict[str, Stoppable] = field(default_factory=dict)
    """The model of the latest try at each exercise."""

    def __call__(self, exercise: Exercise, budget: float) -> Score:
        """Never raises, so that what was spent is always reported."""
        started = time.monotonic()
        self._models.pop(exercise.id, None)
        runs: list[Run] = []
        solved, patch, finished = None, b"", False
        try:
            with scratch_folder() as folder:
                failure, patch = self._work(exercise, budget, folder, runs.append)
            solved = failure is None if exercise.hidden else None
            finished = bool(solved) or all(_had_a_fair_try(run, self.config) for run in runs)
            detail = "" if solved else " ".join([*(run.problem for run in runs), failure or ""])
        except (Exception, SystemExit, Cancelled) as error:
            detail = explain(error)
        score = Score(
            id=exercise.id,
            solved=solved,
            cost=None,
            seconds=round(time.monotonic() - started, 2),
            outcome="" if finished else "error",
            detail=redactor(self.env)(detail.strip()),
            finished=finished,
            patch=patch.decode(errors="replace"),
        )
        if not runs:
            return score
        run = runs[0]
        recorded = {
            "cost": run.spend.cost,
            "calls": len(run.calls),
            "estimated": run.spend.estimated,
            "outcome": run.outcome,
        }
        return score.model_copy(update=recorded)

    def abandoned(self, exercise: Exercise) -> Score:
        """For a task that is still running when the bench must end: what it has spent so far."""
        model = self._models.get(exercise.id)
        costs = (
            [cost(model.name, used, self.config.prices) for used in model.usages] if model else []
        )
        return Score(
            id=exercise.id,
            solved=None,
            cost=total_cost(costs) if self.open_model else None,
            seconds=0,
            calls=len(costs),
            estimated=True,
            outcome="error",
            detail="The task did not stop in time.",
            finished=False,
        )

    def _work(
        self, exercise: Exercise, budget: float, folder: Path, keep: Callable[[Run], None]
    ) -> tuple[str | None, bytes]:
        """Why the hidden tests fail, if they do, and the agent's patch."""
        _lay_out(exercise.start, folder)
        workspace = Workspace.adopt(folder)
        before = workspace.snapshot()
        own = self.config.model_dump(include=CARRIED_OVER, exclude_unset=True)
        config = Config().override(**own, **exercise.settings, budget=budget)
        config = config.override(files={"tokens": self.config.files.tokens})
        sandbox = choose_sandbox(config.sandbox, folder, self.env) if exercise.hidden else None

        run = self._ask_agent(exercise, folder, sandbox, config)
        if run:
            keep(run)
        tree = workspace.apply(before, run.patch) if run and run.patch else workspace.snapshot()
        patch = workspace.diff(before, tree)

        if not (sandbox and exercise.hidden):
            return None, patch
        scorer = Scorer(workspace, sandbox, config)
        if isinstance(exercise.hidden, PythonTests):
            replies = [call.reply for call in run.calls] if run else []
            return scorer.python(tree, exercise.hidden, replies), patch
        return scorer.command(tree, exercise.hidden), patch

    def _ask_agent(
        self, exercise: Exercise, folder: Path, sandbox: Sandbox | None, config: Config
    ) -> Run | None:
        offer: dict[str, object] = {"sandbox": sandbox, "config": config}
        if self.open_model:
            model = self.open_model()
            offer["model"] = self._models[exercise.id] = Stoppable(model.name, model, self.stop)
        keywords = {word: offer[word] for word in self.agent.wants}
        answer = self.agent.function(exercise.prompt, folder, **keywords)
        return answer if isinstance(answer, Run) else None


def _lay_out(start: Path | StartCommit | None, folder: Path) -> None:
    if isinstance(start, StartCommit):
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
