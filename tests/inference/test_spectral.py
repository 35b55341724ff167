"""The spectral method, beyond what every method promises."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.answers import asked, some_gold, written
from turkorch.inference.majority import majority
from turkorch.inference.spectral import crowd_quality, spectral, spectral_start
from turkorch.simulation.crowds import from_skills, invent_truth, spammer_hammer

pytestmark = pytest.mark.filterwarnings("error")


def hammered(n_classes, per_task, prior=None, q=0.3):
    crowd = spammer_hammer(invent_truth(1000, n_classes, prior), n_classes, 1000, q)
    return asked(crowd, per_task), crowd.truth


def error(inference, truth):
    return np.mean(inference.labels != truth)


def test_the_shift_rescues_lopsided_questions():
    answers, truth = hammered(8, 30)
    shifted, unshifted = (spectral(answers, shift=shift, revote=False) for shift in (True, False))
    assert error(shifted, truth) < min(0.01, error(unshifted, truth) / 2)


def test_an_unknown_prior_is_found_though_spammers_hide_it():
    answers, truth = hammered(2, 20, [0.9, 0.1])
    inference = spectral(answers)
    assert answers.label.mean() > 0.35
    assert inference.prior[1] == pytest.approx(truth.mean(), abs=0.02)
    assert error(inference, truth) < 0.01


def test_few_answers_and_a_lopsided_prior_are_no_worse_than_the_vote():
    answers, truth = hammered(2, 10, [0.9, 0.1])
    assert error(spectral(answers), truth) < error(majority(answers), truth) + 0.01


@pytest.mark.parametrize("q", [0, 0.1, 0.3, 0.6, 1])
def test_q_is_estimated(q):
    answers, _ = hammered(4, 12, q=q)
    assert crowd_quality(answers, spectral(answers).prior) == pytest.approx(q, abs=0.05)


def test_q_is_the_mean_square_of_the_skills():
    answers = asked(from_skills(invent_truth(1000, 2), 2, np.full(100, 0.5)), 10)
    assert crowd_quality(answers, np.array([0.5, 0.5])) == pytest.approx(0.25, abs=0.04)


def test_workers_who_all_tick_one_option_have_no_quality():
    answers = written([(task, worker, 0) for task in range(50) for worker in range(5)])
    assert crowd_quality(answers, spectral(answers).prior) == 0


@pytest.mark.parametrize("liars", [7, 10])
def test_gold_reverses_a_crowd_that_swaps_the_labels(liars):
    crowd = from_skills(invent_truth(300, 2), 2, np.full(10, 0.8))
    answers = asked(crowd, 7)
    answers = replace(answers, label=answers.label ^ (answers.worker < liars))
    assert error(spectral(answers), crowd.truth) > 0.9
    assert error(spectral(answers, some_gold(crowd.truth, 8)), crowd.truth) < 0.05


def test_one_surprising_gold_task_does_not_reverse_the_crowd():
    answers, truth = hammered(2, 20)
    assert error(spectral(answers, some_gold(1 - truth, 1)), truth) < 0.02


def test_each_graph_has_one_vote_however_many_answers_it_holds():
    rows = [(t, w, t % 2 ^ (t == 0 and w >= 2)) for t in range(40) for w in range(9)]
    answers = written(rows)
    graph = np.minimum(answers.worker, 2)
    assert spectral(answers, revote=False).labels[0] == 1
    assert spectral(answers, graph=graph, revote=False).labels[0] == 0


def test_a_busy_corner_does_not_drown_the_other_tasks():
    crowd = spammer_hammer(invent_truth(1000, 3), 3, 60, q=0.5)
    answers = asked(crowd, np.where(np.arange(1000) < 30, 50, 6))
    assert error(spectral(answers), crowd.truth) < 0.6 * error(majority(answers), crowd.truth)


def test_the_start_beats_the_vote_with_many_classes():
    crowd = spammer_hammer(invent_truth(2000, 50), 50, 100)
    answers = asked(crowd, 5)
    wrong = np.mean(spectral_start(answers).argmax(axis=1) != crowd.truth)
    assert wrong < 0.6 * error(majority(answers), crowd.truth)
