"""The arithmetic of an audit: what a blind random sample proves about the labels' error."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, betaincinv

from turkorch.inference.answers import UNKNOWN, Codes

RISK = 0.05  # of a false "proven", over all the looks at one campaign
FIRST_LOOK = 0.04
POWER = 0.8  # the chance of proof that a recommended size or margin gives
PROVABLE = 0.5  # of the target: the error at which an audit of the default size has that chance


@dataclass(frozen=True)
class Bound:
    size: int
    errors: int
    upper_bound: float
    proven: bool


@dataclass(frozen=True)
class Verdict:
    risk: float  # this look's share of the 5%
    overall: Bound
    by_class: tuple[Bound, ...]  # of the tasks given each label; they share the risk between them


@dataclass(frozen=True)
class Proof:
    """What it takes to prove a target with an audit of one size."""

    size: int
    allowed_errors: int | None  # None if even a flawless sample of this size proves too little
    aim: float | None  # labels that err at this rate pass four such audits in five
    smallest_size: int  # that proves the target, if it finds no error
    is_census: bool

    def chance(self, error: float) -> float:
        """Of "proven", for labels that err at this rate."""
        if self.allowed_errors is None:
            return 0.0
        if self.is_census:
            return float(round(error * self.size) <= self.allowed_errors)
        return float(bdtr(self.allowed_errors, self.size, error))


def risk_of_look(look: int) -> float:
    """4%, 0.5%, 0.25%, ... for looks 0, 1, 2, ..., so that drawing again cannot add up past 5%."""
    return FIRST_LOOK if look == 0 else (RISK - FIRST_LOOK) * 0.5**look


def upper_bound(errors: int, size: int, n_tasks: int, risk: float) -> float:
    """The exact one-sided binomial (Clopper-Pearson) bound on the error of `n_tasks` labels.

    It errs on the safe side for a sample drawn without replacement. It is never above the error
    if all the other labels were wrong, so an audit of every task gives the error itself.
    """
    if errors == size:
        return 1.0
    # By symmetry, since 1 − risk would round to 1 at a late look.
    binomial = 1 - float(betaincinv(size - errors, errors + 1, risk))
    return min(binomial, (errors + n_tasks - size) / n_tasks)


def judge(labels: Codes, audited: Codes, n_classes: int, target: float, look: int = 0) -> Verdict:
    """Score a sample. Both arrays cover all the tasks that it was drawn from.

    `audited` is the auditor's class, or UNKNOWN outside the sample. A missing label is an error.
    `look` counts the samples drawn before this one, whatever the labels were then.
    """
    sampled = audited != UNKNOWN
    wrong = sampled & (labels != audited)
    risk = risk_of_look(look)

    def bound(label: int | None) -> Bound:
        tasks = np.ones_like(sampled) if label is None else labels == label
        size, errors = int(sampled[tasks].sum()), int(wrong[tasks].sum())
        own_risk = risk if label is None else risk / n_classes
        upper = upper_bound(errors, size, int(tasks.sum()), own_risk)
        return Bound(size, errors, upper, proven=upper <= target)

    return Verdict(risk, bound(None), tuple(bound(label) for label in range(n_classes)))


def allowed_errors(size: int, n_tasks: int, target: float, look: int = 0) -> int | None:
    """The most errors with which a sample still proves the target; None if it cannot."""
    risk = risk_of_look(look)
    too_many = bisect_left(
        range(size), True, key=lambda errors: upper_bound(errors, size, n_tasks, risk) > target
    )
    return too_many - 1 if too_many else None


def default_size(n_tasks: int, target: float, look: int = 0) -> int:
    """A size at which labels that err at half the target pass four times in five."""
    size = _smallest_size(n_tasks, target, look)
    while size < n_tasks:
        allowed = allowed_errors(size, n_tasks, target, look)
        if allowed is not None and bdtr(allowed, size, PROVABLE * target) >= POWER:
            return size
        size = (size + size // 100) // 10 * 10 + 10
    return n_tasks


def proof_needed(n_tasks: int, target: float, size: int | None = None, look: int = 0) -> Proof:
    """The errors allowed and the error to aim for, at a given size or the default one."""
    size = min(size or default_size(n_tasks, target, look), n_tasks)
    allowed = allowed_errors(size, n_tasks, target, look)
    aim = None if allowed is None else float(betaincinv(allowed + 1, size - allowed, 1 - POWER))
    if allowed is not None and size == n_tasks:
        aim = allowed / n_tasks  # nothing is left to chance
    return Proof(size, allowed, aim, _smallest_size(n_tasks, target, look), size == n_tasks)


def _smallest_size(n_tasks: int, target: float, look: int) -> int:
    risk = risk_of_look(look)
    return bisect_left(
        range(n_tasks), True, key=lambda size: upper_bound(0, size, n_tasks, risk) <= target
    )
