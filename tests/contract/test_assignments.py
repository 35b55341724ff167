"""Work and its review, which need workers and a clock."""

from datetime import timedelta

import pytest

from tests.support.market import do, everything, refused, state
from turkorch.market import refusals
from turkorch.market.worker import Worker
from turkorch.mturk.documents import parse_answers

DAY = 86_400


def listed(client, hit, **request):
    return everything(
        client, "list_assignments_for_hit", "Assignments", HITId=hit["HITId"], **request
    )


def test_the_counters_follow_an_assignment_and_unreviewed_work_is_in_none(market, client, post):
    hit, worker = post(), Worker(market, "A1")
    work = worker.accept(hit["HITId"])
    assert state(client, hit) == ("Unassignable", 0, 1, 0)
    with refused("AssignmentDoesNotExist"):
        client.get_assignment(AssignmentId=work.assignment_id)
    worker.submit(work.assignment_id, {"colour": "r&d <😀>", "hitId": "dropped"})
    assert state(client, hit) == ("Reviewable", 0, 0, 0)
    with refused("InvalidHITState"):
        client.delete_hit(HITId=hit["HITId"])
    client.approve_assignment(AssignmentId=work.assignment_id, RequesterFeedback="Thanks")
    assert state(client, hit) == ("Reviewable", 0, 0, 1)
    reply = client.get_assignment(AssignmentId=work.assignment_id)
    assert parse_answers(reply["Assignment"]["Answer"]) == {"colour": "r&d <😀>"}
    assert (reply["Assignment"]["WorkerId"], reply["HIT"]["HITId"]) == ("A1", hit["HITId"])


def test_rejection_is_free_keeps_the_slot_shut_and_can_be_overridden_once(market, client, post):
    hit = post(MaxAssignments=2)
    rejected, _kept = do(market, "A1", hit), do(market, "A2", hit)
    client.reject_assignment(AssignmentId=rejected, RequesterFeedback="Blank")
    assert state(client, hit) == ("Reviewable", 0, 0, 1)
    assert [a["WorkerId"] for a in listed(client, hit, AssignmentStatuses=["Rejected"])] == ["A1"]
    assert client.get_account_balance()["AvailableBalance"] == "9999.88"
    with refused("InvalidAssignmentState", "status of: Submitted"):
        client.approve_assignment(AssignmentId=rejected)
    client.approve_assignment(AssignmentId=rejected, OverrideRejection=True)
    with refused("InvalidAssignmentState"):
        client.approve_assignment(AssignmentId=rejected, OverrideRejection=True)
    assert client.get_account_balance()["AvailableBalance"] == "9999.76"


def test_a_rejection_is_final_after_thirty_days(market, client, post):
    assignment_id = do(market, "A1", post())
    client.reject_assignment(AssignmentId=assignment_id, RequesterFeedback="Blank")
    market.clock.sleep(31 * DAY)
    with refused("InvalidAssignmentState", "30 days"):
        client.approve_assignment(AssignmentId=assignment_id, OverrideRejection=True)


def test_returned_and_abandoned_slots_reopen_and_are_never_listed(market, client, post):
    hit = post(MaxAssignments=2)
    returner, idler = Worker(market, "A1"), Worker(market, "A2")
    late = idler.accept(hit["HITId"])
    returner.give_back(returner.accept(hit["HITId"]).assignment_id)
    assert state(client, hit) == ("Assignable", 1, 1, 0)
    market.clock.sleep(601)
    assert state(client, hit) == ("Assignable", 2, 0, 0)
    with pytest.raises(refusals.TooLate):
        idler.submit(late.assignment_id, {"colour": "red"})
    assert listed(client, hit) == []


def test_work_in_hand_outlives_the_expiry(market, client, post):
    hit, worker = post(MaxAssignments=3, LifetimeInSeconds=60), Worker(market, "A1")
    work = worker.accept(hit["HITId"])
    market.clock.sleep(300)
    assert state(client, hit) == ("Unassignable", 0, 1, 0)
    assert client.get_account_balance()["OnHoldBalance"] == "0.12"
    with pytest.raises(refusals.NoWorkLeft):
        do(market, "A2", hit)
    worker.submit(work.assignment_id, {"colour": "red"})
    assert state(client, hit) == ("Reviewable", 0, 0, 0)


def test_work_is_approved_by_itself_when_its_delay_is_up(market, client, post):
    hit = post(AutoApprovalDelayInSeconds=60)
    do(market, "A1", hit)
    market.clock.sleep(3600)
    [assignment] = listed(client, hit)
    assert assignment["ApprovalTime"] - assignment["SubmitTime"] == timedelta(seconds=60)
    with refused("InvalidAssignmentState"):
        client.approve_assignment(AssignmentId=assignment["AssignmentId"])
    assert Worker(market, "A1").earnings().owed == 10


