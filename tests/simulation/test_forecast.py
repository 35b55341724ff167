import json
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest

from tests.support.goals import PLENTY, PRICE, goal_for
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy.catalog import POLICIES
from turkorch.policy.decisions import IMPORTED
from turkorch.policy.fixed import fixed
from turkorch.simulation import forecast as forecasting
from turkorch.simulation import outlook as outlooks
from turkorch.simulation.crowds import invent_truth, mixed, spammer_hammer
from turkorch.simulation.fitted import FittedCrowds
from turkorch.simulation.forecast import forecast, hourly_pay
from turkorch.simulation.memory import empty_history, run_policy
from turkorch.simulation.outlook import outlook
from turkorch.simulation.ranges import Range, range_of
from turkorch.simulation.trials import Scenario


@pytest.fixture(autouse=True)
def few_trials_whatever_the_load(monkeypatch):
    monkeypatch.setattr(forecasting, "SECONDS", 0)


def crowd_of(n_tasks, seed=0, n_workers=40):
    return mixed(invent_truth(n_tasks, 3, seed=seed), 3, n_workers, seed=seed)


def answered(crowd, redundancy):
    return run_policy(fixed, goal_for(crowd, redundancy=redundancy), crowd, PLENTY).history


@pytest.mark.parametrize("trials", [3, 7])
def test_a_range_holds_nine_outcomes_in_ten(trials):
    samples = np.random.default_rng(0).lognormal(0, 0.4, (1500, trials + 1))
    ranges = [(range_of(sample[1:]), sample[0]) for sample in samples]
    assert 0.87 < np.mean([span.low <= outcome <= span.high for span, outcome in ranges]) < 0.93


def test_hourly_pay_follows_from_the_reward_and_the_pace():
    pay = hourly_pay(40, 20, 6)
    assert pay.low < pay.typical == 1200 < pay.high


def test_a_large_campaign_is_forecast_from_a_share_of_its_tasks(monkeypatch):
    monkeypatch.setattr(forecasting, "TRIAL_WORK", 10_000)
    monkeypatch.setattr(forecasting, "PROBE_WORK", 500)
    crowd = crowd_of(8000)
    goal = goal_for(crowd)
    plan = forecast(goal, PLENTY, partial(crowd_of, 8000))
    assert list(plan.forecasts) == list(POLICIES)
    assert not plan.from_answers
    assert json.dumps(asdict(plan), allow_nan=False)
    assert plan.forecasts["fixed"].cost == Range(*[400 * 5 * PRICE] * 3)
    assert plan.forecasts["targeted"].cost.typical < plan.forecasts["fixed"].cost.low
    spent = run_policy(POLICIES["targeted"], goal, crowd, PLENTY).spent
    assert plan.forecasts["targeted"].cost.typical == pytest.approx(spent, rel=0.4)
    for expected in plan.forecasts.values():
        assert expected.simulated_tasks < 4000
        assert expected.cost_to_finish == expected.cost
        assert expected.chance_out_of_budget == 0


def test_a_short_budget_is_said_to_be_short_and_what_it_buys_is_given():
    goal, budget = goal_for(crowd_of(200), target_error=0.01), 12 * PRICE
    for expected in forecast(goal, budget, partial(crowd_of, 200)).forecasts.values():
        assert (expected.usual_stop, expected.chance_out_of_budget) == ("budget", 1)
        assert expected.cost.high == budget < expected.cost_to_finish.typical
        assert expected.answers.typical <= 240
        assert expected.error.typical > 0.05
        assert expected.chance_of_target == expected.chance_of_proof == 0


def test_the_answers_so_far_replace_the_assumed_crowd_and_need_not_be_bought_again():
    crowd = crowd_of(200)

    def useless(seed):
        return spammer_hammer(crowd.truth, 3, q=0, seed=seed)

    plan = forecast(goal_for(crowd), PLENTY, useless, answered(crowd, 4))
    assert plan.from_answers
    assert plan.forecasts["fixed"].answers.typical == 200
    assert plan.forecasts["targeted"].error.typical < 0.05


def test_a_history_on_fewer_tasks_keeps_their_answers():
    crowd = crowd_of(1000)
    goal, history = goal_for(crowd), answered(crowd, 3)
    trial = Scenario(goal, FittedCrowds(goal, history), history).trial(fixed, PLENTY, 100, 0)
    assert (trial.answers, trial.rounds, trial.reason) == (2000, 1, "complete")


def test_a_fitted_crowd_errs_as_the_real_one_does():
    crowd = crowd_of(1000)
    fitted = FittedCrowds(goal_for(crowd), history := answered(crowd, 5))(1)
    task, worker = history.answers.task, history.answers.worker
    real = np.mean(history.answers.label != crowd.truth[task])
    assert np.mean(fitted.answer(worker, task) != fitted.truth[task]) == pytest.approx(
        real, abs=0.03
    )


def test_imported_workers_are_not_for_hire_but_their_like_are():
    crowd = crowd_of(200)
    imported = np.full(600, IMPORTED, np.int32)
    history = replace(answered(crowd, 3), rounds=(), round_of=imported, batch_of=imported)
    goal = goal_for(crowd)
    trial = Scenario(goal, FittedCrowds(goal, history), history).trial(fixed, PLENTY, 200, 0)
    assert (trial.answers, trial.reason) == (400, "complete")


def test_gold_is_true_of_each_trial_and_is_not_scored():
    def flawless(seed):
        return spammer_hammer(invent_truth(100, 3, seed=seed), 3, q=1, seed=seed)

    goal = goal_for(flawless(0), gold=np.where(np.arange(100) < 60, 0, UNKNOWN))
    assert Scenario(goal, flawless).trial(fixed, PLENTY, 100, 0).error == 0
    assert Scenario(goal, flawless).trial(fixed, 0, 100, 0).error == 1


def test_the_outlook_prices_the_next_point_unless_an_audit_shows_it_out_of_reach(monkeypatch):
    monkeypatch.setattr(outlooks, "TRIALS", 1)
    monkeypatch.setattr(outlooks, "REDUNDANCIES", (1, 3, 7))
    crowd = crowd_of(500)
    goal, history = goal_for(crowd), answered(crowd, 3)
    curves = outlook(goal, history)
    error = np.mean(infer(history.answers).labels != crowd.truth)
    assert [point.cost for point in curves.fixed] == [25 * PRICE * level for level in (1, 3, 7)]
    assert curves.fixed[1].error == pytest.approx(error, abs=0.05)
    assert (curves.onward[0].cost, curves.step) == (0, 0.01)
    assert curves.onward[0].error == pytest.approx(error, abs=0.05)
    assert 0 < curves.price_of_step < curves.onward[-1].cost

    audited = outlook(goal, answered(crowd, 20), measured_error=0.1)
    assert audited.onward[-1].error == pytest.approx(0.1, abs=0.005)
    assert audited.price_of_step is None
    assert outlook(goal, empty_history(goal, 0)) is None
