"""What the operations share: their registry, paging and request tokens."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import DAY, Books, Row, Select
from turkorch.market.market import Market
from turkorch.market.schema import request_tokens

Json = dict[str, Any]
Handler = TypeVar("Handler", bound=Callable[[Books, Json], Json | None])
# Takes the market, the request, and the seconds by which reads lag.
Operation = Callable[[Market, Json, float], Json | None]

DEFAULT_PAGE = 10
TOKEN_SECONDS = DAY


class Operations(dict[str, Operation]):
    """Operations by name. Each handler runs in one transaction."""

    def reads(self, name: str) -> Callable[[Handler], Handler]:
        return self._register(name, writable=False)

    def writes(self, name: str) -> Callable[[Handler], Handler]:
        return self._register(name, writable=True)

    def _register(self, name: str, writable: bool) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            def operation(market: Market, request: Json, lag: float) -> Json | None:
                with market.writing() if writable else market.reading() as books:
                    books.lag = lag
                    return handler(books, request)

            self[name] = operation
            return handler

        return register


@dataclass
class Listing:
    """A query, paged by `seq` so that a page costs the same wherever it is."""

    name: str
    query: Select
    show: Callable[[Row], Json]

    def __post_init__(self) -> None:
        seq = self.query.selected_columns.seq
        after = self.query.where(seq > sa.bindparam("after"))
        self.query = after.order_by(seq).limit(sa.bindparam("size"))

    def page(self, books: Books, request: Json, **parameters: object) -> Json:
        """As on MTurk, every page with results has a NextToken, and the last page is empty."""
        token = re.fullmatch("p1:([0-9]{1,9})", request.get("NextToken", "p1:0"))
        if not token:
            raise refusals.InvalidParameterValue("NextToken is not one that this market gave.")
        size = request.get("MaxResults", DEFAULT_PAGE)
        rows = books.all(self.query, after=int(token[1]), size=size, **parameters)
        reply = {"NumResults": len(rows), self.name: [self.show(row) for row in rows]}
        return reply | {"NextToken": f"p1:{rows[-1].seq}"} if rows else reply


def recall(books: Books, kind: str, token: str | None) -> str | None:
    """The result of the call that used this token in the last 24 hours, if one did."""
    used = books.get(request_tokens, f"{kind}:{token}") if token else None
    return used.result if used and books.now < used.used_at + TOKEN_SECONDS else None


def remember(books: Books, kind: str, token: str | None, result: str) -> None:
    """A refused call is rolled back, so it does not use up its token."""
    if token:
        books.put(request_tokens, f"{kind}:{token}", result=result, used_at=books.now)


def use_once(books: Books, kind: str, request: Json) -> None:
    token = request.get("UniqueRequestToken")
    if recall(books, kind, token):
        raise already_processed(str(token))
    remember(books, kind, token, "done")


def already_processed(token: str) -> refusals.Refusal:
    return refusals.DuplicateCall(f'The idempotency token "{token}" has already been processed.')


def present(**members: object) -> Json:
    """A structure of the reply, without the members that have no value."""
    return {name: value for name, value in members.items() if value is not None}
