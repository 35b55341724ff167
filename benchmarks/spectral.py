"""Karger, Oh and Shah's Figure 1, redrawn. Arguments: the image to write, the public data."""

import sys

import numpy as np
from matplotlib.figure import Figure

from benchmarks.crowds_data import DEFAULT_FOLDER, SETS, error, load
from benchmarks.inference import print_percentages, print_table
from turkorch.inference.answers import Answers
from turkorch.inference.majority import majority
from turkorch.inference.spectral import crowd_quality, spectral
from turkorch.policy.graphs import regular_hits
from turkorch.simulation.crowds import invent_truth, spammer_hammer

TASKS, Q, INSTANCES = 1000, 0.3, 50
CLASSES, DEGREES = (2, 4, 8), (5, 10, 15, 20, 25, 30)
METHODS = {
    "Majority": majority,
    "Eq. 7": lambda answers: spectral(answers, shift=False, revote=False),
    "Eq. 8": lambda answers: spectral(answers, revote=False),
    "spectral": spectral,
}


def instance(k, degree, seed, prior=None, q=Q):
    """A (degree, degree)-regular graph with a new worker for each HIT, and the truth."""
    truth = invent_truth(TASKS, k, prior, seed)
    hits = regular_hits(np.arange(TASKS), degree, degree, np.random.default_rng(seed))
    task = np.concatenate(hits).astype(np.int32)
    worker = np.arange(TASKS, dtype=np.int32).repeat(degree)
    label = spammer_hammer(truth, k, TASKS, q, seed).answer(worker, task).astype(np.int32)
    return Answers(task, worker, label, TASKS, TASKS, k), truth


def errors(k, degree, prior=None):
    """Each method's mean error, then the lower bound: no hammer saw the task, and a guess fails."""
    cases = (instance(k, degree, seed, prior) for seed in range(INSTANCES))
    runs = [[error(run(a).labels, truth) for run in METHODS.values()] for a, truth in cases]
    return [*np.mean(runs, axis=0), (1 - max(prior or [1 / k])) * (1 - Q) ** degree]


def draw(curves, path):
    figure = Figure((10, 3.4), layout="constrained")
    panels = figure.subplots(1, len(CLASSES), sharey=True)
    for panel, (k, rows) in zip(panels, curves.items(), strict=True):
        *measured, bound = np.transpose(rows)
        for name, curve in zip(METHODS, measured, strict=True):
            panel.plot(DEGREES, np.where(curve > 0, curve, np.nan), "o-", label=name, markersize=4)
        panel.plot(DEGREES, bound, "k--", label="Lower bound")
        panel.set(title=f"K = {k}", xlabel="Answers a task", yscale="log")
    panels[0].set_ylabel("Error")
    panels[0].legend()
    figure.savefig(path, dpi=90)


def estimates(q, prior):
    cases = [instance(len(prior), 20, seed, prior, q)[0] for seed in range(10)]
    priors = [spectral(answers).prior for answers in cases]
    quality = np.mean(list(map(crowd_quality, cases, priors)))
    return [q, prior, f"{quality:.2f}", np.mean(priors, axis=0).round(2).tolist()]


def main(path="figure1.png", folder=DEFAULT_FOLDER):
    curves = {k: [errors(k, degree) for degree in DEGREES] for k in CLASSES}
    draw(curves, path)
    rows = [(k, "even", *pair) for k in CLASSES for pair in zip(DEGREES, curves[k], strict=True)]
    rows += [(2, "90/10", degree, errors(2, degree, [0.9, 0.1])) for degree in (10, 20)]
    print_table(
        ["K", "Prior", "ℓ", *METHODS, "Lower bound"],
        [[*case, *(f"{x:.3%}" for x in row)] for *case, row in rows],
    )
    priors = [0.9, 0.1], [0.4, 0.3, 0.2, 0.1]
    print_table(
        ["q", "Prior", "Estimated q", "Estimated prior"],
        [estimates(q, prior) for prior in priors for q in (0.1, 0.3, 0.6)],
    )
    sets = [load(folder, name) for name in SETS]
    print_percentages(
        {name: [error(run(a).labels, truth) for a, truth in sets] for name, run in METHODS.items()}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
