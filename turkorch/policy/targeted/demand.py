"""How many more answers each task should get."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, logit

from turkorch.inference.answers import Floats

Counts = NDArray[np.intp]

BAD_LUCK = 0.03  # the chance of missing the target, were the risks exact
MODEL_MARGIN = 1.25  # how far the risks may be understated
OVERSHOOT = 0.2  # a task that is worked on until it is under a risk ends at this share of it
FIRST_STEP = 4  # a task's answers grow by at most their number plus this in a round


def safe_errors(target: float, n_tasks: int) -> float:
    """The expected number of wrong labels at which the actual number rarely passes the target."""
    tolerated = int(target * n_tasks + 1e-9)
    return float(gammaincinv(tolerated + 1, BAD_LUCK)) / MODEL_MARGIN


def shortfall(risk: Floats, allowance: float, top_ups: int) -> Floats:
    """The log odds that each task must gain for the risks to sum to the allowance.

    Only the riskiest tasks are worked on, and as few as will do; the others are given zero.
    Each top-up aims further past the mark, or a campaign would trail off in tiny rounds.
    """
    aim = allowance * max(0.9 - 0.1 * top_ups, 0.5)
    missing = np.zeros(len(risk))
    if risk.sum() <= allowance:
        return missing
    order = np.argsort(-risk, kind="stable")
    ranked = risk[order]
    worked_on = np.arange(1, len(risk) + 1)
    left = ranked.sum() - ranked.cumsum() + worked_on * OVERSHOOT * ranked
    enough = np.flatnonzero(left <= aim)
    count = enough[0] + 1 if len(enough) else np.count_nonzero(ranked)
    level = ranked[count - 1] if len(enough) else 0
    level = max(level, (aim - ranked[count:].sum()) / count / OVERSHOOT)
    odds = logit(ranked[:count].clip(1e-9, 0.99)) - logit(np.clip(level, 1e-9, 0.3))
    missing[order[:count]] = odds.clip(1e-6)
    return missing


def answers_wanted(missing: Floats, evidence: Floats, have: Counts, top_ups: int) -> Counts:
    """Buying less than is `missing` and looking again is cheaper, but takes more rounds."""
    boldness = min(0.8 + 0.25 * top_ups, 2)
    steps = np.rint(boldness * missing / evidence.clip(1e-3)).clip(1, have + FIRST_STEP)
    return np.where(missing > 0, steps, 0).astype(np.intp)


def most_useful(wanted: Counts, limit: int, risk: Floats, evidence: float, have: Counts) -> Counts:
    """At most `limit` of these answers: first ones, then those most likely to change a label."""
    task = np.repeat(np.arange(len(wanted)), wanted)
    earlier = np.arange(len(task)) - (np.cumsum(wanted) - wanted)[task]
    use = logit(risk[task].clip(1e-9, 0.99)) - earlier * evidence
    use[have[task] + earlier == 0] = np.inf
    return np.bincount(task[np.argsort(-use, kind="stable")[:limit]], minlength=len(wanted))
