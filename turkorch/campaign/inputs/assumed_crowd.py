"""The simulated crowd that `[simulation]` describes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from turkorch.campaign.inputs.known_answers import read_gold_labels, read_labels, read_recorded
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN, Answers, Codes
from turkorch.simulation import crowds
from turkorch.simulation.crowds import Crowd
from turkorch.simulation.replay import replay

PUBLIC_CROWD, TEAM = 200, 3


@dataclass(frozen=True)
class AssumedCrowd:
    crowd: Crowd
    description: str
    supplied_truth: Codes  # UNKNOWN where it was invented
    recorded: Answers | None  # what a replay replays
    known_size: int | None  # a policy is told how large a team is, but not a public crowd


def assume_crowd(directory: Path, settings: Settings, ids: Sequence[str]) -> AssumedCrowd:
    simulation, labels = settings.simulation, settings.labels
    supplied = read_gold_labels(directory, settings.gold, labels, ids)
    if simulation.truth:
        truth = read_labels(directory / simulation.truth, labels, ids)
        supplied = np.where(truth == UNKNOWN, supplied, truth)
    if simulation.answers:
        recorded, _ = read_recorded(directory / simulation.answers, labels, ids)
        if settings.pools:
            raise InputError("pools: a replay has one pool of workers")
        crowd = replay(recorded, supplied, settings.seed)
        text = f"{crowd.n_workers} simulated workers replay {simulation.answers}."
        return AssumedCrowd(crowd, text, supplied, recorded, crowd.n_workers)
    crowd = modelled_crowd(settings, len(ids), settings.seed, supplied)
    text = f"{crowd.n_workers} simulated workers ({simulation.crowd} crowd)."
    if invented := int((supplied == UNKNOWN).sum()):
        text += f" The true labels of {invented:,} tasks are invented, as none were supplied."
    size = crowd.n_workers if settings.marketplace.kind == "team" else None
    return AssumedCrowd(crowd, text, supplied, None, size)


def modelled_crowd(
    settings: Settings, n_tasks: int, seed: int, supplied: Codes | None = None
) -> Crowd:
    truth = crowds.invent_truth(n_tasks, len(settings.labels), _prior(settings), seed)
    if supplied is not None:
        truth = np.where(supplied == UNKNOWN, truth, supplied)
    pools = range(len(settings.worker_pools))
    crowd = crowds.pooled(*(_one_pool(settings, truth, seed + pool) for pool in pools))
    pace = settings.hit.seconds_per_task / crowds.SECONDS_A_TASK
    return replace(crowd, seconds=crowd.seconds * pace)


def _prior(settings: Settings) -> list[float] | None:
    prior = settings.simulation.prior
    if prior is None:
        return None
    if len(prior) != len(settings.labels) or not np.isclose(sum(prior), 1, atol=0.02):
        raise InputError("simulation.prior: give one share for each label, adding up to 1")
    return [share / sum(prior) for share in prior]


def _one_pool(settings: Settings, truth: Codes, seed: int) -> Crowd:
    simulation, n_classes = settings.simulation, len(settings.labels)
    is_team = settings.marketplace.kind == "team"
    size = simulation.workers or (TEAM if is_team else PUBLIC_CROWD)
    if simulation.crowd == "spammer-hammer":
        return crowds.spammer_hammer(truth, n_classes, size, simulation.q, seed)
    if simulation.crowd == "mixed":
        trusted = is_team and "spammers" not in simulation.model_fields_set
        spammers = 0 if trusted else simulation.spammers
        return crowds.mixed(truth, n_classes, size, spammers, seed, simulation.skill)
    for matrix in simulation.confusions:
        square = [len(row) for row in matrix] == [n_classes] * n_classes
        if not square or not np.allclose(np.sum(matrix, axis=1), 1, atol=0.02):
            raise InputError(
                f"simulation.confusions: each matrix needs {n_classes} rows of {n_classes} "
                "chances, and each row adds up to 1"
            )
    kinds = np.array(simulation.confusions)
    return crowds.from_confusions(truth, kinds[np.arange(size) % len(kinds)], seed)
