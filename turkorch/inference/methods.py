"""The methods by name."""

from importlib import import_module

from turkorch.errors import InputError, suggestion
from turkorch.inference.answers import Answers, Codes, no_gold
from turkorch.inference.result import Inference

METHODS = ("auto", "majority", "spectral", "dawid-skene", "robust")
MAX_CLASSES = 2_000
MAX_PROBABILITIES = 200_000_000


def infer(answers: Answers, method: str = "auto", gold: Codes | None = None) -> Inference:
    """Label the tasks. `gold` holds each task's known class, or UNKNOWN."""
    if method not in METHODS:
        raise InputError(
            f"Unknown method {method!r}. The methods are {', '.join(METHODS)}."
            + suggestion(method, METHODS)
        )
    if answers.n_classes > MAX_CLASSES or answers.n_tasks * answers.n_classes > MAX_PROBABILITIES:
        raise InputError(
            f"{answers.n_tasks:,} tasks with {answers.n_classes:,} different labels are too many. "
            f"The limits are {MAX_CLASSES:,} labels, and {MAX_PROBABILITIES:,} for tasks × labels. "
            "Is the label column free text?"
        )
    # Each method is a function in a module of the same name, loaded only when it is used.
    name = method.replace("-", "_")
    run = getattr(import_module(f"turkorch.inference.{name}"), name)
    inference: Inference = run(answers, no_gold(answers) if gold is None else gold)
    return inference
