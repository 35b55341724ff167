"""Answers to infer from: written out, or given by a simulated crowd."""

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers


def written(rows, n_classes=2, n_tasks=0, n_workers=0):
    """From (task, worker, label) rows."""
    task, worker, label = np.array(rows, np.int32).reshape(-1, 3).T
    n_tasks = max(n_tasks, int(task.max(initial=-1)) + 1)
    n_workers = max(n_workers, int(worker.max(initial=-1)) + 1)
    return Answers(task, worker, label, n_tasks, n_workers, n_classes)


def asked(crowd, per_task, seed=0):
    """Each task answered by different workers, drawn evenly. `per_task` may differ by task."""
    rng, n_tasks = np.random.default_rng(seed), len(crowd.truth)
    most = int(np.max(per_task))
    steps = rng.integers(1, crowd.n_workers // most + 1, (n_tasks, most)).cumsum(axis=1)
    seats = (rng.integers(crowd.n_workers, size=(n_tasks, 1)) + steps) % crowd.n_workers
    task, turn = np.nonzero(np.broadcast_to(np.arange(most) < np.c_[per_task], seats.shape))
    task, worker = task.astype(np.int32), rng.permutation(crowd.n_workers)[seats[task, turn]]
    label = crowd.answer(worker, task).astype(np.int32)
    return Answers(task, worker.astype(np.int32), label, n_tasks, crowd.n_workers, crowd.n_classes)


def bought_when_in_doubt(crowd, pilot=300, depth=8):
    """As a campaign buys: a pilot, then two answers a task, and a third where they differ."""
    answers = asked(crowd, depth)
    label = answers.label.reshape(-1, depth)
    wanted = np.where(np.arange(len(label)) < pilot, depth, 2 + (label[:, 0] != label[:, 1]))
    return answers.select((np.arange(depth) < wanted[:, None]).ravel())


def some_gold(truth, size, seed=0):
    """The truth of a random few of the tasks that have one."""
    gold = np.full_like(truth, UNKNOWN)
    chosen = np.random.default_rng(seed).choice(np.flatnonzero(truth != UNKNOWN), size, False)
    gold[chosen] = truth[chosen]
    return gold
