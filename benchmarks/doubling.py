"""The doubling search on simulated spammer-hammer crowds, and the choice of its constant."""

from collections import Counter
from math import log2
from unittest.mock import patch

import numpy as np

from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy import doubling
from turkorch.policy.decisions import Goal
from turkorch.simulation.crowds import invent_truth, spammer_hammer
from turkorch.simulation.memory import run_policy

TASKS, CLASSES, TARGET, SEEDS = 1000, 4, 0.05, 20
CROWDS = [(0.1, 200), (0.3, 200), (0.6, 200), (0.3, 40), (0.3, 5000)]
SIZINGS = [0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 1.0]


def search(q, n_workers, seed):
    truth = invent_truth(TASKS, CLASSES, seed=seed)
    goal = Goal(TASKS, CLASSES, TARGET, 20, (1,), np.full(TASKS, UNKNOWN, np.int32), seed)
    crowd = spammer_hammer(truth, CLASSES, n_workers, q, seed)
    outcome = run_policy(doubling.doubling, goal, crowd, 10**9)
    return outcome, np.mean(infer(outcome.history.answers).labels != truth)


def row(q, n_workers):
    outcomes, errors = zip(*(search(q, n_workers, seed) for seed in range(SEEDS)), strict=True)
    stops = [outcome.stop for outcome in outcomes]
    steps = Counter(round(-log2(stop.reading.assumed_q)) for stop in stops)
    bought = sum(outcome.bought for outcome in outcomes)
    cells = [
        doubling.SIZING,
        q,
        f"{n_workers:,}",
        sum(stop.reason == "agreed" for stop in stops),
        sum(error <= TARGET for error in errors),
        f"{max(errors):.1%}",
        f"{bought / TASKS / SEEDS:.1f}",
        f"{sum(outcome.repeats for outcome in outcomes) / bought:.1%}",
        ", ".join(f"{step} ({count})" for step, count in sorted(steps.items())),
        f"{np.mean([stop.reading.estimated_q for stop in stops]):.2f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    print(
        "| c | q | Workers | Agreed | Target met | Worst error | Answers a task | Repeats "
        "| Last step (runs) | Estimated q |"
    )
    print("|---" * 10 + "|")
    for q, n_workers in CROWDS:
        row(q, n_workers)
    for sizing in SIZINGS:
        with patch.object(doubling, "SIZING", sizing):
            row(0.3, 200)


if __name__ == "__main__":
    main()
