"""`gpte bench`: how many of a suite's tasks a model solves, and at what cost."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
import yaml
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bot.bench.datasets import Exercise, load
from bot.bench.hidden_tests import check_sandbox
from bot.bench.schedule import Schedule
from bot.bench.score_log import Score, ScoreLog, summary, swebench_predictions
from bot.bench.trial import Trial, find_agent
from bot.cli.api_keys import environment
from bot.cli.handover import exchange
from bot.cli.options import AsJson, Directory
from bot.config import Config
from bot.disk import write_whole
from bot.errors import ConfigError
from bot.models.choose import model_name, open_model, refuse_shared_credentials
from bot.models.prices import cost
from bot.report.cost import dollars
from bot.run import Usage
from bot.text.outbound import log
from bot.work.checkout import config_in_checkout
from bot.work.signals import cancel_on_signals

OWN_AGENT = "bot:solve"
STORE = Path(".gpte", "bench")
ENDINGS = {
    "done": (2, "Some tasks met an error: see their `detail`, then go on with --resume."),
    "errors": (2, "Several tasks in a row met an error: mend it, then go on with --resume."),
    "interrupted": (2, "The bench was interrupted. Go on with --resume."),
    "over-budget": (1, "The budget ran out. Go on with --resume and a higher --budget."),
}


def command(
    suite: Annotated[str, typer.Argument(help="mbpp, humaneval, apps, swebench or folder.")],
    path: Annotated[Path, typer.Argument(help="The suite's data file, or the folder of tasks.")],
    model: Annotated[str | None, typer.Option(help="In place of the config's model.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="Dollars for all tasks.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N tasks.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Tasks to run at once.")] = 1,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Only part I of N.")] = "1/1",
    agent: Annotated[str, typer.Option(metavar="MODULE:FUNCTION", help="What solves.")] = OWN_AGENT,
    resume: Annotated[bool, typer.Option("--resume", help="Keep finished tasks.")] = False,
    clones: Annotated[Path, typer.Option(help="swebench: the folder of clones.")] = Path(),
    predictions: Annotated[Path, typer.Option(help="swebench: the file to write.")] = Path(
        "predictions.jsonl"
    ),
    directory: Directory = Path(),
    as_json: AsJson = False,
) -> None:
    """Run a benchmark suite, and score it with tests that the model never saw."""

    if not directory.is_dir():
        raise ConfigError(f"{directory} is not a folder.", "Check the path after -C.")
    if budget is not None and not math.isfinite(budget):
        raise ConfigError(f"{budget} is not a budget.", "Give --budget a number of dollars.")
    root = directory.resolve()
    config, source = config_in_checkout(root), (root / path).resolve()
    exercises = load(suite.lower(), source, clones=root / clones, limit=limit, shard=shard)
    env = environment([root], lambda warning: print(warning, file=sys.stderr))
    name, trial = _prepare(agent, model, config, root, env, exercises)

    identity = [suite.lower(), str(source), shard, agent, name]
    score_log = ScoreLog(root / STORE, identity, resume=resume)
    free = (config.budget if budget is None else budget) - score_log.dollars
    finished = {score.id for score in score_log.scores(exercises) if score.finished}
    cancel_on_signals()
    # What an agent of the user's prints must stay out of the results.
    with redirect_stdout(sys.stderr), _progress(exercises, score_log) as record:
        schedule = Schedule(trial, free, 1 if name == "manual" else jobs, record)
        ending = schedule.run([exercise for exercise in exercises if exercise.id not in finished])

    scores = score_log.scores(exercises)
    data = {"suite": suite, "model": name, "agent": agent, **summary(exercises, scores)}
    print(json.dumps(data) if as_json else yaml.safe_dump(data, sort_keys=False).rstrip())
    if suite.lower() == "swebench":
        write_whole(root / predictions, swebench_predictions(scores, name or agent).encode())
        print(f"Wrote {root / predictions}", file=sys.stderr)
    if data["unfinished"]:
        code, advice = ENDINGS[ending]
        print(advice, file=sys.stderr)
        raise typer.Exit(code)


def _prepare(
    agent_name: str,
    model: str | None,
    config: Config,
    root: Path,
    env: Mapping[str, str],
    exercises: Sequence[Exercise],
) -> tuple[str | None, Trial]:
    """A missing key or sandbox stops the bench here, before anything is spent."""

    agent = find_agent(agent_name, root)
    check_sandbox(exercises, config, env)
    if "model" not in agent.wants:
        return None, Trial(agent, None, config, env)
    name = model_name(Config(model=model) if model else config, "edit", env)
    refuse_shared_credentials(config.override(model=name), env)
    by_hand = exchange(root / STORE)
    open_model(name, env, exchange=by_hand)
    if cost(name, Usage(), config.prices) is None:
        print(
            f"{name}: price unknown, so each task runs under a token ceiling and the budget "
            "cannot apply. Give its price under `prices` in the config.",
            file=sys.stderr,
        )
    return name, Trial(agent, lambda: open_model(name, env, exchange=by_hand), config, env)


@contextmanager
def _progress(
    exercises: Sequence[Exercise], score_log: ScoreLog
) -> Iterator[Callable[[Score], None]]:
    """Yields what records a score: in the log, as a line, and on the bar."""

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("", total=len(exercises))

        def redraw() -> None:
            scores = score_log.scores(exercises)
            status = f"{sum(bool(s.solved) for s in scores)} solved, {dollars(score_log.dollars)}"
            bar.update(task, completed=sum(s.finished for s in scores), description=status)

        def record(score: Score) -> None:
            score_log.add(score)
            word = {True: "solved", False: "not solved", None: "done"}[score.solved]
            word = word if score.finished else "unfinished"
            console.print(log(f"{score.id}: {word}. {score.detail}".strip()))
            redraw()

        redraw()
        yield record
