"""The labels that the ledger's answers give, and what is known about them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from turkorch.campaign.folder import Folder
from turkorch.campaign.inputs.known_answers import read_gold_labels
from turkorch.campaign.ledger.history import read_answers
from turkorch.campaign.ledger.schema import assignments, workers
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.evidence import evidence, labels_digest
from turkorch.campaign.settings.model import Settings
from turkorch.inference.answers import UNKNOWN, Answers, Codes
from turkorch.inference.methods import infer
from turkorch.inference.result import Inference

SOURCE_COLUMN = "simulated"


@dataclass(frozen=True)
class Results:
    """Tasks and workers are numbered by the ledger's codes."""

    classes: list[str]
    ids: list[str]
    worker_ids: list[str]
    answers: Answers
    gold: Codes
    inference: Inference
    evidence: str  # a digest of all that the labels were inferred from
    stop: dict[str, Any]  # why the campaign had stopped, if it had
    simulation: dict[str, Any] | None  # None if people gave the answers

    @property
    def labels(self) -> list[str | None]:
        return [None if k == UNKNOWN else self.classes[k] for k in self.inference.labels.tolist()]

    @property
    def digest(self) -> str:
        return labels_digest(self.ids, self.labels)

    def confused_classes(self) -> list[tuple[str, str, int, float]]:
        """Label, other answer, how often, and its share of the label's answers; commonest first."""
        size = len(self.classes)
        cells = self.inference.labels[self.answers.task] * size + self.answers.label
        counts = np.bincount(cells, minlength=size * size).reshape(size, size)
        pairs = [
            (self.classes[a], self.classes[b], int(counts[a, b]), counts[a, b] / counts[a].sum())
            for a, b in zip(*np.nonzero(counts), strict=True)
            if a != b
        ]
        return sorted(pairs, key=lambda pair: -pair[2])


def infer_results(folder: Folder, settings: Settings, ledger: Ledger) -> Results:
    with ledger.transaction(writes=False):
        classes, ids, worker_ids = ledger.fact("labels"), ledger.task_ids(), ledger.worker_ids()
        answers, _ = read_answers(ledger, settings.excluded)
        basis, stop = evidence(folder, settings, ledger), ledger.fact("stop") or {}
    gold = read_gold_labels(folder.directory, settings.gold, classes, ids)
    inference = infer(answers, settings.method, gold)
    simulation = None
    if ledger.fact("simulated"):
        simulation = _describe_simulation(folder, settings, ids, worker_ids, answers, inference)
    return Results(classes, ids, worker_ids, answers, gold, inference, basis, stop, simulation)


def read_comments(ledger: Ledger) -> list[tuple[str, str]]:
    """Each worker's id and comment, latest first."""
    rows = ledger.rows(
        sa.select(workers.c.id, assignments.c.comment)
        .select_from(assignments.join(workers))
        .where(assignments.c.comment != "")
        .order_by(assignments.c.id.desc())
    )
    return list(dict.fromkeys((row.id, row.comment) for row in rows))


def _describe_simulation(
    folder: Folder,
    settings: Settings,
    ids: list[str],
    worker_ids: list[str],
    answers: Answers,
    inference: Inference,
) -> dict[str, Any]:
    from turkorch.campaign.inputs.assumed_crowd import assume_crowd
    from turkorch.simulation.replay import drawn_share
    from turkorch.simulation.workers import worker_number

    assumed = assume_crowd(folder.directory, settings, ids)
    source, description, drawn = "simulated workers", assumed.description, None
    if assumed.recorded is not None:
        numbers = np.array([worker_number(worker) for worker in worker_ids], np.int32)
        drawn = drawn_share(assumed.recorded, numbers[answers.worker], answers.task)
        source = (
            "simulated workers, semi-synthetic replay" if drawn else "simulated workers, replay"
        )
        description += f" {drawn:.1%} of the answers were drawn rather than recorded"
        description += ", so the replay is semi-synthetic." if drawn else "."
    supplied = assumed.supplied_truth != UNKNOWN
    invented = assumed.recorded is None and not supplied.all()
    scored = (assumed.crowd.truth != UNKNOWN).nonzero()[0]
    wrong = inference.labels[scored] != assumed.crowd.truth[scored]
    return {
        "source": source,
        "description": description,
        "drawn_share": drawn,
        "truth_invented": invented,
        "true_error": float(wrong.mean()) if len(scored) else None,
    }
