"""Ranking the workers by what a settled task costs with them, and forming them into crews."""

import math
from dataclasses import dataclass

import numpy as np

from turkorch.inference.answers import Floats, Mask
from turkorch.policy.decisions import Audience, Goal
from turkorch.policy.targeted.roster import NO_POOL, Roster
from turkorch.policy.targeted.skills import Skills, evidence

MAX_AUDIENCES = 12  # in a round
MAX_CREWS = 60
USELESS_SKILL = 0.1
MAX_MISSED = 2  # invitations in a row, after which a worker is taken to have left
POOR_TURNOUT = 0.25  # below it, work goes to newcomers rather than to named workers
NO_SHOW = 0.05  # the tolerated chance that no member of a crew comes
GOOD = 3  # times the best worker's cost; the cap never forces work onto dearer ones


@dataclass(frozen=True)
class Crew:
    """Workers who share an audience. It is offered only tasks that no member has met."""

    audience: Audience
    pool: int
    hits: int  # how many it may take before a member could pass the cap
    evidence: float  # of one answer


def settling_cost(goal: Goal, skill: Floats) -> Floats:
    """Roughly the answers that a task takes from workers of this skill. It is never under one."""
    odds = math.log((goal.n_classes - 1) / goal.target_error) + 0.5
    return np.hypot(1, odds / evidence(skill, goal.n_classes).clip(1e-3))


def newcomer_skill(skills: Skills) -> Floats:
    """By pool. Good newcomers are found out and weigh more, hence the root mean square."""
    return np.sqrt(skills.prior[:NO_POOL] @ skills.grid.clip(0) ** 2)


def best_pool(goal: Goal, roster: Roster, skills: Skills, affordable: Mask) -> int | None:
    """The pool whose newcomers are the best for the money, of those that still have any."""
    cost = np.array(goal.prices).clip(1) * settling_cost(goal, newcomer_skill(skills))
    cost[~affordable | (roster.newcomers == 0)] = np.inf
    if (roster.newcomers[np.isfinite(cost)] == 1).any():
        cost[roster.newcomers < 1] = np.inf
    return int(cost.argmin()) if np.isfinite(cost).any() else None


def worker_costs(goal: Goal, roster: Roster, skill: Floats, affordable: Mask) -> Floats:
    """By worker, the price of settling a HIT's tasks; infinite for one who is not to be asked."""
    cost = np.array(goal.prices).clip(1)[roster.pool] * settling_cost(goal, skill)
    cost *= (1 + roster.missed) / roster.answered.clip(1e-3)
    usable = (roster.pool != NO_POOL) & affordable[roster.pool] & (roster.missed < MAX_MISSED)
    return np.where(usable & (skill > USELESS_SKILL), cost, np.inf)


def form_crews(goal: Goal, roster: Roster, skill: Floats, cost: Floats, total: int) -> list[Crew]:
    """The best first. `total` is the number of answers that the campaign is sure to reach.

    One worker a crew gives exact control. Crews grow when invitations go unanswered, and when a
    dozen workers could not do the work within the cap.
    """
    ranked = np.argsort(cost, kind="stable")[: np.isfinite(cost).sum()]
    if not len(ranked):
        return []
    good = int((cost <= GOOD * cost.min()).sum())
    share = goal.max_share if good * goal.max_share >= 1 else 1.5 / good
    room = np.maximum(share * total, 2 * goal.tasks_per_hit) - roster.met.sum(axis=1)
    room = room.clip(0) // goal.tasks_per_hit
    absence = np.clip(1 - roster.turnout, NO_SHOW, 1 - POOR_TURNOUT)
    size = min(math.ceil(math.log(NO_SHOW, absence)), max(good // 4, 1))
    size = max(size, math.ceil(1 / (share * MAX_AUDIENCES)))
    groups: list[list[int]] = []
    forming: dict[tuple[int, bool], list[int]] = {}
    for worker in ranked[: MAX_CREWS * size].tolist():
        members = forming.setdefault((roster.pool[worker], room[worker] > 0), [])
        if not members:
            groups.append(members)
        members.append(worker)
        if len(members) == size:
            del forming[roster.pool[worker], room[worker] > 0]
    return [
        Crew(
            Audience(frozenset(members), only=True),
            int(roster.pool[members[0]]),
            hits=int(max(room[members].min(), room[members].sum() // 2)),
            evidence=float(evidence(skill[members].mean(), goal.n_classes)),
        )
        for members in groups
    ]
