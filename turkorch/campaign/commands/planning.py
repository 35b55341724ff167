"""`plan`: a forecast for the campaign's files and the answers so far. It spends nothing."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from turkorch.campaign.folder import Folder
from turkorch.campaign.inputs.assumed_crowd import assume_crowd, modelled_crowd
from turkorch.campaign.inputs.reading import Inputs, read_inputs
from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.history import goal_of, read_history
from turkorch.campaign.loop.wages import top_up
from turkorch.campaign.results.status import worker_pay
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.settings.prices import listed_price
from turkorch.inference.answers import Codes
from turkorch.money import Cents, format_amount
from turkorch.policy.decisions import IMPORTED, History
from turkorch.simulation.crowds import Crowd
from turkorch.simulation.forecast import Forecast, forecast, hourly_pay
from turkorch.simulation.ranges import Range

LIKELY = 0.5


@dataclass(frozen=True)
class _SoFar:
    gold: Codes
    history: History | None
    spent: Cents = 0
    seconds_per_task: float | None = None


def plan_campaign(folder: Folder, settings: Settings) -> dict[str, Any]:
    inputs = read_inputs(folder, settings)
    assumed = assume_crowd(folder.directory, settings, inputs.file.ids)
    so_far = _so_far(folder, settings, inputs)
    prices, currency, price_note = _prices(settings)
    per_hit, rewards = settings.hit.tasks_per_hit, [pool.reward for pool in settings.worker_pools]
    seconds = so_far.seconds_per_task or settings.hit.seconds_per_task
    paid = [r + top_up(settings.hit.wage_floor or 0, r, per_hit * seconds) for r in rewards]
    costs = [-(-price * pay // r) for price, pay, r in zip(prices, paid, rewards, strict=True)]
    goal = goal_of(settings, so_far.gold, costs, assumed.known_size)

    def crowds(seed: int) -> Crowd:
        if assumed.recorded is not None:
            return replace(assumed.crowd, seed=seed)
        return modelled_crowd(settings, goal.n_tasks, seed, so_far.gold)

    left = max(0, settings.budget - so_far.spent)
    plan = forecast(goal, left, crowds, so_far.history, settings.target_error)
    chosen = plan.forecasts[settings.policy]
    return {
        "tasks": goal.n_tasks,
        "policy": settings.policy,
        "target_error": settings.target_error,
        "aim": goal.target_error,
        "budget": format_amount(settings.budget),
        "budget_left": format_amount(left),
        "currency": currency,
        "hit_prices": [format_amount(price) for price in prices],
        "price_note": price_note,
        "from_answers": plan.from_answers,
        "basis": "The answers so far."
        if plan.from_answers
        else _assumption(settings, assumed.crowd),
        "reaches_target": chosen.chance_of_target >= LIKELY,
        "budget_suffices": chosen.chance_out_of_budget < LIKELY,
        "hourly_pay": _amounts(hourly_pay(min(paid), per_hit, seconds)),
        "policies": {name: _facts(outcome) for name, outcome in plan.forecasts.items()},
        "audit": asdict(plan.proof),
    }


def _assumption(settings: Settings, crowd: Crowd) -> str:
    kind = settings.simulation.crowd
    return f"An assumed crowd of {crowd.n_workers} simulated workers ({kind}); see [simulation]."


def _so_far(folder: Folder, settings: Settings, inputs: Inputs) -> _SoFar:
    if folder.started:
        with folder.ledger() as ledger:
            ids = ledger.task_ids()
            place_of = {task_id: place for place, task_id in enumerate(inputs.file.ids)}
            # Simulated answers say nothing about the crowd that the user will meet.
            real = not ledger.fact("simulated") and ledger.fact("labels") == settings.labels
            if real and place_of.keys() >= set(ids):
                places = [place_of.pop(task_id) for task_id in ids] + [*place_of.values()]
                accounts, history = (
                    read_accounts(ledger),
                    read_history(ledger, settings.excluded, 0),
                )
                answers = replace(history.answers, n_tasks=len(places))
                bought = int((history.round_of != IMPORTED).sum())
                seconds = sum(seconds for _, seconds in worker_pay(ledger).values())
                return _SoFar(
                    inputs.gold[places],
                    replace(history, answers=answers),
                    accounts.spent + accounts.owed,
                    seconds / bought if bought else None,
                )
    if inputs.imported is None:
        return _SoFar(inputs.gold, None)
    answers, _ = inputs.imported
    origin = np.full(len(answers), IMPORTED, np.int32)
    return _SoFar(inputs.gold, History(answers, origin, origin, (), 0))


def _prices(settings: Settings) -> tuple[list[Cents], str, str]:
    if settings.marketplace.kind == "prolific":
        from turkorch.campaign.venues.prolific import quote_prolific

        quote = quote_prolific(settings)
        return quote.prices, quote.currency, quote.note
    pools = enumerate(settings.worker_pools)
    return [listed_price(settings, pool.reward, index) for index, pool in pools], "USD", ""


def _amounts(cents: Range) -> dict[str, str]:
    return {name: format_amount(round(value)) for name, value in asdict(cents).items()}


def _facts(outcome: Forecast) -> dict[str, Any]:
    costs = {"cost": _amounts(outcome.cost), "cost_to_finish": _amounts(outcome.cost_to_finish)}
    return asdict(outcome) | costs
