"""What the report may say about the labels, before and after an audit."""

import json
from decimal import Decimal

import pytest

from tests.support.campaigns import read_csv, truth, write_csv
from tests.support.reports import Report, audit, simulated
from turkorch import Campaign

FLAWLESS = {"crowd": "spammer-hammer", "q": 1, "truth": "truth.csv"}


def flawless(directory, tasks, **settings):
    rows = [{"id": f"t{n}", "label": truth(f"t{n}")} for n in range(tasks)]
    write_csv(directory / "truth.csv", rows)
    return simulated(directory, tasks, policy="fixed", simulation=FLAWLESS, **settings)


def test_unaudited_campaign_has_estimates_and_forecasts_but_no_accuracy(tmp_path):
    campaign = simulated(tmp_path, 200, policy="doubling", simulation={"workers": 20}, budget=500)
    report, status = Report(campaign), campaign.status().as_dict()
    facts, curve, forecast = report.facts, report.facts["curve"], report.facts["forecast"]

    assert {key: facts[key] for key in status} == status
    assert facts["verdict"] == "not audited"
    assert "accura" not in (report.words + json.dumps(facts)).lower()
    assert "Take that as optimistic" in report.words
    assert report.words.startswith("Simulated:")
    assert "Simulated workers. No money moved" in report.words

    assert [point["cost"] for point in curve] == [past["spent"] for past in status["history"]]
    assert curve[0]["error"] > curve[-1]["error"]
    assert not any(point["measured"] for point in curve)
    assert f"{status['replica_agreement']:.1%}" in report.words
    assert [tag for tag, _ in report.elements].count("svg") == 3

    assert forecast["onward"][0]["cost"] == status["spent"]
    assert forecast["onward"][0]["error"] == pytest.approx(curve[-1]["error"])
    # 200 tasks are 10 HITs, at 0.48 each with fees.
    assert [point["cost"] for point in forecast["fixed"][:2]] == ["4.80", "9.60"]
    assert "The next point forecast" in report.words
    assert "Beside fixed redundancy forecast" in report.words


def test_only_a_current_audit_states_accuracy(tmp_path):
    campaign = flawless(tmp_path, 20, redundancy=2)
    audit(campaign)
    report = Report(campaign)
    assert report.facts["verdict"] == "proven"
    assert "Proven: the labels meet the target of 5% error" in report.words
    assert "Audited accuracy100.0%" in report.words

    labels = read_csv(tmp_path / "labels.csv")
    write_csv(tmp_path / "labels.csv", [row | {"label": "red"} for row in labels])
    report = Report(campaign)
    assert report.facts["verdict"] == "not audited"
    assert "verdict has lapsed" in report.words
    assert "accura" not in report.words.lower()


def test_audit_overrules_a_crowd_that_is_wrong_together(tmp_path):
    campaign = flawless(tmp_path, 40, redundancy=3)
    audit(campaign, mistakes=8, size=40)
    report = Report(campaign)
    facts = report.facts
    assert facts["verdict"] == "not proven"
    assert "found 8 errors" in report.words
    assert (facts["curve"][-1]["error"], facts["curve"][-1]["measured"]) == (0.2, True)
    assert min(point["error"] for point in facts["forecast"]["fixed"]) > 0.15
    assert facts["forecast"]["price_of_step"] is None


def test_open_audit_stays_blind(tmp_path):
    noisy = {"crowd": "spammer-hammer", "q": 0.5}
    campaign = simulated(tmp_path, 20, policy="fixed", redundancy=2, simulation=noisy)
    campaign.audit(size=10)
    sample = {row["id"] for row in read_csv(tmp_path / "audit.csv")}
    report = Report(campaign)
    assert "waits to be labelled" in report.words
    assert not sample & {task["id"] for task in report.facts["hardest_tasks"]}


def test_single_answers_give_no_estimate(tmp_path):
    report = Report(flawless(tmp_path, 1, redundancy=1, budget=1))
    assert (report.facts["curve"], report.facts["labelled"]) == ([], 1)
    assert report.facts["worker_table"][0]["estimated_error"] is None
    assert "There is no estimate of the error" in report.words


def test_replay_states_the_share_that_it_drew(tmp_path):
    recorded = [{"task": f"t{n}", "worker": f"w{n % 4}", "label": "red"} for n in range(8)]
    write_csv(tmp_path / "recorded.csv", recorded)
    replay = {"crowd": "replay", "answers": "recorded.csv"}
    report = Report(simulated(tmp_path, 8, policy="fixed", redundancy=4, simulation=replay))
    assert "75.0% of the answers were drawn" in report.words
    assert "semi-synthetic" in report.words


def test_rehearsal_has_a_report_of_its_own(world):
    world.configure(tasks=5).run(dry_run=True)
    facts = Campaign.open(world.directory, dry_run=True).report()
    assert facts["simulated"]
    assert Decimal(facts["spent"]) == Decimal(facts["rewards"]) + Decimal(facts["fees"]) > 0
    assert "turkorch audit --dry-run" in (world.directory / "rehearsal/report.html").read_text()
    assert not (world.directory / "report.html").exists()
