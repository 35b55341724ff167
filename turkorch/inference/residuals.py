"""Agreement that independent workers would not show, as a first sign of a ring."""

import numpy as np
from scipy.sparse import bsr_array, csr_array
from scipy.special import softmax

from turkorch.inference.answers import Answers, Floats, tally
from turkorch.inference.result import normalized
from turkorch.inference.skills import Skills, fit_skills

FIT_STEPS = 3
POWER_STEPS = 12


def independent_fit(answers: Answers) -> tuple[Skills, Floats]:
    """The workers' skills, and the probabilities by task and class, were no one colluding."""
    belief = normalized(tally(answers))
    for _ in range(FIT_STEPS):
        skills = fit_skills(answers, belief[answers.task, answers.label])
        belief = softmax(skills.evidence(answers) + np.log(belief.sum(axis=0) + 1), axis=1)
    return skills, belief


def suggest_split(answers: Answers, skills: Skills, belief: Floats) -> Floats:
    """A score by worker, of unit scale: the leading eigenvector of the residuals' covariances.

    Workers who err together have the same sign, and the smaller side is the positive one.
    """
    residuals = _residuals(answers, skills, belief)
    by_worker, own = residuals.T, residuals.power(2).sum(axis=0)
    # A hard task makes everyone err together. That direction is no split.
    common = skills.skill * np.sqrt(answers.per_worker())
    common /= np.linalg.norm(common)
    split = np.random.default_rng(0).normal(size=answers.n_workers)
    for _ in range(POWER_STEPS):
        pull = by_worker @ (residuals @ split.astype(np.float32)) - own * split
        # Unclipped, it would gather on the few workers who shared a HIT.
        split = _unit(split + 2 * _unit(pull)).clip(-2, 2)
        split -= common * (common @ split)
    return _unit(split if np.sum(split**3) > 0 else -split)


def _residuals(answers: Answers, skills: Skills, belief: Floats) -> csr_array:
    """Each answer less its expectation, with a row a task and class, and a column a worker.

    The answers are in order.
    """
    task, worker, k = answers.task, answers.worker, answers.n_classes
    skill, sizes = skills.skill[:, None], answers.per_worker()
    left = np.eye(k).take(answers.label, axis=0)
    left -= skill.take(worker, axis=0) * belief.take(task, axis=0)
    left -= ((1 - skill) * skills.habit).take(worker, axis=0)
    energy = np.bincount(worker, np.einsum("ak,ak->a", left, left), len(sizes))
    left /= np.sqrt(energy + sizes / 10 + 1)[worker, None]
    starts = np.concatenate([[0], answers.per_task().cumsum()])
    blocks = left[..., None].astype(np.float32), worker, starts.astype(np.int32)
    return bsr_array(blocks, shape=(answers.n_tasks * k, len(sizes))).tocsr()


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(np.sqrt(np.mean(vector**2)), 1e-12))
