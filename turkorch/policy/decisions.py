"""What a policy is told, and what it answers.

A policy is a pure function of a goal and a history, so the live loop, the forecast and the
benchmarks run the same code. It is asked when no HIT is open. It may be asked again after it said
stop, with more budget, another target, more tasks, other gold or fewer answers.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from turkorch.inference.answers import Answers, Codes
from turkorch.money import Cents

IMPORTED = -1  # the round of an answer that the user brought; its worker may not be for hire
MAX_ASSIGNMENTS = 9  # a larger HIT pays double fees

StopReason = Literal["agreed", "complete", "budget", "plateau", "stalled"]


@dataclass(frozen=True)
class Goal:
    n_tasks: int
    n_classes: int
    target_error: float
    tasks_per_hit: int
    prices: tuple[Cents, ...]  # by pool: one assignment with its fees, however short the HIT
    gold: Codes  # the known class of each task, or UNKNOWN
    seed: int = 1
    redundancy: int = 5  # answers a task under the fixed policy
    graphs: int = 1  # R: the graphs that vote within a replica of the doubling search
    max_share: float = 0.1  # of all answers, from one worker, where the crowd is large enough
    crowd_size: int | None = None  # where it is known, as for an invited team


@dataclass(frozen=True)
class Audience:
    """Who may take a HIT: only these workers, or anyone except them."""

    workers: frozenset[int] = frozenset()
    only: bool = False


@dataclass(frozen=True)
class Batch:
    """One HIT. Its assignments go to different workers."""

    tasks: tuple[int, ...]
    assignments: int = 1
    audience: Audience = Audience()
    pool: int = 0


@dataclass(frozen=True)
class Reading:
    """What the policy made of the answers so far. None of it is a measured accuracy."""

    assumed_q: float | None = None  # the crowd quality that the purchase is sized for
    estimated_q: float | None = None
    agreement: float | None = None  # the share of compared tasks on which the replicas agree
    compared: int = 0
    estimated_error: float | None = None
    note: str = ""  # one sentence for the user: what is bought next, or why nothing is


@dataclass(frozen=True)
class Buy:
    """One round. Its price never passes the history's budget."""

    batches: Sequence[Batch]
    reading: Reading = Reading()
    memo: Mapping[str, Any] = field(default_factory=dict)  # JSON, kept for the policy's own use
    pilot: bool = False


@dataclass(frozen=True)
class Stop:
    reason: StopReason
    reading: Reading = Reading()
    unsettled: tuple[int, ...] = ()  # tasks that more answers would not settle


@dataclass(frozen=True)
class Round:
    order: Buy
    filled: Codes  # assignments submitted, by batch; short where workers did not come
    discounted: bool = False  # it brought work from someone who has been excluded since


@dataclass(frozen=True)
class History:
    """Workers are numbered as they were first seen, and keep their numbers."""

    answers: Answers  # in order of arrival, without repeats, blanks or excluded workers
    round_of: Codes  # by answer: an index into `rounds`, or IMPORTED
    batch_of: Codes  # by answer: an index into that round's batches
    rounds: Sequence[Round]
    budget: Cents  # what is left to spend


Policy = Callable[[Goal, History], Buy | Stop]
