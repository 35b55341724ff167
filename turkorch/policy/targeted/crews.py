"""Ranking the workers by what a settled task costs with them, and forming them into crews."""

import math
from dataclasses import dataclass

import numpy as np

from turkorch.inference.answers import Floats, Mask
from turkorch.policy.decisions import Audience, Goal
from turkorch.policy.targeted.roster import NO_POOL, Roster
from turkorch.policy.targeted.skills import Skills, evidence

MAX_HIRED = 11  # crews in a round: with the newcomers, a dozen audiences
FEWEST_CREWS, MAX_CREWS = 6, 60
USELESS_SKILL = 0.1
MAX_MISSED = 2  # invitations in a row, after which a worker is taken to have left
POOR_TURNOUT = 0.3  # below it, work goes to newcomers rather than to named workers
NO_SHOW = 0.05  # the tolerated chance that no member of a crew comes
LEAST_CAP = 3  # HITs that a worker may do, however small the campaign
SLACK = 1.3  # times an equal share, where the good workers are too few for the cap
SHARED_ROOM = 1.8  # times one member's, for a crew of several: one rarely takes it all
GOOD = 3  # times the best worker's cost; the cap never forces work onto dearer ones


@dataclass(frozen=True)
class Crew:
    """Workers who share an audience. It is offered only tasks that no member has met."""

    audience: Audience
    pool: int
    hits: int  # how many it may take under the cap
    evidence: float  # of one answer


def settling_cost(goal: Goal, skill: Floats) -> Floats:
    """Roughly the answers that a task takes from workers of this skill. It is never under one."""
    odds = math.log((goal.n_classes - 1) / goal.target_error) + 0.5
    return np.asarray(np.hypot(1, odds / evidence(skill, goal.n_classes).clip(1e-3)))


def newcomer_skill(skills: Skills) -> Floats:
    """By pool. Good newcomers are found out and weigh more, hence the root mean square."""
    return np.asarray(np.sqrt(skills.prior[:NO_POOL] @ skills.grid.clip(0) ** 2))


def newcomer_costs(goal: Goal, skills: Skills) -> Floats:
    """By pool, the price of settling a HIT's tasks with newcomers."""
    return np.asarray(np.array(goal.prices).clip(1) * settling_cost(goal, newcomer_skill(skills)))


def best_pool(goal: Goal, roster: Roster, skills: Skills, affordable: Mask) -> int | None:
    """The pool whose newcomers are the best for the money, of those that still have any."""
    cost = newcomer_costs(goal, skills)
    cost[~affordable | (roster.newcomers == 0)] = np.inf
    if (roster.newcomers[np.isfinite(cost)] == 1).any():
        cost[roster.newcomers < 1] = np.inf
    return int(cost.argmin()) if np.isfinite(cost).any() else None


def worker_costs(goal: Goal, roster: Roster, skill: Floats) -> Floats:
    """By worker, the price of settling a HIT's tasks; infinite for one who is not to be asked."""
    cost = np.array(goal.prices).clip(1)[roster.pool] * settling_cost(goal, skill)
    cost *= (1 + roster.missed) / roster.answered.clip(1e-3)
    usable = (roster.pool != NO_POOL) & (roster.missed < MAX_MISSED)
    return np.where(usable & (skill > USELESS_SKILL), cost, np.inf)


def good_workers(cost: Floats) -> Mask:
    return np.asarray(np.isfinite(cost) & (cost <= GOOD * cost.min(initial=np.inf)))


def room(goal: Goal, roster: Roster, cap: float) -> Floats:
    """By worker, the HITs still allowed under a cap on one worker's answers."""
    left = max(cap, LEAST_CAP * goal.tasks_per_hit) - roster.met.sum(axis=1)
    return np.asarray(left.clip(0) // goal.tasks_per_hit)


def form_crews(
    goal: Goal, roster: Roster, skill: Floats, cost: Floats, share: float, total: int
) -> list[Crew]:
    """The best first, each member within a share of the answers that the campaign will reach.

    One worker a crew gives exact control. Crews grow when invitations go unanswered, and when a
    dozen workers could not do the work within their share.
    """
    ranked = np.argsort(cost, kind="stable")[: np.isfinite(cost).sum()]
    hits = room(goal, roster, share * total)
    size = math.ceil(math.log(NO_SHOW, np.clip(roster.absence, NO_SHOW, 1 - POOR_TURNOUT)))
    size = min(size, int(good_workers(cost).sum()) // FEWEST_CREWS)
    needed = math.ceil(1 / (share * MAX_HIRED))
    size = max(size, needed)
    groups: list[list[int]] = []
    forming: dict[tuple[int, bool], list[int]] = {}
    for worker in ranked[: MAX_CREWS * size].tolist():
        members = forming.setdefault((roster.pool[worker], hits[worker] > 0), [])
        if not members:
            groups.append(members)
        members.append(worker)
        if len(members) == size:
            del forming[roster.pool[worker], hits[worker] > 0]
    return [
        Crew(
            Audience(frozenset(members), only=True),
            int(roster.pool[members[0]]),
            hits=int(hits[members].mean() * min(max(needed, SHARED_ROOM), len(members))),
            evidence=float(evidence(skill[members].mean(), goal.n_classes)),
        )
        for members in groups
    ]
