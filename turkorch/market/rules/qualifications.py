"""Qualification types, and the qualifications that workers hold."""

from typing import Any

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import Books, Row, new_id
from turkorch.market.rules import exams
from turkorch.market.schema import qualification_requests, qualification_types, qualifications

EXISTING_TYPES = qualification_types.select().where(qualification_types.c.status != "Deleted")

_NAMED = EXISTING_TYPES.where(qualification_types.c.name == sa.bindparam("name"))
_HELD = sa.select(qualifications.c.type_id, qualifications.c.value).where(
    qualifications.c.worker_id == sa.bindparam("worker"), qualifications.c.status == "Granted"
)


def create_type(books: Books, name: str, **settings: Any) -> Row:
    if books.first(_NAMED, name=name):
        raise refusals.QualificationTypeAlreadyExists(
            "You have already created a QualificationType with this name. A QualificationType's "
            "name must be unique among all of the QualificationTypes created by the same user."
        )
    type_id = new_id()
    settings = {"keywords": "", "auto_granted": False, "auto_granted_value": 1} | settings
    books.insert(qualification_types, type_id, name=name, created_at=books.now, **settings)
    return _checked(books, type_id)


def update_type(books: Books, type_id: str, **settings: Any) -> Row:
    get_type(books, type_id)
    if "test" in settings:
        settings = {"answer_key": None, "test_duration": None} | settings
    if settings:
        books.update(qualification_types, type_id, **settings)
    return _checked(books, type_id)


def delete_type(books: Books, type_id: str) -> None:
    """Workers keep the qualification, since HITs that are still open may need it."""
    update_type(books, type_id, status="Deleted")
    requests = qualification_requests.update().where(qualification_requests.c.type_id == type_id)
    books.connection.execute(requests.values(status="Closed"))


def get_type(books: Books, type_id: str) -> Row:
    found = books.get(qualification_types, type_id)
    if not found or found.status == "Deleted":
        raise refusals.QualificationTypeDoesNotExist(f"QualificationType {type_id} does not exist.")
    return found


def grant(books: Books, type_id: str, worker_id: str, value: object) -> None:
    books.put(
        qualifications,
        f"{type_id}:{worker_id}",
        type_id=type_id,
        worker_id=worker_id,
        status="Granted",
        granted_at=books.now,
        value=value,
    )


def revoke(books: Books, type_id: str, worker_id: str) -> None:
    books.update(qualifications, f"{type_id}:{worker_id}", status="Revoked")


def get(books: Books, type_id: str, worker_id: str, even_revoked: bool) -> Row:
    found = books.get(qualifications, f"{type_id}:{worker_id}")
    if not found or (found.status == "Revoked" and not even_revoked):
        raise refusals.QualificationDoesNotExist(
            f"You requested a Qualification that does not exist: {worker_id} has no {type_id}."
        )
    return found


def held_by(books: Books, worker_id: str) -> dict[str, Any]:
    return books.mapping(_HELD, worker=worker_id)


def _checked(books: Books, type_id: str) -> Row:
    stored = books.one(qualification_types, type_id)
    if stored.test and (stored.auto_granted or not stored.test_duration):
        raise refusals.InvalidParameterValue(
            "A Test needs TestDurationInSeconds, and cannot be AutoGranted."
        )
    if stored.answer_key and not stored.test:
        raise refusals.InvalidParameterValue("An AnswerKey needs a Test.")
    if stored.test:
        exams.read_test(stored.test)
    if stored.answer_key:
        exams.score(stored.answer_key, {})
    return stored
