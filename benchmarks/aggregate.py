"""`aggregate` beside crowd-kit's DawidSkene, from a DataFrame and from file to file.

python -m benchmarks.aggregate [--answers N] [--repeats N] [--skip-large]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from crowdkit.aggregation import DawidSkene

from turkorch.aggregation import aggregate
from turkorch.simulation import crowds

CLASSES, WORKERS, PER_TASK = 4, 2_000, 5
PEER = """
import sys, pandas
from crowdkit.aggregation import DawidSkene
DawidSkene().fit_predict(pandas.read_csv(sys.argv[1])).rename("label").to_csv(sys.argv[2])
"""
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
"""


def simulate(n_answers):
    """Shuffled answers with whole numbers for ids, and the truth."""
    random = np.random.default_rng(1)
    truth = crowds.invent_truth(n_answers // PER_TASK, CLASSES, seed=1)
    steps = random.integers(1, WORKERS // PER_TASK, (len(truth), PER_TASK))
    first = random.integers(WORKERS, size=(len(truth), 1))
    worker = ((first + steps.cumsum(axis=1)) % WORKERS).ravel().astype(np.int32)
    task = np.arange(len(truth), dtype=np.int32).repeat(PER_TASK)
    crowd = crowds.mixed(truth, CLASSES, WORKERS, seed=1)
    frame = pl.DataFrame(
        {"task": task, "worker": worker, "label": crowd.answer(worker, task, np.zeros_like(task))}
    )
    return frame.cast(pl.Int64).sample(fraction=1, shuffle=True, seed=1), truth


def as_text(frame):
    return frame.select(**{name: pl.format(name + "-{}", name) for name in frame.columns})


def error(labels, truth):
    task, label = (labels[name].astype(str).str.extract(r"(\d+)")[0] for name in ("task", "label"))
    return np.mean(truth[task.astype(int)] != label.astype(int))


def in_process(method, frame):
    wall, cpu = time.perf_counter(), time.process_time()
    labels = method(frame)
    return time.perf_counter() - wall, time.process_time() - cpu, None, labels


def file_to_file(command, output):
    wall = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", MEASURED, sys.executable, *command])
    return time.perf_counter() - wall, *map(float, printed.split()), pd.read_csv(output)


def peer(frame):
    return DawidSkene().fit_predict(frame).rename("label").reset_index()


def report(repeats, case, truth, *contenders):
    """Each contender's fastest run, taking turns. Ours is first."""
    turns = [[run() for run in contenders] for _ in range(repeats)]
    best = [min(runs, key=lambda run: run[0]) for runs in zip(*turns, strict=True)]
    cells = [
        f"{wall:.2f} s ({cpu:.2f} CPU), {error(labels, truth):.2%}"
        + (f", {peak / 1e9:.2f} GB" if peak else "")
        for wall, cpu, peak, labels in best
    ]
    ratio = ["not run", ""]
    if len(best) > 1:
        ratio = [f"{best[1][0] / best[0][0]:.1f}× ({best[1][1] / best[0][1]:.1f}× CPU)"]
    print("|", " | ".join([case, *cells, *ratio]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--skip-large", action="store_true", help="leave out ten times the answers")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores. Each cell: time, error, and a process's peak memory.\n")
    print("| Case | turkorch | crowd-kit | Faster by |\n|---|---|---|---|")
    numbers, truth = simulate(options.answers)
    for ids, frame in (("integer", numbers.to_pandas()), ("text", as_text(numbers).to_pandas())):
        report(
            options.repeats,
            f"{len(frame):,} answers, pandas, {ids} ids",
            truth,
            lambda frame=frame: in_process(aggregate, frame),
            lambda frame=frame: in_process(peer, frame),
        )
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "answers.csv"), Path(folder, "labels.csv")
        commands = (
            ["-m", "turkorch", "aggregate", source, "-o", output],
            ["-c", PEER, source, output],
        )
        runs = [lambda command=command: file_to_file(command, output) for command in commands]
        as_text(numbers).write_csv(source)
        report(options.repeats, f"{len(numbers):,} answers, CSV to CSV", truth, *runs)
        if not options.skip_large:
            numbers, truth = simulate(10 * options.answers)
            as_text(numbers).write_csv(source)
            report(options.repeats, f"{len(numbers):,} answers, CSV to CSV", truth, runs[0])


if __name__ == "__main__":
    main()
