"""Noticing that nobody takes the open HITs."""

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import total
from turkorch.campaign.ledger.schema import POSTED, HitState, hits, offers, rounds, workers
from turkorch.campaign.ledger.store import Ledger, Row
from turkorch.campaign.loop.collecting import Collector
from turkorch.campaign.venues.session import Session
from turkorch.policy.replicas import MIN_WORKERS

# Patience, in polls: ten minutes at the default pace, and four hours for a team.
PUBLIC_POLLS, TEAM_POLLS = 120, 2880
LEAST_PATIENCE_SECONDS = 30
PATIENCE_GROWTH = 4  # with each round in a row that bought nothing

_OPEN_WORK = hits.c.state.in_(POSTED) & offers.c.round.is_not(None)


def empty_rounds(ledger: Ledger) -> list[int]:
    """The latest rounds, as far back as they bought nothing."""
    bought = sa.select(sa.func.max(offers.c.round)).select_from(hits.join(offers))
    last_fruitful = ledger.value(bought.where(hits.c.submitted > 0)) or 0
    later = sa.select(rounds.c.number).where(rounds.c.number > last_fruitful, ~rounds.c.void)
    return ledger.column(later)


def forget_empty_rounds(ledger: Ledger) -> None:
    """Let the policy try afresh, without holding them against the workers."""
    ledger.update(rounds, {number: {"void": True} for number in empty_rounds(ledger)})


class StallWatch:
    def __init__(self, session: Session, collector: Collector) -> None:
        self._session, self._ledger, self._collector = session, session.ledger, collector
        self._explained: set[int] = set()

    def should_close(self, current: Row) -> bool:
        """Whether to end the round early, so that the policy can offer the rest differently."""
        session = self._session
        if self._team_is_through():
            return True
        idle = session.now() - current.active_at
        polls = TEAM_POLLS if session.settings.marketplace.kind == "team" else PUBLIC_POLLS
        if idle < self._patience(polls) / PATIENCE_GROWTH:  # spares most polls the queries below
            return False
        growth = PATIENCE_GROWTH ** len(set(empty_rounds(self._ledger)) - {current.number})
        hurry = PATIENCE_GROWTH if self._newcomers_are_unlikely() else 1
        if idle < self._patience(polls) * growth / hurry:
            return False
        silence = f"Nothing has been submitted for {_span(idle)}"
        if self._nobody_has_come() and idle < (longer := self._patience(TEAM_POLLS) * growth):
            if current.number not in self._explained:
                self._explained.add(current.number)
                session.say(f"{silence}. {self._advice()} Waiting for up to {_span(longer)}.")
            return False
        if self._collector.sweep() or self._ledger.value(sa.select(total(hits.c.in_hand))):
            self._ledger.update(rounds, {current.number: {"active_at": session.now()}})
            return False
        advice = f" {self._advice()}" if self._nobody_has_come() else ""
        session.say(f"{silence}, so the open HITs are withdrawn, to be offered anew.{advice}")
        return True

    def _patience(self, polls: int) -> float:
        marketplace = self._session.settings.marketplace
        by_default = max(LEAST_PATIENCE_SECONDS, polls * marketplace.poll_seconds)
        return 60 * (marketplace.patience_minutes or 0) or by_default

    def _nobody_has_come(self) -> bool:
        return not self._session.hits(hits.c.submitted > 0, limit=1)

    def _newcomers_are_unlikely(self) -> bool:
        """A few workers are all who came for an earlier HIT, and only others may take these."""
        session = self._session
        if self._ledger.count(workers) >= MIN_WORKERS:
            return False
        went_short = hits.c.submitted.between(1, hits.c.assignments - 1) & ~offers.c.only
        for_the_known = offers.c.only | (sa.func.json_array_length(offers.c.workers) == 0)
        return bool(
            session.hits(hits.c.state == HitState.DONE, went_short, limit=1)
            and not session.hits(_OPEN_WORK, for_the_known, limit=1)
        )

    def _team_is_through(self) -> bool:
        """Everyone who was invited has done every open HIT."""
        session = self._session
        if not session.hits(_OPEN_WORK, limit=1):
            return False
        if session.hits(_OPEN_WORK, hits.c.submitted == 0, limit=1):
            return False
        size = session.crowd_size()
        return size is not None and not session.hits(_OPEN_WORK, hits.c.submitted < size, limit=1)

    def _advice(self) -> str:
        if self._session.settings.marketplace.kind == "team":
            return "Has everyone been sent their link?"
        return "The reward may be too low, or the qualifications too strict."


def _span(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
