import numpy as np
import pytest

from turkorch.inference.answers import Answers
from turkorch.simulation import crowds
from turkorch.simulation.replay import drawn_share, replay

TRUTH = crowds.invent_truth(2000, 4, seed=1)
TASKS = np.arange(len(TRUTH))


def everything(crowd, done=0):
    """Answers by worker and task."""
    return crowd.answer(np.arange(crowd.n_workers)[:, None], TASKS, done)


def accuracy(crowd, done=0):
    return (everything(crowd, done) == TRUTH).mean(axis=1)


def perfect(n_workers=20):
    return crowds.from_skills(TRUTH, 4, np.ones(n_workers))


def test_an_answer_depends_on_the_seed_but_not_on_the_order_of_asking():
    crowd = crowds.mixed(TRUTH, 4, 20, seed=5)
    again = crowds.mixed(TRUTH, 4, 20, seed=5)
    assert (crowd.answer(3, TASKS)[::-1] == again.answer(3, TASKS[::-1])).all()
    assert crowd.answer(3, 7) == crowd.answer(3, TASKS)[7]
    assert (everything(crowd) != everything(crowds.mixed(TRUTH, 4, 20, seed=6))).any()


def test_invented_truth_follows_the_prior():
    assert crowds.invent_truth(5000, 2, [0.9, 0.1]).mean() == pytest.approx(0.1, abs=0.02)


def test_hammers_are_always_right_and_spammers_guess_independently():
    crowd = crowds.spammer_hammer(TRUTH, 4, 20, q=0.3)
    spammers = accuracy(crowd) < 1
    assert spammers.sum() == 14
    assert accuracy(crowd)[spammers] == pytest.approx(0.25, abs=0.04)
    first, second = everything(crowd)[spammers][:2]
    assert (first == second).mean() == pytest.approx(0.25, abs=0.04)


def test_a_mixed_crowd_has_a_mean_skill_of_three_fifths():
    assert accuracy(crowds.mixed(TRUTH, 4)).mean() == pytest.approx(0.25 + 0.75 * 0.6, abs=0.02)


def test_workers_follow_their_confusion_matrices():
    matrix = np.eye(4)
    matrix[2] = [0.3, 0, 0.7, 0]
    given = everything(crowds.from_confusions(TRUTH, [matrix] * 5))
    assert (given == TRUTH)[:, TRUTH != 2].all()
    assert np.bincount(given[:, TRUTH == 2].ravel()) / (5 * sum(TRUTH == 2)) == pytest.approx(
        [0.3, 0, 0.7], abs=0.03
    )


def test_a_ring_shares_its_mistakes():
    crowd = crowds.with_ring(perfect(), share=0.4, error=0.3)
    ring = everything(crowd)[accuracy(crowd) < 1]
    assert len(ring) == 8 and (ring == ring[0]).all()
    assert (ring[0] != TRUTH).mean() == pytest.approx(0.3, abs=0.04)


def test_careless_workers_start_well():
    crowd = crowds.with_carelessness(perfect(), share=0.25, after=60)
    assert (accuracy(crowd, done=59) == 1).all()
    assert (accuracy(crowd, done=60) < 0.3).sum() == 5


def test_difficulty_gathers_the_mistakes_on_some_tasks():
    wrong = (everything(crowds.with_difficulty(perfect(100), 0.2)) != TRUTH).mean(axis=0)
    assert wrong.mean() == pytest.approx(0.15, abs=0.02)
    assert np.quantile(wrong, 0.1) < 0.01 and np.quantile(wrong, 0.95) > 0.4


def test_a_whole_crowd_can_be_wrong_together():
    given = everything(crowds.with_shared_errors(perfect(), 0.1))
    assert (given == given[0]).all()
    assert (given[0] != TRUTH).mean() == pytest.approx(0.1, abs=0.03)


def test_pools_keep_their_own_workers():
    crowd = crowds.pooled(crowds.from_skills(TRUTH, 4, [0, 0], seed=2), perfect(3))
    assert crowd.pool.tolist() == [0, 0, 1, 1, 1]
    assert ((accuracy(crowd) == 1) == (crowd.pool == 1)).all()
    assert crowd.activity.sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def recorded():
    """Worker 0 always answers 0. The last task has no answers."""
    given = everything(crowds.mixed(TRUTH, 4, 10))
    given[0] = 0
    worker, task = np.nonzero(np.random.default_rng(0).random((10, len(TRUTH) - 1)) < 0.5)
    return Answers(task, worker, given[worker, task], len(TRUTH), 10, 4)


def test_a_replay_gives_recorded_answers_as_they_were(recorded):
    assert (replay(recorded, TRUTH).answer(recorded.worker, recorded.task) == recorded.label).all()
    assert drawn_share(recorded, recorded.worker, recorded.task) == 0
    assert drawn_share(recorded, [], []) == 0


def test_a_replay_draws_the_rest_from_the_tasks_answers_by_the_workers_leaning(recorded):
    given = everything(replay(recorded, TRUTH))
    offered = np.zeros((len(TRUTH), 4), bool)
    offered[recorded.task, recorded.label] = True
    assert offered[TASKS, given][:, offered.any(axis=1)].all()
    assert (given[0, offered[:, 0]] == 0).mean() > 0.97
    assert drawn_share(recorded, np.full(len(TASKS), 3), TASKS) == pytest.approx(0.5, abs=0.05)


def test_a_replay_does_not_look_at_the_truth(recorded):
    assert (everything(replay(recorded, TRUTH)) == everything(replay(recorded, 3 - TRUTH))).all()
