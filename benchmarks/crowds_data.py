"""The one loader of the public crowd data sets."""

from pathlib import Path

import numpy as np
import polars as pl

from turkorch.inference.answers import UNKNOWN, Answers

SETS = (
    *("bird", "dog", "rte", "temp", "web", "trec"),
    *("cf", "music", "sp_amt", "zc_us", "product", "face"),
)
DEFAULT_FOLDER = Path("data")


def load(folder, name):
    """A set's answers, and its true class by task (UNKNOWN where the set gives none)."""
    given = pl.read_csv(Path(folder, name, "answers.csv"))
    known = pl.read_csv(Path(folder, name, "truth.csv"))
    tasks, task = np.unique(given["task"], return_inverse=True)
    workers, worker = np.unique(given["worker"], return_inverse=True)
    classes = np.union1d(given["label"], known["label"])
    label = np.searchsorted(classes, given["label"])
    known = known.filter(pl.col("task").is_in(tasks))
    truth = np.full(len(tasks), UNKNOWN, dtype=np.int32)
    truth[np.searchsorted(tasks, known["task"])] = np.searchsorted(classes, known["label"])
    codes = (column.astype(np.int32) for column in (task, worker, label))
    return Answers(*codes, len(tasks), len(workers), len(classes)), truth


def error(labels, truth):
    """The share of wrong labels among the tasks whose truth is known."""
    known = truth != UNKNOWN
    return float(np.mean(labels[known] != truth[known]))
