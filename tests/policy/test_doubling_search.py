from dataclasses import replace

import numpy as np
import pytest

from tests.support.goals import PLENTY, goal_for
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.policy.doubling import doubling
from turkorch.policy.replicas import compare, replicas
from turkorch.simulation.crowds import from_confusions, invent_truth, spammer_hammer
from turkorch.simulation.memory import run_policy


def search(crowd, **changes):
    return run_policy(doubling, goal_for(crowd, **changes), crowd, PLENTY)


def hammers(q, n_tasks=500, n_workers=200, prior=None, n_classes=4):
    return spammer_hammer(invent_truth(n_tasks, n_classes, prior), n_classes, n_workers, q)


def test_a_worse_crowd_stops_at_a_later_step_and_each_meets_the_target():
    assumed = []
    for crowd in map(hammers, (0.6, 0.3, 0.1)):
        outcome = search(crowd)
        assert outcome.stop.reason == "agreed"
        assert outcome.stop.reading.agreement >= 0.9
        assert np.mean(infer(outcome.history.answers).labels != crowd.truth) <= 0.05
        assert outcome.repeats < 0.03 * outcome.bought
        assumed.append(outcome.stop.reading.assumed_q)
    assert assumed[0] > assumed[1] > assumed[2]


def test_each_step_halves_q_and_evens_out_two_disjoint_replicas():
    history = search(hammers(0.3, n_workers=80)).history
    assert [past.order.reading.assumed_q for past in history.rounds[:3]] == [1, 0.5, 0.25]
    first, second = replicas(history.answers)
    assert set(first.worker).isdisjoint(second.worker)
    assert np.mean(first.per_task() == second.per_task()) > 0.9


def test_a_large_crowd_gets_open_hits_on_a_regular_graph():
    batches = search(hammers(0.3, n_workers=5000)).history.rounds[1].order.batches
    assert {(len(b.tasks), b.assignments, b.audience.only) for b in batches} == {(20, 1, False)}
    assert set(np.bincount([task for batch in batches for task in batch.tasks])) == {4}


def test_workers_who_all_tick_the_first_option_are_not_taken_to_agree():
    first_option = np.tile([1.0, 0.0], (50, 2, 1))
    outcome = search(from_confusions(invent_truth(200, 2), first_option))
    assert outcome.stop.reason == "plateau"
    assert outcome.bought <= 200 * 10


def test_useless_workers_who_favour_the_common_class_are_not_taken_to_agree():
    truth = invent_truth(400, 2, [0.95, 0.05])
    outcome = search(from_confusions(truth, np.tile([0.95, 0.05], (60, 2, 1))))
    assert outcome.stop.reason == "plateau"


def test_a_good_crowd_agrees_though_one_class_is_rare():
    assert search(hammers(0.7, prior=[0.95, 0.05], n_classes=2)).stop.reason == "agreed"


def test_a_small_crowd_that_cannot_agree_lists_the_disputed_tasks():
    outcome = search(hammers(0.0, n_tasks=100, n_workers=10))
    assert (outcome.stop.reason, outcome.bought, outcome.repeats) == ("plateau", 1000, 0)
    assert len(outcome.stop.unsettled) == round(100 * (1 - outcome.stop.reading.agreement))


def test_gold_tasks_are_left_out_of_the_comparison():
    crowd = hammers(0.6)
    gold = np.where(np.arange(500) < 100, crowd.truth, UNKNOWN)
    assert search(crowd, gold=gold).stop.reading.compared == 400


@pytest.mark.parametrize("n_tasks", [1, 30])
def test_with_nothing_to_compare_the_search_ends_early(n_tasks):
    crowd = hammers(0.6, n_tasks)
    gold = crowd.truth if n_tasks > 1 else goal_for(crowd).gold
    outcome = search(crowd, gold=gold)
    assert outcome.stop.reason in ("complete", "plateau")
    assert outcome.bought <= 36 * n_tasks


def test_a_tighter_target_keeps_the_answers_and_goes_on():
    crowd = hammers(0.6)
    loose = search(crowd, target_error=0.2)
    goal = replace(goal_for(crowd), target_error=0.002)
    tight = run_policy(doubling, goal, crowd, PLENTY, loose.history, loose.workers)
    assert tight.stop.reading.agreement >= 0.996
    assert len(tight.history.answers) == len(loose.history.answers) + tight.bought - tight.repeats


def test_agreement_that_chance_explains_is_empty():
    rare = (np.arange(1000) < 30).astype(np.int32)
    assert compare(rare, rare[::-1]).share == pytest.approx(0.94)
    assert compare(rare, rare[::-1]).is_empty
    assert not compare(rare, rare).is_empty
    assert compare(rare[29:31], rare[29:31]).is_empty
    assert compare(rare, np.full(1000, UNKNOWN)) is None
