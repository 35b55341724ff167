"""A participant's way in and out: verified, given one assignment, and sent back with a code."""

import re
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.errors import TurkorchError
from turkorch.market import refusals
from turkorch.market.books import Books, Row
from turkorch.market.prolific.attendance import KNOWN, LIVE, WORK
from turkorch.market.prolific.bridge import Bridge
from turkorch.market.prolific.client import Refused, Unavailable
from turkorch.market.prolific.demand import read_demand
from turkorch.market.prolific.listing import COMPLETED, NO_WORK
from turkorch.market.prolific.people import worker_id
from turkorch.market.prolific.studies import Recruitment
from turkorch.market.prolific.tables import submissions
from turkorch.market.rules.assignments import GIVEN_UP
from turkorch.market.worker import Worker

_ID = re.compile("[A-Za-z0-9_-]{1,64}")
_NOT_VERIFIED = "Prolific does not know this link. Please open the study from Prolific itself."
_NOT_FOR_THEM = (refusals.NoWorkLeft, refusals.NotQualified, refusals.Blocked)
_BY_ID = WORK.where(submissions.c.id == sa.bindparam("submission"))
_LATEST = (
    WORK.where(submissions.c.worker_id == sa.bindparam("worker"))
    .order_by(submissions.c.visit.desc())
    .limit(1)
)


class NotAdmitted(TurkorchError):
    """The message is for the participant."""


@dataclass(frozen=True)
class Arrival:
    participant: str
    study: Recruitment
    submission: str

    @property
    def worker_id(self) -> str:
        return worker_id(self.participant)


class Door:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge, self._market = bridge, bridge.market

    def verify(self, participant: str, study_id: str, submission: str) -> Arrival:
        """Anyone can write these three into a link, so Prolific is asked."""
        study = self._study(study_id)
        if not (study and _ID.fullmatch(participant) and _ID.fullmatch(submission)):
            raise NotAdmitted(_NOT_VERIFIED)
        try:
            known = self._bridge.account.api.submission(submission)
        except Refused:
            raise NotAdmitted(_NOT_VERIFIED) from None
        if (known.participant, known.study_id) != (participant, study_id):
            raise NotAdmitted(_NOT_VERIFIED)
        if known.status not in KNOWN:
            raise Unavailable(f"Prolific lists submission {submission} as {known.status}.")
        if known.status not in LIVE:
            raise NotAdmitted(
                f"This submission is closed: Prolific lists it as {known.status.lower()}. "
                "Any answers that you submitted are saved and will be paid."
            )
        return Arrival(participant, study, submission)

    def latest(self, worker: str) -> Arrival | None:
        """The submission under which this worker last came in."""
        with self._market.reading() as books:
            work = books.first(_LATEST, worker=worker)
        study = work and self._study(work.study_id)
        return Arrival(work.participant, study, work.id) if work and study else None

    def work_of(self, arrival: Arrival) -> "Row | None":
        """The submission's assignment, unless there is none or it was given up."""
        with self._market.reading() as books:
            work = books.first(_BY_ID, submission=arrival.submission)
        return work if work and work.status not in GIVEN_UP else None

    def has_work_for(self, arrival: Arrival) -> bool:
        if not self._next_hit(arrival):
            # They may have been given the place of someone who left a HIT unfinished just now.
            self._bridge.catch_up(arrival.study)
        return self._next_hit(arrival) is not None

    def admit(self, arrival: Arrival) -> bool:
        """Give the submission its one assignment, unless it has it. False if there is none."""
        with self._market.writing() as books:
            if not self.work_of(arrival):
                if not (hit := self._next_hit(arrival)):
                    return False
                self._assign(books, arrival, hit)
            last_visit = books.all(_LATEST, worker=arrival.worker_id)[0].visit
            books.update(submissions, arrival.submission, visit=last_visit + 1)
        return True

    def completion_code(self, arrival: Arrival) -> str:
        """Before they are back on Prolific, it is told whether there is more work for them."""
        self._bridge.catch_up(arrival.study)
        return COMPLETED + str(arrival.study.row.code)

    def no_work_code(self, arrival: Arrival) -> str:
        return NO_WORK + str(arrival.study.row.code)

    def _study(self, remote_id: str) -> Recruitment | None:
        studies = self._bridge.recruiter.studies
        return next((study for study in studies if study.row.remote_id == remote_id), None)

    def _next_hit(self, arrival: Arrival) -> str | None:
        worker = Worker(self._market, arrival.worker_id)
        with self._market.reading() as books:
            demand = read_demand(books, self._bridge.recruiter.listing.fixed).get(
                arrival.study.row.demand
            )
            for type_id in demand.type_ids if demand else ():
                with suppress(*_NOT_FOR_THEM):
                    return worker.preview_next(type_id).hit_id
        return None

    def _assign(self, books: Books, arrival: Arrival, hit: str) -> None:
        books.put(
            submissions,
            arrival.submission,
            study_id=arrival.study.row.remote_id,
            participant=arrival.participant,
            worker_id=arrival.worker_id,
            assignment_id=Worker(self._market, arrival.worker_id).accept(hit).assignment_id,
            visit=0,
            outcome=None,
        )
