"""Operations on submitted work: reading it, reviewing it and adding bonuses."""

import sqlalchemy as sa

from turkorch.market import refusals, schema
from turkorch.market.api.calls import Json, Listing, Operations, present, use_once
from turkorch.market.api.hits import get_hit
from turkorch.market.books import Books, Row
from turkorch.market.rules import accounts, assignments, hits
from turkorch.money import format_amount, parse_amount

operations = Operations()


def _show_assignment(assignment: Row) -> Json:
    return present(
        AssignmentId=assignment.id,
        WorkerId=assignment.worker_id,
        HITId=assignment.hit_id,
        AssignmentStatus=assignment.status,
        AutoApprovalTime=assignment.auto_approval_at,
        AcceptTime=assignment.accepted_at,
        SubmitTime=assignment.submitted_at,
        ApprovalTime=assignment.reviewed_at if assignment.status == "Approved" else None,
        RejectionTime=assignment.reviewed_at if assignment.status == "Rejected" else None,
        Deadline=assignment.deadline,
        Answer=assignment.answer,
        RequesterFeedback=assignment.feedback,
    )


def _show_bonus(bonus: Row) -> Json:
    return {
        "WorkerId": bonus.worker_id,
        "BonusAmount": format_amount(bonus.amount),
        "AssignmentId": bonus.assignment_id,
        "Reason": bonus.reason,
        "GrantTime": bonus.granted_at,
    }


_ASSIGNMENTS = Listing(
    "Assignments",
    schema.assignments.select().where(
        schema.assignments.c.hit_id == sa.bindparam("hit"),
        schema.assignments.c.status.in_(sa.bindparam("statuses")),
        schema.assignments.c.submitted_at <= sa.bindparam("horizon"),
    ),
    _show_assignment,
)
_BONUSES = {
    member: Listing(
        "BonusPayments",
        schema.bonuses.select().where(
            schema.bonuses.c[column] == sa.bindparam("key"),
            schema.bonuses.c.granted_at <= sa.bindparam("horizon"),
        ),
        _show_bonus,
    )
    for member, column in {"HITId": "hit_id", "AssignmentId": "assignment_id"}.items()
}


@operations.reads("ListAssignmentsForHIT")
def list_assignments(books: Books, request: Json) -> Json:
    hit = hits.get(books, request["HITId"])
    statuses = list(set(request.get("AssignmentStatuses") or assignments.SUBMITTED))
    return _ASSIGNMENTS.page(books, request, hit=hit.id, statuses=statuses, horizon=books.horizon)


@operations.reads("GetAssignment")
def get_assignment(books: Books, request: Json) -> Json:
    assignment = assignments.get_submitted(books, request["AssignmentId"])
    return {"Assignment": _show_assignment(assignment)} | get_hit(
        books, {"HITId": assignment.hit_id}
    )


@operations.writes("ApproveAssignment")
def approve_assignment(books: Books, request: Json) -> None:
    assignments.approve(
        books,
        assignments.get_submitted(books, request["AssignmentId"]),
        request.get("RequesterFeedback"),
        override=request.get("OverrideRejection", False),
    )


@operations.writes("RejectAssignment")
def reject_assignment(books: Books, request: Json) -> None:
    assignment = assignments.get_submitted(books, request["AssignmentId"])
    assignments.reject(books, assignment, request["RequesterFeedback"])


@operations.writes("SendBonus")
def send_bonus(books: Books, request: Json) -> None:
    use_once(books, "bonus", request)
    assignment = assignments.get_submitted(books, request["AssignmentId"])
    amount = parse_amount(request["BonusAmount"])
    accounts.send_bonus(books, assignment, request["WorkerId"], amount, request["Reason"])


@operations.reads("ListBonusPayments")
def list_bonus_payments(books: Books, request: Json) -> Json:
    if ("HITId" in request) == ("AssignmentId" in request):
        raise refusals.InvalidParameterValue("Give either HITId or AssignmentId.")
    if "HITId" in request:
        member, subject = "HITId", hits.get(books, request["HITId"], even_disposed=True)
    else:
        member, subject = "AssignmentId", assignments.get_submitted(books, request["AssignmentId"])
    return _BONUSES[member].page(books, request, key=subject.id, horizon=books.horizon)
