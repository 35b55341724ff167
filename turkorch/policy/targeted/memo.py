"""What one round leaves for the next, where the answers alone would not tell."""

from typing import NotRequired, TypedDict, cast

from turkorch.policy.decisions import Goal, History


class Prediction(TypedDict):
    """A sample's labels and risks, written down before its second replica is bought."""

    sample: list[int]
    labels: list[int]
    risks: list[float]
    failures: int  # of the checks before this one


class Suspicion(TypedDict):
    searched: list[int]  # how many answers and gold tasks rings were last sought in
    now: list[int]  # the workers named then
    ever: list[int]


class Memo(TypedDict):
    goal: list[float]
    top_ups: int  # rounds in a row that have only added answers to labelled tasks
    suspicion: Suspicion
    prediction: NotRequired[Prediction]


def signature(goal: Goal) -> list[float]:
    """More tasks or a new target start the search afresh."""
    return [goal.n_tasks, goal.target_error]


def memos(history: History) -> dict[int, Memo]:
    """By round. Another policy may have bought the earlier ones."""
    stored = (past.order.memo for past in history.rounds)
    return {index: cast(Memo, memo) for index, memo in enumerate(stored) if "suspicion" in memo}
