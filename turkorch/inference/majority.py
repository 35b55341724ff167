"""Majority vote. A class's probability is its share of the task's votes."""

from turkorch.inference.answers import Answers, Codes, tally
from turkorch.inference.result import Inference


def majority(answers: Answers, gold: Codes | None = None) -> Inference:
    return Inference.from_scores(tally(answers), answers, gold)
