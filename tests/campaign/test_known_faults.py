"""Faults that users of other tools have met."""

import html

import pytest

from tests.support.campaigns import read_csv, right_answers, write_csv
from tests.support.chaos import HOUR, Killed
from turkorch import InputError, TurkorchError
from turkorch.market import refusals, schema
from turkorch.mturk.documents import parse_question

CREATE = "CreateHITWithHITType"


def test_more_than_nine_answers_a_task_take_further_hits(world):
    world.workers = [f"AW{number}" for number in range(15)]
    status = world.configure(tasks=5, redundancy=12).run(yes=True)
    assert (status.stopped_because, status.answers) == ("complete", 60)
    assert max(hit["MaxAssignments"] for hit in world.hits()) <= 9
    world.assert_square()


def test_more_answers_arrive_long_after_the_first_hits_expired(world):
    world.configure(tasks=5, hit={"lifetime_hours": 1 / 60}).run(yes=True)
    world.clock.sleep(HOUR)
    assert world.configure(redundancy=5).run(yes=True).answers == 25
    world.assert_square()


def test_a_lost_reply_to_an_expiry_is_confirmed(world):
    world.configure(tasks=5)
    world.step()
    world.faults.script = {("UpdateExpirationForHIT", 1): "lost_reply"}
    assert world.campaign.cancel().open_hits == 0
    assert not world.work()


def test_running_out_of_funds_keeps_the_hits_so_far_and_a_top_up_posts_the_rest(world):
    world.market.add_funds(100 - world.market.balance().available)
    with pytest.raises(TurkorchError, match="insufficient funds"):
        world.configure(tasks=50, redundancy=3).run(yes=True)
    assert any("balance of 1.00" in line for line in world.said)
    assert world.campaign.status().open_hits == len(world.hits()) > 0
    world.market.add_funds(10_000)
    assert world.run().answers == 150
    world.assert_square()


def test_a_campaign_without_funds_can_be_cancelled(world):
    world.market.add_funds(100 - world.market.balance().available)
    with pytest.raises(TurkorchError):
        world.configure(tasks=50).run(yes=True)
    world.do_one("AW1")
    assert world.campaign.cancel().answers == 5
    world.assert_square()


@pytest.mark.parametrize("delay", [0, 25 * HOUR])
def test_a_kill_between_creating_and_recording_posts_nothing_twice(world, monkeypatch, delay):
    send = world.transport._send

    def die_after_the_fifth(operation, parameters):
        reply = send(operation, parameters)
        if operation == CREATE and world.faults.calls[CREATE] == 5:
            raise Killed
        return reply

    monkeypatch.setattr(world.transport, "_send", die_after_the_fifth)
    with pytest.raises(Killed):
        world.configure(tasks=50, redundancy=1).run(yes=True)
    world.clock.sleep(delay)
    assert world.run().answers == 50
    assert len(world.hits()) == 10
    world.assert_square()


def test_a_throttling_server_gets_every_hit_once(world):
    world.faults.calls_per_second = 5
    world.configure(tasks=300, redundancy=1, hit={"tasks_per_hit": 1})
    assert world.step().open_hits == 300
    assert len(world.rows(schema.hits)) == 300 < world.faults.calls[CREATE]


def test_awkward_text_is_posted_as_written(world):
    texts = ["\U0001f600", "AT&T", "a]]>b", "</script>"]
    write_csv(world.directory / "tasks.csv", [{"id": n, "text": t} for n, t in enumerate(texts)])
    world.configure(redundancy=1)
    world.step()
    page = parse_question(world.hits()[0]["Question"]).content
    assert all(f">{text}</p>" in html.unescape(page) for text in texts)
    assert page.count("</script>") == 1


def test_unpostable_text_is_named_by_row_before_any_call(world):
    texts = ["fine", "a\0b", "x" * 70_000]
    write_csv(world.directory / "tasks.csv", [{"id": n, "text": t} for n, t in enumerate(texts)])
    with pytest.raises(InputError, match=r"(?s)row 3.*U\+0000.*row 4.*65,535"):
        world.configure().run(yes=True)
    assert not world.faults.calls


def test_an_export_marks_the_unfinished_tasks(world):
    world.configure(tasks=10, redundancy=1)
    world.step()
    world.do_one("AW1")
    world.step()
    rows = read_csv(world.campaign.export())
    marks = sorted((row["label_status"], row["label"] == "") for row in rows)
    assert marks == [("unanswered", True)] * 5 + [("unfinished", False)] * 5


@pytest.mark.parametrize("submitted", [2, 3])
def test_progress_counts_work_that_nobody_has_reviewed(world, submitted):
    world.configure(tasks=1)
    world.step()
    world.work(world.workers[:submitted])
    assert world.step().answers == submitted


