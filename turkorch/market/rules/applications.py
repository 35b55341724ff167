"""Workers' requests for qualifications: granted at once, by a test, or by the requester."""

from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import Books, Row, new_id
from turkorch.market.rules import exams, finding, people, qualifications
from turkorch.market.rules.requirements import Standing
from turkorch.market.schema import qualification_requests as requests
from turkorch.market.schema import qualification_types as types
from turkorch.mturk.documents import parse_answers

_LATEST = (
    requests.select()
    .where(
        requests.c.worker_id == sa.bindparam("worker"), requests.c.type_id == sa.bindparam("type")
    )
    .order_by(requests.c.seq.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Requestable:
    id: str
    name: str
    description: str
    has_test: bool


@dataclass(frozen=True)
class Exam:
    items: list[exams.Item]
    deadline: float


def requestable(books: Books, worker_id: str) -> list[Requestable]:
    """The qualifications that this worker lacks for the work on offer, and may ask for."""
    standing = Standing(books, worker_id)
    lacking = {
        requirement["QualificationTypeId"]
        for hit_type in finding.open_types(books)
        if standing.may("Discover", hit_type.requirements)
        for requirement in hit_type.requirements
        if requirement["Comparator"] != "DoesNotExist" and not standing.may("Accept", [requirement])
    }
    query = types.select().where(types.c.id.in_(lacking), types.c.status == "Active")
    return [
        Requestable(kind.id, kind.name, kind.description, bool(kind.test))
        for kind in books.all(query.order_by(types.c.seq))
        if not _obstacle(books, kind, worker_id)
    ]


def apply(books: Books, worker_id: str, type_id: str) -> Exam | None:
    """Ask for a qualification. If it has a test, this starts the test or goes back to it."""
    people.require_unblocked(books, worker_id)
    kind = qualifications.get_type(books, type_id)
    if obstacle := _obstacle(books, kind, worker_id):
        raise refusals.NotRequestable(obstacle)
    request = books.first(_LATEST, worker=worker_id, type=kind.id)
    if not request or not _testing(books, kind, request):
        request_id = new_id()
        books.insert(
            requests,
            request_id,
            type_id=kind.id,
            worker_id=worker_id,
            status="Testing" if kind.test else "Pending",
            requested_at=books.now,
            test=kind.test,
        )
        request = books.one(requests, request_id)
    if kind.auto_granted:
        accept(books, request, kind.auto_granted_value)
    if not request.test:
        return None
    return Exam(exams.read_test(request.test), request.requested_at + kind.test_duration)


def hand_in(books: Books, worker_id: str, type_id: str, answer: str) -> None:
    kind = qualifications.get_type(books, type_id)
    request = books.first(_LATEST, worker=worker_id, type=kind.id)
    if not request or request.status != "Testing":
        raise refusals.NotRequestable("You have no test in hand for this qualification.")
    if not _testing(books, kind, request):
        raise refusals.TooLate("The time for this test has run out.")
    books.update(requests, request.id, status="Pending", answer=answer, requested_at=books.now)
    if kind.answer_key:
        accept(books, request, exams.score(kind.answer_key, parse_answers(answer)))


def get_pending(books: Books, request_id: str) -> Row:
    request = books.get(requests, request_id)
    if not request or request.status != "Pending":
        raise refusals.QualificationRequestDoesNotExist(
            f"QualificationRequest {request_id} does not exist, or has been decided."
        )
    return request


def accept(books: Books, request: Row, value: int) -> None:
    qualifications.grant(books, request.type_id, request.worker_id, value)
    _close(books, request, "Granted", f"Your score is {value}.")


def reject(books: Books, request: Row, reason: str) -> None:
    _close(books, request, "Refused", reason)


def _close(books: Books, request: Row, outcome: str, text: str) -> None:
    books.update(requests, request.id, status="Closed")
    name = books.one(types, request.type_id).name
    people.notify(books, request.worker_id, f"{outcome}: {name}", text)


def _testing(books: Books, kind: Row, request: Row) -> bool:
    started: float = request.requested_at
    return bool(request.status == "Testing" and books.now < started + kind.test_duration)


def _obstacle(books: Books, kind: Row, worker_id: str) -> str | None:
    if kind.status != "Active":
        return "This qualification cannot be requested at the moment."
    last = books.first(_LATEST, worker=worker_id, type=kind.id)
    if not last or _testing(books, kind, last):
        return None
    if last.status == "Pending":
        return "You have requested this qualification, and the requester has yet to decide."
    if kind.retry_delay is None:
        return "This qualification can be requested only once."
    if books.now < last.requested_at + kind.retry_delay:
        return "It is too soon to request this qualification again."
    return None
