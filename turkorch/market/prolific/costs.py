"""What Prolific has charged, with what it has yet to charge added at the most that it can be."""

import math
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.market import Market
from turkorch.market.prolific.account import Account
from turkorch.market.prolific.attendance import PAID
from turkorch.market.prolific.client import ProlificError, StudyCost
from turkorch.market.prolific.prices import Prices
from turkorch.market.prolific.studies import Recruitment
from turkorch.market.prolific.tables import submissions
from turkorch.market.schema import assignments, hits
from turkorch.market.treasury import Spend
from turkorch.money import Cents

_IN_STUDY = submissions.c.study_id == sa.bindparam("study")
_APPROVED = (
    sa.select(submissions.c.outcome, sa.func.count())
    .join(assignments, assignments.c.id == submissions.c.assignment_id)
    .where(_IN_STUDY, assignments.c.status == "Approved")
    .group_by(submissions.c.outcome)
)
_BONUSES = (
    sa.select(schema.bonuses.c.amount)
    .join(submissions, submissions.c.assignment_id == schema.bonuses.c.assignment_id)
    .where(_IN_STUDY)
)
_UNREVIEWED = hits.c.available + hits.c.pending + hits.c.submitted - hits.c.completed
_PROMISED = sa.select(hits.c.reward, sa.func.sum(_UNREVIEWED)).group_by(hits.c.reward)


class Costs:
    def __init__(self, market: Market, account: Account, prices: Prices) -> None:
        self._market, self._account, self._prices = market, account, prices
        self._charged: dict[str, StudyCost] = {}

    def spend(self, studies: Iterable[Recruitment], with_empty: bool, ask: bool) -> Spend:
        """`with_empty` counts submissions without answers that may yet be returned.

        Where Prolific is not asked, or does not answer, its last figures stand.
        """
        rewards = bonuses = total = 0
        for study in studies:
            if not study.attendance:
                continue
            remote_id, reward = study.row.remote_id, study.row.reward
            with self._market.reading() as books:
                outcomes = {row[0]: row[1] for row in books.all(_APPROVED, study=remote_id)}
                amounts = [row.amount for row in books.all(_BONUSES, study=remote_id)]
            empty = sum(with_empty or each.status in PAID for each in study.attendance.empty)
            places = outcomes.get(None, 0) + outcomes.get("approved", 0) + empty
            amounts += [reward] * outcomes.get("bonus", 0)

            charged = self._charged.get(remote_id, StudyCost())
            billed = (charged.rewards.paid, charged.bonuses.paid)
            if ask and billed != (places * reward, sum(amounts)):
                with suppress(ProlificError):
                    charged = self._charged[remote_id] = self._account.api.cost(remote_id)
            unbilled_places = max(0, places - int(charged.rewards.paid // reward))
            unbilled_bonuses = max(0, sum(amounts) - _cents(charged.bonuses.paid))
            rewards += _cents(charged.rewards.paid) + unbilled_places * reward
            bonuses += _cents(charged.bonuses.paid) + unbilled_bonuses
            total += _cents(charged.rewards.total + charged.bonuses.total)
            total += unbilled_places * self._prices.place(reward)
            total += self._prices.bonus(unbilled_bonuses)
        return Spend(rewards, bonuses, total - rewards - bonuses, self._account.currency)

    def committed(self, studies: Iterable[Recruitment]) -> Cents:
        """What it all comes to if every open HIT is done and no empty submission is returned."""
        # Read first: work that is approved between the two reads counts twice rather than never.
        with self._market.reading() as books:
            promised = books.all(_PROMISED)
        spend = self.spend(studies, with_empty=True, ask=False)
        to_come = sum(int(count) * self._prices.place(reward) for reward, count in promised)
        return spend.total + to_come


def _cents(amount: Decimal) -> Cents:
    return math.floor(amount + Decimal("0.5"))
