from dataclasses import replace

import numpy as np
import pytest

from benchmarks.crowds_data import error
from tests.support.answers import asked, bought_when_in_doubt, some_gold, written
from turkorch.inference.answers import UNKNOWN
from turkorch.inference.methods import infer
from turkorch.inference.worker_model import fit_workers
from turkorch.simulation import crowds
from turkorch.simulation.crowds import invent_truth

pytestmark = pytest.mark.filterwarnings("error")
RARE = [0.98, 0.02]


def implied(inference, among=slice(None)):
    return 1 - inference.confidence[among].mean()


def matrices(skills, n_classes):
    skills = np.asarray(skills, float)[:, None, None]
    return skills * np.eye(n_classes) + (1 - skills) / n_classes


def informed_error(answers, truth, confusions):
    """The error of one who knows every worker's confusion matrix, and the classes' shares."""
    evidence = np.tile(np.log(np.bincount(truth)), (len(truth), 1))
    np.add.at(evidence, answers.task, np.log(confusions[answers.worker, :, answers.label] + 1e-9))
    return error(evidence.argmax(axis=1), truth)


def always(label, n_workers, n_classes):
    return np.broadcast_to(np.eye(n_classes)[label], (n_workers, n_classes, n_classes))


FAIR = np.linspace(0.4, 0.95, 40)
CROWDS = {
    "spammer-hammer": (matrices([1] * 30 + [0] * 70, 4), None, 6),
    "ten answers a worker": (matrices([1] * 900 + [0] * 2100, 4), None, 6),
    "team of three": (matrices([0.6, 0.8, 0.9], 3), None, 3),
    "team of three, rare class": (matrices([0.7, 0.75, 0.85], 2), RARE, 3),
    "first option": (np.vstack([matrices(FAIR, 3), always(0, 50, 3)]), None, 6),
    "first option, rare class": (np.vstack([matrices(FAIR, 2), always(0, 20, 2)]), RARE, 4),
    "last option, rare class": (np.vstack([matrices(FAIR, 2), always(1, 20, 2)]), RARE, 4),
    "two classes confused": (
        matrices(FAIR, 3)[:, [0, 1, 1]] * 0.3 + matrices(FAIR, 3) * 0.7,
        None,
        4,
    ),
}


@pytest.mark.parametrize("name", CROWDS)
def test_labels_are_near_the_best_possible_and_as_sure_as_they_should_be(name):
    confusions, prior, per_task = CROWDS[name]
    truth = invent_truth(5000, confusions.shape[1], prior)
    answers = asked(crowds.from_confusions(truth, confusions), per_task)
    inference = infer(answers)
    wrong = error(inference.labels, truth)
    assert wrong < 1.1 * informed_error(answers, truth, confusions) + 0.002
    assert implied(inference) == pytest.approx(wrong, rel=0.25, abs=0.003)
    assert not inference.notes


def test_answers_bought_only_when_in_doubt_do_not_mislead_the_confidences():
    crowd = crowds.mixed(invent_truth(5000, 3), 3, n_workers=100)
    inference = infer(bought_when_in_doubt(crowd))
    assert implied(inference) == pytest.approx(error(inference.labels, crowd.truth), rel=0.15)
    assert not inference.notes


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_with_one_answer_on_nearly_every_task_the_answers_stand(n_classes, seed):
    crowd = crowds.mixed(invent_truth(2000, n_classes, seed=seed), n_classes, 50, seed=seed)
    answers = asked(crowd, 1 + (np.arange(2000) < 40), seed)
    auto, vote = (error(infer(answers, m).labels, crowd.truth) for m in ("auto", "majority"))
    assert auto < vote + 0.05  # a good worker whose one or two checks failed can be overruled


def test_fifty_tasks_are_enough_to_beat_the_vote():
    teams = [crowds.mixed(invent_truth(50, 2, seed=s), 2, 12, seed=s) for s in range(20)]
    auto, vote = (
        np.mean([error(infer(asked(team, 4), method).labels, team.truth) for team in teams])
        for method in ("auto", "majority")
    )
    assert auto < 0.8 * vote


def test_tasks_of_unequal_difficulty_lower_the_confidences():
    crowd = crowds.with_difficulty(crowds.mixed(invent_truth(3000, 4), 4, n_workers=60), 0.25)
    answers = asked(crowd, 7)
    inference, plain = infer(answers), fit_workers(answers).posterior
    wrong = error(inference.labels, crowd.truth)
    assert 1 - plain.max(axis=1).mean() < 0.75 * wrong
    assert implied(inference) == pytest.approx(wrong, rel=0.2)
    assert "err on the same tasks" in inference.notes[0]


