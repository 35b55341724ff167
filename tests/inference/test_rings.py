"""The defence against collusion."""

import numpy as np
import pytest

from benchmarks.colluders import RINGS, ask, named, plant
from benchmarks.crowds_data import error
from tests.support.answers import asked, some_gold, written
from turkorch.inference.methods import infer
from turkorch.inference.result import Ring
from turkorch.inference.rings import find_rings, merge_rings
from turkorch.simulation import crowds

pytestmark = pytest.mark.filterwarnings("error")


def honest(n_classes=2, n_workers=100, per_task=7, n_tasks=1500, make=crowds.mixed):
    truth = crowds.invent_truth(n_tasks, n_classes)
    return ask(make(truth, n_classes, n_workers), per_task), truth


def assert_defended(answers, truth, member):
    alone = infer(answers.select(~member[answers.worker]), "dawid-skene").probabilities.argmax(1)
    assert error(infer(answers, "auto").labels, truth) <= error(alone, truth) + 0.015


def assert_named(rings, member, slack=0):
    assert np.sum(named(rings, len(member)) != member) <= slack


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("ring", RINGS)
def test_auto_does_as_well_as_the_honest_workers_alone(ring, n_classes):
    answers, truth = honest(n_classes)
    answers, member = plant(answers, truth, 0.44, **RINGS[ring])
    assert_defended(answers, truth, member)


@pytest.mark.parametrize(
    ("n_classes", "n_workers", "per_task", "n_tasks"),
    [(2, 9, 9, 300), (2, 50, 50, 300), (4, 400, 5, 2000), (40, 50, 7, 1000), (2, 100, 5, 20_000)],
)
def test_the_members_are_named(n_classes, n_workers, per_task, n_tasks):
    answers, member = plant(*honest(n_classes, n_workers, per_task, n_tasks), 0.35)
    assert_named(find_rings(answers), member, slack=n_workers // 100)


def test_the_evidence_says_how_often_they_go_against_the_rest_together():
    answers, truth = honest(n_workers=20, per_task=20, n_tasks=400)
    answers, member = plant(answers, truth, 0.3)
    wrong = np.mean(answers.label[answers.worker == member.argmax()] != truth)
    (ring,) = find_rings(answers)
    assert f"These 6 workers go against the rest on about {wrong:.0%} of the" in ring.evidence
    assert "the same answer 100% of the time" in ring.evidence


def test_separate_rings_are_named_separately():
    answers, member = plant(*honest(4), 0.42, rings=3)
    rings = find_rings(answers)
    assert [len(ring.workers) for ring in rings] == [14, 14, 14]
    assert_named(rings, member)


def test_the_search_does_not_depend_on_row_order():
    answers, _ = plant(*honest(), 0.3, copied=0.8)
    shuffled = answers.select(np.random.default_rng(0).permutation(len(answers)))
    assert find_rings(shuffled) == find_rings(answers) != ()


def test_gold_settles_which_of_two_flawless_blocs_is_the_ring():
    truth = crowds.invent_truth(400, 2)
    answers, member = plant(ask(crowds.from_skills(truth, 2, np.ones(20)), 10), truth, 0.5)
    assert "gold tasks would show" in find_rings(answers)[0].evidence
    shared = np.zeros_like(truth)
    shared[answers.task[member[answers.worker]]] = answers.label[member[answers.worker]]
    assert_named(find_rings(answers, some_gold(truth, 30)), member)
    assert_named(find_rings(answers, some_gold(shared, 30)), ~member)


def test_a_ring_among_hammers_is_told_from_them():
    answers, member = plant(*honest(make=crowds.spammer_hammer), 0.12)
    assert_named(find_rings(answers), member)


def two_schools(truth, n_classes, n_workers):
    """One group cannot tell the first two classes apart, and the other the last two."""
    matrices = np.stack([np.eye(n_classes)] * 2)
    matrices[0, :2, :2] = matrices[1, -2:, -2:] = 0.5
    return crowds.from_confusions(truth, matrices[np.arange(n_workers) % 3 // 2])


@pytest.mark.parametrize("layout", [(4, 30, 30, 300), (4, 100, 7, 1500), (2, 100, 7, 1500)])
@pytest.mark.parametrize(
    "make",
    [
        crowds.spammer_hammer,
        crowds.mixed,
        two_schools,
        lambda *args: crowds.with_difficulty(crowds.spammer_hammer(*args), 0.3),
        lambda *args: crowds.with_shared_errors(crowds.mixed(*args), 0.2),
    ],
)
def test_no_one_is_accused_in_a_crowd_without_a_ring(make, layout):
    assert find_rings(honest(*layout, make=make)[0]) == ()


def test_a_ring_gives_its_commonest_answer_once_as_its_first_member():
    rows = [(0, 0, 0), (0, 1, 0), (0, 2, 1), (0, 3, 1), (1, 3, 0), (1, 2, 1), (2, 4, 0), (2, 5, 0)]
    merged = merge_rings(written(rows), [Ring((1, 2, 3), ""), Ring((4, 5), "")])
    kept = np.column_stack([merged.task, merged.worker, merged.label]).tolist()
    assert kept == [[0, 0, 0], [0, 1, 1], [1, 1, 1], [2, 4, 0]]


def test_between_two_flawless_blocs_the_user_is_sent_to_gold():
    answers, truth = honest(n_workers=60, per_task=15, make=crowds.spammer_hammer)
    answers, _ = plant(answers, truth, 0.44)
    assert "gold tasks would show" in find_rings(answers)[0].evidence
    assert error(infer(answers, gold=some_gold(truth, 30)).labels, truth) < 0.1


@pytest.mark.parametrize(("n_workers", "n_tasks"), [(100, 2000), (500, 70_000)])
def test_a_ring_that_is_always_wrong_is_found_with_three_answers_a_task(n_workers, n_tasks):
    truth = crowds.invent_truth(n_tasks, 4, seed=1)
    answers, member = plant(
        asked(crowds.mixed(truth, 4, n_workers, seed=1), 3), truth, 0.44, wrong=1
    )
    assert_defended(answers, truth, member)
