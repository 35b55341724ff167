"""Simulated participants, who find studies on the stand-in and do their HITs on the market."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from turkorch.market.prolific.bridge import Bridge
from turkorch.market.prolific.client import Unavailable
from turkorch.market.prolific.demand import Filter
from turkorch.market.prolific.door import Arrival, Door, NotAdmitted
from turkorch.market.prolific.listing import COMPLETED
from turkorch.market.refusals import TooLate
from turkorch.market.worker import Worker
from turkorch.simulation.prolific.records import Rejection, Study, Submission
from turkorch.simulation.prolific.service import StandIn
from turkorch.simulation.workers import FormReader


@dataclass(frozen=True)
class _Attempt:
    arrival: Arrival
    assignment: str
    fields: dict[str, str]
    done_at: float


def pool_filter(pool: int) -> Filter:
    """In a rehearsal, this stands for whatever filters describe a pool."""
    return {"filter_id": "simulated_pool", "selected_values": [str(pool)]}


def participant_id(worker: int) -> str:
    return f"{worker:024x}"


class Participants:
    """They keep nothing in memory, so they carry on after a restart."""

    def __init__(self, prolific: StandIn, bridge: Bridge, reader: FormReader) -> None:
        self._prolific, self._bridge, self._reader = prolific, bridge, reader
        self._door, self._market = Door(bridge), bridge.market

    def work(self) -> bool:
        """Fill the open places and see that work through, moving the clock. False if none was."""
        self._bridge.sync()
        with self._prolific.lock:
            self._prolific.tick()
            self._fill_places()
            started = [each for each in self._prolific.unsettled if each.status == "ACTIVE"]
        attempts = filter(None, [self._arrive(submission) for submission in started])
        for attempt in sorted(attempts, key=lambda each: each.done_at):
            self._finish(attempt)
        return bool(started)

    def _fill_places(self) -> None:
        studies = list(self._prolific.studies.values())
        offered = [study for study in studies if study.status == "ACTIVE"]
        for worker in self._in_order_of_arrival() if offered else ():
            person = participant_id(worker)
            tired = (
                sum(s.by_participant[person] for s in studies) >= self._reader.crowd.stamina[worker]
            )
            free = not tired and not any(person in study.at_work for study in studies)
            if free and (study := next(self._open_to(worker, offered), None)):
                self._prolific.start(study.id, person)

    def _open_to(self, worker: int, studies: list[Study]) -> Iterator[Study]:
        pool = pool_filter(int(self._reader.crowd.pool[worker]))
        theirs = (study for study in studies if pool in study.terms.filters)
        return (each for each in theirs if self._prolific.is_offered(each, participant_id(worker)))

    def _in_order_of_arrival(self) -> list[int]:
        crowd = self._reader.crowd
        chance = np.random.default_rng([crowd.seed, len(self._prolific.submissions)])
        return list(map(int, np.argsort(chance.exponential(1 / crowd.activity))))

    def _arrive(self, submission: Submission) -> _Attempt | None:
        try:
            arrival = self._door.verify(submission.participant, submission.study_id, submission.id)
        except (Unavailable, NotAdmitted):  # they reload later, if there is still time
            return None
        work = self._door.work_of(arrival) if self._door.admit(arrival) else None
        if not work:
            self._prolific.move_submission(submission.id, "RETURN")
        elif work.status != "Accepted":
            self._complete(arrival)
        else:
            held = Worker(self._market, arrival.worker_id).work(work.assignment_id)
            fields, seconds = self._reader.fill(int(arrival.participant, 16), held.question.content)
            return _Attempt(arrival, held.assignment_id, fields, held.accepted_at + seconds)
        return None

    def _finish(self, attempt: _Attempt) -> None:
        clock = self._market.clock
        clock.sleep(max(0, attempt.done_at - clock.now()))
        try:
            Worker(self._market, attempt.arrival.worker_id).submit(
                attempt.assignment, attempt.fields
            )
        except TooLate:
            self._leave(attempt.arrival, "RETURN")
        else:
            self._complete(attempt.arrival)

    def _complete(self, arrival: Arrival) -> None:
        self._leave(arrival, "COMPLETE", COMPLETED + arrival.study.row.code)

    def _leave(self, arrival: Arrival, action: str, code: str | None = None) -> None:
        with suppress(Rejection):  # it has timed out
            self._prolific.move_submission(arrival.submission, action, code)
