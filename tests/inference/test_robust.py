"""Kleindessner and Awasthi's estimator."""

import numpy as np
import pytest

from benchmarks.colluders import ask, plant
from benchmarks.crowds_data import error
from turkorch.errors import InputError
from turkorch.inference.majority import majority
from turkorch.inference.robust import robust
from turkorch.simulation import crowds

pytestmark = pytest.mark.filterwarnings("error")


def ringed(n_classes=2, n_workers=50, per_task=50, share=0.44, **ring):
    truth = crowds.invent_truth(600, n_classes)
    answers = ask(crowds.mixed(truth, n_classes, n_workers), per_task)
    return plant(answers, truth, share, **ring)[0], truth


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("ring", [{}, {"wrong": 1}, {"copied": 0.8}, {"rings": 2}])
def test_nearly_half_colluding_spoils_neither_labels_nor_workers_errors(n_classes, ring):
    answers, truth = ringed(n_classes, **ring)
    inference = robust(answers)
    true_errors = np.bincount(answers.worker, answers.label != truth[answers.task]) / len(truth)
    assert error(inference.labels, truth) < 0.01
    assert inference.worker_errors == pytest.approx(true_errors, abs=0.04)
    assert inference.notes == ()


def test_the_linear_weighting_counts_the_colluders_too():
    answers, truth = ringed(4, wrong=0.2)
    linear = error(robust(answers, weighting="linear").labels, truth)
    assert error(robust(answers).labels, truth) < linear
    answers, truth = ringed(wrong=0.5)
    assert error(robust(answers, weighting="linear").labels, truth) < 0.01


def test_an_unknown_weighting_is_refused():
    with pytest.raises(InputError, match="'log-odds' or 'linear'"):
        robust(ringed()[0], weighting="square")


def test_little_overlap_is_reported():
    (note,) = robust(ringed(n_workers=50, per_task=8)[0]).notes
    assert "overlap too little" in note


def test_without_overlap_it_votes_and_says_so():
    answers, _ = ringed(n_workers=1000, per_task=3, share=0)
    inference = robust(answers)
    assert (inference.labels == majority(answers).labels).all()
    assert "majority vote" in inference.notes[0]
    assert inference.worker_errors is None


def test_a_crowd_with_no_independent_majority_is_reported():
    (note,) = robust(ringed(share=0.9, rings=3)[0]).notes
    assert "over half of the workers" in note
