"""`auto` on coded answers, beside crowd-kit's DawidSkene. benchmarks.aggregate adds the reading."""

import time
import tracemalloc

import numpy as np
from crowdkit.aggregation import DawidSkene

from benchmarks.crowds_data import error
from benchmarks.inference import as_frame, print_table
from tests.support.answers import asked
from turkorch.inference.methods import infer
from turkorch.simulation.crowds import invent_truth, mixed

PER_TASK, REPEATS = 5, 3
# Answers, classes, workers, and whether crowd-kit runs: it is too slow or too large for some.
CASES = [
    (1_000, 4, 20, True),
    (20_000, 4, 200, True),
    (1_000_000, 2, 2_000, True),
    (1_000_000, 4, 2_000, True),
    (10_000_000, 4, 2_000, False),
    (1_000_000, 4, 100_000, True),
    (100_000, 100, 200, True),
    (1_000_000, 100, 2_000, False),
    (1_000_000, 100, 100_000, False),
]


def timed(run, repeats):
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = run()
        times.append(time.process_time() - started)
    return min(times), result


def row(n_answers, n_classes, n_workers, with_peer):
    truth = invent_truth(n_answers // PER_TASK, n_classes, seed=1)
    answers = asked(mixed(truth, n_classes, n_workers, seed=1), PER_TASK)
    answers = answers.select(np.random.default_rng(1).permutation(n_answers))
    seconds, labels = timed(lambda: infer(answers).labels, REPEATS)
    tracemalloc.start()
    infer(answers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells = [f"{n_answers:,}", n_classes, f"{n_workers:,}", f"{seconds:.2f} s"]
    cells += [f"{peak / 1e6:,.0f} MB", f"{error(labels, truth):.2%}"]
    if not with_peer:
        return [*cells, "", "", ""]
    frame = as_frame(answers)
    peer_seconds, found = timed(lambda: DawidSkene().fit_predict(frame), 1)
    peer_error = error(found.sort_index().to_numpy(), truth)
    return [*cells, f"{peer_seconds:.2f} s", f"{peer_error:.2%}", f"{peer_seconds / seconds:.1f}×"]


def main():
    header = ["Answers", "Classes", "Workers", "Time", "Memory", "Error"]
    header += ["crowd-kit: time", "crowd-kit: error", "Speed-up"]
    print_table(header, [row(*case) for case in CASES])


if __name__ == "__main__":
    main()
