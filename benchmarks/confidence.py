"""The error that `auto`'s confidences imply, against the true error."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.crowds_data import SETS, error, load
from benchmarks.inference import crowd_kit, print_table
from tests.support.answers import asked, bought_when_in_doubt, some_gold
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.simulation.crowds import (
    from_skills,
    invent_truth,
    mixed,
    spammer_hammer,
    with_difficulty,
)

TASKS, SEEDS, GOLD, DRAWS = 3000, 5, 100, 10


def team(truth, n_classes, n_workers, seed):
    return from_skills(truth, n_classes, np.linspace(0.65, 0.85, n_workers), seed)


def uneven(truth, n_classes, n_workers, seed):
    return with_difficulty(mixed(truth, n_classes, n_workers, seed=seed))


# The crowd, the classes' shares, the workers, and the answers a task (None: bought when in doubt).
CASES = {
    "Mixed, 2 classes": (mixed, [0.5] * 2, 200, 3),
    "Mixed, 5 classes": (mixed, [0.2] * 5, 200, 5),
    "Mixed, 5 answers a worker": (mixed, [0.25] * 4, 2400, 4),
    "Mixed, one class at 2%": (mixed, [0.98, 0.02], 200, 4),
    "Mixed, bought when in doubt": (mixed, [0.25] * 4, 200, None),
    "Spammer-hammer, 2 classes": (spammer_hammer, [0.5] * 2, 200, 7),
    "Spammer-hammer, 10 answers a worker": (spammer_hammer, [0.25] * 4, 3000, 10),
    "Team of three": (team, [1 / 3] * 3, 3, 3),
    "Team of three, one class at 2%": (team, [0.98, 0.02], 3, 3),
    "Unequal difficulty, 2 classes": (uneven, [0.5] * 2, 200, 7),
    "Unequal difficulty, 5 classes": (uneven, [0.2] * 5, 200, 5),
}


def scored(probabilities, truth):
    """The true error, the implied error and the Brier score, over the tasks with a truth."""
    known, classes = probabilities[truth != UNKNOWN], truth[truth != UNKNOWN]
    brier = ((known - np.eye(known.shape[1])[classes]) ** 2).sum(axis=1).mean()
    return error(known.argmax(axis=1), classes), 1 - known.max(axis=1).mean(), brier


def simulated(make, prior, n_workers, per_task):
    scores = []
    for seed in range(SEEDS):
        truth = invent_truth(TASKS, len(prior), prior, seed)
        crowd = make(truth, len(prior), n_workers, seed=seed)
        answers = asked(crowd, per_task, seed) if per_task else bought_when_in_doubt(crowd)
        scores.append(
            [scored(p, truth) for p in (infer(answers).probabilities, crowd_kit(answers))]
        )
    (true, implied, _), (peer_true, peer_implied, _) = np.mean(scores, axis=0)
    ratios = implied / true, peer_implied / peer_true
    return (
        f"{true:.1%}",
        f"{implied:.1%}",
        f"{ratios[0]:.2f}",
        f"{peer_true:.1%}",
        f"{ratios[1]:.2f}",
    )


def real(answers, truth):
    true, implied, brier = scored(infer(answers).probabilities, truth)
    peer_true, peer_implied, peer_brier = scored(crowd_kit(answers), truth)
    gaps = []
    for seed in range(DRAWS):
        gold = some_gold(truth, min(GOLD, np.count_nonzero(truth != UNKNOWN) // 2), seed)
        rest = np.where(gold == UNKNOWN, truth, UNKNOWN)
        true_rest, implied_rest, _ = scored(infer(answers, gold=gold).probabilities, rest)
        gaps.append(100 * (implied_rest - true_rest))
    ratios = implied / true, peer_implied / peer_true
    return true, implied, *ratios, brier, peer_brier, np.mean(gaps), np.mean(np.abs(gaps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print_table(
        ["Simulated crowd", "True", "Implied", "Ratio", "crowd-kit: true", "crowd-kit: ratio"],
        [[name, *simulated(*case)] for name, case in CASES.items()],
    )
    columns = {"True": ".1%", "Implied": ".1%", "Ratio": ".2f", "crowd-kit: ratio": ".2f"}
    columns |= {"Brier": ".3f", "crowd-kit: Brier": ".3f", "Gold: gap": "+.1f", "Gold: size": ".1f"}
    table = np.array([real(*load(folder, name)) for name in SETS])
    rows = zip([*SETS, "Mean"], [*table, table.mean(axis=0)], strict=True)
    print_table(["Set", *columns], [[n, *map(format, row, columns.values())] for n, row in rows])


if __name__ == "__main__":
    main()
