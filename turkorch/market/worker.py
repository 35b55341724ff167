"""The market as one worker sees it. The site and simulated workers both come through here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from turkorch.market import refusals, schema
from turkorch.market.books import Books, Row
from turkorch.market.market import Market
from turkorch.market.rules import (
    accounts,
    applications,
    assignments,
    finding,
    hits,
    people,
    qualifications,
    requirements,
    review,
)
from turkorch.market.rules.accounts import Entry, Payout
from turkorch.market.rules.applications import Exam, Requestable
from turkorch.market.rules.finding import Offer
from turkorch.market.rules.people import Message
from turkorch.market.rules.requirements import Action, Standing
from turkorch.money import Cents
from turkorch.mturk.documents import Question, answers_document
from turkorch.mturk.fees import MASTERS_QUALIFICATIONS

MAX_IN_HAND = 25
MAX_ANSWER_BYTES = 1_000_000
RESERVED_FIELDS = ("assignmentId", "hitId", "workerId", "turkSubmitTo")

_ID = re.compile("[A-Z0-9]{1,64}")
_IN_HAND = schema.assignments.select().where(
    schema.assignments.c.worker_id == sa.bindparam("worker"),
    schema.assignments.c.status == "Accepted",
)


@dataclass(frozen=True)
class Preview:
    hit_id: str
    hit_type_id: str
    title: str
    description: str
    reward: Cents
    duration: int
    question: Question


@dataclass(frozen=True)
class Work(Preview):
    assignment_id: str
    accepted_at: float
    deadline: float
    annotation: str  # the requester's private note: not for the worker's eyes


class Worker:
    def __init__(self, market: Market, worker_id: str) -> None:
        if not re.fullmatch("A[A-Z0-9]{1,63}", worker_id):
            raise refusals.InvalidParameterValue(
                f"{worker_id!r} is not a worker id: an A, then up to 63 capitals and digits."
            )
        self.market = market
        self.id = worker_id

    def available(self) -> list[Offer]:
        with self.market.reading() as books:
            return [] if people.is_blocked(books, self.id) else finding.offers(books, self.id)

    def preview(self, hit_id: str) -> Preview:
        with self.market.reading() as books:
            return Preview(**_shown(self.market, self._named(books, "Preview", hit_id)))

    def preview_next(self, hit_type_id: str) -> Preview:
        with self.market.reading() as books:
            return Preview(**_shown(self.market, self._next(books, "Preview", hit_type_id)))

    def accept(self, hit_id: str) -> Work:
        with self.market.writing() as books:
            return self._take(books, self._named(books, "Accept", hit_id))

    def accept_next(self, hit_type_id: str | None = None) -> Work:
        """Accept a HIT of this type, or of the oldest type that has one for this worker."""
        with self.market.writing() as books:
            return self._take(books, self._next(books, "Accept", hit_type_id))

    def in_hand(self) -> list[Work]:
        with self.market.reading() as books:
            held = sorted(books.all(_IN_HAND, worker=self.id), key=lambda row: row.seq)
            return [_work(self.market, hits.get(books, row.hit_id), row) for row in held]

    def work(self, assignment_id: str) -> Work:
        with self.market.reading() as books:
            assignment = self._held(books, assignment_id)
            return _work(self.market, hits.get(books, assignment.hit_id), assignment)

    def submit(self, assignment_id: str, fields: Mapping[str, str]) -> None:
        """When this returns, the answer is on disk."""
        with self.market.writing() as books:
            assignment = self._held(books, assignment_id)
            hit = assignments.submit(books, assignment, _answer(fields))
            review.score_submission(books, hit, assignment.id)

    def give_back(self, assignment_id: str) -> None:
        with self.market.writing() as books:
            assignments.give_up(books, self._held(books, assignment_id), "Returned")

    def earnings(self) -> Payout:
        with self.market.reading() as books:
            return next(iter(accounts.payouts(books, self.id)), Payout(self.id))

    def history(self, limit: int = 100) -> list[Entry]:
        """Submitted work, latest first."""
        with self.market.reading() as books:
            return accounts.history(books, self.id, limit)

    def messages(self, limit: int = 100) -> list[Message]:
        """What the requester has told this worker, latest first."""
        with self.market.reading() as books:
            return people.messages_to(books, self.id, limit)

    def requestable(self) -> list[Requestable]:
        with self.market.reading() as books:
            return applications.requestable(books, self.id)

    def request_qualification(self, type_id: str) -> Exam | None:
        """Ask for a qualification. Returns its test, if it has one, for `hand_in_test`."""
        with self.market.writing() as books:
            return applications.apply(books, self.id, _as_id(type_id))

    def hand_in_test(self, type_id: str, fields: Mapping[str, str]) -> None:
        with self.market.writing() as books:
            applications.hand_in(books, self.id, _as_id(type_id), _answer(fields))

    def set_profile(
        self,
        country: str | None = None,
        subdivision: str | None = None,
        adult: bool | None = None,
        masters: bool | None = None,
    ) -> None:
        """Set the system qualifications that the owner vouches for. None leaves one as it is."""
        with self.market.writing() as books:
            if country:
                locale = {"Country": country, "Subdivision": subdivision}
                known = {part: code.upper() for part, code in locale.items() if code}
                qualifications.grant(books, requirements.LOCALE, self.id, known)
            if adult is not None:
                qualifications.grant(books, requirements.ADULT, self.id, int(adult))
            for type_id in MASTERS_QUALIFICATIONS:
                if masters:
                    qualifications.grant(books, type_id, self.id, 100)
                elif masters is not None:
                    qualifications.revoke(books, type_id, self.id)

    def _named(self, books: Books, action: Action, hit_id: str) -> Row:
        people.require_unblocked(books, self.id)
        hit = hits.get(books, _as_id(hit_id))
        self._require_qualified(books, action, hit)
        if finding.has_taken(books, self.id, hit.id):
            raise refusals.AlreadyWorked("You have already taken this HIT.")
        if not hit.open:
            raise refusals.NoWorkLeft("This HIT is no longer available.")
        return hit

    def _next(self, books: Books, action: Action, type_id: str | None) -> Row:
        people.require_unblocked(books, self.id)
        if type_id is None:
            standing = Standing(books, self.id)
            types = finding.open_types(books)
            candidates = [row.id for row in types if standing.may(action, row.requirements)]
        else:
            candidates = [_as_id(type_id)]
        for candidate in candidates:
            if hit := finding.next_hit(books, self.id, candidate):
                self._require_qualified(books, action, hit)
                return hit
        raise refusals.NoWorkLeft("There is no more of this work for you at the moment.")

    def _require_qualified(self, books: Books, action: Action, hit: Row) -> None:
        if not Standing(books, self.id).may(action, hit.requirements):
            raise refusals.NotQualified("You do not have the qualifications for this work.")

    def _take(self, books: Books, hit: Row) -> Work:
        if len(books.all(_IN_HAND, worker=self.id)) >= MAX_IN_HAND:
            raise refusals.TooMuchInHand(
                f"You have {MAX_IN_HAND} HITs in hand. Submit or return one before you take more."
            )
        reuse_id = self.market.reuse_assignment_ids
        return _work(self.market, hit, assignments.accept(books, hit, self.id, reuse_id))

    def _held(self, books: Books, assignment_id: str) -> Row:
        assignment = books.get(schema.assignments, _as_id(assignment_id))
        if not assignment or assignment.worker_id != self.id:
            raise refusals.NotYours("This assignment is not yours.")
        if assignment.status in assignments.SUBMITTED:
            raise refusals.AlreadySubmitted(
                "You have already submitted this assignment. Your first answer is saved."
            )
        if assignment.status == "Abandoned":
            raise refusals.TooLate("The time for this assignment has run out.")
        if assignment.status == "Returned":
            raise refusals.Returned("You have returned this assignment.")
        return assignment


def _as_id(text: str) -> str:
    """Text from a worker that cannot be an id matches nothing, and never reaches the database."""
    return text if _ID.fullmatch(text) else "?"


def _answer(fields: Mapping[str, str]) -> str:
    given = {name: value for name, value in fields.items() if name not in RESERVED_FIELDS}
    if not given:
        raise refusals.InvalidAnswer("The form was empty. Answer it and submit again.")
    answer = answers_document(given)
    if len(answer) > MAX_ANSWER_BYTES:
        raise refusals.InvalidAnswer(f"An answer is limited to {MAX_ANSWER_BYTES:,} bytes.")
    return answer


def _shown(market: Market, hit: Row) -> dict[str, Any]:
    return {
        "hit_id": hit.id,
        "hit_type_id": hit.type_id,
        "title": hit.title,
        "description": hit.description,
        "reward": hit.reward,
        "duration": hit.duration,
        "question": market.question(hit.id),
    }


def _work(market: Market, hit: Row, assignment: Row) -> Work:
    return Work(
        **_shown(market, hit) | {"reward": assignment.reward},
        assignment_id=assignment.id,
        accepted_at=assignment.accepted_at,
        deadline=assignment.deadline,
        annotation=hit.annotation,
    )
