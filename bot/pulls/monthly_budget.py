"""Holds all of a month's runs to `monthly_budget`, with a ledger in a git ref.

A run books the most that it may spend before it starts, and what it did spend when it ends. So a
run that is still going, or was killed, counts in full. A ref only moves forward, which makes two
jobs take turns. None of this is a request to the API. A solve stage cannot book, so its publish
stage does.
"""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, takewhile
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from bot.config import Config
from bot.errors import GitError
from bot.pulls.comments import entries
from bot.pulls.connection import Host
from bot.pulls.unpublished import Attempt, attempt_key, earlier_attempts, unpublished
from bot.report import dollars
from bot.run import Run
from bot.work.journal import Journal
from bot.workspace import PushRejected

TRIES = 12
MAX_COMMENTS = 300
"""Of each kind, which are searched for earlier runs when a month's ledger is begun."""

Bookings = dict[str, float]
"""Dollars, by the id of a run that has ended, of a job that has not, or of a workflow's attempt."""


class MonthLedger(BaseModel):
    version: Literal[1] = 1
    dollars: Bookings


@dataclass
class MonthlyBudget:
    host: Host
    journal: Journal
    attempt: Attempt | None = None
    month: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m}")
    job: str = field(default_factory=lambda: f"job-{uuid4().hex[:12]}")
    reserved: bool = False
    solved: Sequence[Run] = ()
    """The record that a publish stage was handed. It is booked even if it cannot be published."""

    @property
    def ref(self) -> str:
        return f"refs/gpte/spent/{self.month}"

    def grant(self, wanted: float) -> float:
        """How much of `wanted` the next run may spend."""
        limit = self.host.config.monthly_budget
        if limit is None:
            return wanted

        def with_reservation(booked: Bookings) -> Bookings:
            booked = self._settled(booked)
            granted = min(wanted, limit - sum(booked.values()))
            return booked | {self.job: granted} if granted > 0 else booked

        if self.host.stage == "solve":
            return with_reservation(self._unpublished | self._read()[1]).get(self.job, 0)
        self.reserved = True
        return self._update(with_reservation).get(self.job, 0)

    def settle(self) -> None:
        """Replaces the job's reservation with what its runs cost."""
        if self.reserved:
            self._update(self._settled)
        elif self.solved and self.host.config.monthly_budget is not None:
            self._update(self._published)

    @cached_property
    def _unpublished(self) -> Bookings:
        return unpublished(self.host, self.attempt, f"{self.month}-01") if self.attempt else {}

    def _published(self, booked: Bookings) -> Bookings:
        """This attempt counts by its runs from here on. Earlier ones that never got here stay."""
        booked = booked | _charges(self.solved)
        if not self.attempt:
            return booked
        return earlier_attempts(self.host, self.attempt) | booked | {self.attempt.key: 0}

    def _settled(self, booked: Bookings) -> Bookings:
        others = {id: amount for id, amount in booked.items() if id != self.job}
        return others | _charges(self.journal.runs)

    def _update(self, change: Callable[[Bookings], Bookings]) -> Bookings:
        link, refusal = self.host.link, ""
        for tried in range(TRIES):
            tip, booked = self._read()
            changed = change(booked)
            if tip and changed == booked:
                return changed
            message = MonthLedger(dollars=changed).model_dump_json()
            commit = link.workspace.commit(link.workspace.tree(None), [tip] if tip else [], message)
            try:
                link.remote.push(commit, self.ref)
                return changed
            except PushRejected as error:
                refusal = error.cause
                if tried and link.remote.tip(self.ref) == tip:
                    break  # No other job was in the way.
                time.sleep(random.uniform(0, tried / 2))
        raise GitError(
            f"gpte could not book this run against `monthly_budget`. {refusal}",
            f"Let the token push `{self.ref}`, then try again.",
        )

    def _read(self) -> tuple[str | None, Bookings]:
        link = self.host.link
        tip = link.remote.fetch(self.ref)
        if not tip:
            return None, self._in_comments()
        try:
            message = link.workspace.log(tip, limit=1)[0].message
            return tip, MonthLedger.model_validate_json(message).dollars
        except ValidationError as error:
            cause = f"`{self.ref}` is damaged, or was written by a newer gpte."
            raise GitError(cause, "Upgrade gpte, or delete that ref.") from error

    def _in_comments(self) -> Bookings:
        """What this month's runs spent before it had a ledger."""
        link, start = self.host.link, f"{self.month}-01T00:00:00Z"
        booked: Bookings = {}
        for kind in ("issues", "pulls"):
            latest = islice(link.github.latest_comments(kind, start), MAX_COMMENTS)
            for _, entry in entries(link, takewhile(lambda c: c.created_at >= start, latest)):
                booked |= {id: spend.dollars for id, spend in entry.runs.items()}
                if entry.outcome and entry.runs:
                    booked[attempt_key(entry.key.partition("-")[0], 1)] = 0
        return booked


def _charges(runs: Sequence[Run]) -> Bookings:
    return {run.id: _charge(run) for run in runs if run.calls}


def _charge(run: Run) -> float:
    """An unknown price never counts as nothing."""
    if run.spend.unpriced:
        return max(run.spend.dollars, run.budget or 0)
    return run.spend.dollars


def stopped_by_the_month(run: Run, config: Config) -> bool:
    lowered = run.budget is not None and run.budget < config.budget
    return run.outcome == "over-budget" and lowered and config.monthly_budget is not None


def explain_the_month(run: Run, config: Config) -> None:
    if stopped_by_the_month(run, config):
        run.problem = (
            f"Of the `monthly_budget` of {dollars(config.monthly_budget or 0)}, "
            f"{dollars(run.budget or 0)} was left for this run. Runs that are still going, were "
            "killed or were never published count with their whole budget. Raise it, or wait for "
            "the next month."
        )
