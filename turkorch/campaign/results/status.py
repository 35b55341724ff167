"""Where a campaign stands, from sums over the ledger alone."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from turkorch.campaign.folder import Folder
from turkorch.campaign.ledger.accounts import PAYABLE, read_accounts, total
from turkorch.campaign.ledger.progress import read_rounds
from turkorch.campaign.ledger.schema import (
    LIVE,
    POSTED,
    HitState,
    answers,
    assignments,
    audits,
    bonuses,
    hits,
    offers,
    tasks,
    work,
    workers,
)
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.evidence import evidence, labels_were_edited
from turkorch.campaign.settings.model import Settings
from turkorch.money import Cents, format_amount

ZERO = Decimal("0.00")
_LATEST_AUDIT_IS_OPEN = sa.select(audits.c.labels.is_(None)).order_by(audits.c.look.desc())


@dataclass(frozen=True)
class AuditResult:
    size: int
    errors: int
    upper_bound: float
    proven: bool
    look: int  # 1 for the first sample drawn
    risk: float  # of a false "proven" at this look
    by_class: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Status:
    """Only `audit` states how accurate the labels are. The other figures are optimistic."""

    marketplace: str
    simulated: bool
    policy: str
    target_error: float
    budget: Decimal
    tasks: int
    running: bool = False
    stopped_because: str | None = None
    note: str = ""
    answers: int = 0  # those that count: no blanks, repeats or excluded workers
    answers_bought: int = 0
    workers: int = 0
    rounds: int = 0
    currency: str = "USD"
    spent: Decimal = ZERO  # rewards, fees and bonuses
    rewards: Decimal = ZERO
    fees: Decimal = ZERO
    bonuses: Decimal = ZERO
    owed: Decimal = ZERO
    reserved: Decimal = ZERO
    hourly_pay: Decimal | None = None
    open_hits: int = 0
    in_hand: int = 0  # assignments that workers had accepted, when last seen
    lost_hits: int = 0
    replica_agreement: float | None = None
    estimated_error: float | None = None
    unsettled: int = 0
    audit: AuditResult | None = None
    audit_note: str = ""
    audit_pending: bool = False  # a sample is drawn and not yet scored
    simulation: dict[str, Any] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """As `--json` prints it, with amounts as strings."""
        return {k: str(v) if isinstance(v, Decimal) else v for k, v in asdict(self).items()}


def read_status(folder: Folder, settings: Settings) -> Status:
    given: dict[str, Any] = {
        "policy": settings.policy,
        "target_error": settings.target_error,
        "budget": _amount(settings.budget),
        "running": folder.running,
    }
    if not folder.started:
        from turkorch.campaign.inputs.task_file import read_task_table

        count = len(read_task_table(folder.directory, settings))
        kind, simulated = settings.marketplace.kind, folder.simulates(settings)
        return Status(kind, simulated, tasks=count, note="It has not been run yet.", **given)
    with folder.ledger() as ledger, ledger.transaction(writes=False):
        stop, rounds = ledger.fact("stop") or {}, read_rounds(ledger)
        audit, audit_note = _audit(folder, settings, ledger)
        agreements = [r.replica_agreement for r in rounds if r.replica_agreement is not None]
        left_out = sa.select(workers.c.code).where(workers.c.id.in_(settings.excluded))
        return Status(
            marketplace=ledger.fact("marketplace")["kind"],
            simulated=ledger.fact("simulated"),
            tasks=ledger.count(tasks),
            stopped_because=stop.get("reason"),
            note=stop.get("note", ""),
            answers=ledger.count(answers) - ledger.count(answers, answers.c.worker.in_(left_out)),
            answers_bought=rounds[-1].answers_bought if rounds else 0,
            workers=ledger.count(workers),
            rounds=len(rounds),
            open_hits=ledger.count(hits, hits.c.state.in_(LIVE)),
            in_hand=ledger.value(sa.select(total(hits.c.in_hand)).where(hits.c.state.in_(POSTED))),
            lost_hits=ledger.count(hits, hits.c.state == HitState.LOST),
            replica_agreement=agreements[-1] if agreements else None,
            estimated_error=rounds[-1].estimated_error if rounds else None,
            unsettled=len(stop.get("unsettled", [])),
            audit=audit,
            audit_note=audit_note,
            audit_pending=bool(ledger.value(_LATEST_AUDIT_IS_OPEN)),
            simulation=ledger.fact("simulation"),
            history=[asdict(r) | {"spent": format_amount(r.spent)} for r in rounds],
            **given,
            **_money(ledger),
        )


def worker_pay(ledger: Ledger) -> dict[int, tuple[Cents, float]]:
    """By worker: rewards and top-ups earned, and the seconds worked for them."""
    by_worker = sa.select(assignments.c.worker).group_by(assignments.c.worker)
    topping_up = by_worker.add_columns(total(bonuses.c.amount, bonuses.c.for_wage))
    top_ups = {row[0]: row[1] for row in ledger.rows(topping_up.join_from(bonuses, assignments))}
    working = by_worker.add_columns(total(offers.c.reward), total(assignments.c.seconds))
    return {
        worker: (rewards + top_ups.get(worker, 0), seconds)
        for worker, rewards, seconds in ledger.rows(
            working.select_from(work).where(PAYABLE, hits.c.size > 0)
        )
    }


def hourly_pay(earned: Cents, seconds: float) -> Decimal | None:
    return _amount(round(earned * 3600 / seconds)) if seconds else None


def _amount(cents: Cents) -> Decimal:
    return Decimal(format_amount(cents))


def _money(ledger: Ledger) -> dict[str, Any]:
    accounts, pay = read_accounts(ledger), worker_pay(ledger).values()
    amounts = asdict(accounts) | {"spent": accounts.spent}
    return {name: _amount(cents) for name, cents in amounts.items()} | {
        "currency": ledger.fact("currency") or "USD",
        "hourly_pay": hourly_pay(sum(earned for earned, _ in pay), sum(time for _, time in pay)),
    }


def _audit(folder: Folder, settings: Settings, ledger: Ledger) -> tuple[AuditResult | None, str]:
    """The latest verdict, if it is about the labels as they are now."""
    scored = sa.select(audits.c.look, audits.c.labels, audits.c.verdict)
    rows = ledger.rows(scored.where(audits.c.labels.is_not(None)).order_by(audits.c.look.desc()))
    if not rows:
        return None, ""
    latest, exported = rows[0], ledger.fact("exported")
    if labels_were_edited(folder, ledger):
        return None, "The audit's verdict has lapsed: labels.csv was edited after it."
    if (exported["labels"], exported["evidence"]) != (
        latest.labels,
        evidence(folder, settings, ledger),
    ):
        return None, "The audit's verdict has lapsed: the labels or their answers changed after it."

    def judged(bound: dict[str, Any]) -> dict[str, Any]:
        """A bound holds whatever the target, so a new target needs no new audit."""
        return bound | {"proven": bound["upper_bound"] <= settings.target_error}

    classes = zip(ledger.fact("labels"), latest.verdict["by_class"], strict=True)
    by_class = {label: judged(bound) for label, bound in classes}
    overall, risk = judged(latest.verdict["overall"]), latest.verdict["risk"]
    return AuditResult(**overall, look=latest.look, risk=risk, by_class=by_class), ""
