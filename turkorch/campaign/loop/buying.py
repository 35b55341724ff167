"""Asking the policy what comes next, and recording its order."""

import sqlalchemy as sa

from turkorch.campaign.ledger.history import goal_of, read_history, reading_facts, record_order
from turkorch.campaign.ledger.schema import rounds
from turkorch.campaign.loop.wages import Wages
from turkorch.campaign.venues.session import Session
from turkorch.inference.answers import Codes
from turkorch.money import format_amount
from turkorch.policy.catalog import POLICIES
from turkorch.policy.decisions import Buy, Stop


class Buyer:
    def __init__(self, session: Session, gold: Codes) -> None:
        self._session, self._gold = session, gold
        self._rewards = [pool.reward for pool in session.settings.worker_pools]
        self._prices = [session.price(reward, pool) for pool, reward in enumerate(self._rewards)]

    def decide(self) -> Buy | Stop:
        session, ledger = self._session, self._session.ledger
        settings, wages = session.settings, Wages(session)
        costs = zip(self._prices, map(wages.expected_top_up, self._rewards), strict=True)
        goal = goal_of(settings, self._gold, [sum(cost) for cost in costs], session.crowd_size())
        budget = max(0, session.uncommitted() - wages.held_back())
        history = read_history(ledger, settings.excluded, budget)
        decision = POLICIES[settings.policy](goal, history)
        latest = sa.select(sa.func.max(rounds.c.number)).where(~rounds.c.void).scalar_subquery()
        outcome = reading_facts(decision.reading)
        ledger.write(rounds.update().where(rounds.c.number == latest).values(outcome=outcome))
        return decision

    def order(self, order: Buy) -> None:
        session = self._session
        record_order(session.ledger, order, self._rewards, self._prices, session.now())
        number = session.ledger.count(rounds, ~rounds.c.void)
        answers = sum(len(batch.tasks) * batch.assignments for batch in order.batches)
        price = sum(self._prices[batch.pool] * batch.assignments for batch in order.batches)
        assumed = f", assuming q = {order.reading.assumed_q:.3g}" if order.reading.assumed_q else ""
        hits = f"{len(order.batches):,} HIT{'s' * (len(order.batches) > 1)}"
        session.say(
            f"Round {number}: posting {hits} for {answers:,} answers "
            f"({format_amount(price)}){assumed}. {order.reading.note}".rstrip()
        )
