"""Bonuses, and what each worker has earned. The market moves no money."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import DAY, Books, Row, new_id
from turkorch.market.rules.assignments import SUBMITTED
from turkorch.market.rules.people import notify
from turkorch.market.schema import assignments, bonuses, hit_types, payments
from turkorch.money import Cents, format_amount

BONUS_SECONDS = 183 * DAY


@dataclass(frozen=True)
class Payout:
    worker_id: str
    approved: int = 0  # assignments
    rewards: Cents = 0
    bonuses: Cents = 0
    awaiting_review: Cents = 0
    paid_out: Cents = 0

    @property
    def owed(self) -> Cents:
        return self.rewards + self.bonuses - self.paid_out


@dataclass(frozen=True)
class Entry:
    assignment_id: str
    title: str
    status: str
    submitted_at: float
    reward: Cents
    bonus: Cents
    feedback: str | None


def send_bonus(books: Books, assignment: Row, worker_id: str, amount: Cents, reason: str) -> None:
    if assignment.worker_id != worker_id:
        raise refusals.InvalidParameterValue(
            f"Assignment {assignment.id} was not done by worker {worker_id}."
        )
    if books.now > assignment.submitted_at + BONUS_SECONDS:
        raise refusals.InvalidAssignmentState("A bonus needs work from the last six months.")
    if amount == 0:
        raise refusals.InvalidParameterValue("A bonus must be at least 0.01.")
    fee = books.fees.on_bonus(amount)
    books.funds -= amount + fee
    books.require_funds()
    books.insert(
        bonuses,
        new_id(),
        assignment_id=assignment.id,
        hit_id=assignment.hit_id,
        worker_id=worker_id,
        amount=amount,
        fee=fee,
        reason=reason,
        granted_at=books.now,
    )
    notify(books, worker_id, f"A bonus of {format_amount(amount)} {books.account.currency}", reason)


def payouts(books: Books, worker_id: str | None = None) -> list[Payout]:
    """The accounts of everyone who has submitted work, or of one worker."""
    approved = assignments.c.status == "Approved"
    submitted = assignments.c.status == "Submitted"
    totals = {
        "approved": (assignments, sa.func.count(), approved),
        "rewards": (assignments, sa.func.sum(assignments.c.reward), approved),
        "awaiting_review": (assignments, sa.func.sum(assignments.c.reward), submitted),
        "bonuses": (bonuses, sa.func.sum(bonuses.c.amount), sa.true()),
        "paid_out": (payments, sa.func.sum(payments.c.amount), sa.true()),
    }
    # One statement, so that all the totals are of the same moment.
    query = sa.union_all(
        *(
            sa.select(table.c.worker_id, sa.literal(name), total)
            .where(condition, table.c.worker_id == worker_id if worker_id else sa.true())
            .group_by(table.c.worker_id)
            for name, (table, total, condition) in totals.items()
        )
    )
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for worker, name, amount in books.all(query):
        found[worker][name] = int(amount)
    return [Payout(worker, **found[worker]) for worker in sorted(found)]


def mark_paid(books: Books, exported: Iterable[Payout]) -> None:
    """Settle up to an export. Later earnings stay owed, and marking it twice changes nothing."""
    paid_out = {payout.worker_id: payout.paid_out for payout in payouts(books)}
    for payout in exported:
        amount = payout.rewards + payout.bonuses - paid_out.get(payout.worker_id, 0)
        if amount > 0:
            books.insert(
                payments, new_id(), worker_id=payout.worker_id, amount=amount, paid_at=books.now
            )


def history(books: Books, worker_id: str, limit: int) -> list[Entry]:
    done = assignments.c
    bonus = sa.select(sa.func.sum(bonuses.c.amount)).where(bonuses.c.assignment_id == done.id)
    query = (
        sa.select(
            done.id,
            hit_types.c.title,
            done.status,
            done.submitted_at,
            done.reward,
            sa.cast(sa.func.coalesce(bonus.scalar_subquery(), 0), sa.BigInteger),
            done.feedback,
        )
        .join(hit_types, hit_types.c.id == done.type_id)
        .where(done.worker_id == worker_id, done.status.in_(SUBMITTED))
        .order_by(done.submitted_at.desc(), done.seq.desc())
    )
    return [Entry(*row) for row in books.all(query.limit(limit))]
