import pytest

from tests.support.campaigns import LABELS, read_csv, truth, write_csv, write_settings, write_tasks
from turkorch import Campaign, InputError
from turkorch.campaign.commands.scaffold import examples
from turkorch.market.market import OPENING_BALANCE, Market
from turkorch.money import parse_amount


def mock_campaign(directory, tasks=20, **settings):
    write_settings(directory, **settings)
    write_tasks(directory, tasks)
    return Campaign.open(directory)


@pytest.mark.parametrize("policy", ["fixed", "doubling", "targeted"])
def test_the_ledger_and_the_mock_agree_to_the_cent(tmp_path, monkeypatch, policy):
    monkeypatch.setenv("AWS_PROFILE", "one-that-does-not-exist")
    campaign = mock_campaign(tmp_path, 100, policy=policy)
    status = campaign.run()
    assert status.stopped_because in ("agreed", "complete")
    assert status.simulation["truth_invented"]
    assert status.simulation["true_error"] < 0.1
    assert {row["simulated"] for row in read_csv(tmp_path / "labels.csv")} == {"simulated workers"}
    with Market.open(tmp_path / "mock-market" / "market.db") as market:
        assert OPENING_BALANCE - market.balance().available == parse_amount(status.spent)
        assert not any(payout.awaiting_review for payout in market.payouts())
    assert campaign.reconcile() == []


def test_a_seed_gives_the_same_labels_every_time(tmp_path):
    for name in "ab":
        mock_campaign(tmp_path / name, 60).run()
    assert read_csv(tmp_path / "a/labels.csv") == read_csv(tmp_path / "b/labels.csv")


@pytest.mark.parametrize("example", sorted(set(examples()) - {"demo"}))
def test_every_example_can_be_previewed_and_rehearsed(tmp_path, example):
    campaign = Campaign.init(tmp_path, example=example)
    assert 'type="radio"' in campaign.preview().read_text()
    assert campaign.run(dry_run=True).answers > 0
    assert not (tmp_path / "labels.csv").exists()


def test_a_dry_run_leaves_real_results_alone_and_follows_changed_settings(world):
    real = world.configure(tasks=10).run(yes=True)
    labels, calls = (world.directory / "labels.csv").read_bytes(), world.faults.calls.total()
    assert world.campaign.run(dry_run=True).simulated
    assert world.configure(labels=[*LABELS, "black"], redundancy=1).run(dry_run=True).answers == 10
    assert (world.directory / "labels.csv").read_bytes() == labels
    assert (world.campaign.status(), world.faults.calls.total()) == (real, calls)


def test_the_mocks_results_move_aside_when_the_campaign_turns_real(world):
    world.configure(tasks=10, marketplace={"kind": "mock"}).run()
    with pytest.raises(InputError, match="Not confirmed"):
        world.configure(marketplace={"kind": "endpoint"}).run()
    assert not world.run().simulated
    assert "simulated" in read_csv(world.directory / "rehearsal/labels.csv")[0]
    assert Campaign.open(world.directory, dry_run=True).status().simulated
    world.assert_square()


def test_labels_without_their_ledger_are_not_overwritten(tmp_path):
    write_csv(tmp_path / "labels.csv", [{"id": "t0", "label": "red"}])
    with pytest.raises(InputError, match=r"no ledger\.db"):
        mock_campaign(tmp_path).run()


@pytest.mark.parametrize(
    ("recorded_tasks", "source"), [(20, "replay"), (8, "semi-synthetic replay")]
)
def test_a_replay_says_how_much_it_drew(tmp_path, recorded_tasks, source):
    given = [
        {"task": f"t{n}", "worker": f"w{w}", "label": truth(f"t{n}")}
        for w in range(6)
        for n in range(20 if w < 2 else recorded_tasks)
    ]
    write_csv(tmp_path / "recorded.csv", given)
    simulation = {"crowd": "replay", "answers": "recorded.csv"}
    status = mock_campaign(tmp_path, policy="fixed", simulation=simulation).run()
    assert status.simulation["source"] == f"simulated workers, {source}"
    assert (status.simulation["drawn_share"] > 0) == (recorded_tasks < 20)
    assert all(row["label"] == truth(row["id"]) for row in read_csv(tmp_path / "labels.csv"))
