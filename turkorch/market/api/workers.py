"""Operations on workers: blocks and messages."""

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.api.calls import Json, Listing, Operations
from turkorch.market.books import Books
from turkorch.market.rules import people

operations = Operations()

_BLOCKS = Listing(
    "WorkerBlocks", schema.blocks.select(), lambda row: {"WorkerId": row.id, "Reason": row.reason}
)
_ANY_WORK = (
    sa.select(schema.assignments.c.id)
    .where(schema.assignments.c.worker_id == sa.bindparam("worker"))
    .limit(1)
)


@operations.writes("CreateWorkerBlock")
def create_worker_block(books: Books, request: Json) -> None:
    people.block(books, request["WorkerId"], request["Reason"])


@operations.writes("DeleteWorkerBlock")
def delete_worker_block(books: Books, request: Json) -> None:
    people.unblock(books, request["WorkerId"])


@operations.reads("ListWorkerBlocks")
def list_worker_blocks(books: Books, request: Json) -> Json:
    return _BLOCKS.page(books, request)


@operations.writes("NotifyWorkers")
def notify_workers(books: Books, request: Json) -> Json:
    failures = []
    for worker_id in dict.fromkeys(request["WorkerIds"]):
        if books.first(_ANY_WORK, worker=worker_id):
            people.notify(books, worker_id, request["Subject"], request["MessageText"])
        else:
            failures.append(
                {
                    "WorkerId": worker_id,
                    "NotifyWorkersFailureCode": "HardFailure",
                    "NotifyWorkersFailureMessage": "This worker has never taken a HIT here.",
                }
            )
    return {"NotifyWorkersFailureStatuses": failures}