def test_a_reused_assignment_id_is_one_vote_for_its_last_holder(world):
    world.market.reuse_assignment_ids = True
    world.configure(tasks=1, redundancy=1)
    world.step()
    stale = world.worker("AW1").accept_next()
    world.clock.sleep(2 * HOUR)
    assert world.do_one("AW2").assignment_id == stale.assignment_id
    with pytest.raises(refusals.Refusal):
        world.worker("AW1").submit(stale.assignment_id, {"late": "1"})
    world.run()
    world.campaign.export(answers=world.directory / "given.csv")
    assert [row["worker"] for row in read_csv(world.directory / "given.csv")] == ["AW2"]
    world.assert_square()


def test_work_in_hand_at_a_cancellation_is_reserved_and_then_paid(world):
    world.configure(tasks=10)
    world.step()
    work = world.worker("AW1").accept_next()
    status = world.campaign.cancel()
    assert (status.stopped_because, status.in_hand, status.open_hits) == ("cancelled", 1, 1)
    assert status.reserved > 0
    world.clock.sleep(300)
    world.worker("AW1").submit(work.assignment_id, right_answers(work.question.content))
    status = world.run()
    assert (status.stopped_because, status.answers, str(status.spent)) == ("cancelled", 5, "0.12")
    world.assert_square()


def test_work_that_was_approved_by_the_clock_is_counted_once(world):
    world.configure(tasks=5, hit={"auto_approve_hours": 1 / 60})
    world.step()
    world.work()
    world.clock.sleep(HOUR)
    assert str(world.run().spent) == "0.36"
    world.assert_square()


def test_a_deleted_hit_is_reported_and_stalls_nothing(world):
    world.configure(tasks=15, redundancy=1)
    world.step()
    deleted = world.hits()[0]["HITId"]
    world.client.update_expiration_for_hit(HITId=deleted, ExpireAt=0)
    world.client.delete_hit(HITId=deleted)
    status = world.run()
    assert (status.stopped_because, status.answers, status.lost_hits) == ("complete", 15, 1)
    assert any(deleted in line for line in world.said)
    assert world.campaign.reconcile() == [
        f"HIT {deleted} is in the ledger, not on the marketplace."
    ]


def test_work_on_a_hit_too_new_to_be_seen_is_not_taken_for_paid(world):
    world.lag_seconds = world.faults.lag_seconds = 20
    world.faults.lag_rate = 0
    world.faults.script = {("ApproveAssignment", 1): "lag", ("GetHIT", 1): "lag"}
    world.configure(tasks=5, redundancy=1)
    world.step()
    world.work()
    world.faults.calls.clear()
    world.run()
    assert world.faults.calls["ApproveAssignment"] == 2
    world.assert_square()


def test_a_hit_that_everyone_passes_over_is_offered_anew_long_before_it_expires(world):
    world.configure(tasks=10, redundancy=1)
    world.step()
    world.do_one("AW0")
    began = world.clock.now()
    world.crowd = lambda: len(world.rows(schema.hits)) > 2 and world.work()
    assert world.run().stopped_because == "complete"
    assert world.clock.now() - began < 3600
    world.assert_square()


def test_a_pilot_that_nobody_took_is_posted_again(world):
    world.configure(tasks=10, policy="targeted")
    world.step()
    first = len(world.rows(schema.hits))
    world.crowd = lambda: len(world.rows(schema.hits)) > first and world.work()
    assert world.run().stopped_because in ("agreed", "complete")


def test_a_wage_floor_that_costs_nothing_leaves_a_tight_budget_usable(world):
    hit = {"wage_floor": 12}
    status = world.configure(tasks=10, budget=1.10, hit=hit).run(yes=True)
    assert (status.stopped_because, status.answers, status.bonuses) == ("complete", 30, 0)


def test_rejected_and_unusable_answers_are_replaced(world):
    world.configure(tasks=5)
    world.step()
    world.do_one("AW1", lambda page: dict.fromkeys(right_answers(page), "7") | {"stray": "1"})
    rejected = world.do_one("AW2").assignment_id
    world.client.reject_assignment(AssignmentId=rejected, RequesterFeedback="By hand")
    world.workers = ["AW3", "AW4", "AW5"]
    status = world.run()
    assert (status.answers, str(status.spent)) == (15, "0.48")
    world.assert_square()


def test_the_minimum_fee_is_in_the_budget_check_and_the_accounts(world):
    world.configure(
        tasks=1000, redundancy=1, budget=19.99, hit={"tasks_per_hit": 1, "reward": 0.01}
    )
    with pytest.raises(InputError, match=r"less than the 20\.00"):
        world.run()
    assert str(world.configure(tasks=10).run(yes=True).spent) == "0.20"
    world.assert_square()


def test_classes_without_votes_leave_the_confidence_sound(world):
    world.configure(tasks=1, labels=["red", "green", "blue", "black"])
    world.step()
    world.do_one("AW1", lambda page: dict.fromkeys(right_answers(page), "2"))
    world.workers = ["AW2", "AW3"]
    world.run()
    (row,) = read_csv(world.directory / "labels.csv")
    assert row["label"] == "red"
    assert 0.25 < float(row["confidence"]) < 1
