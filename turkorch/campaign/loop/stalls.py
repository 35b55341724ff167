"""Noticing that nobody takes the open HITs."""

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import total
from turkorch.campaign.ledger.schema import POSTED, hits, offers, rounds
from turkorch.campaign.ledger.store import Ledger, Row
from turkorch.campaign.loop.collecting import Collector
from turkorch.campaign.venues.session import Session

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
        if idle < self._patience() or idle < self._patience(current):
            return False
        silence = f"Nothing has been submitted for {_span(idle)}"
        if not (session.settings.marketplace.patience_minutes or self._is_restricted()):
            if current.number not in self._explained:
                self._explained.add(current.number)
                session.say(f"{silence}. {self._advice()} The HITs stay open until they expire.")
            return False
        if self._collector.sweep() or self._ledger.value(sa.select(total(hits.c.in_hand))):
            self._ledger.update(rounds, {current.number: {"active_at": session.now()}})
            return False
        session.say(f"{silence}: those who may take the open HITs do not come. Reposting.")
        return True

    def _patience(self, current: Row | None = None) -> float:
        marketplace = self._session.settings.marketplace
        polls = TEAM_POLLS if marketplace.kind == "team" else PUBLIC_POLLS
        by_default = max(LEAST_PATIENCE_SECONDS, polls * marketplace.poll_seconds)
        seconds = 60 * (marketplace.patience_minutes or 0) or by_default
        earlier = set(empty_rounds(self._ledger)) - {current.number} if current else ()
        return float(seconds * PATIENCE_GROWTH ** len(earlier))

    def _is_restricted(self) -> bool:
        """Whether some open HIT is closed to some workers: by its audience, or as done before."""
        limited = (sa.func.json_array_length(offers.c.workers) > 0) | (hits.c.submitted > 0)
        several_pools = len(self._session.settings.worker_pools) > 1
        return several_pools or bool(self._session.hits(_OPEN_WORK, limited, limit=1))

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
