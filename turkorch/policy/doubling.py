"""The doubling search of Karger, Oh and Shah (2013, section 2.3).

Step a assumes a crowd of quality q = 2^−a and buys two replicas sized for it. The search stops
when their labels agree. The step is read from the answers themselves, so it follows any change.
"""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers
from turkorch.inference.spectral import crowd_quality, spectral
from turkorch.policy import turnout
from turkorch.policy.allocation import top_up, within_budget
from turkorch.policy.decisions import Buy, Goal, History, Reading, Stop, StopReason
from turkorch.policy.replicas import SIDES, compare, has_sides, replicas

SIZING = 0.5  # c in ℓR = c·ln(K/ε) / q, chosen by simulation
LAST_STEP = 6  # q = 1/64; no worse crowd is worth its price
NEARLY_ALL = 0.9  # of a step's answers; the rest are bought with the next step
RARE_CLASS_STEP = 3  # by this step, a rare class would have shown in both replicas
UNANIMOUS = 0.995  # with this share of the answers for one class, more would change nothing


@dataclass(frozen=True)
class _Comparison:
    reading: Reading
    agrees: bool = False
    is_empty: bool = False
    disputed: tuple[int, ...] = ()

    def stop(self, reason: StopReason, note: str) -> Stop:
        unsettled = self.disputed if reason == "plateau" else ()
        return Stop(reason, replace(self.reading, note=note), unsettled)


def answers_a_replica(goal: Goal, step: int) -> int:
    """ℓR: each task's answers in one replica that is sized for q = 2^−step."""
    wanted = SIZING * log(goal.n_classes / goal.target_error) * 2.0**step
    return max(round(wanted), step + 2, goal.graphs + step)


def doubling(goal: Goal, history: History) -> Buy | Stop:
    answers = history.answers
    counts = answers.per_task()
    levels = [SIDES * answers_a_replica(goal, step) for step in range(LAST_STEP + 1)]
    steps_done = sum(int(np.minimum(counts, n).mean() >= NEARLY_ALL * n) for n in levels)
    step = max(steps_done - 1, 0)
    found = _compare_replicas(goal, answers, Reading(assumed_q=2.0**-step))
    agreed = found.agrees and not found.is_empty
    # The replicas say nothing about tasks that were appended, or whose HITs were not taken.
    unchecked = np.mean(counts < levels[step] // SIDES)

    if (goal.gold != UNKNOWN).all():
        return found.stop("complete", "Every task is gold.")
    if agreed and not unchecked:
        return found.stop("agreed", "The replicas agree.")
    if found.agrees and found.is_empty and not unchecked and _stays_empty(answers, step):
        return found.stop("plateau", "The replicas agree, but no more than chance would have them.")
    if steps_done > LAST_STEP and not unchecked:
        return found.stop("plateau", "The replicas still differ, even sized for the worst crowd.")

    step = step if agreed else min(steps_done, LAST_STEP)
    wanted = top_up(goal, history, levels[step], sided=has_sides(answers))
    if batches := within_budget(goal, history, wanted):
        note = f"Step {step} brings each task up to {levels[step]} answers."
        return Buy(batches, replace(found.reading, assumed_q=2.0**-step, note=note))
    if wanted:
        return found.stop(
            "budget", "The budget ran out before the replicas agreed on enough tasks."
        )
    if agreed and unchecked <= goal.target_error:
        return found.stop("agreed", "The replicas agree, though a few tasks got few answers.")
    if not turnout.is_exhausted(goal, history, counts < levels[step]):
        return found.stop("stalled", "No more answers are coming.")
    if found.reading.agreement is None:
        return found.stop("complete", "Every worker has answered; they are too few for replicas.")
    return found.stop("plateau", "Every worker has answered, and the replicas are not in accord.")


def _compare_replicas(goal: Goal, answers: Answers, reading: Reading) -> _Comparison:
    if not has_sides(answers):
        return _Comparison(reading)
    unknown = goal.gold == UNKNOWN  # on gold tasks the replicas would agree for nothing
    fits = [
        # A side's workers are dealt in turn into its R graphs.
        spectral(replica, goal.gold, graph=replica.worker // SIDES % goal.graphs)
        for replica in replicas(answers)
    ]
    first, second = (np.where(unknown, fit.labels, UNKNOWN) for fit in fits)
    prior = np.mean([fit.prior for fit in fits], axis=0)
    reading = replace(reading, estimated_q=crowd_quality(answers, prior))
    agreement = compare(first, second)
    if agreement is None:
        return _Comparison(reading)
    covers_most = 2 * agreement.compared >= unknown.sum()
    return _Comparison(
        replace(reading, agreement=agreement.share, compared=agreement.compared),
        agrees=bool(covers_most and agreement.share >= 1 - 2 * goal.target_error),
        is_empty=agreement.is_empty,
        disputed=tuple(np.flatnonzero(first != second).tolist()),
    )


def _stays_empty(answers: Answers, step: int) -> bool:
    """Whether more answers are unlikely to give an empty agreement any content."""
    commonest = np.bincount(answers.label).max() / len(answers)
    return step >= RARE_CLASS_STEP or (step > 0 and bool(commonest >= UNANIMOUS))
