"""The stop test: does a second replica, on a random sample, agree as often as it should?

The sample's labels and risks are written down before its second replica is bought, from workers
who had no part in them. So the test is of a prediction, which no refit can explain away.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from turkorch.inference.answers import UNKNOWN, Codes, Floats, Mask, tally
from turkorch.inference.result import MEANINGFUL_TASKS
from turkorch.policy.decisions import Goal, History
from turkorch.policy.replicas import Agreement, compare
from turkorch.policy.targeted.beliefs import EASE, Beliefs
from turkorch.policy.targeted.demand import MODEL_MARGIN
from turkorch.policy.targeted.memo import Prediction, memos, signature
from turkorch.policy.targeted.orders import Tasks

SMALLEST_SAMPLE = 40
USUAL_SAMPLE = 250
ERRORS_IN_SAMPLE = 4  # if the labels just met the target
RARE_IN_SAMPLE = 20
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Check:
    agreement: Agreement | None = None
    passed: bool = False  # and nothing has happened since that it could not have seen
    failures: int = 0


def draw_sample(goal: Goal, labels: Codes, labelled: Mask, rng: np.random.Generator) -> Tasks:
    """Random tasks. Where one class has nearly all, some of the others are added to them."""
    tasks = rng.permutation(np.flatnonzero(labelled))
    size = max(USUAL_SAMPLE, ERRORS_IN_SAMPLE / goal.target_error, len(tasks) / 50)
    size = max(min(size, len(tasks) / 5), SMALLEST_SAMPLE)
    rare = labels[tasks] != np.bincount(labels[tasks], minlength=1).argmax()
    drawn: Mask = (np.arange(len(tasks)) < size) | rare & (rare.cumsum() <= RARE_IN_SAMPLE)
    return tasks[drawn]


def predict(sample: Tasks, labels: Codes, risk: Floats, last: Check) -> Prediction:
    return Prediction(
        sample=sample.tolist(),
        labels=labels[sample].tolist(),
        risks=risk[sample].round(5).tolist(),
        failures=last.failures,
    )


def last_check(goal: Goal, history: History, beliefs: Beliefs) -> Check:
    drawn = [
        (index, memo["prediction"])
        for index, memo in memos(history).items()
        if "prediction" in memo and memo["goal"] == signature(goal)
    ]
    if not drawn:
        return Check()
    (index, memo), k = drawn[-1], goal.n_classes
    sample, risk = np.array(memo["sample"], np.intp), np.array(memo["risks"])
    answers, round_of = history.answers, history.round_of
    fresh = round_of == index
    replica = answers.select(fresh)
    skill = beliefs.skills.by_answer[fresh] * (beliefs.ease_prior @ EASE)
    second = softmax(tally(replica, np.log1p(k * skill / (1 - skill)))[sample], axis=1)
    compared = replica.per_task()[sample] > 0
    labels = np.where(compared, second.argmax(axis=1), UNKNOWN)
    agreement = compare(np.array(memo["labels"]), labels)
    if agreement is None or 2 * agreement.compared < len(sample):
        return Check(agreement, False, memo["failures"])

    own, other = (MODEL_MARGIN * risk[compared]).clip(0, 1), 1 - second[compared].max(axis=1)
    differ = own + other - own * other * k / (k - 1)
    explained = differ.sum() + STANDARD_ERRORS * math.sqrt(differ @ (1 - differ)) + 1
    failed = (1 - agreement.share) * agreement.compared > explained or _is_empty(agreement)
    labelled_before = answers.select(round_of < index).per_task() > 0
    labelled_since = ~labelled_before & (answers.per_task() > 0) & (goal.gold == UNKNOWN)
    outdated = labelled_since.mean() > goal.target_error
    return Check(agreement, not (failed or outdated), memo["failures"] + int(failed))


def _is_empty(agreement: Agreement) -> bool:
    """Replicas that are meant to be weak, for a loose target, need only beat chance."""
    lead = agreement.share - agreement.by_chance
    noise = math.sqrt(agreement.by_chance * (1 - agreement.by_chance) / agreement.compared)
    judged = agreement.compared >= MEANINGFUL_TASKS
    return judged and agreement.is_empty and lead <= STANDARD_ERRORS * noise
