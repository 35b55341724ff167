"""A campaign round by round."""

from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import PAYABLE, total
from turkorch.campaign.ledger.schema import assignments, bonuses, hits, offers, rounds, tasks, work
from turkorch.campaign.ledger.store import Ledger
from turkorch.money import Cents, format_amount


@dataclass(frozen=True)
class RoundSummary:
    """Totals run from the start of the campaign to the end of the round."""

    number: int
    pilot: bool
    note: str
    assumed_q: float | None
    answers_bought: int  # blanks and repeats included
    answers_per_task: float
    spent: Cents
    # What the policy saw once the round was in. None of it is a measured accuracy.
    estimated_q: float | None
    replica_agreement: float | None
    compared: int
    estimated_error: float | None


def read_rounds(ledger: Ledger) -> list[RoundSummary]:
    by_round = sa.select(offers.c.round).group_by(offers.c.round)
    with ledger.transaction(writes=False):
        n_tasks = ledger.count(tasks)
        sums = by_round.add_columns(total(hits.c.size), total(offers.c.price))
        bought = {row[0]: row[1:] for row in ledger.rows(sums.select_from(work).where(PAYABLE))}
        topped_up = by_round.add_columns(total(bonuses.c.price)).select_from(
            work.join(bonuses, bonuses.c.assignment == assignments.c.id)
        )
        bonus = {row[0]: row[1] for row in ledger.rows(topped_up)}
        shown = [column for column in rounds.c if column is not rounds.c.memo]
        rows = ledger.rows(sa.select(*shown).where(~rounds.c.void).order_by(rounds.c.number))
        correction = ledger.fact("fee_correction") or 0
    # A marketplace corrects its quotes as a whole, so each round takes its share.
    quoted = sum(price for _, price in bought.values()) + sum(bonus.values())
    summaries, answers, spent = [], 0, 0
    for number, row in enumerate(rows, start=1):
        size, price = bought.get(row.number, (0, 0))
        answers, spent = answers + size, spent + price + bonus.get(row.number, 0)
        outcome = row.outcome or {}
        summaries.append(
            RoundSummary(
                number=number,
                pilot=row.pilot,
                note=row.reading["note"],
                assumed_q=row.reading["assumed_q"],
                answers_bought=answers,
                answers_per_task=answers / n_tasks,
                spent=spent + correction * spent // (quoted or 1),
                estimated_q=outcome.get("estimated_q"),
                replica_agreement=outcome.get("agreement"),
                compared=outcome.get("compared", 0),
                estimated_error=outcome.get("estimated_error"),
            )
        )
    return summaries


def describe_round(summary: RoundSummary) -> str:
    parts = [f"{summary.answers_per_task:.2f} answers a task"]
    if summary.estimated_q is not None:
        parts.append(f"estimated q = {summary.estimated_q:.2f}")
    if summary.replica_agreement is not None:
        parts.append(f"replica agreement {summary.replica_agreement:.1%} on {summary.compared:,}")
    return (
        f"After round {summary.number}: {', '.join(parts)}, spent {format_amount(summary.spent)}."
    )
