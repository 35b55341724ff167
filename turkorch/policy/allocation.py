"""HITs that bring every task up to the same number of answers, from different workers.

A marketplace keeps a worker from repeating a task only within one HIT. So there are three routes.
In a large crowd repeats are rare anyway, and the HITs of a regular graph are open to all. In a
smaller one the known workers are dealt into groups, and a group gets tasks that no member has seen.
What they cannot supply goes to newcomers, in one HIT a task with several assignments.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import Answers, Mask
from turkorch.money import Cents
from turkorch.policy import turnout
from turkorch.policy.decisions import IMPORTED, MAX_ASSIGNMENTS, Audience, Batch, Goal, History
from turkorch.policy.graphs import regular_hits
from turkorch.policy.replicas import SIDES, side_of

Counts = NDArray[np.intp]

TOLERATED_REPEATS = 0.02  # of the answers bought from open HITs
# Rounds without an answer: for the likely workers, for anyone new, and for all who ever came.
LAST_CALL = 2


def top_up(goal: Goal, history: History, level: int, sided: bool = False) -> list[Batch]:
    """What brings each task to `level` answers, half from each side if `sided`, at any price.

    Empty when the level is reached, or when the crowd has no more to give.
    """
    answers = history.answers
    have = answers.per_task()
    need = np.maximum(level - have, 0)
    idle = turnout.idle_rounds(history)
    if not need.any() or idle > LAST_CALL:
        return []
    if idle and turnout.is_exhausted(goal, history, need > 0):
        return []
    rng = np.random.default_rng([goal.seed % 2**32, len(history.rounds)])
    returns, pairs = turnout.meetings(history)
    same_worker = 1 / goal.crowd_size if goal.crowd_size else (returns + 1) / (pairs + 1)
    repeats = same_worker * np.average(have + (need - 1) / 2, weights=need)
    if pairs and repeats <= TOLERATED_REPEATS and idle < LAST_CALL:
        return _for_anyone(goal, need, rng)
    batches = []
    if idle < LAST_CALL:
        workers = _workers_to_name(history, they_return=bool(returns or goal.crowd_size))
        batches = _for_groups(goal, answers, workers, level, SIDES, rng) if sided else []
        batches = batches or _for_groups(goal, answers, workers, level, 1, rng)
        batches += _for_newcomers(goal, history, need, batches, rng)
    return batches or _for_groups(goal, answers, turnout.known_workers(history), level, 1, rng)


def within_budget(goal: Goal, history: History, batches: Sequence[Batch]) -> list[Batch]:
    """As much of a round as the budget covers, for the tasks with the fewest answers first."""
    if price_of(goal, batches) <= history.budget:
        return list(batches)
    counts = history.answers.per_task()
    seats = []  # for each assignment: the answers that its tasks have before it, and its batch
    for index, batch in enumerate(batches):
        tasks = list(batch.tasks)
        before = counts[tasks].mean()
        seats += [(before + seat, index) for seat in range(batch.assignments)]
        counts[tasks] += batch.assignments
    kept, left = [0] * len(batches), history.budget
    for _, index in sorted(seats):
        if (price := goal.prices[batches[index].pool]) <= left:
            kept[index] += 1
            left -= price
    return [replace(batch, assignments=n) for batch, n in zip(batches, kept, strict=True) if n]


def price_of(goal: Goal, batches: Sequence[Batch]) -> Cents:
    return sum(goal.prices[batch.pool] * batch.assignments for batch in batches)


def _for_anyone(goal: Goal, need: Counts, rng: np.random.Generator) -> list[Batch]:
    """One regular graph if all tasks need the same; otherwise one for each band of need."""
    bands = pairwise([*np.unique(need[need > 0])[::-1].tolist(), 0])
    return [
        Batch(hit)
        for high, low in bands
        for hit in regular_hits(np.flatnonzero(need >= high), high - low, goal.tasks_per_hit, rng)
    ]


def _workers_to_name(history: History, they_return: bool) -> Mask:
    """Those who can be expected to come when a HIT is kept for them."""
    if turnout.idle_rounds(history) and any(
        batch.audience.only for batch in history.rounds[-1].order.batches
    ):
        return np.zeros(history.answers.n_workers, dtype=bool)
    if turnout.newcomers_are_scarce(history):
        likely = turnout.known_workers(history)
    else:
        likely = (turnout.last_seen(history) != IMPORTED) & they_return
    return likely & ~turnout.absent_workers(history)


def _for_groups(
    goal: Goal, answers: Answers, workers: Mask, level: int, sides: int, rng: np.random.Generator
) -> list[Batch]:
    """With as many groups as answers wanted, a task has an unspoiled group for each one missing."""
    have = answers.per_task()
    everyone = np.arange(answers.n_workers, dtype=np.int32)
    side = side_of(everyone) if sides > 1 else np.zeros_like(everyone)
    busiest_first = np.argsort(-answers.per_worker(), kind="stable")
    by_side = []
    for this in range(sides):
        own = answers.select(side[answers.worker] == this)
        # A task with no answers needs no names: anyone may take its one HIT.
        need = np.minimum(level // sides - own.per_task(), level - have) * (have > 0)
        members = busiest_first[(workers & (side == this))[busiest_first]]
        n_groups = min(len(members), level // sides)
        group_of = np.full(answers.n_workers, n_groups)
        group_of[members] = np.arange(len(members)) % max(n_groups, 1)
        seen = np.zeros((n_groups + 1, goal.n_tasks), dtype=bool)
        seen[group_of[own.worker], own.task] = True
        batches = []
        for group in np.argsort(seen[:-1].sum(axis=1), kind="stable"):
            tasks = np.flatnonzero((need > 0) & ~seen[group])
            need[tasks] -= 1
            audience = Audience(frozenset(np.flatnonzero(group_of == group).tolist()), only=True)
            hits = regular_hits(tasks, 1, goal.tasks_per_hit, rng)
            batches += [Batch(hit, audience=audience) for hit in hits]
        by_side.append(batches)
    return [batch for batch in chain(*zip_longest(*by_side)) if batch]


def _for_newcomers(
    goal: Goal, history: History, need: Counts, placed: list[Batch], rng: np.random.Generator
) -> list[Batch]:
    """What the batches already `placed` leave wanting, for workers new to all of those tasks."""
    answers = history.answers
    covered = np.fromiter(chain.from_iterable(batch.tasks for batch in placed), dtype=np.intp)
    need = need - np.bincount(covered, minlength=goal.n_tasks)
    fresh = answers.per_task() == 0
    # Those who are no longer heard, having been excluded or left everything blank, stay out too.
    silent = answers.per_worker() == 0
    spoiled = turnout.known_workers(history) & (
        answers.select(need[answers.task] > 0).per_worker() > 0
    )
    wanting = set(np.flatnonzero(need > 0).tolist())
    for audience in {batch.audience for batch in placed if not wanting.isdisjoint(batch.tasks)}:
        spoiled[list(audience.workers)] = True
    batches = []
    for tasks, barred in ((fresh, silent), (~fresh, silent | spoiled)):
        audience = Audience(frozenset(np.flatnonzero(barred).tolist()))
        seats = goal.crowd_size - int(barred.sum()) if goal.crowd_size else MAX_ASSIGNMENTS
        wanted = np.minimum(need, min(seats, MAX_ASSIGNMENTS)) * tasks
        for assignments in np.unique(wanted[wanted > 0]).tolist():
            hits = regular_hits(np.flatnonzero(wanted == assignments), 1, goal.tasks_per_hit, rng)
            batches += [Batch(hit, assignments, audience) for hit in hits]
    return batches
