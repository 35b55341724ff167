"""Blocks on workers, and messages to them. The worker site shows what MTurk would have mailed."""

from dataclasses import dataclass

from turkorch.market.books import Books, new_id
from turkorch.market.refusals import Blocked
from turkorch.market.schema import blocks, messages


@dataclass(frozen=True)
class Message:
    sent_at: float
    subject: str
    text: str


def notify(books: Books, worker_id: str, subject: str, text: str) -> None:
    books.insert(
        messages, new_id(), worker_id=worker_id, sent_at=books.now, subject=subject, text=text
    )


def messages_to(books: Books, worker_id: str, limit: int) -> list[Message]:
    query = messages.select().where(messages.c.worker_id == worker_id)
    rows = books.all(query.order_by(messages.c.seq.desc()).limit(limit))
    return [Message(row.sent_at, row.subject, row.text) for row in rows]


def block(books: Books, worker_id: str, reason: str) -> None:
    books.put(blocks, worker_id, reason=reason)


def unblock(books: Books, worker_id: str) -> None:
    books.connection.execute(blocks.delete().where(blocks.c.id == worker_id))


def is_blocked(books: Books, worker_id: str) -> bool:
    return books.get(blocks, worker_id) is not None


def require_unblocked(books: Books, worker_id: str) -> None:
    if is_blocked(books, worker_id):
        raise Blocked("The requester has blocked you from taking more work.")
