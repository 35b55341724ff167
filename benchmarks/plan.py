"""How often the forecast's 90% ranges hold the outcome of a simulated campaign at full size."""

import time
from collections import defaultdict
from functools import partial
from itertools import count
from unittest.mock import patch

import numpy as np

from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy.catalog import POLICIES
from turkorch.policy.decisions import Goal
from turkorch.simulation import forecast
from turkorch.simulation.crowds import invent_truth, mixed, spammer_hammer
from turkorch.simulation.memory import MemoryMarket, run_policy

PRICE, TASKS_PER_HIT = 48, 20
# The crowd, the classes, the target, and the budget in answers a task.
SETTINGS = [
    (mixed, 5, 0.03, 50),
    (mixed, 2, 0.05, 50),
    (mixed, 3, 0.01, 2),
    (spammer_hammer, 4, 0.05, 50),
]
# Tasks, forecasts a setting, outcomes a forecast, and whether the pilot's answers are known.
GROUPS = [
    (500, 2, 5, False),
    (2000, 3, 1, True),
    (20_000, 2, 3, False),
    (20_000, 2, 1, True),
    (200_000, 1, 2, False),
]
FIGURES = ("cost", "error", "rounds", "answers")


def crowd_of(kind, n_tasks, n_classes, seed):
    return kind(invent_truth(n_tasks, n_classes, seed=seed), n_classes, seed=seed)


def held(expected, outcome, start, truth):
    """For each figure, whether its range holds the outcome."""
    error = np.mean(infer(outcome.history.answers).labels != truth)
    rounds = len(outcome.history.rounds) - len(start.rounds)
    values = outcome.spent, error, rounds, outcome.bought
    ranges = [getattr(expected, figure) for figure in FIGURES]
    return [span.low <= value <= span.high for span, value in zip(ranges, values, strict=True)]


def measure(n_tasks, n_forecasts, n_outcomes, piloted):
    holds, seconds, seeds = defaultdict(list), [], count(n_tasks + 1000)
    for kind, n_classes, target, depth in SETTINGS * n_forecasts:
        gold = np.full(n_tasks, UNKNOWN, np.int32)
        goal = Goal(n_tasks, n_classes, target, TASKS_PER_HIT, (PRICE,), gold, next(seeds))
        budget = depth * PRICE * n_tasks // TASKS_PER_HIT
        crowds, plan = partial(crowd_of, kind, n_tasks, n_classes), None
        for _ in range(n_outcomes):
            market = MemoryMarket(goal, crowds(next(seeds)), budget)
            if piloted:
                market.fill(POLICIES["targeted"](goal, market.history))
            start = market.history
            if plan is None:
                before = time.process_time()
                plan = forecast.forecast(goal, start.budget, crowds, start)
                seconds.append(time.process_time() - before)
            for name, policy in POLICIES.items():
                outcome = run_policy(policy, goal, market.crowd, start.budget, start, market.seen)
                holds[name].append(held(plan.forecasts[name], outcome, start, market.crowd.truth))
    for name, rows in holds.items():
        shares = " | ".join(f"{share:.0%}" for share in np.mean(rows, axis=0))
        basis = "pilot" if piloted else "assumed"
        spent = f"{np.mean(seconds):.1f}, {max(seconds):.1f}"
        print(f"| {n_tasks:,} | {basis} | {name} | {len(rows)} | {shares} | {spent} |", flush=True)


def main():
    print(
        "| Tasks | Crowd | Policy | Runs | Cost | Error | Rounds | Answers | CPU s (mean, most) |"
    )
    print("|---" * 9 + "|")
    # By the processor's clock, so that a busy machine gives the same table.
    with patch.object(forecast, "monotonic", time.process_time):
        for group in GROUPS:
            measure(*group)


if __name__ == "__main__":
    main()
