"""Every figure of the report, as `report --json` prints them."""

from dataclasses import replace
from typing import Any

from turkorch.campaign.folder import Folder
from turkorch.campaign.ledger.history import read_history
from turkorch.campaign.ledger.progress import read_rounds
from turkorch.campaign.results.labels import infer_results
from turkorch.campaign.results.status import Status, read_status
from turkorch.campaign.settings.model import Settings
from turkorch.inference.methods import infer
from turkorch.report import curve
from turkorch.report.labels import label_facts
from turkorch.report.people import people_facts, team_names

_LISTS = "curve classes confusions hardest_tasks worker_table rings comments notes"


def gather_facts(folder: Folder, settings: Settings) -> dict[str, Any]:
    status = read_status(folder, settings)
    facts: dict[str, Any] = status.as_dict() | {
        "title": settings.title,
        "question": settings.question,
        "verdict": _verdict(status),
        "labelled": 0,
        "next_audit_size": 0,
        "forecast": None,
        **{name: [] for name in _LISTS.split()},
    }
    return facts | _from_ledger(folder, settings, status) if folder.started else facts


def _verdict(status: Status) -> str:
    if status.audit:
        return "proven" if status.audit.proven else "not proven"
    return "not audited"


def _from_ledger(folder: Folder, settings: Settings, status: Status) -> dict[str, Any]:
    names = team_names(folder.directory, settings) if status.marketplace == "team" else {}
    audit, method = status.audit, settings.method
    # One transaction, so that the parts fit together while a run adds answers.
    with folder.ledger() as ledger, ledger.transaction(writes=False):
        results, rounds = infer_results(folder, settings, ledger), read_rounds(ledger)
        history = read_history(ledger, settings.excluded, 0)
        model = results.inference
        if method != "auto":  # the others may seek no rings, or give mere shares of the votes
            model = infer(results.answers, "auto", results.gold)
        goal = curve.goal_as_paid(ledger, settings, results, len(names) or None)
        score = (
            curve.audit_scorer(ledger, audit.look) if audit else curve.model_scorer(results, model)
        )
        facts = {
            "simulation": results.simulation,
            "notes": [*results.inference.notes],
            **label_facts(ledger, settings, results),
            **people_facts(ledger, settings, replace(results, inference=model), names),
        }
    if score and len(results.answers):
        points = curve.bought(results, history, rounds, method, score, measured=bool(audit))
        facts["curve"] = [
            {"round": number, "measured": bool(audit), **curve.point_facts(point)}
            for number, point in points.items()
        ]
        facts["forecast"] = curve.forecast(goal, history, points[max(points)])
    return facts
