"""Which studies there should be, and how many more people each should let in."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import sqlalchemy as sa

from turkorch.market.books import new_id
from turkorch.market.market import Market
from turkorch.market.prolific import tables
from turkorch.market.prolific.account import Account
from turkorch.market.prolific.attendance import AWAITING
from turkorch.market.prolific.client import Refused
from turkorch.market.prolific.costs import Costs
from turkorch.market.prolific.demand import Demand, read_demand
from turkorch.market.prolific.listing import Listing
from turkorch.market.prolific.prices import Prices
from turkorch.market.prolific.studies import Recruitment, ShortOfFunds
from turkorch.money import Cents


class Recruiter:
    """For one thread at a time, though others may read `studies`."""

    def __init__(
        self,
        market: Market,
        account: Account,
        listing: Listing,
        budget: Cents,
        say: Callable[[str], None],
    ) -> None:
        self.market, self.account, self.listing = market, account, listing
        self._budget = budget
        self.warn = cache(say)  # each thing is said once
        self.prices = Prices(account.api.price)
        self.costs = Costs(market, account, self.prices)
        self.recruiting = False
        with market.reading() as books:
            keys = [row.id for row in books.all(sa.select(tables.studies.c.id))]
        self.studies = tuple(Recruitment(market, account, self.prices, key) for key in keys)

    def due(self) -> list[Recruitment]:
        """The studies on which something can happen, with one for any HITs that had none."""
        demand = self._demand()
        for key in demand.keys() - {study.row.demand for study in self.studies}:
            with self.market.writing() as books:
                terms = {"demand": key, "reward": demand[key].terms.reward, "code": new_id(9)}
                books.insert(tables.studies, name := new_id(16), **terms)
            self.studies += (Recruitment(self.market, self.account, self.prices, name),)
        return [
            study
            for study in self.studies
            if study.row.demand in demand
            or study.busy
            or (study.attendance and (study.attendance.unsettled or _awaited(study)))
        ]

    def adjust(self, study: Recruitment) -> None:
        study.read()
        with self.market.reading() as books:
            demand = self._demand().get(study.row.demand)
            slots = demand.slots(books) if demand else 0
            audience = demand.audience(books) if demand else None
        wanted = slots - (study.attendance.arriving if study.attendance else 0)
        wanted -= self._withheld(study) if wanted > 0 else 0
        if not (demand and audience) or wanted <= 0 or (audience.only and not audience.people):
            study.pause()
            return
        if not study.attendance:
            study.create(self.listing, demand, audience, wanted)
        if study.attendance:
            try:
                study.offer(audience, wanted)
            except ShortOfFunds:
                if not self._stop_idle():
                    raise

    def _demand(self) -> dict[str, Demand]:
        with self.market.reading() as books:
            return read_demand(books, self.listing.fixed) if self.recruiting else {}

    def _withheld(self, study: Recruitment) -> int:
        """A submission without answers may be paid too, so it is replaced only within budget."""
        for other in self.studies:
            if not other.state:  # after a restart, its turn to be read may not have come
                with suppress(Refused):
                    other.read()
        if not any(each.attendance and each.attendance.empty for each in self.studies):
            return 0
        excess = self.costs.committed(self.studies) - self._budget
        if excess <= 0:
            return 0
        self.warn(
            "Submissions without answers hold the rest of the budget, so some places are held "
            "back. They open when those submissions are returned or rejected on Prolific, or when "
            "the budget is raised."
        )
        return math.ceil(excess / self.prices.place(study.row.reward))

    def _stop_idle(self) -> bool:
        """Free the money that Prolific holds for places which no HIT needs."""
        demand = self._demand()
        paused = [s for s in self.studies if s.state and s.state.status == "PAUSED"]
        idle = [study for study in paused if study.row.demand not in demand]
        for study in idle:
            study.stop()
        return bool(idle)


def _awaited(study: Recruitment) -> int:
    return study.attendance.count(AWAITING) if study.attendance else 0
