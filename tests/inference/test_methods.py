"""What every method promises."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.answers import asked, some_gold, written
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN, first_answers
from turkorch.inference.methods import METHODS, infer
from turkorch.inference.workers import describe_workers
from turkorch.simulation.crowds import from_skills, invent_truth, mixed

every_method = pytest.mark.parametrize("method", METHODS)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def crowd():
    return mixed(invent_truth(300, 3), 3, n_workers=15)


@every_method
def test_a_fair_crowd_gives_good_labels(method, crowd):
    assert np.mean(infer(asked(crowd, 9), method).labels != crowd.truth) < 0.05


@every_method
def test_row_order_changes_nothing(method, crowd):
    answers = asked(crowd, 4)
    shuffled = answers.select(np.random.default_rng(1).permutation(len(answers)))
    first, second = infer(answers, method), infer(shuffled, method)
    assert (first.labels == second.labels).all()
    assert first.probabilities == pytest.approx(second.probabilities, abs=1e-12)


@pytest.mark.parametrize("method", ["auto", "majority", "dawid-skene"])
def test_the_spelling_of_ids_and_classes_changes_nothing(method, crowd):
    answers, rng = asked(crowd, 4), np.random.default_rng(1)
    task, worker, label = (rng.permutation(n).astype(np.int32) for n in (300, 15, 3))
    respelled = replace(
        answers, task=task[answers.task], worker=worker[answers.worker], label=label[answers.label]
    )
    found = infer(respelled, method).probabilities[task][:, label]
    assert found == pytest.approx(infer(answers, method).probabilities, abs=1e-6)


@every_method
def test_gold_stands_even_against_every_answer(method, crowd):
    gold = some_gold(crowd.truth, 10)
    task = np.flatnonzero(gold != UNKNOWN)[0]
    gold[task] = (gold[task] + 1) % 3
    inference = infer(asked(crowd, 7), method, gold)
    assert (inference.labels == gold)[gold != UNKNOWN].all()
    assert (inference.confidence[gold != UNKNOWN] == 1).all()


@every_method
def test_a_task_without_answers_has_a_label_only_from_gold(method):
    answers = written([(0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 1, 0)], n_tasks=4)
    inference = infer(answers, method, np.array([UNKNOWN, UNKNOWN, UNKNOWN, 1], np.int32))
    assert inference.labels.tolist() == [1, 0, UNKNOWN, 1]
    assert inference.confidence[2] == 0


@every_method
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("prior", [None, 0.9])
@pytest.mark.parametrize(("n_workers", "per_task"), [(1, 1), (30, 1), (2, 2), (5, 3)])
def test_undisputed_answers_are_the_labels(method, n_classes, prior, n_workers, per_task):
    shares = prior and [prior, *[(1 - prior) / (n_classes - 1)] * (n_classes - 1)]
    crowd = from_skills(invent_truth(80, n_classes, shares), n_classes, np.ones(n_workers))
    assert (infer(asked(crowd, per_task), method).labels == crowd.truth).all()


@every_method
@pytest.mark.parametrize(("n_classes", "label"), [(1, 0), (3, 0), (3, 2)])
def test_one_class_seen_is_every_label(method, n_classes, label):
    answers = written([(t, w, label) for t in range(30) for w in range(3)], n_classes)
    assert (infer(answers, method).labels == label).all()


@every_method
def test_teams_that_share_no_task_are_each_understood(method):
    truth = invent_truth(400, 2)
    crowd = from_skills(truth, 2, np.full(10, 0.8))
    task = np.arange(400).repeat(5)
    worker = np.tile(np.arange(5), 400) + 5 * (task >= 100)
    answers = written(np.column_stack([task, worker, crowd.answer(worker, task)]))
    wrong = infer(answers, method).labels != truth
    assert max(wrong[:100].mean(), wrong[100:].mean()) < 0.05


@st.composite
def small_inputs(draw):
    n_classes = draw(st.sampled_from([2, 3, 4, 1, 31]))
    rows = st.tuples(st.integers(0, 7), st.integers(0, 6), st.integers(0, n_classes - 1))
    answers = written(draw(st.lists(rows, max_size=50)), n_classes, n_tasks=8)
    classes = st.sampled_from([UNKNOWN] * 2 * n_classes + list(range(n_classes)))
    gold = np.array(draw(st.lists(classes, min_size=8, max_size=8)), np.int32)
    return answers.select(first_answers(answers.task, answers.worker)), gold


@every_method
@settings(max_examples=30)
@given(small_inputs())
def test_any_answers_give_probabilities_labels_and_a_table_of_workers(method, drawn):
    answers, gold = drawn
    inference = infer(answers, method, gold)
    assert (inference.probabilities >= 0).all()
    assert inference.probabilities.sum(axis=1) == pytest.approx(1)
    assert inference.prior.sum() == pytest.approx(1)
    labelled = (answers.per_task() > 0) | (gold != UNKNOWN)
    assert ((inference.labels != UNKNOWN) == labelled).all()
    assert (inference.confidence == inference.probabilities.max(axis=1))[labelled].all()
    table = describe_workers(answers, inference)
    assert (np.diff([0 * table.low, table.low, table.accuracy, table.high], axis=0) >= 0).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_only_a_workers_first_answer_to_a_task_counts(pairs):
    task, worker = np.array(pairs, np.int32).reshape(-1, 2).T
    assert first_answers(task, worker).tolist() == [p not in pairs[:i] for i, p in enumerate(pairs)]


def test_a_misspelt_method_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'dawid-skene'"):
        infer(written([(0, 0, 0)]), "dawid_skene")


@pytest.mark.parametrize(
    ("method", "sizes"),
    [
        ("auto", {"n_classes": 2_001}),
        ("majority", {"n_classes": 1_000, "n_tasks": 1_000_000}),
        ("dawid-skene", {"n_classes": 100, "n_workers": 100_000}),
    ],
)
def test_sizes_that_would_exhaust_memory_are_refused(method, sizes):
    with pytest.raises(InputError, match="too many"):
        infer(written([(0, 0, 0)], **sizes), method)
