"""The chance that each task's label is wrong, which decides what is worth buying.

The methods in `inference` aim at the best labels. Buying needs more: small risks that are true
even when a label rests on one answer. So no answer vouches for its own worker (belief
propagation), and a task may be hard, which makes everyone guess more and agreement mean less.
"""

from dataclasses import dataclass, replace

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, tally
from turkorch.inference.result import normalized
from turkorch.policy.decisions import Goal
from turkorch.policy.targeted.skills import Skills

EASE = np.array([1, 0.7, 0.2])  # the share of a worker's skill that a task leaves
_EASE_COUNTS = np.array([6, 0.4, 0.2])  # its prior
_MISTAKES_A_CLASS = 5  # the prior that mistakes spread evenly
_LEAST_TRUE = 0.3  # of the votes for a class, lest a rare one be written off as slips
MAX_ITERATIONS = 30
STEADY = 0.06  # the change in the summed risks, over two iterations, at which fitting ends


@dataclass(frozen=True)
class Beliefs:
    posterior: Floats  # by task and class
    ease: Floats  # by task, as expected
    ease_prior: Floats
    skills: Skills

    @property
    def labels(self) -> Codes:
        return np.asarray(self.posterior.argmax(axis=1), np.int32)

    def risk_of(self, labels: Codes) -> Floats:
        """The chance that each of these labels is wrong."""
        return (1 - self.posterior[np.arange(len(labels)), labels]).clip(0)


def believe(goal: Goal, answers: Answers, pool: Codes) -> Beliefs:
    """`pool` is by worker, and `answers` are in order of arrival."""
    k, gold = goal.n_classes, goal.gold
    skills = Skills(answers, pool, len(goal.prices))
    class_prior, ease_prior = np.full(k, 1 / k), normalized(_EASE_COUNTS)
    posterior = np.tile(class_prior, (answers.n_tasks, 1))
    ease = np.full(answers.n_tasks, ease_prior @ EASE)
    if len(answers):
        tasks, task = np.unique(answers.task, return_inverse=True)
        given = replace(answers, task=task.astype(np.int32), n_tasks=len(tasks))
        known = gold[tasks]
        allowed = (known == UNKNOWN) | (known == np.arange(k)[:, None])
        if (on_gold := known[task] != UNKNOWN).any():  # gold speaks first: it fixes the orientation
            skills.update(0.7 * on_gold * (k * (known[task] == given.label) - 1))
        lures, compared = np.zeros((k, k)), given.per_task() > 1
        risks: list[float] = []
        for _ in range(MAX_ITERATIONS):
            votes = tally(given, skills.by_answer.clip(0))
            start = np.where(allowed, np.log(class_prior)[:, None] + lures @ votes.T, -np.inf)
            joint = joint_posterior(given, skills.by_answer, start, ease_prior)
            # Ease and skill explain the same disagreements; refitted at once, they would swing.
            earlier, ease_prior = (
                ease_prior,
                _refitted(ease_prior, joint[..., compared].sum(axis=1)),
            )
            joint *= (ease_prior / earlier)[:, None, None]
            joint /= joint.sum(axis=(0, 1))
            by_class, by_ease = joint.sum(axis=0), joint.sum(axis=1)
            skills.update(_support(given, skills.by_answer, joint, by_ease))
            least = _LEAST_TRUE * len(tasks) * normalized(votes.sum(axis=0))
            class_prior = normalized(np.maximum(by_class.sum(axis=1), least) + 2)
            lures = _lures(by_class @ votes)
            risks.append(len(tasks) - float(by_class.max(axis=0).sum()))
            if len(risks) > 4 and np.ptp(risks[-3:]) <= STEADY * (risks[-1] + 1):
                break
        posterior[:] = class_prior
        ease[:] = ease_prior @ EASE
        posterior[tasks], ease[tasks] = normalized(by_class.T.astype(float)), EASE @ by_ease
    posterior[gold != UNKNOWN] = np.arange(k) == gold[gold != UNKNOWN, None]
    return Beliefs(posterior, ease, ease_prior, skills)


def joint_posterior(answers: Answers, skill: Floats, start: Floats, ease_prior: Floats) -> Floats:
    """The posterior by ease, class and task."""
    k, n = start.shape
    cell = answers.label.astype(np.intp) * n + answers.task
    score = np.empty((len(EASE), k, n), np.float32)
    for level, ease in enumerate(EASE):
        right, wrong = np.log1p((k - 1) * ease * skill), np.log1p(-ease * skill)
        all_wrong = np.bincount(answers.task, wrong, n) + np.log(ease_prior[level])
        score[level] = np.bincount(cell, right - wrong, k * n).reshape(k, n) + start + all_wrong
    joint = np.exp((score - score.max(axis=(0, 1))).clip(-60))
    return np.asarray(joint / joint.sum(axis=(0, 1)))


def _support(answers: Answers, skill: Floats, joint: Floats, by_ease: Floats) -> Floats:
    """How far the other answers to its task bear an answer out: from −1 to K − 1."""
    k, n = joint.shape[1:]
    knows = EASE[:, None] * skill
    agreeing = joint.reshape(len(EASE), -1).take(answers.label * n + answers.task, axis=1)
    right = agreeing / (1 + (k - 1) * knows)
    wrong = (by_ease.take(answers.task, axis=1) - agreeing).clip(0) / (1 - knows)
    return np.asarray(EASE @ ((k - 1) * right - wrong) / (right + wrong).sum(axis=0))


def _refitted(ease_prior: Floats, by_ease: Floats) -> Floats:
    """A few answers say little about their task's ease, so this takes many cheap EM steps."""
    likelihood = by_ease / ease_prior[:, None]
    for _ in range(8):
        counts = ease_prior * (likelihood @ (1 / (ease_prior @ likelihood)))
        counts[0] = max(counts[0], counts[1:].sum() / 3)  # or weak workers pass for hard tasks
        counts[2] = min(counts[2], counts[:2].sum() / 3)
        ease_prior = normalized(counts + _EASE_COUNTS)
    return ease_prior


def _lures(confusion: Floats) -> Floats:
    """By true class and wrong answer, the log of how much commoner it is than the average one."""
    mistaken = 1 - np.eye(len(confusion))
    shares = normalized((confusion + _MISTAKES_A_CLASS) * mistaken)
    return np.log(shares * (len(confusion) - 1) + 1 - mistaken)
