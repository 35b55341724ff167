"""Simulated crowds: what each worker answers, and how the workers turn up.

An answer depends only on the seed, the worker and the task, so it is the same in memory and on the
market, in any order, and after a restart. Each `with_` function returns a changed copy of a crowd.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from turkorch.inference.answers import Codes, Floats, Mask

FOREVER = np.iinfo(np.int32).max
SECONDS_A_TASK = 6.0

# Parallel arrays of workers, tasks, and how many tasks each worker has done before: the labels.
Respond = Callable[[Codes, Codes, Codes], Codes]


@dataclass(frozen=True)
class Crowd:
    truth: Codes  # by task; UNKNOWN only in a replay
    n_classes: int
    respond: Respond
    activity: Floats  # by worker, summing to 1: the chance of being the next to take a HIT
    stamina: Codes  # by worker: the HITs that it does before it leaves for good
    seconds: Floats  # by worker: the time that a task takes
    pool: Codes  # by worker: the pool that it qualifies for
    seed: int
    attendance: float = 1.0  # the chance that a worker comes at all during a round

    @property
    def n_workers(self) -> int:
        return len(self.activity)

    def answer(self, worker: ArrayLike, tasks: ArrayLike, done: ArrayLike = 0) -> Codes:
        """The labels given by one worker, or by one worker a task, after `done` earlier tasks."""
        arrays = (np.asarray(given, np.int32) for given in (worker, tasks, done))
        return self.respond(*np.broadcast_arrays(*arrays))


def invent_truth(
    n_tasks: int, n_classes: int, prior: Sequence[float] | Floats | None = None, seed: int = 0
) -> Codes:
    """True classes drawn from a prior, uniform by default."""
    return _rng(seed, 0).choice(n_classes, n_tasks, p=prior).astype(np.int32)


def spammer_hammer(
    truth: Codes, n_classes: int, n_workers: int = 200, q: float = 0.3, seed: int = 0
) -> Crowd:
    """A share q of the workers is always right, and the rest answer at random."""
    return from_skills(truth, n_classes, _some(n_workers, q, seed, 1).astype(float), seed)


def mixed(
    truth: Codes,
    n_classes: int,
    n_workers: int = 200,
    spammers: float = 0.2,
    seed: int = 0,
    skill: float = 0.75,
) -> Crowd:
    """Some workers answer at random. The rest have this mean skill; by default, Beta(6, 2)."""
    skills = _rng(seed, 2).beta(2 * skill / (1 - skill), 2, n_workers)
    return from_skills(truth, n_classes, skills * ~_some(n_workers, spammers, seed, 1), seed)


def from_skills(truth: Codes, n_classes: int, skills: ArrayLike, seed: int = 0) -> Crowd:
    """Each worker knows the answer with the chance given as its skill, and otherwise guesses."""
    skill = np.asarray(skills, float)

    def respond(worker: Codes, task: Codes, _done: Codes) -> Codes:
        knows = _uniform(seed, 1, worker, task) < skill[worker]
        return np.where(knows, truth[task], _guess(n_classes, seed, 2, worker, task))

    return assemble(truth, n_classes, len(skill), respond, seed)


def from_confusions(truth: Codes, confusions: ArrayLike, seed: int = 0) -> Crowd:
    """`confusions[w, k, j]` is the chance that worker w answers j when the truth is k."""
    matrices = np.asarray(confusions, float)

    def respond(worker: Codes, task: Codes, _done: Codes) -> Codes:
        return draw_labels(matrices[worker, truth[task]], seed, worker, task)

    return assemble(truth, matrices.shape[1], len(matrices), respond, seed)


def assemble(truth: Codes, n_classes: int, n_workers: int, respond: Respond, seed: int) -> Crowd:
    """Returning workers in one pool. As on real markets, a few of them take much of the work."""
    rng = _rng(seed, 3)
    activity = rng.lognormal(0, 0.8, n_workers)
    return Crowd(
        truth,
        n_classes,
        respond,
        activity=activity / activity.sum(),
        stamina=np.full(n_workers, FOREVER, np.int32),
        seconds=SECONDS_A_TASK * rng.lognormal(0, 0.3, n_workers),
        pool=np.zeros(n_workers, np.int32),
        seed=seed,
    )


def draw_labels(weights: Floats, seed: int, worker: Codes, task: Codes) -> Codes:
    """One label for each worker and task, in proportion to a row of weights."""
    running = weights.cumsum(axis=-1)
    point = _uniform(seed, 3, worker, task) * running[..., -1]
    return np.asarray((running <= point[..., None]).sum(axis=-1), np.int32)


def with_ring(crowd: Crowd, share: float = 0.3, error: float = 0.3) -> Crowd:
    """A share of the workers gives one shared answer, which is wrong on a share of the tasks."""
    member = _some(crowd.n_workers, share, crowd.seed, 4)
    shared = _spoiled_truth(crowd, error, 5)
    return _overridden(crowd, lambda w, t, _done, own: np.where(member[w], shared[t], own))


def with_carelessness(crowd: Crowd, share: float = 0.3, after: int = 60) -> Crowd:
    """A share of the workers answers at random once it has done `after` tasks."""
    tires = _some(crowd.n_workers, share, crowd.seed, 6)
    return _guessing(crowd, 7, lambda w, _task, done: tires[w] & (done >= after))


def with_difficulty(crowd: Crowd, mean: float = 0.2) -> Crowd:
    """Each task has its own chance of making any worker guess: mostly low, now and then high."""
    difficulty = _rng(crowd.seed, 8).beta(2 * mean, 2 * (1 - mean), len(crowd.truth))
    return _guessing(crowd, 9, lambda w, t, _done: _uniform(crowd.seed, 8, w, t) < difficulty[t])


def with_shared_errors(crowd: Crowd, share: float = 0.1) -> Crowd:
    """On a share of the tasks the whole crowd takes one wrong class for the true one."""
    shift = _spoiled_truth(crowd, share, 10) - crowd.truth
    return _overridden(crowd, lambda _w, t, _done, own: (own + shift[t]) % crowd.n_classes)


def with_turnover(crowd: Crowd, hits: int = 1, share: float = 1.0) -> Crowd:
    """A share of the workers does this many HITs and never returns."""
    leaves = _some(crowd.n_workers, share, crowd.seed, 11)
    return replace(crowd, stamina=np.where(leaves, np.int32(hits), crowd.stamina))


def pooled(*crowds: Crowd) -> Crowd:
    """Crowds with one truth and different seeds, as the pools 0, 1, ... of one crowd."""
    sizes = [crowd.n_workers for crowd in crowds]
    pool = np.repeat(np.arange(len(crowds), dtype=np.int32), sizes)
    first = np.cumsum([0, *sizes])

    def respond(worker: Codes, task: Codes, done: Codes) -> Codes:
        labels = np.empty_like(task)
        for index, crowd in enumerate(crowds):
            own = pool[worker] == index
            labels[own] = crowd.answer(worker[own] - first[index], task[own], done[own])
        return labels

    return replace(
        crowds[0],
        respond=respond,
        activity=np.concatenate([crowd.activity for crowd in crowds]) / len(crowds),
        stamina=np.concatenate([crowd.stamina for crowd in crowds]),
        seconds=np.concatenate([crowd.seconds for crowd in crowds]),
        pool=pool,
    )


def _overridden(crowd: Crowd, change: Callable[[Codes, Codes, Codes, Codes], Codes]) -> Crowd:
    return replace(crowd, respond=lambda w, t, done: change(w, t, done, crowd.respond(w, t, done)))


def _guessing(crowd: Crowd, stream: int, when: Callable[[Codes, Codes, Codes], Mask]) -> Crowd:
    def change(worker: Codes, task: Codes, done: Codes, own: Codes) -> Codes:
        guess = _guess(crowd.n_classes, crowd.seed, stream, worker, task)
        return np.where(when(worker, task, done), guess, own)

    return _overridden(crowd, change)


def _spoiled_truth(crowd: Crowd, share: float, stream: int) -> Codes:
    rng, n_tasks = _rng(crowd.seed, stream), len(crowd.truth)
    shift = rng.integers(1, crowd.n_classes, n_tasks) * (rng.random(n_tasks) < share)
    return ((crowd.truth + shift) % crowd.n_classes).astype(np.int32)


def _some(count: int, share: float, seed: int, stream: int) -> Mask:
    return _rng(seed, stream).permutation(count) < round(share * count)


def _rng(seed: int, stream: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, 0xC0FFEE])  # apart from a policy with that seed


def _guess(n_classes: int, seed: int, stream: int, worker: Codes, task: Codes) -> Codes:
    return (_uniform(seed, stream, worker, task) * n_classes).astype(np.int32)


def _uniform(seed: int, stream: int, worker: Codes, task: Codes) -> Floats:
    """A number in [0, 1) for each pair, by the SplitMix64 hash. NumPy has no keyed draw."""
    key = _rng(seed, stream).integers(2**64, dtype=np.uint64)
    with np.errstate(over="ignore"):
        bits = (worker.astype(np.uint64) << 32 | task.astype(np.uint64)) * 0x9E3779B97F4A7C15 + key
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return np.asarray(((bits ^ bits >> 31) >> 11) / 2**53)
