"""Goals and histories for policies run in memory."""

from dataclasses import replace

import numpy as np

from turkorch.inference.answers import UNKNOWN
from turkorch.policy.decisions import Goal

PRICE = 48
PLENTY = 10**8


def goal_for(crowd, **changes):
    n_tasks = len(crowd.truth)
    gold = np.full(n_tasks, UNKNOWN, np.int32)
    return replace(Goal(n_tasks, crowd.n_classes, 0.05, 20, (PRICE,), gold), **changes)


def keeping(history, keep):
    """The history with only some of its answers."""
    return replace(
        history,
        answers=history.answers.select(keep),
        round_of=history.round_of[keep],
        batch_of=history.batch_of[keep],
    )
