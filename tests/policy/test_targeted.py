"""The targeted policy against simulated crowds, judged by the labels that a campaign would give."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.goals import PLENTY, PRICE, goal_for, keeping
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy.decisions import IMPORTED, MAX_ASSIGNMENTS, Buy
from turkorch.policy.fixed import fixed
from turkorch.policy.targeted import targeted
from turkorch.simulation import crowds
from turkorch.simulation.memory import MemoryMarket, run_policy


def mixed(n_tasks=2000, k=3, workers=200, prior=None):
    return crowds.mixed(crowds.invent_truth(n_tasks, k, prior), k, workers)


def team(*skills, n_tasks=600):
    return crowds.from_skills(crowds.invent_truth(n_tasks, 3), 3, skills)


def ticking_first(crowd, share):
    def respond(worker, task, done):
        return np.where(worker < share * crowd.n_workers, 0, crowd.respond(worker, task, done))

    return replace(crowd, respond=respond)


def gold_for(crowd, count):
    return np.where(np.arange(len(crowd.truth)) < count, crowd.truth, UNKNOWN)


def run(crowd, budget=PLENTY, after=None, history=None, **goal):
    past = (history or after.history, after.workers) if after else ()
    return run_policy(targeted, goal_for(crowd, **goal), crowd, budget, *past)


def wrong(outcome, crowd, gold=None):
    return infer(outcome.history.answers, "auto", gold).labels != crowd.truth


def succeeded(outcome, crowd, target=0.05, gold=None):
    return outcome.stop.reason == "agreed" and wrong(outcome, crowd, gold).mean() <= target


def unfilled_rounds(outcome):
    rounds = outcome.history.rounds
    return sum(r.filled.sum() < sum(b.assignments for b in r.order.batches) for r in rounds)


@pytest.mark.parametrize(
    ("make", "k", "target", "answers_a_task"),
    [
        (crowds.spammer_hammer, 2, 0.05, 1.9),
        (crowds.spammer_hammer, 5, 0.01, 1.9),
        (crowds.mixed, 2, 0.05, 2.3),
        (crowds.mixed, 5, 0.01, 3.2),
    ],
)
def test_it_meets_the_target_with_few_answers_in_few_rounds(make, k, target, answers_a_task):
    crowd = make(crowds.invent_truth(5000, k), k)
    outcome = run(crowd, target_error=target)
    answers, rounds = outcome.history.answers, outcome.history.rounds
    assert succeeded(outcome, crowd, target)
    assert outcome.bought <= answers_a_task * 5000
    assert len(rounds) <= 10 and rounds[0].order.pilot and not rounds[-1].order.pilot
    assert outcome.repeats == unfilled_rounds(outcome) == 0
    assert answers.per_worker().max() <= 0.1 * len(answers)
    assert outcome.stop.reading.compared >= 250 and outcome.stop.reading.agreement > 0.85


def test_the_estimated_error_is_near_the_true_one_when_most_labels_rest_on_one_answer():
    crowd = mixed(20_000, k=5)
    outcome = run(crowd)
    estimated = outcome.stop.reading.estimated_error
    assert estimated == pytest.approx(wrong(outcome, crowd).mean(), rel=0.25)


def test_the_second_replica_comes_from_workers_new_to_its_tasks_and_a_failed_check_tightens():
    crowd = mixed()
    goal, market = goal_for(crowd), MemoryMarket(goal_for(crowd), crowd, PLENTY)
    while "prediction" not in (order := targeted(goal, market.history)).memo:
        market.fill(order)
    prediction = order.memo["prediction"]
    prediction["labels"][::4] = [(label + 1) % 3 for label in prediction["labels"][::4]]
    market.fill(order)
    outcome = run_policy(targeted, goal, crowd, PLENTY, market.history, market.seen)
    assert market.repeats == 0
    assert succeeded(outcome, crowd)
    assert outcome.stop.reading.estimated_error < 0.7 * 0.035
    checks = [r.order.memo.get("prediction") for r in outcome.history.rounds]
    assert [check["failures"] for check in checks if check] == [0, 1]


@pytest.mark.parametrize(
    "crowd",
    [
        crowds.with_carelessness(mixed(), share=0.5, after=100),
        crowds.with_difficulty(mixed(), mean=0.05),
        mixed(k=2, prior=[0.98, 0.02]),
        mixed(1000, k=30),
        mixed(50),
        ticking_first(mixed(k=2), share=0.5),
        replace(mixed(), attendance=0.5),
        crowds.with_turnover(mixed(), share=0.5),
    ],
    ids=[
        "careless",
        "difficulty",
        "rare-class",
        "many-classes",
        "50-tasks",
        "lazy",
        "absent",
        "leaving",
    ],
)
def test_it_meets_the_target_with_an_awkward_crowd(crowd):
    outcome = run(crowd)
    assert wrong(outcome, crowd).mean() <= 0.05
    assert outcome.stop.reason in ("agreed", "complete") and len(outcome.history.rounds) <= 10


def test_it_turns_to_newcomers_after_one_round_when_nobody_returns():
    crowd = crowds.with_turnover(mixed(1000, workers=2000))
    outcome = run(crowd)
    assert succeeded(outcome, crowd) and unfilled_rounds(outcome) == 1


@pytest.mark.parametrize("make", [crowds.mixed, crowds.spammer_hammer])
def test_a_ring_is_never_taken_for_agreement_and_gold_settles_it(make):
    crowd = crowds.with_ring(make(crowds.invent_truth(3000, 2), 2))
    blind = run(crowd)
    assert blind.stop.reason == "plateau" and "ring" in blind.stop.reading.note
    gold = gold_for(crowd, 60)
    assert succeeded(run(crowd, gold=gold), crowd, gold=gold)


def test_gold_that_unmasks_the_hired_buys_their_work_again():
    truth = crowds.invent_truth(5000, 2, seed=1101)
    crowd = crowds.with_ring(crowds.spammer_hammer(truth, 2, seed=1101))
    captured, gold = run(crowd, seed=101), gold_for(crowd, 100)
    assert captured.stop.reason == "plateau" and wrong(captured, crowd).mean() > 0.2
    assert succeeded(run(crowd, after=captured, gold=gold, seed=101), crowd, gold=gold)


def test_a_ring_that_errs_rarely_is_contradicted_by_those_who_were_not_hired():
    truth = crowds.invent_truth(5000, 5, seed=1105)
    crowd = crowds.with_ring(crowds.mixed(truth, 5, seed=1105), share=0.2, error=0.1)
    outcome = run(crowd, seed=105)
    assert succeeded(outcome, crowd) or "camps" in outcome.stop.reading.note


def test_a_thin_pilot_does_not_hand_the_work_to_the_best_of_some_guessers():
    errors = []
    for seed in range(20):
        crowd = crowds.spammer_hammer(crowds.invent_truth(300, 4, seed=seed), 4, 40, seed=seed)
        errors.append(wrong(run(crowd, budget=30 * PRICE, seed=seed), crowd).mean())
    assert np.mean(errors) < 0.06


def test_gold_fixes_the_orientation_when_most_workers_are_contrary():
    truth = crowds.invent_truth(1000, 2)
    right = np.array([[0.95, 0.05], [0.05, 0.95]])
    crowd = crowds.from_confusions(truth, [right] * 40 + [1 - right] * 60)
    gold = gold_for(crowd, 60)
    outcome = run(crowd, gold=gold)
    first = outcome.history.rounds[0].order.batches
    assert all(0 < np.mean(np.array(batch.tasks) < 60) <= 0.5 for batch in first)
    assert wrong(outcome, crowd, gold).mean() <= 0.05


def test_gold_that_the_whole_crowd_misses_rules_out_agreed():
    crowd = crowds.with_shared_errors(mixed(), share=0.25)
    assert run(crowd, gold=gold_for(crowd, 60), target_error=0.02).stop.reason == "plateau"


@pytest.mark.parametrize("crowd", [mixed(500), team(1, 1, 1)], ids=["crowd", "team"])
def test_workers_who_all_tick_the_first_option_do_not_succeed(crowd):
    assert run(ticking_first(crowd, share=1)).stop.reason == "plateau"


def test_it_soon_stops_paying_a_crowd_that_only_guesses():
    outcome = run(team(*[0] * 200, n_tasks=1000))
    assert outcome.stop.reason == "plateau" and outcome.bought < 15 * 1000


def test_a_plateau_lists_the_tasks_whose_settling_meets_the_target():
    crowd = crowds.with_difficulty(mixed(1000))
    outcome = run(crowd, target_error=0.01)
    errors, unsettled = wrong(outcome, crowd), list(outcome.stop.unsettled)
    assert outcome.stop.reason == "plateau" and len(unsettled) < 200
    assert errors.mean() > 0.01 >= (errors.sum() - errors[unsettled].sum()) / 1000


@pytest.mark.parametrize(("size", "waits"), [(3, 0), (None, 2)])
def test_a_team_of_three_repeats_nothing_and_is_not_asked_for_a_fourth(size, waits):
    crowd = team(0.97, 0.95, 0.9)
    outcome = run(crowd, crowd_size=size)
    assert outcome.stop.reason == "complete" and wrong(outcome, crowd).mean() <= 0.05
    assert outcome.repeats == 0 and unfilled_rounds(outcome) <= waits
    assert outcome.bought < 2.2 * 600


def test_one_worker_labels_everything_once_and_no_error_is_estimated():
    outcome = run(team(0.9), crowd_size=1)
    assert (outcome.stop.reason, outcome.bought) == ("complete", 600)
    assert outcome.stop.reading.estimated_error is None


def test_it_stalls_when_nobody_comes():
    assert run(replace(mixed(100), attendance=0)).stop.reason == "stalled"
    assert run(crowds.with_turnover(team(0.9, 0.9, 0.9), hits=3)).stop.reason == "stalled"


def test_it_gives_up_on_tasks_that_everyone_leaves_blank():
    crowd = mixed(500)
    goal, market = goal_for(crowd), MemoryMarket(goal_for(crowd), crowd, PLENTY)
    while isinstance(decision := targeted(goal, market.history), Buy):
        market.fill(decision)
        market.history = keeping(market.history, market.history.answers.task >= 40)
    assert decision.reason == "plateau" and market.repeats == 0
    assert len(set(decision.unsettled) & set(range(40))) > 20
    assert market.history.answers.per_task()[40:].all() and market.bought < 6 * 500


@pytest.mark.parametrize("answers_a_task", [1, 1.1, 1.6])
def test_a_small_budget_gives_every_task_an_answer_and_a_raised_one_finishes(answers_a_task):
    crowd = mixed()
    short = run(crowd, int(answers_a_task * 100 * PRICE), target_error=0.02)
    assert short.stop.reason == "budget" and short.history.budget < PRICE
    assert short.history.answers.per_task().all()
    assert succeeded(run(crowd, after=short, target_error=0.02), crowd, 0.02)


@pytest.mark.parametrize(("prices", "best"), [((48, 48), 1), ((30, 48), 1), ((10, 300), 0)])
def test_it_pilots_every_pool_and_then_buys_the_best_for_the_money(prices, best):
    truth = crowds.invent_truth(2000, 2)
    crowd = crowds.pooled(
        crowds.from_skills(truth, 2, [0.6] * 100), crowds.from_skills(truth, 2, [0.96] * 100, 1)
    )
    outcome = run(crowd, prices=prices)
    pools = [[batch.pool for batch in past.order.batches] for past in outcome.history.rounds]
    assert set(pools[0]) == {0, 1} and np.mean(np.concatenate(pools[1:]) == best) > 0.85
    assert succeeded(outcome, crowd)


@pytest.fixture(scope="module")
def done():
    return run(mixed())


def test_after_a_stop_it_buys_nothing_more_for_the_same_goal(done):
    assert run(mixed(), after=done).bought == 0


def test_a_tighter_target_is_met_and_checked_anew(done):
    outcome = run(mixed(), after=done, target_error=0.01)
    later = outcome.history.rounds[len(done.history.rounds) :]
    assert succeeded(outcome, mixed(), 0.01)
    assert any("prediction" in past.order.memo for past in later)


def test_an_excluded_workers_answers_are_replaced_by_others(done):
    answers = done.history.answers
    excluded = answers.per_worker().argmax()
    history = keeping(done.history, answers.worker != excluded)
    outcome = run(mixed(), after=done, history=history)
    assert succeeded(outcome, mixed()) and outcome.history.answers.per_task().all()
    assert outcome.history.answers.per_worker()[excluded] == 0


def test_appended_tasks_need_no_second_pilot():
    first = run(replace(mixed(), truth=mixed().truth[:1000]))
    history = replace(first.history, answers=replace(first.history.answers, n_tasks=2000))
    outcome = run(mixed(), after=first, history=history)
    assert succeeded(outcome, mixed()) and outcome.bought < first.bought


def test_imported_answers_save_money(done):
    brought = run_policy(fixed, goal_for(mixed(), redundancy=5), mixed(), PLENTY)
    imported = np.full_like(brought.history.round_of, IMPORTED)
    history = replace(brought.history, rounds=(), round_of=imported)
    outcome = run(mixed(), after=brought, history=history)
    assert succeeded(outcome, mixed()) and outcome.bought < done.bought / 2


@settings(max_examples=40)
@given(
    n_tasks=st.integers(1, 80),
    skills=st.lists(st.sampled_from([0, 0.5, 0.9, 1]), min_size=1, max_size=12),
    size_is_known=st.booleans(),
    attendance=st.sampled_from([1, 1, 0.5]),
    tasks_per_hit=st.sampled_from([1, 7, 20, 100]),
    target=st.sampled_from([0.001, 0.05, 0.4]),
    gold=st.sampled_from([0, 0, 3, 100]),
    hits=st.integers(0, 300),
)
def test_any_small_campaign_ends_with_sound_orders(
    n_tasks, skills, size_is_known, attendance, tasks_per_hit, target, gold, hits
):
    crowd = replace(team(*skills, n_tasks=n_tasks), attendance=attendance)
    outcome = run(
        crowd,
        hits * PRICE + 1,
        crowd_size=len(skills) if size_is_known else None,
        tasks_per_hit=tasks_per_hit,
        target_error=target,
        gold=gold_for(crowd, gold),
    )
    assert outcome.history.budget >= 0 and len(outcome.history.rounds) < 40
    assert outcome.repeats <= 0.03 * outcome.bought
    json.dumps(vars(outcome.stop.reading), allow_nan=False)
    for past in outcome.history.rounds:
        json.dumps(past.order.memo, allow_nan=False)
        assert len({batch.audience for batch in past.order.batches}) <= 12
        for batch in past.order.batches:
            assert 0 < len(set(batch.tasks)) == len(batch.tasks) <= tasks_per_hit
            assert 1 <= batch.assignments <= MAX_ASSIGNMENTS
