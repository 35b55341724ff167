"""One trial of a policy on a campaign, or on a random share of its tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import UNKNOWN, Answers, Codes, tally
from turkorch.inference.result import Inference
from turkorch.inference.spectral import spectral_start
from turkorch.inference.worker_model import fit_workers
from turkorch.policy.decisions import Buy, Goal, History, Policy, Round, StopReason
from turkorch.simulation.crowds import Crowd
from turkorch.simulation.memory import empty_history, run_policy

Crowds = Callable[[int], Crowd]  # for a seed, one crowd and truth that the campaign might meet

SEEDS_APART = 1_000_003  # so that no trial meets the very crowd of a rehearsal
CLASSES_THAT_DOUBLE_THE_TIME = 10
FEWEST_TASKS = 100


@dataclass(frozen=True)
class Trial:
    """Money and answers are what is yet to be bought, scaled in proportion to all the tasks."""

    n_tasks: int
    cost: float
    answers: float
    rounds: int
    error: float
    reason: StopReason
    piloted: bool


@dataclass(frozen=True)
class Scenario:
    goal: Goal
    crowds: Crowds
    history: History | None = None  # to go on from; its workers are each crowd's first
    error_floor: float = 0

    @property
    def unanswered_share(self) -> float:
        return float(np.mean(self.history.answers.per_task() == 0)) if self.history else 1

    def tasks_within(self, work: float, answers_a_task: float) -> int:
        """How many tasks a trial can have, for the time of `work` answers with few classes."""
        goal = self.goal
        if self.history:
            answers_a_task += len(self.history.answers) / goal.n_tasks
        weight = max(answers_a_task, 1) * (1 + goal.n_classes / CLASSES_THAT_DOUBLE_THE_TIME)
        hits = -(-max(int(work / weight), FEWEST_TASKS) // goal.tasks_per_hit)
        return min(hits * goal.tasks_per_hit, goal.n_tasks)

    def money_for(self, answers_a_task: float) -> float:
        """At the first pool's price."""
        return answers_a_task * self.goal.prices[0] * self._hits(self.goal.n_tasks)

    def trial(self, policy: Policy, budget: float, n_tasks: int, number: int) -> Trial:
        """Trials of one number meet the same crowd. `budget` is for all the tasks."""
        goal, seed = self.goal, (self.goal.seed + 1) * SEEDS_APART + number
        tasks = np.sort(np.random.default_rng(seed).choice(goal.n_tasks, n_tasks, replace=False))
        crowd = _crowd_on(self.crowds(seed), tasks)
        gold = goal.gold[tasks]
        scored = (gold == UNKNOWN) & (crowd.truth != UNKNOWN)
        gold = np.where((gold == UNKNOWN) | (crowd.truth == UNKNOWN), gold, crowd.truth)
        small = replace(goal, n_tasks=n_tasks, gold=gold, seed=seed)
        start = _history_on(self.history, tasks) if self.history else empty_history(small, 0)
        scale = self._hits(goal.n_tasks) / self._hits(n_tasks)
        outcome = run_policy(policy, small, crowd, int(budget / scale), start)
        wrong = _labels(outcome.history.answers, gold) != crowd.truth
        error = wrong[scored].sum() / max(scored.sum(), 1)
        rounds = outcome.history.rounds
        return Trial(
            n_tasks=n_tasks,
            cost=outcome.spent * scale,
            answers=outcome.bought * goal.n_tasks / n_tasks,
            rounds=len(rounds) - len(start.rounds),
            error=float(self.error_floor + (1 - self.error_floor) * error),
            reason=outcome.stop.reason,
            piloted=any(past.order.pilot for past in rounds[len(start.rounds) :]),
        )

    def _hits(self, n_tasks: int) -> int:
        return -(-n_tasks // self.goal.tasks_per_hit)


def _labels(answers: Answers, gold: Codes) -> Codes:
    """The core of `auto`, without its search for rings, which would take most of a trial."""
    if not answers.overlap(gold):
        return Inference.from_scores(tally(answers), answers, gold).labels
    fit = fit_workers(answers, gold, rival=spectral_start(answers, gold))
    return Inference.from_scores(fit.posterior, answers, gold).labels


def _crowd_on(crowd: Crowd, tasks: NDArray[np.int64]) -> Crowd:
    codes = tasks.astype(np.int32)
    return replace(
        crowd,
        truth=crowd.truth[tasks],
        respond=lambda worker, task, done: crowd.respond(worker, codes[task], done),
    )


def _history_on(history: History, tasks: NDArray[np.int64]) -> History:
    """As if the campaign had had only these tasks. Memos name tasks, so they are dropped."""
    if len(tasks) == history.answers.n_tasks:
        return history
    number = np.full(history.answers.n_tasks, UNKNOWN, np.int32)
    number[tasks] = np.arange(len(tasks))
    keep = number[history.answers.task] != UNKNOWN
    answers = history.answers.select(keep)
    round_of, batch_of = history.round_of[keep], history.batch_of[keep]
    renumbered, rounds = dict(zip(tasks.tolist(), range(len(tasks)), strict=True)), []
    for index, past in enumerate(history.rounds):
        held = [renumbered.keys() & batch.tasks for batch in past.order.batches]
        kept = np.array([bool(some) for some in held], dtype=bool)
        batches = [
            replace(batch, tasks=tuple(renumbered[task] for task in some))
            for batch, some in zip(past.order.batches, held, strict=True)
            if some
        ]
        here = round_of == index
        batch_of[here] = (kept.cumsum() - 1)[batch_of[here]]
        order = Buy(batches, pilot=past.order.pilot)
        rounds.append(Round(order, past.filled[kept], past.discounted))
    answers = replace(answers, task=number[answers.task], n_tasks=len(tasks))
    return History(answers, round_of, batch_of, rounds, history.budget)
