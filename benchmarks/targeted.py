"""The targeted policy on simulated and on real crowds, in memory.

python -m benchmarks.targeted [savings|hard|markets|real|speed ...] [--seeds N] [--data FOLDER]
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from benchmarks.crowds_data import DEFAULT_FOLDER, error, load
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy.decisions import Buy, Goal
from turkorch.policy.doubling import doubling
from turkorch.policy.fixed import fixed
from turkorch.policy.targeted import targeted
from turkorch.simulation import crowds
from turkorch.simulation.memory import MemoryMarket, run_policy
from turkorch.simulation.replay import replay

TASKS, PLENTY = 5000, 10**9
FIRST_SEED = 1000  # the policy's constants were chosen on other seeds
BASELINE_SEEDS, DEEPEST = 4, 80
CROWDS = {"spammer-hammer": crowds.spammer_hammer, "mixed": crowds.mixed}
SETTINGS = list(product(CROWDS, (2, 5), (0.05, 0.01)))
REAL_SETS = ("bird", "dog", "rte", "temp", "sp_amt", "face")


@dataclass(frozen=True)
class Run:
    reason: str
    answers: float  # bought, a task
    error: float
    met: bool
    rounds: int
    unfilled_rounds: int
    repeats: float
    top_share: float
    seconds: float


def goal_for(truth, n_classes, target, seed, tasks_per_hit=20):
    no_gold = np.full(len(truth), UNKNOWN, np.int32)
    return Goal(len(truth), n_classes, target, tasks_per_hit, (1,), no_gold, seed)


def run(setting, seed, change=lambda crowd: crowd, policy=targeted, **options):
    name, k, target = setting
    rare = options.get("rare")
    prior = rare and [rare, *[(1 - rare) / (k - 1)] * (k - 1)]
    truth = crowds.invent_truth(options.get("tasks", TASKS), k, prior, FIRST_SEED + seed)
    crowd = change(CROWDS[name](truth, k, options.get("workers", 200), seed=FIRST_SEED + seed))
    started = time.process_time()
    outcome = run_policy(policy, goal_for(truth, k, target, seed), crowd, PLENTY)
    seconds = time.process_time() - started
    answers, rounds = outcome.history.answers, outcome.history.rounds
    wrong = error(infer(answers, "auto").labels, truth)
    return Run(
        outcome.stop.reason,
        outcome.bought / len(truth),
        wrong,
        wrong <= target,
        len(rounds),
        sum(r.filled.sum() < sum(b.assignments for b in r.order.batches) for r in rounds),
        outcome.repeats / outcome.bought,
        answers.per_worker().max() / len(answers),
        seconds,
    )


def mean(runs, field):
    return np.mean([getattr(one, field) for one in runs])


def most(runs, field):
    return max(getattr(one, field) for one in runs)


def reasons(runs):
    return ", ".join(f"{why} {n}" for why, n in Counter(one.reason for one in runs).most_common())


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def best_redundancy(setting, method):
    """The answers a task, fractions allowed, at which the mean error falls to the target."""
    name, k, target = setting
    bought = []
    for seed in range(FIRST_SEED, FIRST_SEED + BASELINE_SEEDS):
        truth = crowds.invent_truth(TASKS, k, seed=seed)
        goal = replace(goal_for(truth, k, target, seed), redundancy=DEEPEST)
        answers = run_policy(fixed, goal, CROWDS[name](truth, k, seed=seed), PLENTY).history.answers
        order = np.lexsort((np.random.default_rng(seed).random(len(answers)), answers.task))
        nth = np.arange(len(order)) - np.searchsorted(answers.task[order], answers.task[order])
        bought.append((answers.select(order), nth, truth))
    before = 1.0
    for level in range(1, DEEPEST + 1):
        now = np.mean([error(infer(a.select(n < level), method).labels, t) for a, n, t in bought])
        if now <= target:
            return level - np.log(target / now) / np.log(before / now)
        before = now
    return DEEPEST


def savings(options):
    header(
        *("Crowd", "K", "Target", "Targeted", "Fixed, Dawid-Skene", "Fixed, majority", "Doubling"),
        *("Target met", "Worst error", "Most rounds", "Stops"),
    )
    ratios, everything = [], []
    for setting in SETTINGS:
        runs = [run(setting, seed) for seed in range(options.seeds)]
        others = [
            best_redundancy(setting, "dawid-skene"),
            best_redundancy(setting, "majority"),
            mean(
                [run(setting, seed, policy=doubling) for seed in range(BASELINE_SEEDS)], "answers"
            ),
        ]
        ratios.append(np.array(others) / mean(runs, "answers"))
        everything += runs
        row(
            *(*setting[:2], f"{setting[2]:.0%}", f"{mean(runs, 'answers'):.2f}"),
            *(f"{other:.1f}" for other in others),
            *(f"{sum(one.met for one in runs)} of {len(runs)}", f"{most(runs, 'error'):.2%}"),
            *(most(runs, "rounds"), reasons(runs)),
        )
    times = (f"{ratio:.1f} times" for ratio in np.exp(np.log(ratios).mean(axis=0)))
    row("Geometric mean, over targeted", "", "", "", *times, "", "", "", "")
    print(f"\nLargest share of one worker: {most(everything, 'top_share'):.1%}.", end=" ")
    print(f"Most repeats: {most(everything, 'repeats'):.1%}.")


def hard(options):
    cases = {
        "Ring: 30% of the workers, wrong on 30%": {"change": crowds.with_ring},
        "Ring: 44%, wrong on 30%": {"change": lambda c: crowds.with_ring(c, 0.44)},
        "Ring: 20%, wrong on 10%": {"change": lambda c: crowds.with_ring(c, 0.2, 0.1)},
        "Half turn careless after 200 tasks": {
            "change": lambda c: crowds.with_carelessness(c, 0.5, 200)
        },
        "Unequal difficulty": {"change": crowds.with_difficulty},
        "One class at 2%": {"rare": 0.02},
        "All wrong together on 10%": {"change": crowds.with_shared_errors},
    }
    header("Case", "Runs", "Target met", "Missed, yet agreed", "Answers a task", "Rounds", "Stops")
    for name, case in cases.items():
        runs = [run(s, seed, **case) for s in SETTINGS for seed in range(options.seeds)]
        row(
            *(name, len(runs), sum(one.met for one in runs)),
            sum(one.reason == "agreed" and not one.met for one in runs),
            f"{mean(runs, 'answers'):.2f}",
            *(f"{mean(runs, 'rounds'):.1f}, at most {most(runs, 'rounds')}", reasons(runs)),
        )


def markets(options):
    def team(*skills):
        return lambda c: crowds.from_skills(c.truth, c.n_classes, skills, c.seed)

    cases = {
        "50 tasks": {"tasks": 50},
        "200 tasks": {"tasks": 200},
        "1,000 tasks": {"tasks": 1000},
        "1,000 tasks, a team of three": {"tasks": 1000, "change": team(0.95, 0.9, 0.8)},
        "Half come in any round": {"change": lambda c: replace(c, attendance=0.5)},
        "Half never return": {"change": lambda c: crowds.with_turnover(c, share=0.5)},
        "Nobody returns": {"change": crowds.with_turnover, "workers": 5000},
    }
    header(
        *("Case", "Answers a task", "Target met", "Rounds", "Not filled", "Most repeats"),
        *("Largest share", "Stops"),
    )
    for name, case in cases.items():
        runs = [run(("mixed", 4, 0.05), seed, **case) for seed in range(options.seeds)]
        row(
            *(name, f"{mean(runs, 'answers'):.2f}", f"{sum(r.met for r in runs)} of {len(runs)}"),
            *(f"{mean(runs, 'rounds'):.1f}", f"{mean(runs, 'unfilled_rounds'):.1f}"),
            *(f"{most(runs, 'repeats'):.1%}", f"{most(runs, 'top_share'):.0%}", reasons(runs)),
        )


class RecordedMarket(MemoryMarket):
    """A purchase reveals an unused recorded answer to its one task, whoever was asked for it."""

    def __init__(self, goal, recorded, truth, budget):
        super().__init__(goal, replay(recorded, truth), budget)
        self.unused = [[] for _ in range(goal.n_tasks)]
        for index in np.random.default_rng(goal.seed).permutation(len(recorded)):
            self.unused[recorded.task[index]].append(recorded.worker[index])

    def assignments(self, batches):
        for index, batch in enumerate(batches):
            unused = self.unused[batch.tasks[0]]
            for _ in range(min(batch.assignments, len(unused))):
                yield index, unused.pop(), 0


def real(options):
    header("Set", "All answers", "Targeted, half at most", "Share used", "A random half")
    table = []
    for name in REAL_SETS:
        recorded, truth = load(options.data, name)
        results = []
        for seed in range(options.seeds):
            goal = goal_for(truth, recorded.n_classes, 0.001, seed, tasks_per_hit=1)
            market = RecordedMarket(goal, recorded, truth, len(recorded) // 2)
            while isinstance(decision := targeted(goal, market.history), Buy):
                market.fill(decision)
            half = recorded.select(np.random.default_rng(seed).permutation(len(recorded)) % 2 == 0)
            ours, chance = (error(infer(a).labels, truth) for a in (market.history.answers, half))
            results.append((ours, market.bought / len(recorded), chance))
        table.append((error(infer(recorded).labels, truth), *np.mean(results, axis=0)))
        row(name, *(f"{value:.1%}" for value in table[-1]))
    row("Mean", *(f"{value:.1%}" for value in np.mean(table, axis=0)))


def speed(_options):
    header("Tasks", "CPU seconds a campaign", "Over the doubling search", "Answers a task", "Error")
    for tasks in (5000, 20_000, 100_000):
        ours, peer = (
            run(("mixed", 4, 0.03), 0, policy=p, tasks=tasks) for p in (targeted, doubling)
        )
        row(
            *(f"{tasks:,}", f"{ours.seconds:.2f}", f"{ours.seconds / peer.seconds:.2f}"),
            *(f"{ours.answers:.2f}", f"{ours.error:.1%}"),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (savings, hard, markets, real, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--data", default=DEFAULT_FOLDER)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
