"""Random regular bipartite graphs of tasks and HITs."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

Hit = tuple[int, ...]


def regular_hits(
    tasks: ArrayLike, degree: int, tasks_per_hit: int, rng: np.random.Generator
) -> list[Hit]:
    """The fewest HITs that hold each task `degree` times, and never twice in one HIT.

    Their sizes differ by one at most. They are cut from one shuffle of the tasks after another, so
    the first few HITs cover the tasks evenly too.
    """
    tasks = np.asarray(tasks, dtype=np.int64)
    slots = len(tasks) * degree
    if not slots:
        return []
    n_hits = -(-slots // min(tasks_per_hit, len(tasks)))
    cuts = np.arange(n_hits + 1) * slots // n_hits
    sequence = np.empty(slots, dtype=np.int64)
    for start in range(0, slots, len(tasks)):
        # The HIT that spans two shuffles takes, from the second, tasks that it does not yet hold.
        hit = np.searchsorted(cuts, start, side="right") - 1
        shuffle = rng.permutation(tasks)
        head = np.flatnonzero(~np.isin(shuffle, sequence[cuts[hit] : start]))
        head = head[: cuts[hit + 1] - start]
        rest = rng.permutation(np.delete(shuffle, head))
        sequence[start : start + len(tasks)] = np.concatenate([shuffle[head], rest])
    flat = sequence.tolist()
    return [tuple(flat[start:end]) for start, end in pairwise(cuts.tolist())]