def test_gold_shows_the_errors_that_a_whole_crowd_shares():
    crowd = crowds.with_shared_errors(crowds.mixed(invent_truth(2000, 3), 3, n_workers=40), 0.15)
    answers, gold = asked(crowd, 5), some_gold(crowd.truth, 300)
    inference, rest = infer(answers, gold=gold), gold == UNKNOWN
    wrong = error(inference.labels[rest], crowd.truth[rest])
    assert implied(infer(answers)) < wrong / 3
    assert implied(inference, rest) == pytest.approx(wrong, abs=0.04)


def contrary(truth, n_contrary):
    """Forty fair workers, and some who are nearly always wrong."""
    return crowds.from_confusions(truth, matrices([0.55] * 40 + [-0.9] * n_contrary, 2))


def test_a_minority_that_is_always_wrong_does_not_swap_the_classes():
    crowd = contrary(invent_truth(1000, 2), 30)
    assert error(fit_workers(asked(crowd, 7)).posterior.argmax(axis=1), crowd.truth) < 0.02


def test_a_little_gold_overrules_a_majority_that_is_always_wrong():
    crowd = contrary(invent_truth(1000, 2), 60)
    inference = infer(asked(crowd, 7), gold=some_gold(crowd.truth, 15))
    assert error(inference.labels, crowd.truth) < 0.02


def test_a_team_that_got_the_tasks_of_one_class_is_believed():
    truth = np.r_[invent_truth(300, 2), np.ones(60, np.int32)]
    task = np.arange(360).repeat(3)
    worker = np.tile(np.arange(3), 360) + 3 * (task >= 300)
    label = crowds.from_skills(truth, 2, [0.8] * 3 + [1] * 3).answer(worker, task)
    assert (infer(written(np.column_stack([task, worker, label]))).labels[300:] == 1).all()


@pytest.mark.parametrize("n_tasks", [3, 8, 200])
def test_workers_who_never_differ_are_not_said_to_err_together(n_tasks):
    assert not infer(written([(t, w, t % 2) for t in range(n_tasks) for w in range(3)])).notes


def test_a_ring_is_found_in_a_set_too_large_to_search_without_cause():
    crowd = crowds.with_ring(crowds.mixed(invent_truth(30_000, 2), 2, n_workers=100), 0.4)
    inference = infer(asked(crowd, 7))
    assert [len(ring.workers) for ring in inference.rings] == [40]
    assert error(inference.labels, crowd.truth) < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_honest_workers_among_many_who_tick_one_option_are_no_ring(seed):
    confusions = np.vstack([matrices([*FAIR[10:], *[0] * 8], 2), always(0, 62, 2)])
    crowd = crowds.from_confusions(invent_truth(1500, 2, seed=seed), confusions, seed)
    inference = infer(asked(crowd, 7, seed))
    assert not inference.rings
    assert error(inference.labels, crowd.truth) < 0.15


def test_unchecked_answers_are_not_called_certain():
    inference = infer(written([(0, 0, 1), (1, 0, 0), (2, 1, 1)]))
    assert (inference.confidence < 0.9).all()
    assert "assumed" in inference.notes[0]


@pytest.mark.parametrize(("n_classes", "n_workers"), [(4, 200), (40, 1500), (300, 100)])
def test_large_sets_and_many_classes_get_quicker_fits_that_still_beat_the_vote(
    n_classes, n_workers
):
    crowd = crowds.mixed(invent_truth(12_000, n_classes), n_classes, n_workers)
    answers = asked(crowd, 5)
    inference = infer(answers)
    wrong = error(inference.labels, crowd.truth)
    assert wrong < 0.7 * error(infer(answers, "majority").labels, crowd.truth)
    assert implied(inference) == pytest.approx(wrong, rel=0.3)


def test_many_classes_are_not_captured_by_workers_who_tick_one_option():
    confusions = np.vstack([matrices(FAIR, 40), always(0, 40, 40)])
    crowd = crowds.from_confusions(invent_truth(1500, 40), confusions)
    inference = infer(asked(crowd, 6))
    wrong = error(inference.labels, crowd.truth)
    assert wrong < 0.2
    assert implied(inference) == pytest.approx(wrong, rel=0.3)


