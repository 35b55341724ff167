"""What a campaign has spent and promised, in cents."""

from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.campaign.ledger.schema import (
    LIVE,
    BonusState,
    HitState,
    assignments,
    bonuses,
    hits,
    offers,
    work,
)
from turkorch.campaign.ledger.store import Ledger
from turkorch.money import Cents

PAYABLE = assignments.c.status != "rejected"
# A lost HIT may have been paid for, and a payment to one person is promised once it is planned.
_MAY_COST = hits.c.state.in_([*LIVE, HitState.LOST]) | (
    (hits.c.state == HitState.PLANNED) & offers.c.round.is_(None)
)


@dataclass(frozen=True)
class Accounts:
    rewards: Cents = 0
    bonuses: Cents = 0
    fees: Cents = 0
    owed: Cents = 0  # for work and bonuses that are recorded but not yet paid
    reserved: Cents = 0  # for assignments that may still be submitted

    @property
    def spent(self) -> Cents:
        return self.rewards + self.bonuses + self.fees

    @property
    def committed(self) -> Cents:
        return self.spent + self.owed + self.reserved


def total(amount: sa.ColumnElement[int], *conditions: sa.ColumnElement[bool]) -> sa.Function[int]:
    summed = sa.func.sum(amount)
    return sa.func.coalesce(summed.filter(*conditions) if conditions else summed, 0)


def read_accounts(ledger: Ledger) -> Accounts:
    approved, paid = assignments.c.status == "approved", bonuses.c.state == BonusState.PAID
    unfilled = (hits.c.assignments - hits.c.submitted) * offers.c.price
    with ledger.transaction(writes=False):
        ((rewards, for_work, owed_for_work),) = ledger.rows(
            sa.select(
                total(offers.c.reward, approved),
                total(offers.c.price, approved),
                total(offers.c.price, assignments.c.status == "submitted"),
            ).select_from(work)
        )
        ((bonus, for_bonuses, owed_for_bonuses),) = ledger.rows(
            sa.select(
                total(bonuses.c.amount, paid),
                total(bonuses.c.price, paid),
                total(bonuses.c.price, ~paid),
            )
        )
        reserved = ledger.value(
            sa.select(total(unfilled, _MAY_COST)).select_from(hits.join(offers))
        )
        fees = for_work - rewards + for_bonuses - bonus + (ledger.fact("fee_correction") or 0)
    return Accounts(rewards, bonus, fees, owed_for_work + owed_for_bonuses, reserved)
