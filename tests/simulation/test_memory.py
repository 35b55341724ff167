from dataclasses import replace

import numpy as np
import pytest

from turkorch.inference.answers import UNKNOWN
from turkorch.policy.decisions import Audience, Batch, Buy, Goal, Stop
from turkorch.simulation import crowds
from turkorch.simulation.memory import MemoryMarket, run_policy

TRUTH = crowds.invent_truth(40, 3)
GOAL = Goal(40, 3, 0.05, 10, (12, 30), np.full(40, UNKNOWN))
FIRST, SECOND = tuple(range(10)), tuple(range(10, 20))


def team(size, seed=0):
    return crowds.mixed(TRUTH, 3, size, seed=seed)


def filled(market, *batches):
    market.fill(Buy(batches))
    return market.history.rounds[-1].filled.tolist()


def test_a_hits_assignments_go_to_different_workers_and_only_those_taken_are_paid():
    market = MemoryMarket(GOAL, team(3), 1000)
    assert filled(market, Batch(FIRST, 5)) == [3]
    assert (market.history.budget, market.repeats) == (1000 - 3 * 12, 0)


def test_repeats_are_paid_for_and_dropped():
    market = MemoryMarket(GOAL, team(1), 1000)
    filled(market, Batch(FIRST), Batch(FIRST[5:] + SECOND[:5]))
    assert (market.bought, market.repeats, len(market.history.answers)) == (20, 5, 15)


def test_audiences_name_workers_in_order_of_first_sight():
    market = MemoryMarket(GOAL, team(6), 1000)
    filled(market, Batch(FIRST, 4))
    only, others = Audience(frozenset({1}), only=True), Audience(frozenset(range(4)))
    assert filled(market, Batch(SECOND, 9, only), Batch(SECOND, 9, others)) == [1, 2]
    history = market.history
    later = history.round_of == 1
    assert set(history.answers.worker[later & (history.batch_of == 0)]) == {1}
    assert set(history.answers.worker[later & (history.batch_of == 1)]) == {4, 5}
    answers = history.answers
    assert (market.crowd.answer(market.seen[answers.worker], answers.task) == answers.label).all()


def test_workers_who_never_return_leave_their_hits_unfilled():
    market = MemoryMarket(GOAL, crowds.with_turnover(team(50)), 1000)
    filled(market, Batch(FIRST, 3), Batch(SECOND, 3))
    assert market.history.answers.n_workers == 6
    assert filled(market, Batch(SECOND, 1, Audience(frozenset(range(6)), only=True))) == [0]


def test_only_those_who_attend_take_work():
    market = MemoryMarket(GOAL, replace(team(9), attendance=0.5), 10_000)
    assert 3 < np.mean([filled(market, Batch(FIRST, 9)) for _ in range(20)]) < 6


def test_a_pool_has_its_own_workers_and_price():
    market = MemoryMarket(GOAL, crowds.pooled(team(4), team(2, seed=1)), 1000)
    assert filled(market, Batch(FIRST, 9, pool=1)) == [2]
    assert market.history.budget == 1000 - 2 * 30


def test_an_order_beyond_the_budget_is_a_fault_of_the_policy():
    with pytest.raises(ValueError, match="budget"):
        MemoryMarket(GOAL, team(3), 23).fill(Buy([Batch(FIRST, 2)]))


def test_a_run_goes_on_from_a_history_with_the_same_workers():
    def policy(_goal, history):
        if history.budget < 12:
            return Stop("budget")
        start = 10 * len(history.rounds)
        audience = Audience(frozenset({0}), only=True) if start else Audience()
        return Buy([Batch(tuple(range(start, start + 10)), 1, audience)])

    first = run_policy(policy, GOAL, team(30), 12)
    second = run_policy(policy, GOAL, team(30), 30, first.history, first.workers)
    assert (second.stop.reason, second.spent, second.bought) == ("budget", 24, 20)
    assert len(second.history.answers) == 30
    assert second.workers.tolist() == first.workers.tolist()
