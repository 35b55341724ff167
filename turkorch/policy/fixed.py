"""The baseline: the same number of answers for every task, whatever they say."""

import numpy as np

from turkorch.policy import turnout
from turkorch.policy.allocation import top_up, within_budget
from turkorch.policy.decisions import Buy, Goal, History, Reading, Stop


def fixed(goal: Goal, history: History) -> Buy | Stop:
    level = goal.redundancy
    short = history.answers.per_task() < level
    if not short.any():
        return Stop("complete", Reading(note=f"Every task has a redundancy of {level}."))
    wanted = top_up(goal, history, level)
    if batches := within_budget(goal, history, wanted):
        note = f"Bringing {short.sum():,} tasks toward a redundancy of {level}."
        return Buy(batches, Reading(note=note))
    shortfall = f"{short.sum():,} tasks have fewer than {level} answers"
    if wanted:
        return Stop("budget", Reading(note=f"{shortfall}, and the budget is spent."))
    if turnout.is_exhausted(goal, history, short):
        return Stop("complete", Reading(note=f"{shortfall}: every worker has answered them."))
    if turnout.left_blank(history) and short.mean() < 0.5:
        note = f"{shortfall}: workers keep leaving them blank."
        return Stop("complete", Reading(note=note), tuple(np.flatnonzero(short).tolist()))
    return Stop("stalled", Reading(note=f"{shortfall}, and no more are coming."))
