"""Screening newcomers: several of them do the same HIT, so each is measured against the others."""

import math

import numpy as np

from turkorch.inference.answers import UNKNOWN, Floats
from turkorch.money import Cents
from turkorch.policy.decisions import Audience, Goal
from turkorch.policy.targeted.camps import favoured
from turkorch.policy.targeted.crews import newcomer_costs, settling_cost
from turkorch.policy.targeted.orders import Order, Tasks
from turkorch.policy.targeted.roster import Roster
from turkorch.policy.targeted.skills import SPELL, Skills

SEATS = 7  # assignments of a pilot HIT
FEWEST_SEATS = 3  # two workers who disagree cannot be told apart
SCREENED = 14  # answers in a screening round, for each square root of the tasks to be done
GOLD_SHARE = 0.25
WITNESSES = 9
WITNESSED = 0.15  # of the tasks of a trial
PAYBACK = 2  # a short screening misjudges workers, so it must promise more than it costs


def pools_worth_screening(
    goal: Goal, roster: Roster, skills: Skills, cost: Floats, work: int
) -> list[int]:
    """Those where a newcomer may be expected to repay a screening, on `work` tasks to come."""
    prices = np.array(goal.prices).clip(1)
    places = math.ceil(1 / goal.max_share)
    unscreened = newcomer_costs(goal, skills).min()
    last_hired = min(np.sort(cost)[places - 1] if len(cost) >= places else np.inf, unscreened)
    saving = (last_hired - np.outer(prices, settling_cost(goal, skills.grid))).clip(0)
    gain = (skills.prior[: len(prices)] * saving).sum(axis=1) * work / places
    worthwhile = gain > PAYBACK * max(SPELL, goal.tasks_per_hit) * prices
    return [int(pool) for pool in np.flatnonzero(worthwhile & (roster.newcomers == 1))]


def screen(
    order: Order, roster: Roster, pools: list[int], tasks: Tasks, work: int, money: Cents
) -> None:
    """Order a screening on the first of these tasks, and some gold, if `money` covers one."""
    goal = order.goal
    size = min(goal.tasks_per_hit, goal.n_tasks)
    gold = order.rng.permutation(np.flatnonzero(goal.gold != UNKNOWN))
    for index, pool in enumerate(pools):
        assignments = SCREENED * math.sqrt(work / len(pools)) / size * roster.novelty
        if roster.unseen is not None:
            assignments = min(assignments, 3 * roster.unseen * max(SPELL / size, 1))
        # A short HIT measures nobody, however many do it, so its answers are better spread.
        seats = max(min(SEATS, round(assignments), goal.tasks_per_hit), FEWEST_SEATS)
        seats = min(seats, _likely_to_come(roster.unseen))
        affordable = money // len(pools) // goal.prices[pool] if goal.prices[pool] else math.inf
        if affordable < min(seats, FEWEST_SEATS):
            continue
        seats = int(min(seats, affordable))
        hits = int(min(max(round(assignments / seats), 1), affordable // seats))
        # The same worker may qualify for several pools, so these do not share tasks.
        known = gold[index :: len(pools)][: int(GOLD_SHARE * hits * size)]
        asked = np.concatenate([known, tasks[index :: len(pools)]])[: hits * size]
        order.post(asked, seats, roster.audience_of_newcomers(), pool)


def call_witnesses(
    order: Order, roster: Roster, skills: Skills, cost: Floats, tasks: Tasks, money: Cents
) -> None:
    """The best of the workers who are out of favour do a few of the favourites' fresh tasks.

    If the favourites are a ring, these are the honest, and they will dissent together.
    """
    ranked = np.argsort(cost, kind="stable")[: np.isfinite(cost).sum()]
    ranked = ranked[~favoured(skills)[ranked]]
    if len(ranked) < 2:
        return
    pool = int(roster.pool[ranked[0]])
    witnesses = ranked[roster.pool[ranked] == pool][:WITNESSES]
    seats = _likely_to_come(len(witnesses))
    size = order.goal.tasks_per_hit
    hits = math.ceil(np.clip(len(tasks) * WITNESSED, SPELL, 2 * SPELL) / size)
    if hits * seats * order.goal.prices[pool] <= money:
        order.post(tasks[: hits * size], seats, Audience(frozenset(witnesses.tolist()), True), pool)


def _likely_to_come(workers: int | None) -> int:
    """A HIT that needs every one of them would wait for the slowest."""
    return SEATS if workers is None else max(min(workers, FEWEST_SEATS), workers * 2 // 3)
