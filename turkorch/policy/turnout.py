"""What the rounds so far show about who comes to work."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import Codes, Mask
from turkorch.policy.decisions import IMPORTED, Batch, Goal, History

MAX_IMPORTED_KNOWN = 100  # more imported workers than this are taken for another crowd
SMALLEST_CROWD = 3  # if fewer come from a crowd of unknown size, the others are just staying away


def idle_rounds(history: History) -> int:
    """How many rounds in a row have just brought no answer."""
    discounted = [index for index, past in enumerate(history.rounds) if past.discounted]
    latest = int(history.round_of.max(initial=max(discounted, default=IMPORTED)))
    return len(history.rounds) - 1 - latest


def left_blank(history: History) -> bool:
    """Whether workers took the HITs of those idle rounds, yet gave no answer."""
    idle = history.rounds[len(history.rounds) - idle_rounds(history) :]
    return any(past.filled.any() for past in idle)


def last_seen(history: History) -> Codes:
    """By worker, the last round in which they answered; IMPORTED if there is none."""
    rounds = np.full(history.answers.n_workers, IMPORTED, dtype=np.int32)
    np.maximum.at(rounds, history.answers.worker, history.round_of)
    return rounds


def known_workers(history: History) -> Mask:
    """Those whose answers count, and who may turn up: the hired, and a few imported colleagues."""
    answered = history.answers.per_worker() > 0
    hired = last_seen(history) != IMPORTED
    return answered if (answered & ~hired).sum() <= MAX_IMPORTED_KNOWN else hired


def is_exhausted(goal: Goal, history: History, tasks: Mask) -> bool:
    """Whether the whole crowd seems to have come, and every worker has answered all these tasks."""
    answers = history.answers
    hired = last_seen(history) != IMPORTED
    came = hired | (answers.per_worker() == 0)
    counts = answers.select(hired[answers.worker]).per_task()
    all_came = hired.any() and came.sum() >= (goal.crowd_size or SMALLEST_CROWD)
    return bool(all_came and (counts[tasks] == hired.sum()).all())


def absent_workers(history: History) -> Mask:
    """Those who were named for a HIT that came to nothing, and have not answered since."""
    seen = last_seen(history)
    absent = np.zeros(len(seen), dtype=bool)
    for index in range(len(history.rounds)):
        for audience in {batch.audience for batch in _let_down(history, index)}:
            if audience.only:
                named = np.fromiter(audience.workers, dtype=np.int32)
                absent[named[seen[named] < index]] = True
    return absent


def newcomers_are_scarce(history: History) -> bool:
    """Whether a HIT that named nobody has gone short of workers."""
    return any(
        not batch.audience.only
        for index in range(len(history.rounds))
        for batch in _let_down(history, index)
    )


def meetings(history: History) -> tuple[int, int]:
    """Of the pairs of assignments in different open HITs: those by one worker, and all of them."""
    batches = [batch for past in history.rounds for batch in past.order.batches]
    starts = np.cumsum([0, *(len(past.order.batches) for past in history.rounds)])
    bought = history.round_of != IMPORTED
    hit = starts[history.round_of[bought]] + history.batch_of[bought]
    is_open = np.array([not batch.audience.only for batch in batches], dtype=bool)[hit]
    assignments = np.unique((hit << 32 | history.answers.worker[bought])[is_open])
    hit, worker = np.divmod(assignments, 1 << 32)

    def pairs(counts: NDArray[np.intp]) -> int:
        return int(counts @ (counts - 1)) // 2

    return pairs(np.bincount(worker)), pairs(np.array([len(hit)])) - pairs(np.bincount(hit))


def _let_down(history: History, index: int) -> Iterator[Batch]:
    """The batches of a round that went unfilled, or came back blank."""
    past = history.rounds[index]
    batches = past.order.batches
    answers = np.bincount(history.batch_of[history.round_of == index], minlength=len(batches))
    ordered = np.array([batch.assignments for batch in batches])
    return compress(batches, (past.filled < ordered) | (answers == 0))
