"""A sample of whole tasks, for estimates that do not need every answer."""

import numpy as np

from turkorch.inference.answers import Answers, Codes


def in_order(answers: Answers) -> Answers:
    """Sorted by task and worker, so that sums round alike whatever the order of the rows."""
    return answers.select(np.argsort(answers.task.astype(np.int64) << 32 | answers.worker))


def sample_tasks(answers: Answers, gold: Codes, size: int) -> tuple[Answers, Codes]:
    """About `size` answers, in order, and their tasks' gold. Tasks are renumbered, workers not.

    A task with a single answer says nothing about workers, and is left out unless it is gold.
    """
    counts = answers.per_task()
    kept = counts > (gold < 0)
    share = size / max(int(counts @ kept), 1)
    kept &= (np.random.default_rng(0).random(answers.n_tasks) < share) | (gold >= 0)
    some = answers.select(np.flatnonzero(kept[answers.task]))
    task = (np.cumsum(kept, dtype=np.int32) - 1)[some.task]
    shape = int(kept.sum()), answers.n_workers, answers.n_classes
    return in_order(Answers(task, some.worker, some.label, *shape)), gold[kept]
