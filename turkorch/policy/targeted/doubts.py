"""Other ways in which agreement can mislead: lazy workers, guessers, and errors shared by all."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Mask, tally
from turkorch.policy.decisions import Goal
from turkorch.policy.targeted.beliefs import believe
from turkorch.policy.targeted.camps import favoured
from turkorch.policy.targeted.skills import Skills

ABLE = 0.7  # a skill
MONOTONY, STREAK = 0.95, 10  # this share of a worker's answers are one label, and at least so many
VARIED = 0.75  # at most this share of the able workers' answers are one label
ENOUGH_PAIRS = 5000  # of answers to the same task, to see a skill of about 0.15
DECISIVE_GOLD = 15
GOLD_SLIPS = 0.1  # of the gold tasks, even from good workers
SURPRISE = 0.02


def lazy_workers(goal: Goal, answers: Answers, pool: Codes) -> Mask:
    """Those who nearly always give one label, if the others show that the tasks do vary.

    They agree perfectly without knowing each other. So do good workers when one class is rare.
    """
    by_worker = replace(answers, task=answers.worker, n_tasks=answers.n_workers)
    commonest = tally(by_worker).max(axis=1)
    monotonous = commonest >= np.maximum(MONOTONY * answers.per_worker(), STREAK)
    if monotonous.any():
        others = believe(goal, answers.select(~monotonous[answers.worker]), pool)
        able = (others.skills.now > ABLE) & ~monotonous & (commonest > 0)
        votes = tally(by_worker.select(able[answers.worker])).sum(axis=0)
        if able.sum() < 2 or votes.max() > VARIED * votes.sum():
            monotonous[:] = False
    return monotonous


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


def gold_backs_the_favoured(goal: Goal, answers: Answers, skills: Skills) -> bool:
    """Whether the camp in favour is right on enough gold tasks to settle a division."""
    wrong = _misses_on_gold(goal, answers, skills, votes_needed=1)
    return bool(len(wrong) >= DECISIVE_GOLD and wrong.mean() <= max(goal.target_error, GOLD_SLIPS))


def gold_refutes_the_favoured(goal: Goal, answers: Answers, skills: Skills) -> bool:
    """Whether the best workers are wrong together on more gold than the target could explain."""
    wrong = _misses_on_gold(goal, answers, skills, votes_needed=2)
    return bool(
        wrong.sum() > 1 and bdtrc(wrong.sum() - 1, len(wrong), goal.target_error) < SURPRISE
    )


def _misses_on_gold(goal: Goal, answers: Answers, skills: Skills, votes_needed: int) -> Mask:
    """For each gold task on which the favoured workers have such a lead: whether it is wrong."""
    known = goal.gold != UNKNOWN
    votes = tally(answers.select(favoured(skills)[answers.worker]))[known]
    led = 2 * votes.max(axis=1) - votes.sum(axis=1) >= votes_needed
    return np.asarray(votes.argmax(axis=1) != goal.gold[known])[led]
