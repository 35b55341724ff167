"""Other ways in which agreement can mislead: lazy workers, guessers, and errors shared by all."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, bdtrc

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Mask, tally
from turkorch.policy.decisions import Goal
from turkorch.policy.targeted.beliefs import believe
from turkorch.policy.targeted.camps import SURE, favoured
from turkorch.policy.targeted.skills import Skills

ABLE = 0.7  # a skill
MONOTONY, STREAK = 0.99, 10  # this share of a worker's answers are one label, and at least so many
ENOUGH_PAIRS = 5000  # of answers to the same task, to see a skill of about 0.15
DECISIVE_GOLD = 15
SURPRISE = 0.02


def lazy_workers(goal: Goal, answers: Answers, pool: Codes) -> Mask:
    """Those who always give one label, for longer than the other workers' labels make credible.

    They agree perfectly without knowing each other, and look flawless if that label is common.
    """
    given = tally(replace(answers, task=answers.worker, n_tasks=answers.n_workers))
    counts, habit = answers.per_worker(), given.argmax(axis=1)
    monotonous: Mask = given.max(axis=1) >= np.maximum(MONOTONY * counts, STREAK)
    if not monotonous.any():
        return monotonous
    rest = answers.select(~monotonous[answers.worker])
    others = believe(goal, rest, pool)
    by_the_able = rest.select(others.skills.now[rest.worker] > ABLE).per_task()
    sure = others.labels[(by_the_able > 0) & (others.risk_of(others.labels) < SURE)]
    # Each habit gets the benefit of the doubt, as if it had been right a few more times.
    share = (np.bincount(sure, minlength=goal.n_classes)[habit] + STREAK) / (len(sure) + STREAK)
    exceptions = counts - given.max(axis=1)
    return np.asarray(monotonous & (bdtr(exceptions, counts, 1 - share) < SURPRISE))


def looks_like_guessing(answers: Answers, skills: Skills) -> bool:
    """Whether nobody stands out, and many pairs of answers agree no more than by chance."""
    counts = answers.per_task()
    pairs = int(counts @ (counts - 1)) // 2
    if pairs < max(ENOUGH_PAIRS, 3 * answers.n_tasks) or (skills.now > ABLE).sum() > 2:
        return False
    votes = tally(answers)
    shares = (counts - 1) @ votes / (2 * pairs)
    same, chance = np.vdot(votes, votes - 1) / (2 * pairs), shares @ shares
    return bool(same - chance < 3 * math.sqrt(chance * (1 - chance) / pairs))


def gold_backs(camp: Mask, goal: Goal, answers: Answers, skills: Skills) -> bool:
    """Whether these workers are right on enough gold tasks to settle a division.

    A lone worker may slip, but where two agree they must be as good as the target.
    """
    alone, together = (_misses_on_gold(camp, goal, answers, votes) for votes in (1, 2))
    if len(alone) < DECISIVE_GOLD:
        return False
    slips = (1 - skills.now[camp].mean()) * (1 - 1 / goal.n_classes)
    return bool(
        alone.mean() <= goal.target_error + slips
        and together.sum() <= goal.target_error * len(together)
    )


def gold_refutes_the_favoured(goal: Goal, answers: Answers, skills: Skills) -> bool:
    """Whether the best workers are wrong together on more gold than the target could explain."""
    wrong = _misses_on_gold(favoured(skills), goal, answers, votes_needed=2)
    misses = int(wrong.sum())
    return bool(misses > 1 and bdtrc(misses - 1, len(wrong), goal.target_error) < SURPRISE)


def _misses_on_gold(camp: Mask, goal: Goal, answers: Answers, votes_needed: int) -> Mask:
    """For each gold task on which these workers have such a lead: whether it is wrong."""
    known = goal.gold != UNKNOWN
    votes = tally(answers.select(camp[answers.worker]))[known]
    led = 2 * votes.max(axis=1) - votes.sum(axis=1) >= votes_needed
    return np.asarray(votes[led].argmax(axis=1) != goal.gold[known][led])
