"""A ledger and its marketplace, open together."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.campaign.folder import Say
from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.schema import hits, offers
from turkorch.campaign.ledger.store import Ledger, Row
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.prices import listed_price, needs_masters
from turkorch.campaign.venues.venue import Venue
from turkorch.money import Cents
from turkorch.mturk.concurrency import CONCURRENCY, Calls


@dataclass
class Session:
    settings: Settings
    ledger: Ledger
    venue: Venue
    say: Say

    def __post_init__(self) -> None:
        self.requester = self.venue.requester
        # One call at a time makes a simulation repeatable, and is as fast within one process.
        self.calls = Calls(1 if self.venue.simulate else CONCURRENCY)
        self.name = f"turkorch:{self.ledger.uid}"
        # Payments to one person stand apart, so that they stay open when recruiting stops.
        self.work_prefix, self.payment_prefix = f"{self.name}:", f"{self.name}-pay:"

    @property
    def lifetime_seconds(self) -> int:
        return round(self.settings.hit.lifetime_hours * 3600)

    def now(self) -> float:
        return self.venue.clock.now()

    def should_be_visible(self, hit: Row) -> bool:
        """Whether it was posted too long ago for a lagging read to miss it."""
        return bool(self.now() >= hit.sent_at + self.venue.doubt_seconds)

    def annotation(self, hit: Row) -> str:
        return f"{self.work_prefix if hit.round else self.payment_prefix}{hit.id}"

    def hits(
        self, *conditions: sa.ColumnElement[bool], limit: int | None = None, stalest: bool = False
    ) -> Sequence[Row]:
        return self.ledger.rows(
            sa.select(hits, offers.c.round, offers.c.price, offers.c.reward)
            .select_from(hits.join(offers))
            .where(*conditions)
            .order_by(*[hits.c.checked_at] * stalest, hits.c.id)
            .limit(limit)
        )

    def uncommitted(self) -> Cents:
        budget: Cents = min(self.settings.budget, self.ledger.fact("confirmed_budget"))
        held: Cents = self.ledger.fact("held") or 0
        return budget - read_accounts(self.ledger).committed - held

    def price(self, reward: Cents, pool: int | None = None) -> Cents:
        extension = self.venue.extension
        if extension is None or needs_masters(self.settings, pool):
            return listed_price(self.settings, reward, pool)
        price, currency = extension.quote(reward)
        self.ledger.note(currency=currency)
        return price

    def bonus_price(self, amount: Cents) -> Cents:
        if extension := self.venue.extension:
            return extension.quote_bonus(amount)
        return amount + self.settings.marketplace.fee_schedule.on_bonus(amount)

    def crowd_size(self) -> int | None:
        extension = self.venue.extension
        return self.venue.crowd_size or (extension.crowd_size() if extension else None)

    def set_recruiting(self, recruiting: bool) -> None:
        if extension := self.venue.extension:
            extension.set_recruiting(self.work_prefix, recruiting)
