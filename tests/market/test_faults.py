import pytest
from botocore.exceptions import BotoCoreError

from tests.support.market import client_for, create_hit, do, refused
from turkorch.market import refusals
from turkorch.market.faults import Faults
from turkorch.market.worker import Worker


def test_an_error_or_a_throttle_takes_no_effect_and_a_lost_reply_does(client, faults, caplog):
    faults.script = {
        ("CreateHIT", n): f for n, f in enumerate(["error", "throttle", "lost_reply"], 1)
    }
    with refused("ServiceUnavailable"):
        create_hit(client)
    with refused("ThrottlingException", "Rate exceeded"):
        create_hit(client)
    assert client.list_hits()["NumResults"] == 0
    with pytest.raises(BotoCoreError):
        create_hit(client)
    assert client.list_hits()["NumResults"] == 1
    assert faults.calls == {"CreateHIT": 3, "ListHITs": 2}
    assert not caplog.records


def test_botocores_own_retry_meets_its_token(market, url, faults):
    faults.script = {("CreateHIT", 1): "lost_reply"}
    with refused("HitAlreadyExists"):
        create_hit(client_for(url, market.keys(), attempts=2), UniqueRequestToken="t")


def test_a_scripted_function_runs_between_the_effect_and_the_reply(market, client, faults):
    held = []
    faults.script = {("CreateHIT", 2): lambda: held.append(market.balance().on_hold)}
    for _ in range(3):
        create_hit(client)
    assert held == [24]


def test_the_bucket_refills_by_the_markets_clock(market, client, faults):
    faults.calls_per_second = 5
    for calls in (5, 2):
        for _ in range(calls):
            client.get_account_balance()
        with refused("ThrottlingException"):
            client.get_account_balance()
        market.clock.sleep(0.5)


def test_lagging_reads_miss_new_hits_and_answers_for_a_while(market, client, faults):
    faults.lag_seconds = 15
    hit = create_hit(client)
    with refused("HITDoesNotExist"):
        client.get_hit(HITId=hit["HITId"])
    assert client.list_hits()["NumResults"] == 0
    market.clock.sleep(16)
    assignment_id = do(market, "A1", hit)
    assert client.list_reviewable_hits()["NumResults"] == 1
    assert client.list_assignments_for_hit(HITId=hit["HITId"])["NumResults"] == 0
    with refused("AssignmentDoesNotExist"):
        client.send_bonus(WorkerId="A1", AssignmentId=assignment_id, BonusAmount="1", Reason="x")
    market.clock.sleep(16)
    assert client.list_assignments_for_hit(HITId=hit["HITId"])["NumResults"] == 1


def test_a_seed_fixes_each_calls_fate_however_operations_interleave():
    def fates(seed, operations):
        faults = Faults(seed, error_rate=0.1, lost_reply_rate=0.2, lag_rate=0)
        drawn = [(operation, faults.draw(operation, 0)) for operation in operations]
        return [fate for operation, fate in drawn if operation == "GetHIT"]

    alone = fates(1, ["GetHIT"] * 1000)
    assert alone == fates(1, ["GetHIT", "ListHITs"] * 1000) != fates(2, ["GetHIT"] * 1000)
    assert alone.count("error") == pytest.approx(100, abs=30)
    assert alone.count("lost_reply") == pytest.approx(180, abs=40)


def test_a_reused_assignment_id_belongs_to_its_new_worker_alone(market, client):
    market.reuse_assignment_ids = True
    hit, first = create_hit(client), Worker(market, "A1")
    stale = first.accept_next().assignment_id
    market.clock.sleep(601)
    assert do(market, "A2", hit) == stale
    with pytest.raises(refusals.NotYours):
        first.submit(stale, {"colour": "blue"})
    client.approve_assignment(AssignmentId=stale)
    assert [(payout.worker_id, payout.owed) for payout in market.payouts()] == [("A2", 10)]
