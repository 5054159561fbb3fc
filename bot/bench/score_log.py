"""Every try at a task, written down as it ends, so that a bench can be resumed."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.bench.datasets import Exercise
from bot.run import Frozen


class Score(Frozen):
    id: str
    solved: bool | None
    """None if it was not scored."""
    cost: float | None
    seconds: float
    calls: int = 0
    estimated: bool = False
    outcome: str = ""
    """The pipeline's own verdict, reached without the hidden tests."""
    detail: str = ""
    finished: bool = True
    """False if money, the provider or an interruption kept the task from a fair try."""
    patch: str = ""


class ScoreLog:
    def __init__(self, folder: Path, identity: Sequence[str | None], *, resume: bool) -> None:
        """`identity` is all that must be the same for an earlier result to count."""
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
        self.path = folder / f"{name}.jsonl"
        self._tries: list[Score] = []
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        if not resume:
            self.path.unlink(missing_ok=True)
        elif self.path.exists():
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError):  # A line that a crash cut short.
                    self._tries.append(Score.model_validate_json(line))

    def add(self, score: Score) -> None:
        self._tries.append(score)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"\n{score.model_dump_json()}")

    @property
    def dollars(self) -> float:
        return sum(score.cost or 0 for score in self._tries)

    def scores(self, exercises: Sequence[Exercise]) -> list[Score]:
        """Each task's last try, with the cost and the time of all its tries."""
        latest: dict[str, Score] = {}
        for score in self._tries:
            earlier = latest.get(score.id)
            latest[score.id] = _on_top_of(earlier, score) if earlier else score
        return [latest[exercise.id] for exercise in exercises if exercise.id in latest]


def _on_top_of(earlier: Score, score: Score) -> Score:
    return score.model_copy(
        update={
            "cost": total_cost([earlier.cost, score.cost]),
            "seconds": round(earlier.seconds + score.seconds, 2),
            "calls": earlier.calls + score.calls,
            "estimated": earlier.estimated or score.estimated,
        }
    )


def total_cost(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else round(sum(cost or 0 for cost in costs), 10)


def summary(exercises: Sequence[Exercise], scores: Sequence[Score]) -> dict[str, Any]:
    scored = all(exercise.hidden for exercise in exercises)
    return {
        "solved": sum(bool(score.solved) for score in scores) if scored else None,
        "total": len(exercises),
        "unfinished": len(exercises) - sum(score.finished for score in scores),
        "cost": total_cost([score.cost for score in scores]),
        "seconds": round(sum(score.seconds for score in scores), 2),
        "tasks": [score.model_dump(exclude={"patch"}) for score in scores],
    }


def swebench_predictions(scores: Sequence[Score], model: str) -> str:
    """In the form that SWE-bench's own harness reads."""
    rows = [
        {"instance_id": score.id, "model_name_or_path": model, "model_patch": score.patch}
        for score in scores
        if score.finished or score.patch
    ]
    return "".join(f"{json.dumps(row)}\n" for row in rows)
