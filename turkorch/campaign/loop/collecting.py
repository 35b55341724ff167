"""Reading submitted work into the ledger, at a cost that does not grow with the open HITs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.campaign.inputs.pages import COMMENT_FIELD
from turkorch.campaign.ledger.schema import (
    POSTED,
    HitState,
    answers,
    assignments,
    forms,
    hits,
    offers,
    rounds,
)
from turkorch.campaign.ledger.store import Row, field_name
from turkorch.campaign.venues.session import Session
from turkorch.mturk.concurrency import chunks
from turkorch.mturk.documents import MalformedDocument, parse_answers
from turkorch.mturk.records import Assignment, Hit
from turkorch.mturk.transport import PAGE_SIZE, Refused

SAMPLE = 5  # open HITs looked into when a poll finds none finished
SAMPLE_SECONDS = 5
POLLS_BEFORE_TIDYING = 100  # by then, listing a collected HIT has cost as much as setting it aside
LONGEST_LAG_SECONDS = 3600
MAX_COMMENT = 2000

_IS_POSTED = hits.c.state.in_(POSTED)


@dataclass(frozen=True)
class _Sighting:
    submitted: list[Assignment]
    hit: Hit | None = None  # not asked for once every assignment is in
    missing: bool = False


class Collector:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ledger = session.ledger
        self._values = {str(index): index for index in range(len(session.ledger.fact("labels")))}
        self._sampled_at = float("-inf")
        self._polls_since_tidying: Counter[str] = Counter()

    def poll(self) -> int:
        """Collect the finished HITs, and return how many assignments were new."""
        session = self._session
        has_posted = sa.exists().where(hits.c.offer == offers.c.id, _IS_POSTED)
        types = self._ledger.column(sa.select(offers.c.remote_id).where(has_posted))
        listed = dict(
            zip(types, session.calls.each(session.requester.reviewable, types), strict=True)
        )
        finished = sorted(set().union(*listed.values()))
        known = [hit for ids in chunks(finished) for hit in session.hits(hits.c.remote_id.in_(ids))]
        due = [hit for hit in known if self._is_due(hit)]
        new = self._inspect(sorted(due, key=lambda hit: hit.id))
        collected = {hit.remote_id for hit in known if hit.state == HitState.DONE}
        for type_id, ids in listed.items():
            self._tidy(type_id, ids & collected, idle=not due)
        return new if due else self._sample()

    def sweep(self, *conditions: sa.ColumnElement[bool]) -> int:
        """Look into every open HIT."""
        return self._inspect(self._session.hits(_IS_POSTED, *conditions))

    def look_back(self) -> int:
        """No bound on lag is promised, so look again at HITs that were lost, or closed short."""
        doubtful = hits.c.state == HitState.LOST
        if self._session.venue.lag_seconds:
            recent = hits.c.checked_at < hits.c.finished_at + LONGEST_LAG_SECONDS
            doubtful |= (hits.c.state == HitState.DONE) & recent
        return self._inspect(self._session.hits(doubtful))

    def _is_due(self, hit: Row) -> bool:
        if hit.state == HitState.PAUSED:
            return hit.finished_at is None
        return hit.state == HitState.OPEN and (hit.finished_at is None or self._has_settled(hit))

    def _has_settled(self, hit: Row) -> bool:
        """Whether a list of its assignments, read now, shows them all despite any lag."""
        if hit.finished_at is None:
            return False
        venue = self._session.venue
        expected = hit.expired or hit.finished_at >= hit.sent_at + self._session.lifetime_seconds
        # One that finished before its time is probably full, whatever the list has shown so far.
        wait = venue.lag_seconds if expected else 2 * venue.doubt_seconds
        return bool(self._session.now() >= hit.finished_at + wait)

    def _sample(self) -> int:
        """No list shows a partly answered or deleted HIT. Look on for as long as that pays."""
        if self._session.now() < self._sampled_at + SAMPLE_SECONDS:
            return 0
        self._sampled_at = self._session.now()
        new, size = 0, SAMPLE
        while True:
            stalest = self._session.hits(_IS_POSTED, limit=size, stalest=True)
            found = self._inspect(stalest)
            new += found
            if not found or len(stalest) < size:
                return new
            size *= 2

    def _tidy(self, type_id: str, collected: set[str], idle: bool) -> None:
        """Setting a HIT aside costs a call, which a round that ends soon can do without."""
        if len(collected) < PAGE_SIZE:
            return
        self._polls_since_tidying[type_id] += 1
        if idle or self._polls_since_tidying[type_id] > POLLS_BEFORE_TIDYING:
            del self._polls_since_tidying[type_id]
            self._session.calls.each(self._session.requester.set_aside, sorted(collected))

    def _inspect(self, chosen: Sequence[Row]) -> int:
        new = 0
        for chunk in chunks(chosen):
            settled = {hit.id for hit in chunk if self._has_settled(hit)}
            with (
                self._session.calls.recording(self._look, chunk) as seen,
                self._ledger.transaction(),
            ):
                new += self._record(seen)
                changes = {h.id: self._progress(h, s, h.id in settled) for h, s in seen}
                self._ledger.update(hits, changes)
        return new

    def _look(self, hit: Row) -> _Sighting:
        requester = self._session.requester
        submitted: list[Assignment] = []
        try:
            submitted = requester.assignments(hit.remote_id, enough=hit.assignments)
            if len(submitted) >= hit.assignments:
                return _Sighting(submitted)
            remote = requester.hit(hit.remote_id)
        except Refused as refusal:
            if not (refusal.missing or refusal.code == "invalidhitstate"):
                raise
            return _Sighting(submitted, missing=True)
        return _Sighting(submitted, remote, remote.deleted)

    def _progress(self, hit: Row, seen: _Sighting, settled: bool) -> dict[str, object]:
        now = self._session.now()
        state, finished_at = hit.state, None
        submitted = self._ledger.count(assignments, assignments.c.hit == hit.id)
        if submitted >= hit.assignments:
            state = HitState.DONE
        elif seen.missing and state in POSTED and self._session.should_be_visible(hit):
            state = HitState.LOST
            self._session.say(
                f"HIT {hit.remote_id} is missing from the marketplace. Its cost stays reserved."
            )
        elif not seen.missing and state == HitState.LOST:
            state = HitState.OPEN
        elif seen.hit and seen.hit.finished:
            finished_at = hit.finished_at or now
            if settled and state == HitState.OPEN and submitted >= seen.hit.reviewed:
                state = HitState.DONE
        return {
            "state": state,
            "submitted": submitted,
            "in_hand": seen.hit.in_hand if seen.hit else 0,
            "checked_at": now,
            "finished_at": finished_at,
        }

    def _record(self, seen: Sequence[tuple[Row, _Sighting]]) -> int:
        ledger = self._ledger
        of_these = assignments.c.hit.in_([hit.id for hit, _ in seen])
        known = set(ledger.column(sa.select(assignments.c.remote_id).where(of_these)))
        new = [
            (hit, work)
            for hit, sighting in seen
            for work in sorted(sighting.submitted, key=lambda w: (w.submitted_at, w.worker_id))
            if work.id not in known
        ]
        codes = ledger.worker_codes(work.worker_id for _, work in new)
        votes, documents = [], []
        for hit, work in new:
            fields = _fields(work.document)
            assignment = ledger.add(
                assignments,
                hit=hit.id,
                worker=codes[work.worker_id],
                remote_id=work.id,
                status=work.status,
                seconds=max(0, work.submitted_at - work.accepted_at),
                submitted_at=work.submitted_at,
                comment=fields.get(COMMENT_FIELD, "").strip()[:MAX_COMMENT],
            )
            documents.append({"assignment": assignment, "document": work.document})
            voter = {"assignment": assignment, "worker": codes[work.worker_id]}
            for task in hit.tasks if work.status != "rejected" else ():
                value = fields.get(field_name(ledger.salt, task), "").strip()
                if value in self._values:
                    votes.append({**voter, "task": task, "label": self._values[value]})
        ledger.insert(forms, documents)
        ledger.insert(answers, votes)
        active = {"active_at": self._session.now()}
        ledger.update(rounds, {hit.round: active for hit, _ in new if hit.round})
        return len(new)


def _fields(document: str) -> dict[str, str]:
    try:
        return parse_answers(document)
    except MalformedDocument:
        return {}
