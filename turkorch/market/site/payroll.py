"""What each worker is owed, under the name by which the market's owner knows them."""

from pathlib import Path

import polars as pl

from turkorch.market.market import Market
from turkorch.market.rules.accounts import Payout
from turkorch.market.site import passes
from turkorch.money import format_amount
from turkorch.tables import write_table

_AMOUNTS = ("rewards", "bonuses", "paid_out", "owed", "awaiting_review")
_COLUMNS = ("name", "worker_id", "verified", "approved", *_AMOUNTS, "currency", "completion_code")


class Payroll:
    def __init__(self, market: Market) -> None:
        self.payouts = market.payouts()
        self.currency = market.balance().currency
        self.total_owed = format_amount(sum(payout.owed for payout in self.payouts))
        people = {person.worker_id: person for person in passes.everyone(market)}
        self.rows = [self._row(payout, people.get(payout.worker_id)) for payout in self.payouts]

    def write(self, path: Path) -> None:
        write_table(pl.DataFrame(self.rows, _COLUMNS, infer_schema_length=None), path)

    def _row(self, payout: Payout, person: passes.Pass | None) -> dict[str, object]:
        code = person.completion_code if person and person.unverified else None
        cells = (
            person.name if person else "",
            payout.worker_id,
            bool(person and not person.unverified),
            payout.approved,
            *(format_amount(getattr(payout, name)) for name in _AMOUNTS),
            self.currency,
            code,
        )
        return dict(zip(_COLUMNS, cells, strict=True))
