import pytest

from tests.support.campaigns import read_csv, right_answers, truth, write_csv
from turkorch import InputError
from turkorch.mturk.documents import parse_question


def labels(world):
    return {row["id"]: row["label"] for row in read_csv(world.directory / "labels.csv")}


def test_running_a_finished_campaign_buys_nothing(world):
    first = world.configure(tasks=10).run(yes=True)
    assert world.campaign.run() == first


def test_a_raised_budget_needs_a_new_yes_and_goes_on(world):
    assert world.configure(tasks=20, budget=0.72).run(yes=True).stopped_because == "budget"
    with pytest.raises(InputError, match="--yes"):
        world.configure(budget=5).run()
    assert world.run().answers == 60
    world.assert_square()


def test_a_tightened_target_buys_more(world):
    world.workers = [f"AW{number}" for number in range(30)]
    loose = world.configure(tasks=30, policy="targeted", target_error=0.3).run(yes=True)
    assert world.configure(target_error=0.002).run(yes=True).answers > loose.answers
    world.assert_square()


def test_tasks_can_be_added_anywhere_in_the_file(world):
    world.configure(tasks=5).run(yes=True)
    rows = [{"id": f"t{n}", "text": f"item {n}", "note": "new"} for n in reversed(range(10))]
    write_csv(world.directory / "tasks.csv", rows)
    assert world.run().answers == 30
    assert list(labels(world).items()) == [(row["id"], truth(row["id"])) for row in rows]


def test_corrected_gold_changes_the_labels(world):
    write_csv(world.directory / "gold.csv", [{"id": "t0", "label": "green"}])
    world.configure(tasks=10, gold="gold.csv").run(yes=True)
    assert labels(world)["t0"] == "green"
    write_csv(world.directory / "gold.csv", [{"id": "t0", "label": " RED "}])
    world.campaign.export()
    assert labels(world)["t0"] == "red"


def test_new_instructions_go_to_new_hits_only(world):
    world.configure(tasks=5, redundancy=1, instructions="Old words").run(yes=True)
    world.configure(redundancy=2, instructions="New words").run(yes=True)
    pages = [parse_question(hit["Question"]).content for hit in world.hits()]
    assert sorted("New words" in page for page in pages) == [False, True]
    assert any("version 2" in line for line in world.said)


def test_an_excluded_worker_is_paid_replaced_and_offered_nothing_more(world):
    world.configure(tasks=10).run(yes=True)
    earned = world.worker("AW0").earnings()
    status = world.configure(exclude_workers=["AW0"]).run(yes=True)
    assert status.answers == 30 < status.answers_bought
    assert world.worker("AW0").earnings() == earned
    world.assert_square()


def test_excluding_the_only_worker_of_the_last_rounds_is_not_taken_for_a_stall(world):
    world.workers = ["AW0"]
    for tasks in (5, 10, 15):
        world.configure(tasks, redundancy=1).run(yes=True)
    world.workers = ["AW0", "AW1"]
    status = world.configure(exclude_workers=["AW0"]).run(yes=True)
    assert (status.stopped_because, status.answers) == ("complete", 15)


def test_answers_that_the_user_has_are_not_bought_again(world):
    given = [
        {"task": f"t{n}", "worker": w, "label": truth(f"t{n}")} for n in range(10) for w in "ab"
    ]
    write_csv(world.directory / "earlier.csv", given)
    status = world.configure(tasks=10, answers="earlier.csv").run(yes=True)
    assert (status.answers, status.answers_bought) == (30, 10)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"labels": ["green", "red", "blue"]}, "labels was"),
        ({"policy": "doubling"}, "policy was"),
        ({"budget": 0.30}, "already spent"),
        ({"tasks": 4}, "'t4' is gone"),
        ({"marketplace": {"kind": "mock"}}, "belongs to"),
    ],
)
def test_a_change_that_would_corrupt_the_results_is_refused(world, change, reason):
    world.configure(tasks=5).run(yes=True)
    before = (world.directory / "labels.csv").read_bytes()
    with pytest.raises(InputError, match=reason):
        world.configure(**change).run(yes=True)
    assert (world.directory / "labels.csv").read_bytes() == before


def test_other_content_under_an_old_id_is_refused(world):
    world.configure(tasks=1).run(yes=True)
    write_csv(world.directory / "tasks.csv", [{"id": "t0", "text": "something else"}])
    with pytest.raises(InputError, match="row 2: the content of task 't0' has changed"):
        world.run()


def test_the_pause_after_the_pilot_shows_confusions_comments_and_pay(world):
    def confused(page):
        return dict.fromkeys(right_answers(page), "1") | {"comment": "Is teal\x1b green?"}

    world.configure(tasks=200, policy="targeted", pause_after_pilot=True)
    world.step()
    world.do_one("AW0", confused, seconds=30)
    assert world.run().stopped_because == "paused"
    review = world.said[-1]
    assert all(part in review for part in ("answered as 'green'", "Is teal", "an hour"))
    assert world.run(once=True).stopped_because == "paused"
    assert world.run().stopped_because == "agreed"
