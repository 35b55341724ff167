"""What both regular policies do when the crowd, the budget or the campaign is not as planned."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.goals import PLENTY, PRICE, goal_for, keeping
from turkorch.policy.decisions import IMPORTED, MAX_ASSIGNMENTS, Buy
from turkorch.policy.doubling import doubling
from turkorch.policy.fixed import fixed
from turkorch.simulation.crowds import invent_truth, mixed, with_turnover
from turkorch.simulation.memory import MemoryMarket, run_policy

both = pytest.mark.parametrize("policy", [fixed, doubling])


def crowd_of(n_workers, n_tasks=200, seed=0):
    return mixed(invent_truth(n_tasks, 3, seed=seed), 3, n_workers, seed=seed)


def run_with_blanks(policy, goal, crowd, is_answered):
    market = MemoryMarket(goal, crowd, PLENTY)
    while isinstance(decision := policy(goal, market.history), Buy):
        market.fill(decision)
        market.history = keeping(market.history, is_answered(market.history.answers))
        assert len(market.history.rounds) < 15
    return decision, market.history


@both
@given(
    n_tasks=st.integers(1, 50),
    n_workers=st.integers(1, 30),
    size=st.integers(1, 25),
    assignments=st.integers(0, 150),
    redundancy=st.integers(1, 14),
    attendance=st.sampled_from([0.0, 0.5, 1.0]),
    size_known=st.booleans(),
)
def test_any_campaign_ends_within_its_budget(
    policy, n_tasks, n_workers, size, assignments, redundancy, attendance, size_known
):
    crowd = replace(crowd_of(n_workers, n_tasks), attendance=attendance)
    crowd_size = n_workers if size_known else None
    goal = goal_for(crowd, tasks_per_hit=size, redundancy=redundancy, crowd_size=crowd_size)
    outcome = run_policy(policy, goal, crowd, assignments * PRICE + 7)
    assert outcome.spent <= assignments * PRICE
    assert outcome.stop.reason != "budget" or outcome.spent == assignments * PRICE
    assert outcome.stop.reading.note
    for batch in (batch for past in outcome.history.rounds for batch in past.order.batches):
        assert 0 < len(set(batch.tasks)) == len(batch.tasks) <= size
        assert 0 < batch.assignments <= MAX_ASSIGNMENTS


@pytest.mark.parametrize("redundancy", [1, 5, 14])
def test_fixed_buys_exactly_its_redundancy(redundancy):
    crowd = crowd_of(30)
    outcome = run_policy(fixed, goal_for(crowd, redundancy=redundancy), crowd, PLENTY)
    assert outcome.stop.reason == "complete"
    assert set(outcome.history.answers.per_task()) == {redundancy}
    assert outcome.bought == 200 * redundancy


@both
@pytest.mark.parametrize("crowd_size", [3, None])
def test_a_team_of_three_answers_each_task_once_each(policy, crowd_size):
    crowd = crowd_of(3)
    outcome = run_policy(policy, goal_for(crowd, crowd_size=crowd_size), crowd, PLENTY)
    assert (outcome.stop.reason, outcome.bought, outcome.repeats) == ("complete", 600, 0)
    assert outcome.stop.reading.agreement is None
    assert len(outcome.history.rounds) == (1 if crowd_size else 2)


@both
@pytest.mark.parametrize("crowd_size", [None, 3000])
def test_workers_who_never_return_are_replaced_by_newcomers(policy, crowd_size):
    crowd = with_turnover(crowd_of(3000))
    goal = goal_for(crowd, redundancy=12, crowd_size=crowd_size)
    outcome = run_policy(policy, goal, crowd, PLENTY)
    assert outcome.stop.reason in ("complete", "agreed")


@both
def test_the_audience_widens_when_the_named_workers_have_left(policy):
    crowd = with_turnover(crowd_of(400, 400), hits=2)
    goal = goal_for(crowd, redundancy=14, target_error=0.02)
    outcome = run_policy(policy, goal, crowd, PLENTY)
    assert outcome.stop.reason in ("complete", "agreed")
    assert outcome.repeats < 0.03 * outcome.bought


@both
def test_an_empty_market_stalls(policy):
    crowd = crowd_of(30)
    goal = goal_for(crowd)
    stalled = run_policy(policy, goal, replace(crowd, attendance=0.0), PLENTY)
    assert (stalled.stop.reason, stalled.spent, len(stalled.history.rounds)) == ("stalled", 0, 2)


def test_a_team_member_who_was_away_is_asked_again():
    crowd = crowd_of(3)
    goal = goal_for(crowd, crowd_size=3, redundancy=3)
    market = MemoryMarket(goal, crowd, PLENTY)
    market.fill(fixed(replace(goal, redundancy=1), market.history))
    market.crowd = replace(crowd, activity=np.array([1.0, 0.0, 0.0]))
    market.fill(fixed(goal, market.history))
    outcome = run_policy(fixed, goal, crowd, PLENTY, market.history, market.seen)
    assert set(outcome.history.answers.per_task()) == {3}
    assert outcome.repeats == 0


@both
def test_a_short_budget_is_spread_evenly_and_a_raised_one_goes_on(policy):
    crowd = crowd_of(30)
    goal = goal_for(crowd)
    short = run_policy(policy, goal, crowd, 25 * PRICE)
    assert short.stop.reason == "budget"
    assert set(short.history.answers.per_task()) == {2, 3}
    raised = run_policy(policy, goal, crowd, PLENTY, short.history, short.workers)
    assert raised.stop.reason in ("complete", "agreed")
    assert raised.repeats == 0


@both
def test_a_task_that_everyone_leaves_blank_does_not_hold_up_the_rest(policy):
    crowd = crowd_of(30)
    stop, history = run_with_blanks(policy, goal_for(crowd), crowd, lambda a: a.task != 7)
    assert stop.reason in ("complete", "agreed")
    assert np.delete(history.answers.per_task(), 7).min() >= 4
    assert policy is doubling or stop.unsettled == (7,)


@both
def test_a_crowd_that_leaves_everything_blank_stalls(policy):
    crowd = crowd_of(30)
    stop, _ = run_with_blanks(policy, goal_for(crowd), crowd, lambda a: a.task < 0)
    assert stop.reason == "stalled"


def test_an_excluded_workers_answers_are_bought_again_from_others():
    crowd = crowd_of(12)
    goal = goal_for(crowd)
    first = run_policy(fixed, goal, crowd, PLENTY)
    history = keeping(first.history, first.history.answers.worker != 0)
    again = run_policy(fixed, goal, crowd, PLENTY, history, first.workers)
    assert again.bought == first.history.answers.per_worker()[0]
    assert set(again.history.answers.per_task()) == {5}
    assert again.history.answers.per_worker()[0] == 0


@both
def test_appended_tasks_catch_up(policy):
    crowd = crowd_of(40, 210)
    goal = goal_for(crowd)
    first = run_policy(policy, replace(goal, n_tasks=200, gold=goal.gold[:200]), crowd, PLENTY)
    history = replace(first.history, answers=replace(first.history.answers, n_tasks=210))
    again = run_policy(policy, goal, crowd, PLENTY, history, first.workers)
    counts = again.history.answers.per_task()
    assert again.stop.reason == first.stop.reason
    assert counts[200:].min() >= counts[:200].min()
    assert again.spent < first.spent / 5


@pytest.mark.parametrize("n_workers", [3, 40])
def test_imported_answers_count_and_are_not_repeated(n_workers):
    crowd = crowd_of(n_workers)
    earlier = run_policy(fixed, goal_for(crowd, redundancy=2), crowd, PLENTY)
    imported = np.full(400, IMPORTED, np.int32)
    history = replace(earlier.history, rounds=(), round_of=imported, batch_of=imported)
    goal = goal_for(crowd, redundancy=3)
    outcome = run_policy(fixed, goal, crowd, PLENTY, history, earlier.workers)
    assert (outcome.stop.reason, outcome.bought) == ("complete", 200)
