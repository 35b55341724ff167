"""An assignment's life: accepted, then given up or submitted, then approved or rejected."""

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import DAY, Books, Row, new_id
from turkorch.market.rules import hits
from turkorch.market.schema import assignments

SUBMITTED = ("Submitted", "Approved", "Rejected")
GIVEN_UP = ("Returned", "Abandoned")
OVERRIDE_SECONDS = 30 * DAY

_GIVEN_UP = sa.select(assignments.c.id).where(
    assignments.c.hit_id == sa.bindparam("hit"), assignments.c.status.in_(GIVEN_UP)
)


def get_submitted(books: Books, assignment_id: str) -> Row:
    """An assignment as requesters see it: it does not exist until it is submitted."""
    assignment = books.get(assignments, assignment_id)
    if not assignment or assignment.status not in SUBMITTED:
        raise refusals.AssignmentDoesNotExist(assignment_id)
    if assignment.submitted_at > books.horizon:
        raise refusals.AssignmentDoesNotExist(assignment_id)
    return assignment


def accept(books: Books, hit: Row, worker_id: str, reuse_id: bool) -> Row:
    earlier = books.first(_GIVEN_UP, hit=hit.id) if reuse_id else None
    assignment_id = earlier.id if earlier else new_id()
    deadline = books.now + hit.duration
    (books.update if earlier else books.insert)(
        assignments,
        assignment_id,
        hit_id=hit.id,
        type_id=hit.type_id,
        reward=hit.reward,
        fee=hit.fee,
        worker_id=worker_id,
        status="Accepted",
        accepted_at=books.now,
        deadline=deadline,
        due_at=books.due(deadline),
    )
    books.on_hold += hit.reward + hit.fee
    hits.change(books, hit, pending=hit.pending + 1)
    return books.one(assignments, assignment_id)


def give_up(books: Books, assignment: Row, status: str) -> None:
    books.update(assignments, assignment.id, status=status, due_at=None)
    books.on_hold -= assignment.reward + assignment.fee
    hit = hits.get(books, assignment.hit_id)
    hits.change(books, hit, pending=hit.pending - 1)


def submit(books: Books, assignment: Row, answer: str) -> Row:
    """Record the answer. Returns the HIT as it was before."""
    hit = hits.get(books, assignment.hit_id)
    approval = books.now + hit.approval_delay
    books.update(
        assignments,
        assignment.id,
        status="Submitted",
        answer=answer,
        submitted_at=books.now,
        auto_approval_at=approval,
        due_at=books.due(approval),
    )
    hits.change(books, hit, pending=hit.pending - 1, submitted=hit.submitted + 1)
    return hit


def approve(books: Books, assignment: Row, feedback: str | None, override: bool = False) -> None:
    if override and assignment.status == "Rejected":
        hits.get(books, assignment.hit_id)
        if books.now > assignment.submitted_at + OVERRIDE_SECONDS:
            raise refusals.InvalidAssignmentState(
                "A rejection can be overridden only within 30 days of the submission."
            )
    else:
        _complete(books, assignment)
    books.funds -= assignment.reward + assignment.fee
    books.require_funds()
    _record_review(books, assignment, "Approved", feedback)


def reject(books: Books, assignment: Row, feedback: str) -> None:
    """Rejected work costs nothing, and its slot does not reopen."""
    _complete(books, assignment)
    _record_review(books, assignment, "Rejected", feedback)


def _complete(books: Books, assignment: Row) -> None:
    if assignment.status != "Submitted":
        raise refusals.InvalidAssignmentState(
            f"This assignment is {assignment.status}. "
            "This operation can be called with a status of: Submitted"
        )
    books.on_hold -= assignment.reward + assignment.fee
    hit = hits.get(books, assignment.hit_id)
    hits.change(books, hit, completed=hit.completed + 1)


def _record_review(books: Books, assignment: Row, status: str, feedback: str | None) -> None:
    # An automatic approval is dated when it fell due, however much later that is noticed.
    time = min(books.now, assignment.due_at or books.now)
    books.update(
        assignments, assignment.id, status=status, feedback=feedback, reviewed_at=time, due_at=None
    )
