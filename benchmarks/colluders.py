"""Rings of several kinds, planted in a crowd's answers."""

from dataclasses import replace

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, tally

# What differs from a single ring that always copies one answer, which is wrong on 30% of the tasks.
RINGS = {
    "shared answer, wrong on 30%": {},
    "shared answer, wrong on 10%": {"wrong": 0.1},
    "shared answer, always wrong": {"wrong": 1},
    "copied 80% of the time, else a guess": {"copied": 0.8},
    "copied 80% of the time, else honest": {"copied": 0.8, "honest_otherwise": True},
    "honest, but for a shared wrong answer on 30%": {"copied": 0, "honest_otherwise": True},
    "one class forced on 30%": {"forced": "first"},
    "always one class": {"wrong": 1, "forced": "first"},
    "shared random answers": {"wrong": 1, "forced": "random"},
    "three rings": {"rings": 3},
}


def ask(crowd, per_task, seed=0):
    """Each task answered by `per_task` workers, drawn at random."""
    rng, n_tasks = np.random.default_rng(seed), len(crowd.truth)
    worker = np.concatenate([rng.choice(crowd.n_workers, per_task, False) for _ in range(n_tasks)])
    task, worker = np.arange(n_tasks, dtype=np.int32).repeat(per_task), worker.astype(np.int32)
    label = crowd.answer(worker, task).astype(np.int32)
    return Answers(task, worker, label, n_tasks, crowd.n_workers, crowd.n_classes)


def plant(
    answers, truth, share, seed=0, wrong=0.3, copied=1, honest_otherwise=False, forced=None, rings=1
):
    """The answers with a share of the workers turned colluders, and a mask of those workers.

    With `copied` = 0 a ring copies its answer only where that is wrong.
    """
    rng, k, task = np.random.default_rng([seed, 1]), answers.n_classes, answers.task
    truth = np.where(truth == UNKNOWN, tally(answers).argmax(axis=1), truth)
    rank = rng.permutation(answers.n_workers)
    member, shape = rank < round(share * answers.n_workers), (rings, answers.n_tasks)
    spoiled = {
        None: (truth + rng.integers(1, k, shape)) % k,
        "first": 0,
        "random": rng.integers(k, size=shape),
    }[forced]
    shared = np.where(rng.random(shape) < wrong, spoiled, truth)[rank[answers.worker] % rings, task]
    copies = rng.random(len(answers)) < copied if copied else shared != truth[task]
    otherwise = answers.label if honest_otherwise else rng.integers(k, size=len(answers))
    label = np.where(member[answers.worker], np.where(copies, shared, otherwise), answers.label)
    return replace(answers, label=label.astype(np.int32)), member


def named(rings, n_workers):
    """A mask of the workers in these rings."""
    return np.isin(np.arange(n_workers), [worker for ring in rings for worker in ring.workers])