def test_an_idle_hit_is_disposed_of_after_120_days_and_its_pay_is_kept(market, client, post):
    hit = post(AutoApprovalDelayInSeconds=0)
    do(market, "A1", hit)
    assert state(client, hit) == ("Reviewable", 0, 0, 1)
    market.clock.sleep(121 * DAY)
    with refused("HITDoesNotExist"):
        listed(client, hit)
    assert Worker(market, "A1").earnings().owed == 10


def test_a_token_lasts_a_day_and_a_refused_call_does_not_use_it(market, post):
    with refused("InsufficientFunds"):
        post(UniqueRequestToken="t", Reward="9000.00")
    first = post(UniqueRequestToken="t")
    market.clock.sleep(DAY - 1)
    with refused("HitAlreadyExists"):
        post(UniqueRequestToken="t")
    market.clock.sleep(2)
    assert post(UniqueRequestToken="t")["HITId"] != first["HITId"]


def test_only_the_latest_expiry_counts_as_a_repeat(market, client, post):
    hit = post()
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    with refused("DuplicateCall", "idempotency token"):
        client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=int(market.clock.now()) + 60)
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert state(client, hit)[0] == "Reviewable"


def test_a_bonus_is_paid_once_to_the_worker_who_did_the_work(market, client, post):
    hit = post()
    bonus = {"AssignmentId": do(market, "A1", hit), "BonusAmount": "0.50", "Reason": "Careful"}
    with refused("InvalidParameterValue", "not done by"):
        client.send_bonus(WorkerId="A2", **bonus)
    client.send_bonus(WorkerId="A1", UniqueRequestToken="t", **bonus)
    with refused("DuplicateCall", "idempotency"):
        client.send_bonus(WorkerId="A1", UniqueRequestToken="t", **bonus)
    for key in ({"HITId": hit["HITId"]}, {"AssignmentId": bonus["AssignmentId"]}):
        [paid] = client.list_bonus_payments(**key)["BonusPayments"]
        assert (paid["WorkerId"], paid["BonusAmount"]) == ("A1", "0.50")
    assert client.get_account_balance()["AvailableBalance"] == "9999.28"
    market.clock.sleep(200 * DAY)
    with refused("InvalidAssignmentState", "six months"):
        client.send_bonus(WorkerId="A1", **bonus)


def test_fees_are_held_to_the_cent(market, client, post):
    masters = [{"QualificationTypeId": "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "Comparator": "Exists"}]
    for request, held in [
        ({"Reward": "0.01", "MaxAssignments": 1000}, "20.00"),
        ({"MaxAssignments": 10}, "21.40"),
        ({"QualificationRequirements": masters}, "21.53"),
    ]:
        post(**request)
        assert client.get_account_balance()["OnHoldBalance"] == held


def test_nothing_is_committed_beyond_the_balance_until_it_is_topped_up(market, client, post):
    market.add_funds(100 - market.balance().available)
    first, second = post(MaxAssignments=3), post(MaxAssignments=3)
    with refused("InsufficientFunds", "insufficient funds in their account"):
        post(MaxAssignments=3)
    with refused("InsufficientFunds"):
        client.create_additional_assignments_for_hit(
            HITId=first["HITId"], NumberOfAdditionalAssignments=3
        )
    client.update_expiration_for_hit(HITId=second["HITId"], ExpireAt=0)
    post(MaxAssignments=3)
    with refused("InsufficientFunds"):
        client.update_expiration_for_hit(HITId=second["HITId"], ExpireAt=second["Expiration"])
    market.add_funds(8)
    client.update_expiration_for_hit(HITId=second["HITId"], ExpireAt=second["Expiration"])
    assert client.get_account_balance()["AvailableBalance"] == "0.00"


def test_work_in_hand_keeps_its_reward_when_the_hit_changes_type(market, client, post):
    hit, worker = post(MaxAssignments=2), Worker(market, "A1")
    work = worker.accept(hit["HITId"])
    client.update_hit_type_of_hit(HITId=hit["HITId"], HITTypeId=post(Reward="0.05")["HITTypeId"])
    worker.submit(work.assignment_id, {"colour": "red"})
    for assignment_id in (work.assignment_id, do(market, "A2", hit)):
        client.approve_assignment(AssignmentId=assignment_id)
    assert [payout.owed for payout in market.payouts()] == [10, 5]
