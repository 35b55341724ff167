"""The ledger in the policies' terms: orders going in, and the history coming out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from itertools import chain

import numpy as np
import sqlalchemy as sa

from turkorch.campaign.ledger import schema
from turkorch.campaign.ledger.schema import assignments, hits, offers, rounds, tasks, work, workers
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.settings.model import Settings
from turkorch.inference.answers import Answers, Codes
from turkorch.money import Cents
from turkorch.policy.audit import PROVABLE
from turkorch.policy.decisions import IMPORTED, Audience, Batch, Buy, Goal, History, Reading, Round


def goal_of(
    settings: Settings, gold: Codes, prices: Sequence[Cents], crowd_size: int | None
) -> Goal:
    return Goal(
        n_tasks=len(gold),
        n_classes=len(settings.labels),
        target_error=settings.target_error * (PROVABLE if settings.prove else 1),
        tasks_per_hit=settings.hit.tasks_per_hit,
        prices=tuple(prices),
        gold=gold,
        seed=settings.seed,
        redundancy=settings.redundancy,
        graphs=settings.graphs,
        max_share=settings.max_worker_share,
        crowd_size=crowd_size,
    )


def record_order(
    ledger: Ledger, order: Buy, rewards: Sequence[Cents], prices: Sequence[Cents], now: float
) -> int:
    """Write a round's intent, all or nothing, and return its number."""
    with ledger.transaction():
        number = ledger.add(
            rounds,
            reading=reading_facts(order.reading),
            memo=dict(order.memo),
            pilot=order.pilot,
            active_at=now,
        )
        offer_of = {
            (pool, audience): ledger.add(
                offers,
                round=number,
                pool=int(pool),
                workers=sorted(map(int, audience.workers)),
                only=audience.only,
                reward=rewards[pool],
                price=prices[pool],
            )
            for pool, audience in dict.fromkeys((b.pool, b.audience) for b in order.batches)
        }
        planned = [
            {
                "offer": offer_of[batch.pool, batch.audience],
                "batch": index,
                "tasks": [int(task) for task in batch.tasks],
                "size": len(batch.tasks),
                "assignments": int(batch.assignments),
            }
            for index, batch in enumerate(order.batches)
        ]
        ledger.insert(hits, planned)
    return number


def reading_facts(reading: Reading) -> dict[str, object]:
    return {name: np.asarray(value).item() for name, value in asdict(reading).items()}


def read_answers(ledger: Ledger, excluded: Collection[str] = ()) -> tuple[Answers, Codes]:
    """The answers that count, in order of arrival, and the assignment of each (0 if imported)."""
    given = schema.answers.c
    query = sa.select(given.task, given.worker, given.label, sa.func.coalesce(given.assignment, 0))
    with ledger.transaction(writes=False) as connection:
        rows = connection.execute(query.order_by(given.id))
        table = np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, 4)
        left_out = ledger.column(sa.select(workers.c.code).where(workers.c.id.in_(excluded)))
        sizes = ledger.count(tasks), ledger.count(workers), len(ledger.fact("labels"))
    task, worker, label, assignment = table[~np.isin(table[:, 1], left_out)].T.copy()
    return Answers(task, worker, label, *sizes), assignment


def read_history(ledger: Ledger, excluded: Collection[str], budget: Cents) -> History:
    with ledger.transaction(writes=False):
        answers, assignment = read_answers(ledger, excluded)
        past = _read_rounds(ledger, excluded)
        origins = ledger.rows(
            sa.select(assignments.c.id, offers.c.round, hits.c.batch)
            .select_from(work)
            .where(offers.c.round.is_not(None))
        )
    index_of = {number: index for index, number in enumerate(past)}
    origin = np.full((max((row.id for row in origins), default=0) + 1, 2), IMPORTED, np.int32)
    for row in origins:
        origin[row.id] = index_of.get(row.round, IMPORTED), row.batch
    return History(answers, origin[assignment, 0], origin[assignment, 1], [*past.values()], budget)


def _read_rounds(ledger: Ledger, excluded: Collection[str]) -> dict[int, Round]:
    by_excluded = sa.select(offers.c.round).select_from(work.join(workers))
    discounted = set(ledger.column(by_excluded.where(workers.c.id.in_(excluded))))
    terms = {
        offer.id: (offer.round, Audience(frozenset(offer.workers), offer.only), offer.pool)
        for offer in ledger.rows(sa.select(offers))
    }
    batches, filled = defaultdict(list), defaultdict(list)
    listed = sa.select(hits.c.offer, hits.c.tasks, hits.c.assignments, hits.c.submitted)
    for hit in ledger.rows(listed.order_by(hits.c.id)):
        number, audience, pool = terms[hit.offer]
        batches[number].append(Batch(tuple(hit.tasks), hit.assignments, audience, pool))
        filled[number].append(hit.submitted)
    return {
        row.number: Round(
            Buy(batches[row.number], Reading(**row.reading), row.memo, row.pilot),
            np.array(filled[row.number], np.int32),
            row.number in discounted,
        )
        for row in ledger.rows(sa.select(rounds).where(~rounds.c.void).order_by(rounds.c.number))
    }
