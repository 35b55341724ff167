import pytest

from tests.support.campaigns import right_answers
from turkorch import InputError
from turkorch.campaign.commands import stepping_in
from turkorch.campaign.loop import posting


def test_a_pause_takes_the_hits_off_offer_and_the_next_run_revives_them(world):
    world.configure(tasks=10)
    world.step()
    world.do_one("AW1")
    for _ in range(2):
        assert world.campaign.pause().stopped_because == "paused"
        assert not world.work()
        world.step()
    status = world.run()
    assert (status.answers, status.rounds) == (30, 1)
    world.assert_square()


def test_a_cancelled_campaign_buys_nothing_until_it_is_reopened(world):
    world.configure(tasks=10)
    world.step()
    world.campaign.cancel()
    assert world.run().answers == 0
    assert world.run(reopen=True).answers == 30
    world.assert_square()


def test_hits_that_nobody_takes_are_explained_reposted_and_given_up(world):
    world.crowd = lambda: False
    status = world.configure(tasks=5).run(yes=True)
    assert (status.stopped_because, status.spent, status.reserved) == ("stalled", 0, 0)
    assert len(world.hits()) > 1
    assert any("reward may be too low" in line for line in world.said)
    world.crowd = world.work
    assert world.run().stopped_because == "complete"


def test_one_step_at_a_time_finishes_a_campaign(world):
    world.configure(tasks=10)
    assert [world.run(once=True).stopped_because for _ in range(2)] == [None, "complete"]


def test_an_idle_poll_costs_the_same_however_many_hits_are_open(world):
    def calls_of_a_step(tasks):
        world.configure(tasks=tasks, redundancy=1, hit={"tasks_per_hit": 1})
        world.step()
        before = world.faults.calls.total()
        world.step()
        after = world.faults.calls.total()
        world.run()
        return after - before

    assert calls_of_a_step(10) == calls_of_a_step(110)


def test_bonuses_raise_slow_work_to_the_wage_floor(world):
    world.crowd = lambda: world.work(seconds=45)
    status = world.configure(tasks=10, hit={"wage_floor": 12}).run(yes=True)
    assert [str(a) for a in (status.rewards, status.bonuses)] == ["0.60", "0.30"]
    assert status.hourly_pay == 12
    world.assert_square()


def test_the_wage_floor_buys_less_rather_than_pass_the_budget(world):
    world.crowd = lambda: world.work(seconds=80)
    status = world.configure(tasks=50, budget=4, hit={"wage_floor": 12}).run(yes=True)
    assert status.stopped_because == "budget"
    assert status.hourly_pay >= 12
    world.assert_square()


def test_a_payment_is_made_once_however_often_it_is_asked_for(world):
    world.configure(tasks=5).run(yes=True)
    for _ in range(2):
        world.campaign.pay("AW0", "1.00", "The page broke")
    assert world.worker("AW0").earnings().bonuses == 100
    with pytest.raises(InputError, match="budget"):
        world.campaign.pay("AW0", "500", "Too much")
    world.assert_square()


def test_someone_who_could_not_submit_is_paid_by_a_hit_of_their_own(world):
    world.configure(tasks=5).run(yes=True)
    assert str(world.campaign.pay("ABROKE", "0.50", "The page broke").reserved) == "0.60"
    assert not world.work()
    assert world.do_one("ABROKE")
    world.run()
    assert world.worker("ABROKE").earnings().rewards == 50
    world.assert_square()


def test_reconciling_names_what_was_done_behind_the_ledgers_back(world):
    world.configure(tasks=5).run(yes=True)
    assert world.campaign.reconcile() == []
    (hit,) = world.hits()
    work = world.client.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"][0]
    world.client.send_bonus(
        WorkerId=work["WorkerId"], AssignmentId=work["AssignmentId"], BonusAmount="1.00", Reason="x"
    )
    world.client.create_additional_assignments_for_hit(
        HITId=hit["HITId"], NumberOfAdditionalAssignments=1
    )
    world.transport.call_extension(
        "SetRecruiting", AnnotationPrefix=hit["RequesterAnnotation"][:-1], Recruiting=True
    )
    extra = world.do_one("ALATE", right_answers).assignment_id
    found = "\n".join(world.campaign.reconcile())
    assert all(part in found for part in ("4 assignments", extra, "bonus of 1.00", "charged 1.56"))
    assert world.run().answers == 20


@pytest.mark.parametrize("worker", ["", "not-an-id"])
def test_a_payment_to_nobody_is_refused_and_leaves_no_trace(world, worker):
    before = world.configure(tasks=5).run(yes=True)
    with pytest.raises(InputError):
        world.campaign.pay(worker, "0.40", "The page broke")
    assert world.run() == before


def test_a_payment_made_while_hits_are_prepared_is_not_spent_twice(world, monkeypatch):
    world.configure(tasks=20, redundancy=1).run(yes=True)
    upload = posting._upload

    def pay_meanwhile(*arguments):
        monkeypatch.setattr(posting, "_upload", upload)
        world.campaign.pay("AW0", "0.70", "The page broke")

    monkeypatch.setattr(posting, "_upload", pay_meanwhile)
    assert world.configure(redundancy=3, budget=1.5).run(yes=True).stopped_because == "budget"
    world.assert_square()


def test_a_cancellation_while_a_run_is_starting_is_obeyed(world, monkeypatch):
    monkeypatch.setattr(stepping_in, "WAIT_SECONDS", 0)
    first = world.configure(tasks=20, budget=0.72).run(yes=True)
    status = world.configure(budget=5).run(confirm=lambda _cost: bool(world.campaign.cancel()))
    assert (status.stopped_because, status.spent) == ("cancelled", first.spent)


@pytest.mark.parametrize("mistake", [{"budgte": 1}, {"labels": ["red", "green"]}])
def test_a_mistake_in_the_settings_neither_prevents_a_cancellation_nor_loses_votes(world, mistake):
    world.configure(tasks=6)
    world.step()
    world.work()
    assert world.configure(**mistake).cancel().answers == 18
