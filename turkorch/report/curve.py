"""Error against cost: what each round bought, and forecasts to hold it against."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.history import goal_of
from turkorch.campaign.ledger.progress import RoundSummary
from turkorch.campaign.ledger.schema import audits, offers
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.labels import Results
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.prices import listed_price
from turkorch.inference.answers import UNKNOWN, Codes
from turkorch.inference.methods import infer
from turkorch.inference.result import Inference
from turkorch.money import format_amount
from turkorch.policy.decisions import Goal, History
from turkorch.simulation.outlook import Point, outlook

ROUNDS_SCORED = 12  # each may take an inference of its own

Scorer = Callable[[Codes], float]  # labels in, their error out; a missing label is an error


def audit_scorer(ledger: Ledger, look: int) -> Scorer:
    query = sa.select(audits.c.sample, audits.c.truth).where(audits.c.look == look)
    ((sample, truth),) = ledger.rows(query)
    return lambda labels: float(np.mean(labels[sample] != truth))


def model_scorer(results: Results, model: Inference) -> Scorer | None:
    """By all that the answers now say. None if they cannot be held against anything."""
    tasks = np.flatnonzero(results.gold == UNKNOWN)
    if not len(tasks) or not results.answers.overlap(results.gold):
        return None

    def score(labels: Codes) -> float:
        right = model.probabilities[tasks, labels[tasks]] * (labels[tasks] != UNKNOWN)
        return 1 - float(right.mean())

    return score


def bought(
    results: Results,
    history: History,
    rounds: Sequence[RoundSummary],
    method: str,
    score: Scorer,
    *,
    measured: bool,
) -> dict[int, Point]:
    """By round: the labels that stopping there would have left. Round 0 is imported answers."""
    noted = {r.number: r.estimated_error for r in rounds if method == "auto" and not measured}
    with_answers = np.unique(history.round_of) + 1
    spread = np.linspace(0, len(with_answers) - 1, ROUNDS_SCORED).round().astype(int)
    points = {}
    for number in np.unique(with_answers[spread]).tolist():
        answers, error = history.answers.select(history.round_of < number), noted.get(number)
        if number == with_answers[-1]:
            # The policy's figure is the one that `status` shows, but exclusions may outdate it.
            error = max(error or 0, score(results.inference.labels))
        elif error is None:
            error = score(infer(answers, method, results.gold).labels)
        cost = rounds[number - 1].spent if number else 0
        points[number] = Point(cost, len(answers) / answers.n_tasks, error)
    return points


def goal_as_paid(
    ledger: Ledger, settings: Settings, results: Results, crowd_size: int | None
) -> Goal:
    """At the prices last charged, and with bonuses at their rate so far."""
    pools = enumerate(settings.worker_pools)
    prices = {index: listed_price(settings, pool.reward, index) for index, pool in pools}
    charged = sa.select(offers.c.pool, offers.c.price).where(offers.c.round.is_not(None))
    prices |= {row.pool: row.price for row in ledger.rows(charged.order_by(offers.c.id))}
    accounts = read_accounts(ledger)
    markup = 1 + accounts.bonuses / max(accounts.rewards, 1)
    costs = [round(price * markup) for price in prices.values()]
    goal = goal_of(settings, results.gold, costs, crowd_size)
    return replace(goal, n_classes=len(results.classes))


def forecast(goal: Goal, history: History, now: Point) -> dict[str, Any] | None:
    """None until the answers show the crowd and nearly every task has a label."""
    missing = (history.answers.per_task() == 0) & (goal.gold == UNKNOWN)
    # Until then the error is mostly of labels not yet bought, which says nothing of the crowd.
    if missing.mean() > goal.target_error or not (ahead := outlook(goal, history, now.error)):
        return None
    # The simulation starts near the present error. It is moved to start on it, but ends no lower.
    shift, least = now.error - ahead.onward[0].error, min(ahead.onward[-1].error, now.error)
    onward = [
        Point(now.cost + p.cost, now.answers_a_task + p.answers_a_task, max(p.error + shift, least))
        for p in ahead.onward
    ]
    price = ahead.price_of_step if now.error - ahead.step >= least else None
    # The worse of the two readings, so that the gap between them is never counted as a saving.
    matching = _matching(ahead.fixed, max(now.error, ahead.onward[0].error))
    return {
        "fixed": [point_facts(point) for point in ahead.fixed],
        "fixed_at_same_error": matching and point_facts(matching),
        "onward": [point_facts(point) for point in onward],
        "step": ahead.step,
        "price_of_step": None if price is None else format_amount(price),
    }


def point_facts(point: Point) -> dict[str, Any]:
    return {
        "cost": format_amount(point.cost),
        "answers_per_task": point.answers_a_task,
        "error": point.error,
    }


def _matching(curve: Sequence[Point], error: float) -> Point | None:
    """Where a falling curve first gets down to an error."""
    reached = next((index for index, point in enumerate(curve) if point.error <= error), None)
    if not reached:
        return None if reached is None else curve[0]
    before, after = curve[reached - 1], curve[reached]
    part = (before.error - error) / (before.error - after.error)
    cost = before.cost + part * (after.cost - before.cost)
    answers = before.answers_a_task + part * (after.answers_a_task - before.answers_a_task)
    return Point(round(cost), answers, error)
