"""The collusion defence and the robust method. The argument is the folder of public data."""

import sys
from functools import partial
from itertools import product

import numpy as np

from benchmarks.colluders import RINGS, ask, named, plant
from benchmarks.crowds_data import DEFAULT_FOLDER, SETS, error, load
from benchmarks.inference import crowd_kit, print_table
from benchmarks.inference_speed import timed
from turkorch.inference.methods import infer
from turkorch.inference.rings import find_rings
from turkorch.inference.robust import robust
from turkorch.simulation import crowds

TASKS, SEEDS, SHARE = 2000, 5, 0.44
LAYOUTS = [(50, 50), (50, 10), (100, 7), (300, 5)]  # workers, answers a task
# Kleindessner and Awasthi's table of errors.
PUBLISHED_METHODS = ["Maj", "GKM", "RoE", "EoR", "KOS", "S-EM1", "S-EM10", "TE", "Alg. 1", "Alt"]
PUBLISHED = {
    "bird": [0.240, 0.277, 0.277, 0.277, 0.111, 0.111, 0.101, 0.175, 0.296, 0.277],
    "rte": [0.256, 0.492, 0.493, 0.117, 0.400, 0.161, 0.102, 0.210, 0.363, 0.290],
    "temp": [0.097, 0.564, 0.569, 0.056, 0.067, 0.067, 0.062, 0.071, 0.199, 0.058],
}


def schools(truth, k, n_workers, seed):
    """Two groups, each with a confusion matrix of its own."""
    matrices = np.random.default_rng(seed).gamma(0.3 + 3 * np.eye(k), size=(2, k, k))
    matrices /= matrices.sum(axis=2, keepdims=True)
    return crowds.from_confusions(truth, matrices[np.arange(n_workers) % 3 // 2], seed)


INNOCENT = {
    "spammer-hammer": crowds.spammer_hammer,
    "mixed": crowds.mixed,
    "hard tasks": lambda *args, seed: crowds.with_difficulty(crowds.mixed(*args, seed=seed), 0.3),
    "shared errors": lambda *args, seed: crowds.with_shared_errors(crowds.mixed(*args, seed=seed)),
    "two schools": schools,
}


def show(header, rows):
    """Each table below yields its header, then its rows."""
    print_table(header, [[f"{x:.1%}" if isinstance(x, float) else x for x in row] for row in rows])


def simulate(make, k, n_workers, per_task, seed):
    truth = crowds.invent_truth(TASKS, k, seed=seed)
    return ask(make(truth, k, n_workers, seed=seed), per_task, seed), truth


def defend(answers, truth, member):
    """auto's error, Dawid-Skene's on the honest alone, and the shares of each side named."""
    found = infer(answers, "auto")
    alone = infer(answers.select(~member[answers.worker]), "dawid-skene").probabilities.argmax(1)
    suspects = named(found.rings, answers.n_workers)
    errors = error(found.labels, truth), error(alone, truth)
    return *errors, suspects[member].mean(), suspects[~member].mean()


def ringed(k, layout, share=SHARE, **ring):
    for seed in range(SEEDS):
        answers, truth = simulate(crowds.mixed, k, *layout, seed)
        answers, member = plant(answers, truth, share, seed, **ring)
        yield answers, truth, member


def by_layout():
    methods = ["Majority", "crowd-kit Dawid-Skene", "robust", "auto", "Honest alone"]
    yield ["K", "Workers", "Answers a task", *methods]
    for k, layout in product((2, 4), LAYOUTS):
        runs = []
        for answers, truth, member in ringed(k, layout):
            labels = (
                infer(answers, "majority").labels,
                crowd_kit(answers).argmax(1),
                robust(answers).labels,
            )
            runs.append([*(error(x, truth) for x in labels), *defend(answers, truth, member)[:2]])
        yield [k, *layout, *np.mean(runs, axis=0)]


def by_ring():
    shares = ["Colluders named", "Honest named"]
    yield ["Ring", "Colluders", "auto", "Honest alone", *shares, "Worst gap", "Runs over 1.5"]
    cases = [(name, SHARE) for name in RINGS] + [(next(iter(RINGS)), s) for s in (0.1, 0.25)]
    for name, share in cases:
        settings = product((2, 4), LAYOUTS)
        runs = np.array([[defend(*r) for r in ringed(*s, share, **RINGS[name])] for s in settings])
        gaps = 100 * (runs[..., 0] - runs[..., 1])
        worst, over = f"{gaps.mean(axis=1).max():+.1f}", f"{np.sum(gaps > 1.5)} of {gaps.size}"
        yield [name, f"{share:.0%}", *runs.mean(axis=(0, 1)), worst, over]


def without_a_ring():
    yield ["Crowd", "Runs with a ring named"]
    for name, make in INNOCENT.items():
        runs = product((2, 4), LAYOUTS, range(SEEDS))
        found = [find_rings(simulate(make, k, *layout, seed)[0]) for k, layout, seed in runs]
        yield [name, f"{sum(map(bool, found))} of {len(found)}"]


def real_sets(folder):
    planted = ["Majority", "auto", "Honest alone", "Colluders named", "Honest named"]
    yield ["Set", "Rings as it is", *planted]
    for name in SETS:
        answers, truth = load(folder, name)
        runs = []
        for seed in range(SEEDS):
            given, member = plant(answers, truth, SHARE, seed)
            vote = error(infer(given, "majority").labels, truth)
            runs.append([vote, *defend(given, truth, member)])
        yield [name, len(find_rings(answers)), *np.mean(runs, axis=0)]


def published(folder):
    ours = ["majority", "spectral", "dawid-skene", "auto", "robust"]
    yield ["Set", *PUBLISHED_METHODS, *(f"`{name}`" for name in ours), "`robust`, linear"]
    for name, theirs in PUBLISHED.items():
        answers, truth = load(folder, name)
        fits = [*(infer(answers, method) for method in ours), robust(answers, weighting="linear")]
        yield [name, *(f"{x:.3f}" for x in [*theirs, *(error(fit.labels, truth) for fit in fits)])]


def cost():
    yield ["Workers", "Ring", "Named", "Search, CPU seconds", "Share of crowd-kit's time"]
    truth = crowds.invent_truth(200_000, 4)
    for n_workers in (1_000, 10_000, 100_000):
        honest = ask(crowds.mixed(truth, 4, n_workers), 5)
        peer, _ = timed(partial(crowd_kit, honest), 1)
        for share in (0, SHARE):
            seconds, rings = timed(partial(find_rings, plant(honest, truth, share)[0]), 2)
            sizes = n_workers, round(share * n_workers), named(rings, n_workers).sum()
            yield [*(f"{size:,}" for size in sizes), f"{seconds:.2f}", f"{seconds / peer:.0%}"]


if __name__ == "__main__":
    data = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_FOLDER
    for header, *rows in (
        by_layout(),
        by_ring(),
        without_a_ring(),
        real_sets(data),
        published(data),
        cost(),
    ):
        show(header, rows)