@pytest.mark.parametrize("n_tasks", [1500, 4000])
def test_many_classes_that_are_confused_in_pairs_are_not_called_certain(n_tasks):
    twins = np.eye(40)[np.arange(40) ^ 1]
    crowd = crowds.from_confusions(invent_truth(n_tasks, 40), 0.8 * matrices(FAIR, 40) + twins / 5)
    answers = asked(crowd, 7)
    inference = infer(answers)
    wrong = error(inference.labels, crowd.truth)
    assert wrong < error(infer(answers, "majority").labels, crowd.truth)
    assert implied(inference) > 0.6 * wrong


def test_raters_who_each_use_a_scale_in_their_own_way():
    steps = np.arange(10) - np.arange(10)[:, None] - np.linspace(-0.6, 0.6, 10)[:, None, None]
    confusions = np.exp(-(steps**2) / 0.8)
    confusions /= confusions.sum(axis=2, keepdims=True)
    truth = invent_truth(1500, 10)
    answers = asked(crowds.from_confusions(truth, confusions), 5)
    assert error(infer(answers).labels, truth) < informed_error(answers, truth, confusions) + 0.02


@pytest.mark.parametrize(("n_classes", "run"), [(2, 50), (3, 10), (5, 50)])
def test_tasks_posted_in_sorted_order_do_not_make_workers_look_biased(n_classes, run):
    truth, task = np.sort(invent_truth(1200, n_classes)), np.tile(np.arange(1200), 3)
    worker = (np.arange(3600) + np.repeat([0, 3, 7], 1200)) // run + np.repeat([0, 1, 2], 1200)
    crowd = crowds.mixed(truth, n_classes, worker.max() + 1)
    answers = written(np.c_[task, worker, crowd.answer(worker, task)], n_classes)
    inference = infer(answers)
    wrong = error(inference.labels, truth)
    assert wrong <= error(infer(answers, "majority").labels, truth)
    assert implied(inference) == pytest.approx(wrong, abs=0.01)
    assert "sorted order" in inference.notes[0]


def test_a_second_batch_with_other_workers_may_have_another_mix_of_classes():
    truths = invent_truth(1500, 4), invent_truth(1500, 4, [0.85, 0.05, 0.05, 0.05])
    one, two = (asked(crowds.mixed(truth, 4, 40), 3) for truth in truths)
    rows = [np.c_[a.task + n * 1500, a.worker + n * 40, a.label] for n, a in enumerate([one, two])]
    answers, truth = written(np.vstack(rows), 4), np.concatenate(truths)
    assert error(infer(answers).labels, truth) < error(infer(answers, "majority").labels, truth)


def test_the_worker_model_finds_each_accuracy_and_gives_a_stranger_the_mean():
    answers = asked(crowds.from_skills(invent_truth(3000, 3), 3, FAIR), 4)
    fit = fit_workers(replace(answers, n_workers=41))
    accuracy = FAIR + (1 - FAIR) / 3
    assert fit.accuracy == pytest.approx([*accuracy, accuracy.mean()], abs=0.08)
    assert fit.confusion.sum(axis=2) == pytest.approx(1)


def test_a_warm_start_from_a_pilot_reaches_the_same_fit():
    answers = asked(crowds.mixed(invent_truth(2000, 3), 3, 50), 4)
    pilot = fit_workers(answers.select(answers.task < 200))
    warm, cold = fit_workers(answers, start=pilot.posterior), fit_workers(answers)
    assert np.abs(warm.posterior - cold.posterior).mean() < 0.003


def test_a_majority_that_always_ticks_one_option_does_not_carry_the_labels():
    for seed in (86, 96, 166):
        rng, truth = np.random.default_rng(seed), invent_truth(300, 4, seed=seed)
        honest = crowds.from_skills(truth, 4, rng.uniform(0.7, 0.98, 40), seed)
        hits = np.array([rng.choice(40, 5, replace=False) for _ in range(15)])
        worker, task = hits.repeat(20, axis=0).ravel(), np.arange(300).repeat(5)
        label = np.where(worker < 24, 0, honest.answer(worker, task, 0))
        assert (
            error(
                infer(written([*zip(task, worker, label, strict=True)], n_classes=4)).labels, truth
            )
            < 0.3
        )


def test_one_label_for_every_task_is_pointed_out():
    answers = written([(task, worker, 0) for task in range(30) for worker in range(3)])
    assert "same label" in " ".join(infer(answers).notes)
