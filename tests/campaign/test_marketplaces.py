import socket
from contextlib import ExitStack

import pytest

from tests.support.campaigns import World, write_settings, write_tasks
from turkorch import Campaign, InputError, TurkorchError
from turkorch.market.server import serving
from turkorch.mturk import transport


@pytest.fixture
def silent_address(monkeypatch):
    monkeypatch.setattr(transport, "_ATTEMPTS", 2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def use_keys(monkeypatch, world):
    for name, value in world.environment.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("kind", ["mturk", "sandbox"])
def test_silence_from_aws_is_explained_by_the_closure(tmp_path, monkeypatch, silent_address, kind):
    monkeypatch.setitem(transport.AWS_ENDPOINTS, kind, silent_address)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    write_settings(tmp_path, marketplace={"kind": kind})
    write_tasks(tmp_path, 3)
    with pytest.raises(TurkorchError, match=r'closed Mechanical Turk.*"team"'):
        Campaign.open(tmp_path).run(yes=True)


def test_keys_come_from_the_named_profile(live_world, tmp_path, monkeypatch):
    key, secret = live_world.keys
    credentials = tmp_path / "credentials"
    credentials.write_text(f"[lab]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(credentials))
    with pytest.raises(InputError, match="No keys"):
        live_world.configure(tasks=3).run(yes=True, once=True)
    assert live_world.configure(marketplace={"profile": "lab"}).run(yes=True, once=True).open_hits


def test_a_ledger_follows_its_market_to_a_new_address_and_no_other(
    live_world, tmp_path, monkeypatch
):
    use_keys(monkeypatch, live_world)
    live_world.configure(tasks=3).run(yes=True, once=True)
    with serving(live_world.market) as moved:
        assert live_world.configure(marketplace={"endpoint_url": moved}).run(once=True).open_hits
    with ExitStack() as stack:
        other = World(tmp_path / "other", stack, real_time=True)
        use_keys(monkeypatch, other)
        with pytest.raises(InputError, match="has none of its HITs"):
            live_world.configure(marketplace={"endpoint_url": other.url}).run(once=True)
        assert not other.hits()


def test_a_market_without_the_extension_is_charged_by_mturks_fees(world, monkeypatch):
    monkeypatch.setattr(
        transport.Transport,
        "has_extension",
        property(lambda _: False, lambda *_: None),
        raising=False,
    )
    world.crowd = lambda: world.work(seconds=45)
    assert str(world.configure(tasks=5, hit={"wage_floor": 12}).run(yes=True).spent) == "0.54"
    assert not {"GetQuote", "SetRecruiting", "GetCrowd"} & set(world.faults.calls)
    world.assert_square()


def test_the_loop_outlasts_an_outage(world):
    def work_while_the_market_is_down():
        world.faults.error_rate = world.faults.calls.total() < 60
        world.work()
        return True

    world.crowd = work_while_the_market_is_down
    assert world.configure(tasks=10).run(yes=True).stopped_because == "complete"
    assert sum("Still trying" in line for line in world.said) == 1
    world.assert_square()


def test_a_list_of_assignments_that_lags_longer_than_expected_loses_nothing(world, monkeypatch):
    send, visible_from = world.transport._send, world.clock.now() + 45

    def lagging(operation, parameters):
        hidden = operation == "ListAssignmentsForHIT" and world.clock.now() < visible_from
        return send(operation, parameters) | ({"Assignments": []} if hidden else {})

    monkeypatch.setattr(world.transport, "_send", lagging)
    world.lag_seconds = 10
    status = world.configure(tasks=10).run(yes=True)
    assert (status.answers, status.rounds) == (30, 1)
    world.assert_square()


def test_hits_that_were_taken_for_lost_are_collected_when_they_appear(world):
    world.lag_seconds, world.faults.lag_seconds = 1, 60
    world.faults.lag_rate, world.faults.script = 0, {("CreateHITWithHITType", 1): "lag"}
    world.configure(tasks=5).run(yes=True)
    world.clock.sleep(60)
    assert world.run().lost_hits == 0
    world.assert_square()


def test_a_pause_waits_for_new_hits_to_appear(world):
    world.lag_seconds = world.faults.lag_seconds = 30
    world.faults.lag_rate, world.faults.script = 0, {("CreateHITWithHITType", 1): "lag"}
    world.configure(tasks=5)
    world.step()
    world.campaign.pause()
    assert [hit["HITStatus"] for hit in world.hits()] == ["Reviewable"]
