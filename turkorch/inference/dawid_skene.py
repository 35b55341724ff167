"""Labels from the worker model."""

from turkorch.inference.answers import Answers, Codes
from turkorch.inference.result import Inference
from turkorch.inference.worker_model import fit_workers


def dawid_skene(answers: Answers, gold: Codes | None = None) -> Inference:
    return Inference.from_scores(fit_workers(answers, gold).posterior, answers, gold)
