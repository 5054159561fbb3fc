"""`gpte bench`: how many of a suite's tasks a model solves, and at what cost."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, Directory
from bot.errors import ConfigError

if TYPE_CHECKING:
    from bot.bench.journal import Journal
    from bot.bench.problem import Problem, Score
    from bot.bench.trial import Trial
    from bot.config import Config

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
    import yaml

    from bot.bench import journal as results
    from bot.bench.schedule import Schedule
    from bot.bench.suites import load
    from bot.cli.keys import environment
    from bot.config.loading import config_in_folder
    from bot.work.signals import cancel_on_signals

    if not directory.is_dir():
        raise ConfigError(f"{directory} is not a folder.", "Check the path after -C.")
    if budget is not None and not math.isfinite(budget):
        raise ConfigError(f"{budget} is not a budget.", "Give --budget a number of dollars.")
    root = directory.resolve()
    config, source = config_in_folder(root), (root / path).resolve()
    problems = load(suite.lower(), source, clones=root / clones, limit=limit, shard=shard)
    env = environment([root], lambda warning: print(warning, file=sys.stderr))
    name, trial = _prepare(agent, model, config, root, env, problems)

    identity = [suite.lower(), str(source), shard, agent, name]
    journal = results.Journal(root / STORE, identity, resume=resume)
    free = (config.budget if budget is None else budget) - journal.dollars
    finished = {score.id for score in journal.scores(problems) if score.finished}
    cancel_on_signals()
    # What an agent of the user's prints must stay out of the results.
    with redirect_stdout(sys.stderr), _progress(problems, journal) as record:
        schedule = Schedule(trial, free, 1 if name == "manual" else jobs, record)
        ending = schedule.run([problem for problem in problems if problem.id not in finished])

    scores = journal.scores(problems)
    data = {"suite": suite, "model": name, "agent": agent, **results.summary(problems, scores)}
    print(json.dumps(data) if as_json else yaml.safe_dump(data, sort_keys=False).rstrip())
    if suite.lower() == "swebench":
        (root / predictions).parent.mkdir(parents=True, exist_ok=True)
        (root / predictions).write_text(results.predictions(scores, name or agent))
        print(f"Wrote {root / predictions}", file=sys.stderr)
    if data["unfinished"]:
        code, advice = ENDINGS[ending]
        print(advice, file=sys.stderr)
        raise typer.Exit(code)


def _prepare(
    agent_name: str,
    model: str | None,
    config: "Config",
    root: Path,
    env: Mapping[str, str],
    problems: "Sequence[Problem]",
) -> "tuple[str | None, Trial]":
    """A missing key or sandbox stops the bench here, before anything is spent."""
    from bot.bench.agents import find_agent
    from bot.bench.scoring import check_sandbox
    from bot.bench.trial import Trial
    from bot.cli.handover import exchange
    from bot.config import Config
    from bot.models.choose import model_name, open_model
    from bot.models.prices import cost
    from bot.run import Usage

    agent = find_agent(agent_name, root)
    check_sandbox(problems, config, env)
    if "model" not in agent.wants:
        return None, Trial(agent, None, config, env)
    name = model_name(Config(model=model) if model else config, "edit", env)
    open_model(name, env, exchange=(by_hand := exchange(root / STORE)))
    if cost(name, Usage(), config.prices) is None:
        print(
            f"{name}: price unknown, so each task runs under a token ceiling and the budget "
            "cannot apply. Give its price under `prices` in the config.",
            file=sys.stderr,
        )
    return name, Trial(agent, lambda: open_model(name, env, exchange=by_hand), config, env)


@contextmanager
def _progress(
    problems: "Sequence[Problem]", journal: "Journal"
) -> "Iterator[Callable[[Score], None]]":
    """Yields what records a score: in the journal, as a line, and on the bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from bot.text.outbound import log

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("", total=len(problems))

        def redraw() -> None:
            scores = journal.scores(problems)
            status = f"{sum(bool(s.solved) for s in scores)} solved, ${journal.dollars:.2f}"
            bar.update(task, completed=sum(s.finished for s in scores), description=status)

        def record(score: "Score") -> None:
            journal.add(score)
            word = {True: "solved", False: "not solved", None: "done"}[score.solved]
            word = word if score.finished else "unfinished"
            console.print(log(f"{score.id}: {word}. {score.detail}".strip()))
            redraw()

        redraw()
        yield record
