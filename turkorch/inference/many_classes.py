"""One accuracy a worker, for labels so many that no confusion between two of them can be learnt."""

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, tally
from turkorch.inference.confusions import SKILL_PRIOR, posterior_of
from turkorch.inference.result import normalized, pin_gold

FEW_CLASSES = 30
ANSWERS_A_CELL = 10  # of the crowd's confusion matrix, to learn it
ITERATIONS = 10


def too_many_classes(answers: Answers) -> bool:
    return answers.n_classes > FEW_CLASSES and len(answers) < ANSWERS_A_CELL * answers.n_classes**2


def weighted_vote(answers: Answers, gold: Codes) -> Floats:
    """The posterior. Each answer is weighed by its worker's record on the other tasks."""
    others, answered = answers.per_worker()[answers.worker] - 1, answers.per_task() > 0
    posterior = normalized(tally(answers))
    for _ in range(ITERATIONS):
        pin_gold(posterior, gold)
        right = posterior[answers.task, answers.label]
        mean = (right.sum() + 1) / (len(right) + 1.5)
        record = np.bincount(answers.worker, right)[answers.worker] - right
        accuracy = (record + SKILL_PRIOR * mean) / (others + SKILL_PRIOR)
        weights = np.log(accuracy / (1 - accuracy) * (answers.n_classes - 1))
        # The classes' shares are smoothed hard: each is learnt from a few tasks, itself among them.
        prior = normalized(answered @ posterior + ANSWERS_A_CELL)
        posterior = posterior_of(tally(answers, weights), prior)
    return posterior
