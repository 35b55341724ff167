"""The workers: what each did and earned, who looks suspect, and what they wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.labels import Results, read_comments
from turkorch.campaign.results.status import hourly_pay, worker_pay
from turkorch.campaign.settings.model import Settings
from turkorch.errors import TurkorchError
from turkorch.inference.workers import describe_workers
from turkorch.money import format_amount


def team_names(directory: Path, settings: Settings) -> dict[str, str]:
    """By worker id. Empty where the market is out of reach, as ids serve too."""
    from turkorch.market.hosting import opened
    from turkorch.market.location import LOCATION_FILE, Wishes
    from turkorch.market.site.passes import everyone

    if (directory / LOCATION_FILE).exists():
        wishes = Wishes(database=settings.marketplace.database)
        with suppress(TurkorchError), opened(directory, wishes) as (market, _):
            return {person.worker_id: person.name for person in everyone(market)}
    return {}


def people_facts(
    ledger: Ledger, settings: Settings, results: Results, names: dict[str, str]
) -> dict[str, Any]:
    ids = results.worker_ids
    return {
        "worker_table": _worker_rows(ledger, settings, results, names),
        "rings": [
            {"workers": [ids[worker] for worker in ring.workers], "evidence": ring.evidence}
            for ring in results.inference.rings
        ],
        "comments": [{"worker": worker, "text": text} for worker, text in read_comments(ledger)],
    }


def _worker_rows(
    ledger: Ledger, settings: Settings, results: Results, names: dict[str, str]
) -> list[dict[str, Any]]:
    """Busiest first."""
    table, pay = describe_workers(results.answers, results.inference), worker_pay(ledger)
    excluded, can_tell = set(settings.excluded), results.answers.overlap(results.gold)
    rows = []
    for code in np.argsort(-table.answers, kind="stable").tolist():
        worker, (earned, seconds) = results.worker_ids[code], pay.get(code, (0, 0))
        rate, judged = hourly_pay(earned, seconds), can_tell and table.answers[code] > 0
        error = {"low": table.high, "typical": table.accuracy, "high": table.low}
        rows.append(
            {
                "id": worker,
                "name": names.get(worker),
                "answers": int(table.answers[code]),
                "estimated_error": {end: 1 - float(of[code]) for end, of in error.items()}
                if judged
                else None,
                "earned": format_amount(earned),
                "hourly_pay": None if rate is None else str(rate),
                "flags": [*table.flags[code]] if judged else ["excluded"] * (worker in excluded),
            }
        )
    return rows
