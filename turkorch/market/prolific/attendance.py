"""One study's submissions on Prolific, beside the assignments that they were given here."""

from contextlib import suppress
from itertools import islice, takewhile

import sqlalchemy as sa

from turkorch.market.books import Row
from turkorch.market.market import Market
from turkorch.market.prolific.client import PAGE_SIZE, ProlificClient, Submission
from turkorch.market.prolific.tables import submissions
from turkorch.market.refusals import Refusal
from turkorch.market.schema import assignments
from turkorch.market.worker import Worker

LIVE = ("RESERVED", "ACTIVE")
AWAITING = "AWAITING REVIEW"
PAID = ("APPROVED", "PARTIALLY APPROVED")
LEFT = ("RETURNED", "TIMED-OUT")
VACATED = (*LEFT, "REJECTED", "SCREENED OUT")
KNOWN = (*LIVE, AWAITING, *PAID, *VACATED)  # any other status passes in a moment
ANSWERED = ("Submitted", "Approved")

WORK = sa.select(submissions, assignments.c.status, assignments.c.submitted_at).join(
    assignments, assignments.c.id == submissions.c.assignment_id
)
_ALL_WORK = WORK.where(submissions.c.study_id == sa.bindparam("study"))
_UNSETTLED_WORK = _ALL_WORK.where(submissions.c.outcome.is_(None))


class Attendance:
    """Only `refresh` changes it, and by whole attributes, so other threads may read it."""

    def __init__(self, market: Market, api: ProlificClient, study: str) -> None:
        self._market, self._api, self.study = market, api, study
        self.listed: dict[str, Submission] = {}
        self.unsettled: dict[str, Row] = {}
        with market.reading() as books:
            work = books.all(_ALL_WORK, study=study)
        self._answered = frozenset(row.id for row in work if row.status in ANSWERED)

    def refresh(self) -> None:
        """Prolific is read first, so that nobody seems to have finished without their answers."""
        # Pages on which every submission is final are not read again.
        final = takewhile(self._is_final, self.listed.values())
        pages = sum(1 for _ in final) // PAGE_SIZE
        listed = dict(islice(self.listed.items(), pages * PAGE_SIZE))
        listed |= {each.id: each for each in self._api.submissions(self.study, pages + 1)}
        for work in self.read_unsettled():
            if work.status == "Accepted" and _status(listed, work.id) in VACATED:
                with suppress(Refusal):  # it was submitted this moment
                    Worker(self._market, work.worker_id).give_back(work.assignment_id)
        self.unsettled = {work.id: work for work in self.read_unsettled()}
        self._answered |= {w.id for w in self.unsettled.values() if w.status in ANSWERED}
        self.listed = listed

    def status(self, submission: str) -> str | None:
        return _status(self.listed, submission)

    def count(self, *statuses: str) -> int:
        return sum(each.status in statuses for each in self.listed.values())

    @property
    def taken(self) -> int:
        """Places in use. A status that is not documented is taken to hold its place."""
        return len(self.listed) - self.count(*VACATED)

    @property
    def arriving(self) -> int:
        """People who hold a place and have yet to take a HIT."""
        return sum(each.status not in (AWAITING, *PAID, *VACATED) for each in self._without_work())

    @property
    def working(self) -> int:
        return sum(work.status == "Accepted" for work in self.unsettled.values())

    @property
    def empty(self) -> list[Submission]:
        """Submissions that Prolific has paid or will pay, though they brought no answers."""
        return [each for each in self._without_work() if each.status in (AWAITING, *PAID)]

    def _is_final(self, submission: Submission) -> bool:
        """One that timed out with answers is still to be approved, and then takes a place."""
        return submission.status in PAID + VACATED and submission.id not in self.unsettled

    def _without_work(self) -> list[Submission]:
        in_hand = {work.id for work in self.unsettled.values() if work.status == "Accepted"}
        listed = self.listed
        return [listed[key] for key in listed.keys() - self._answered - in_hand]

    def read_unsettled(self) -> list[Row]:
        with self._market.reading() as books:
            return list(books.all(_UNSETTLED_WORK, study=self.study))


def _status(listed: dict[str, Submission], submission: str) -> str | None:
    return listed[submission].status if submission in listed else None
