"""Error on the public crowd data, beside crowd-kit, with each set left out of the tuning too."""

import argparse
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

from benchmarks.crowds_data import SETS, error, load
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer

# The constants that were chosen by looking at errors on these sets, and values around each.
CHOICES = {
    "turkorch.inference.difficulty.ANCHOR": (0.05, 0.15, 0.3),
    "turkorch.inference.difficulty.PRIOR_A_CELL": (1, 2, 4),
    "turkorch.inference.auto.DIFFICULTY_SHARE": (0.5, 0.75, 1),
}
KEPT = 0.6  # of the workers, or of the answers, in a thinned set
THINNINGS = 3


def as_frame(answers):
    return pd.DataFrame({"task": answers.task, "worker": answers.worker, "label": answers.label})


def crowd_kit(answers):
    """Its DawidSkene's probabilities by task and class, with its default settings."""
    found = DawidSkene().fit_predict_proba(as_frame(answers))
    shaped = found.reindex(index=range(answers.n_tasks), columns=range(answers.n_classes))
    return shaped.fillna(0).to_numpy()


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def print_percentages(columns):
    """Each column has a share for each set."""
    table = np.column_stack(list(columns.values()))
    rows = zip([*SETS, "Mean"], [*table, table.mean(axis=0)], strict=True)
    print_table(["Set", *columns], [[name, *(f"{x:.1%}" for x in row)] for name, row in rows])


def errors(sets, method):
    if method == "crowd-kit":
        return [error(crowd_kit(answers).argmax(axis=1), truth) for answers, truth in sets]
    return [error(infer(answers, method).labels, truth) for answers, truth in sets]


def left_out(sets):
    """Each set's error under the constants that are best on the others; and every mean error."""
    table = []
    for values in product(*CHOICES.values()):
        with ExitStack() as patches:
            for name, value in zip(CHOICES, values, strict=True):
                patches.enter_context(patch(name, value))
            table.append(errors(sets, "auto"))
    table = np.array(table)
    best = (table.sum(axis=1, keepdims=True) - table).argmin(axis=0)
    return table[best, range(len(sets))], table.mean(axis=1)


def thinned(answers, truth):
    """Copies with some of the workers, and with some of the answers."""
    rng = np.random.default_rng(1)
    for _ in range(THINNINGS):
        for draws in (rng.random(answers.n_workers)[answers.worker], rng.random(len(answers))):
            some = answers.select(draws < KEPT)
            yield some, np.where(some.per_task() > 0, truth, UNKNOWN)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sets = [load(folder, name) for name in SETS]
    methods = ("auto", "majority", "dawid-skene", "crowd-kit")
    unseen, means = left_out(sets)
    peers = pd.read_csv(folder / "peer-errors.csv", index_col="set").loc[list(SETS)]
    print_percentages(
        {method: errors(sets, method) for method in methods}
        | {"auto, set left out": unseen, "EBCC": peers["ebcc"], "Best peer": peers["best"]}
    )
    low, middle, high = np.quantile(means, [0, 0.5, 1])
    print(f"Over {len(means)} settings: {low:.1%} to {high:.1%}, median {middle:.1%}.\n")
    copies = [list(thinned(*each)) for each in sets]
    print_percentages({m: [np.mean(errors(each, m)) for each in copies] for m in methods})


if __name__ == "__main__":
    main()
