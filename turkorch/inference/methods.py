"""The methods by name."""

from importlib import import_module

from turkorch.errors import InputError, suggestion
from turkorch.inference.answers import Answers, Codes, no_gold
from turkorch.inference.result import Inference

METHODS = ("auto", "majority", "spectral", "dawid-skene", "robust")


def infer(answers: Answers, method: str = "auto", gold: Codes | None = None) -> Inference:
    """Label the tasks. `gold` holds each task's known class, or UNKNOWN."""
    if method not in METHODS:
        raise InputError(
            f"Unknown method {method!r}. The methods are {', '.join(METHODS)}."
            + suggestion(method, METHODS)
        )
    # Each method is a function in a module of the same name, loaded only when it is used.
    name = method.replace("-", "_")
    run = getattr(import_module(f"turkorch.inference.{name}"), name)
    inference: Inference = run(answers, no_gold(answers) if gold is None else gold)
    return inference
