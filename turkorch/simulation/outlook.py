"""Forecast curves of error against cost, for a crowd fitted to the answers so far."""

from dataclasses import dataclass, replace

import numpy as np

from turkorch.money import Cents
from turkorch.policy.decisions import Goal, History, Policy
from turkorch.policy.fixed import fixed
from turkorch.policy.targeted import targeted
from turkorch.simulation.fitted import FittedCrowds, shows_the_crowd
from turkorch.simulation.trials import Scenario

REDUNDANCIES = (1, 2, 3, 5, 7, 10, 15)
FURTHER_ANSWERS = (0, 0.3, 1, 3)  # a task
TRIALS = 2
TRIAL_WORK = 20_000  # in simulated answers
POINT = 0.01
OUT_OF_REACH = 1e-4  # a target at which the policy buys whatever helps


@dataclass(frozen=True)
class Point:
    cost: Cents
    answers_a_task: float
    error: float  # forecast, never measured


@dataclass(frozen=True)
class Outlook:
    fixed: tuple[Point, ...]  # had the campaign been run at a fixed redundancy, from the start
    onward: tuple[Point, ...]  # going on with the targeted policy: what is added, starting at none
    step: float  # one point of error, or half of the present error if that is less
    price_of_step: Cents | None  # None if going on is not forecast to get that far
    error_floor: float  # that no answers from this crowd are forecast to mend


def outlook(goal: Goal, history: History, measured_error: float | None = None) -> Outlook | None:
    """None until the answers show the crowd. An audit's `measured_error` anchors both curves."""
    if not shows_the_crowd(goal, history):
        return None
    crowds = FittedCrowds(goal, history, measured_error)
    baseline = []
    for level in REDUNDANCIES:
        afresh = Scenario(replace(goal, redundancy=level), crowds.afresh, None, crowds.error_floor)
        baseline.append(_point(afresh, fixed, level, afresh.tasks_within(TRIAL_WORK, level)))
        if baseline[-1].answers_a_task < level:  # the crowd has no more workers
            break
    going_on = Scenario(
        replace(goal, target_error=OUT_OF_REACH), crowds, history, crowds.error_floor
    )
    size = going_on.tasks_within(TRIAL_WORK, 1)
    onward = _falling([_point(going_on, targeted, more, size) for more in FURTHER_ANSWERS])
    step = min(POINT, onward[0].error / 2)
    price = None
    if step and onward[-1].error <= (wanted := onward[0].error - step):
        rising = onward[::-1]
        price = round(np.interp(wanted, [p.error for p in rising], [p.cost for p in rising]))
    return Outlook(_falling(baseline), onward, step, price, crowds.error_floor)


def _point(scenario: Scenario, policy: Policy, answers_a_task: float, size: int) -> Point:
    budget = scenario.money_for(answers_a_task)
    trials = [scenario.trial(policy, budget, size, number) for number in range(TRIALS)]
    cost, answers, error = np.mean([(t.cost, t.answers, t.error) for t in trials], axis=0).tolist()
    return Point(round(cost), round(answers / scenario.goal.n_tasks, 2), error)


def _falling(points: list[Point]) -> tuple[Point, ...]:
    """Each point that costs more than the last. More answers do no harm, except by chance."""
    kept = points[:1]
    for point in points[1:]:
        if point.cost > kept[-1].cost:
            kept.append(replace(point, error=min(point.error, kept[-1].error)))
    return tuple(kept)
