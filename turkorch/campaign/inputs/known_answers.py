"""Files of labels and answers that the user brings, in the campaign's own codes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from turkorch.errors import InputError
from turkorch.formats import read_answers, read_gold
from turkorch.inference.answers import UNKNOWN, Answers, Codes


def read_labels(
    path: Path, labels: Sequence[str], ids: Sequence[str], *, strict: bool = True
) -> Codes:
    """The class of each task in an `id,label` file. Unless strict, other ids are passed over."""
    given = read_gold(path, classes=labels)
    if strict:
        _refuse_strangers(path, given, ids)
    class_of = {label: index for index, label in enumerate(labels)}
    classes = (class_of[given[task]] if task in given else UNKNOWN for task in ids)
    return np.fromiter(classes, np.int32)


def read_gold_labels(
    directory: Path,
    gold: str | None,
    labels: Sequence[str],
    ids: Sequence[str],
    *,
    strict: bool = False,
) -> Codes:
    if gold is None:
        return np.full(len(ids), UNKNOWN, np.int32)
    return read_labels(directory / gold, labels, ids, strict=strict)


def read_recorded(
    path: Path, labels: Sequence[str], ids: Sequence[str]
) -> tuple[Answers, list[str]]:
    """Answers collected elsewhere, and their workers' ids."""
    collected = read_answers(path, classes=labels)
    theirs, answers = collected.tasks.to_list(), collected.answers
    _refuse_strangers(path, theirs, ids)
    code_of = {task: code for code, task in enumerate(ids)}
    ours = np.array([code_of[task] for task in theirs], np.int32)[answers.task]
    recoded = Answers(ours, answers.worker, answers.label, len(ids), answers.n_workers, len(labels))
    return recoded, collected.workers.to_list()


def _refuse_strangers(path: Path, named: Iterable[str], ids: Sequence[str]) -> None:
    known = set(ids)
    if strangers := [task for task in named if task not in known]:
        raise InputError(*(f"{path}: no task has the id {task!r}" for task in strangers))
