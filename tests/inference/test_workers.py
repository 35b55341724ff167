from dataclasses import replace

import numpy as np
import pytest

from tests.support.answers import asked, written
from turkorch.inference.methods import infer
from turkorch.inference.result import Ring
from turkorch.inference.workers import describe_workers
from turkorch.simulation.crowds import from_confusions, from_skills, invent_truth

GOOD = 0.85 * np.eye(3) + 0.05
RANDOM = np.full((3, 3), 1 / 3)
FIRST_OPTION = np.eye(3)[[0, 0, 0]]
ALWAYS_WRONG = (1 - np.eye(3)) / 2
TAKES_2_FOR_1 = GOOD[[0, 1, 1]]


def described(answers):
    return describe_workers(answers, infer(answers))


@pytest.fixture(scope="module")
def answers():
    confusions = [RANDOM, FIRST_OPTION, ALWAYS_WRONG, TAKES_2_FOR_1, *[GOOD] * 10]
    return asked(from_confusions(invent_truth(600, 3), confusions), 5)


def test_each_kind_of_poor_worker_gets_its_flag_and_good_ones_none(answers):
    assert described(answers).flags == [("random",), ("one-answer",), ("contrary",), *[()] * 11]


def test_the_commonest_confusion_comes_first(answers):
    first, *rest = described(answers).confusions[3]
    assert (first.label, first.answer) == (2, 1)
    assert len(rest) == 2
    assert first.count > 5 * rest[0].count


def test_a_ring_and_a_methods_own_estimates_are_shown(answers):
    errors = np.r_[0.25, np.full(13, np.nan)]
    inference = replace(infer(answers), rings=(Ring((5, 6), ""),), worker_errors=errors)
    table = describe_workers(answers, inference)
    assert table.flags[5] == table.flags[6] == ("ring",)
    assert table.accuracy[[0, 5]] == pytest.approx([0.75, 0.9], abs=0.06)


def test_the_intervals_hold_most_workers_true_accuracy():
    skills = np.linspace(0.2, 0.95, 200)
    table = described(asked(from_skills(invent_truth(3000, 2), 2, skills), 4))
    accuracy = (1 + skills) / 2
    assert 0.9 < np.mean((table.low < accuracy) & (accuracy < table.high)) < 0.995


def test_answers_that_no_one_checked_prove_nothing():
    table = described(written([(task, 0, task % 2) for task in range(500)]))
    assert table.high[0] - table.low[0] > 0.5


def test_a_few_answers_that_others_confirm_count_as_evidence():
    table = described(written([(t, w, t % 3) for t in range(5) for w in range(3)], 3))
    assert (table.low > 0.5).all()


def test_good_workers_are_not_flagged_when_one_class_is_nearly_all():
    crowd = from_skills(invent_truth(2000, 2, [0.98, 0.02]), 2, np.full(20, 0.95))
    assert not any(described(asked(crowd, 4)).flags)
