"""Operations on qualification types and on workers' qualifications."""

import re

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.api.calls import Json, Listing, Operations, present
from turkorch.market.books import Books, Row
from turkorch.market.rules import applications, people, qualifications
from turkorch.market.rules.requirements import SYSTEM_TYPES

operations = Operations()

_COLUMNS = {
    "Name": "name",
    "Description": "description",
    "Keywords": "keywords",
    "QualificationTypeStatus": "status",
    "RetryDelayInSeconds": "retry_delay",
    "Test": "test",
    "TestDurationInSeconds": "test_duration",
    "AnswerKey": "answer_key",
    "AutoGranted": "auto_granted",
    "AutoGrantedValue": "auto_granted_value",
}


def _show_type(row: Row) -> Json:
    return present(
        QualificationTypeId=row.id,
        CreationTime=row.created_at,
        IsRequestable=True,
        **{member: getattr(row, column) for member, column in _COLUMNS.items()},
    )


def _show_qualification(row: Row) -> Json:
    return {
        "QualificationTypeId": row.type_id,
        "WorkerId": row.worker_id,
        "GrantTime": row.granted_at,
        "LocaleValue" if isinstance(row.value, dict) else "IntegerValue": row.value,
        "Status": row.status,
    }


def _show_request(row: Row) -> Json:
    return present(
        QualificationRequestId=row.id,
        QualificationTypeId=row.type_id,
        WorkerId=row.worker_id,
        Test=row.test,
        Answer=row.answer,
        SubmitTime=row.requested_at,
    )


def _settings(request: Json) -> Json:
    return {column: request[member] for member, column in _COLUMNS.items() if member in request}


_type = schema.qualification_types.c
_searchable = sa.func.lower(_type.name + " " + _type.keywords + " " + _type.description)
_TYPES = Listing(
    "QualificationTypes",
    qualifications.EXISTING_TYPES.where(
        _searchable.contains(sa.func.lower(sa.bindparam("text", type_=sa.Text)), escape="/"),
        _type.status.in_(sa.bindparam("statuses")),
        _type.created_at <= sa.bindparam("horizon"),
    ),
    _show_type,
)
_HOLDERS = Listing(
    "Qualifications",
    schema.qualifications.select().where(
        schema.qualifications.c.type_id == sa.bindparam("type"),
        schema.qualifications.c.status == sa.bindparam("status"),
    ),
    _show_qualification,
)


@operations.writes("CreateQualificationType")
def create_qualification_type(books: Books, request: Json) -> Json:
    return {
        "QualificationType": _show_type(qualifications.create_type(books, **_settings(request)))
    }


@operations.writes("UpdateQualificationType")
def update_qualification_type(books: Books, request: Json) -> Json:
    updated = qualifications.update_type(
        books, request["QualificationTypeId"], **_settings(request)
    )
    return {"QualificationType": _show_type(updated)}


@operations.writes("DeleteQualificationType")
def delete_qualification_type(books: Books, request: Json) -> None:
    qualifications.delete_type(books, request["QualificationTypeId"])


@operations.reads("GetQualificationType")
def get_qualification_type(books: Books, request: Json) -> Json:
    type_id = request["QualificationTypeId"]
    if type_id not in SYSTEM_TYPES:
        return {"QualificationType": _show_type(qualifications.get_type(books, type_id))}
    return {
        "QualificationType": {
            "QualificationTypeId": type_id,
            "Name": SYSTEM_TYPES[type_id],
            "QualificationTypeStatus": "Active",
            "IsRequestable": False,
        }
    }


@operations.reads("ListQualificationTypes")
def list_qualification_types(books: Books, request: Json) -> Json:
    text = re.sub("[/%_]", r"/\g<0>", request.get("Query", ""))
    statuses = ["Active"] if request["MustBeRequestable"] else ["Active", "Inactive"]
    return _TYPES.page(books, request, text=text, statuses=statuses, horizon=books.horizon)


@operations.writes("AssociateQualificationWithWorker")
def associate_qualification(books: Books, request: Json) -> None:
    kind = qualifications.get_type(books, request["QualificationTypeId"])
    qualifications.grant(books, kind.id, request["WorkerId"], request.get("IntegerValue", 1))
    if request.get("SendNotification", True):
        people.notify(books, request["WorkerId"], f"Granted: {kind.name}", kind.description)


@operations.writes("DisassociateQualificationFromWorker")
def disassociate_qualification(books: Books, request: Json) -> None:
    kind = qualifications.get_type(books, request["QualificationTypeId"])
    held = qualifications.get(books, kind.id, request["WorkerId"], even_revoked=False)
    qualifications.revoke(books, kind.id, held.worker_id)
    if reason := request.get("Reason"):
        people.notify(books, held.worker_id, f"Revoked: {kind.name}", reason)


@operations.reads("GetQualificationScore")
def get_qualification_score(books: Books, request: Json) -> Json:
    type_id, worker_id = request["QualificationTypeId"], request["WorkerId"]
    held = qualifications.get(books, type_id, worker_id, even_revoked=True)
    return {"Qualification": _show_qualification(held)}


@operations.reads("ListWorkersWithQualificationType")
def list_workers_with_qualification(books: Books, request: Json) -> Json:
    kind = qualifications.get_type(books, request["QualificationTypeId"])
    return _HOLDERS.page(books, request, type=kind.id, status=request.get("Status", "Granted"))


@operations.reads("ListQualificationRequests")
def list_qualification_requests(books: Books, request: Json) -> Json:
    requests = schema.qualification_requests
    pending = requests.select().where(requests.c.status == "Pending")
    if type_id := request.get("QualificationTypeId"):
        pending = pending.where(requests.c.type_id == qualifications.get_type(books, type_id).id)
    return Listing("QualificationRequests", pending, _show_request).page(books, request)


@operations.writes("AcceptQualificationRequest")
def accept_qualification_request(books: Books, request: Json) -> None:
    pending = applications.get_pending(books, request["QualificationRequestId"])
    applications.accept(books, pending, request.get("IntegerValue", 1))


@operations.writes("RejectQualificationRequest")
def reject_qualification_request(books: Books, request: Json) -> None:
    pending = applications.get_pending(books, request["QualificationRequestId"])
    applications.reject(books, pending, request.get("Reason", ""))
