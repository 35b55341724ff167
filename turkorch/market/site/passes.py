"""Who may use the site. Links, cookies and form tokens all derive from a pass's secret."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import sqlalchemy as sa

from turkorch.errors import InputError, suggestion
from turkorch.market.books import Books, Row, new_id
from turkorch.market.market import Market
from turkorch.market.schema import metadata
from turkorch.market.worker import Worker

MAX_NAME_LENGTH = 100

Kind = Literal["invited", "open", "panel"]

# The id is the worker's.
table = sa.Table(
    "passes",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name", "secret")),
    sa.Column("revoked", sa.Boolean, nullable=False),
    sa.Column("home", sa.Text),
)
_TICKET = re.compile(r"([A-Z0-9]{1,64})-([A-Z0-9]{0,64})[0-9a-f]{32}")


@dataclass(frozen=True)
class Pass:
    worker_id: str
    kind: Kind
    name: str
    secret: str = field(repr=False)
    revoked: bool = False
    home: str | None = None  # a confined visitor goes here, and never sees the list of work

    @property
    def unverified(self) -> bool:
        return self.kind == "open"

    @property
    def link_path(self) -> str:
        return f"/join/{self.ticket('link')}"

    @property
    def form_token(self) -> str:
        return sign(self.secret, "form")

    @property
    def completion_code(self) -> str:
        return sign(self.secret, "completion")[:8].upper()

    def ticket(self, purpose: str, subject: str = "") -> str:
        """Proof of being this worker, good for one purpose and one HIT or assignment."""
        return f"{self.worker_id}-{subject}{sign(self.secret, f'{purpose} {subject}')}"


def sign(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(), text.encode(), "sha256")[:16].hex()


def same_secret(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def redeem(market: Market, ticket: str, purpose: str) -> tuple[Pass | None, str]:
    """The holder and the subject of a genuine ticket."""
    if match := _TICKET.fullmatch(ticket):
        with market.reading() as books:
            holder = _get(books, match[1])
        if holder and same_secret(ticket, holder.ticket(purpose, match[2])):
            return holder, match[2]
    return None, ""


def everyone(market: Market, kind: Kind | None = None) -> list[Pass]:
    query = table.select().where(table.c.kind == kind if kind else sa.true()).order_by(table.c.seq)
    with market.reading() as books:
        return [_from_row(row) for row in books.all(query)]


def invite(market: Market, names: Sequence[str]) -> list[Pass]:
    """Each person's pass: the one that they have, or a new one if theirs was revoked."""
    with market.writing() as books:
        known = {person.name.casefold(): person for person in everyone(market, "invited")}
        wanted = {name.casefold(): name for name in map(clean_name, names)}
        for key, name in wanted.items():
            if key not in known:
                # A hint of the name, so that reports and answers can be read without a key.
                hint = re.sub("[^A-Z0-9]", "", unicodedata.normalize("NFKD", name).upper())[:12]
                known[key] = _issue(books, f"A{hint}{new_id(6)}", "invited", name)
            elif known[key].revoked:
                known[key] = _issue(books, known[key].worker_id, "invited", known[key].name)
        return [known[key] for key in wanted]


def revoke(market: Market, names: Sequence[str]) -> list[Pass]:
    """End links and sessions, by name or worker id. Work in hand goes back; earnings stay."""
    with market.writing() as books:
        people = everyone(market)
        known = {person.worker_id.casefold(): person for person in people}
        known |= {person.name.casefold(): person for person in people if person.kind == "invited"}
        keys = {clean_name(name).casefold(): name for name in names}
        if unknown := [name for key, name in keys.items() if key not in known]:
            raise InputError(*(f"{n!r} has no invitation.{suggestion(n, known)}" for n in unknown))
        for key in keys:
            books.update(table, known[key].worker_id, revoked=True)
            worker = Worker(market, known[key].worker_id)
            for work in worker.in_hand():
                worker.give_back(work.assignment_id)
        return [replace(known[key], revoked=True) for key in keys]


def admit(market: Market, worker_id: str, kind: Kind, name: str, home: str | None = None) -> Pass:
    """The pass of someone who came without an invitation, made at their first visit."""
    with market.writing() as books:
        return _get(books, worker_id) or _issue(books, worker_id, kind, name, home)


def unverified_worker_id(name: str) -> str:
    """Marked as such wherever it appears, and never that of an invited person."""
    return "AUNVERIFIED" + hashlib.sha256(name.encode()).hexdigest()[:20].upper()


def clean_name(given: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(given.split()))
    controls = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"{given!r:.120} is not a name of 1 to {MAX_NAME_LENGTH} plain characters."
        )
    return name


def _issue(books: Books, worker_id: str, kind: Kind, name: str, home: str | None = None) -> Pass:
    secret = secrets.token_hex(20)
    books.put(table, worker_id, kind=kind, name=name, secret=secret, revoked=False, home=home)
    return Pass(worker_id, kind, name, secret, home=home)


def _get(books: Books, worker_id: str) -> Pass | None:
    row = books.get(table, worker_id)
    return _from_row(row) if row else None


def _from_row(row: Row) -> Pass:
    return Pass(row.id, row.kind, row.name, row.secret, row.revoked, row.home)
