"""What comes by itself: abandonment, automatic approval, expiry, review and disposal.

Each transaction first asks whether anything is overdue, so no thread has to watch the clock.
"""

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.books import Books, Select
from turkorch.market.rules import assignments, hits, review

BATCH = 500  # other writers get their turn between batches


def _overdue(table: sa.Table) -> Select:
    due = table.select().where(table.c.due_at <= sa.bindparam("now"))
    return due.order_by(table.c.due_at).limit(BATCH)


_ASSIGNMENTS = _overdue(schema.assignments)
_HITS = _overdue(schema.hits)
_EARLIEST = sa.select(
    sa.select(sa.func.min(schema.assignments.c.due_at)).scalar_subquery(),
    sa.select(sa.func.min(schema.hits.c.due_at)).scalar_subquery(),
)


def catch_up(books: Books) -> None:
    for assignment in books.all(_ASSIGNMENTS, now=books.now):
        if assignment.status == "Accepted":
            assignments.give_up(books, assignment, "Abandoned")
        else:
            assignments.approve(books, assignment, None)
    for hit in books.all(_HITS, now=books.now):
        finished = hit.status in hits.FINISHED
        if finished and hits.awaits_policy(hit._asdict()):
            review.score_agreement(books, hit)
        elif finished and hit.completed == hit.submitted:
            hits.dispose(books, hit)
        else:
            hits.change(books, hit)
    times = books.all(_EARLIEST)[0]
    books.next_due = min((time for time in times if time is not None), default=None)
