"""The labels: how they fall into classes, which classes get mixed up, and the hardest tasks."""

from collections import Counter
from typing import Any

import numpy as np
import sqlalchemy as sa

from turkorch.campaign.ledger.schema import audits
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.exporting import task_rows
from turkorch.campaign.results.labels import Results
from turkorch.campaign.settings.model import Settings
from turkorch.inference.answers import UNKNOWN
from turkorch.policy.audit import default_size
from turkorch.tables.table import name_key

CONFUSIONS, HARDEST = 10, 10
SURE = 0.99  # a label of more confidence than this is not hard, unless workers differed


def label_facts(ledger: Ledger, settings: Settings, results: Results) -> dict[str, Any]:
    counts = Counter(results.labels)
    not_gold, looks = int((results.gold == UNKNOWN).sum()), ledger.count(audits)
    return {
        "labelled": len(results.ids) - counts[None],
        "next_audit_size": default_size(not_gold, settings.target_error, looks) if not_gold else 0,
        "classes": [
            {"label": label, "tasks": counts[label]}
            for label in sorted(results.classes, key=lambda label: -counts[label])
        ],
        "confusions": [
            {"label": label, "answer": answer, "answers": count, "share": float(share)}
            for label, answer, count, share in results.confused_classes()[:CONFUSIONS]
        ],
        "hardest_tasks": _hardest(ledger, settings, results),
    }


def _hardest(ledger: Ledger, settings: Settings, results: Results) -> list[dict[str, Any]]:
    answers, labels = results.answers, results.inference.labels
    confidence = results.inference.confidence
    disputed = answers.select(answers.label != labels[answers.task]).per_task() > 0
    eligible = (labels != UNKNOWN) & (results.gold == UNKNOWN) & (disputed | (confidence < SURE))
    # Whoever labels the open audit must not have seen the crowd's labels.
    latest = ledger.rows(sa.select(audits).order_by(audits.c.look.desc()).limit(1))
    if latest and latest[0].verdict is None:
        eligible[latest[0].sample] = False
    order = np.argsort(confidence, kind="stable")
    codes = order[eligible[order]][:HARDEST].tolist()
    columns = [name_key(name) for name in ledger.fact("columns")]
    tasks = []
    for code, row in zip(codes, task_rows(ledger, codes).rows(), strict=True):
        cells = dict(zip(columns, row, strict=True))
        votes = Counter(answers.label[answers.task == code].tolist())
        tasks.append(
            {
                "id": results.ids[code],
                "text": cells.get(name_key(settings.columns.text)),
                "image": cells.get(name_key(settings.columns.image)),
                "label": results.classes[labels[code]],
                "confidence": float(confidence[code]),
                "votes": {results.classes[k]: count for k, count in votes.most_common()},
            }
        )
    return tasks
