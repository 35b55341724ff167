"""The market's extension, answered from Prolific's accounts."""

from dataclasses import replace

from turkorch.market.prolific.bridge import Bridge
from turkorch.market.rules.hits import annotated
from turkorch.market.schema import hits
from turkorch.market.treasury import Balance, Quote, Spend, Treasury
from turkorch.money import Cents


class ProlificTreasury(Treasury):
    """The market serves one campaign, so a prefix that fits any HIT stands for all."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge.market)
        self._bridge, self._recruiter, self._account = bridge, bridge.recruiter, bridge.account

    def quote_reward(self, reward: Cents) -> Quote:
        return Quote(self._recruiter.prices.place(reward), self._account.currency)

    def quote_bonus(self, bonus: Cents) -> Quote:
        return Quote(self._recruiter.prices.bonus(bonus), self._account.currency)

    def balance(self) -> Balance:
        balance = self._account.api.balance(self._account.workspace)
        return Balance(max(0, int(balance.available)), 0, balance.currency)

    def spend(self, prefix: str) -> Spend:
        """Submissions without answers are held until Prolific pays them or they are returned."""
        with self._reading() as books:
            if not books.first(hits.select().where(annotated(prefix)).limit(1)):
                return Spend(0, 0, 0, self._account.currency)
        self._bridge.sync()
        costs, studies = self._recruiter.costs, self._recruiter.studies
        paid = costs.spend(studies, with_empty=False, ask=True)
        at_worst = costs.spend(studies, with_empty=True, ask=False)
        return replace(paid, held=max(0, at_worst.total - paid.total))

    def set_recruiting(self, prefix: str, recruiting: bool) -> None:
        """The HITs themselves stay open, for those who have reserved a place already."""
        if recruiting:
            self._bridge.recruit()
        else:
            self._bridge.settle()
