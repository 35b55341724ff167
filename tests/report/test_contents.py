"""The report's figures, at each stage of a campaign."""

from decimal import Decimal

from tests.support.answers import asked
from tests.support.campaigns import LABELS, right_answers, write_settings, write_tasks
from tests.support.reports import Report, imported
from turkorch import Campaign
from turkorch.market.hosting import opened
from turkorch.market.location import Wishes
from turkorch.market.site.passes import invite
from turkorch.simulation.crowds import invent_truth, mixed, with_ring


def numbered(count):
    return [{"id": f"t{n}", "text": f"item {n}"} for n in range(count)]


def test_report_works_before_the_first_answer_and_in_the_middle_of_a_round(world):
    before = Report(world.configure(tasks=10))
    assert "No answers yet" in before.words
    assert "imulated" not in before.words

    world.step()
    posted = Report(world.campaign)
    assert posted.facts.keys() == before.facts.keys()
    assert "Reserved for open work0.72 USD" in posted.words

    world.do_one("AW0")
    world.step()
    midway = Report(world.campaign)
    assert (midway.facts["labelled"], midway.facts["spent"]) == (5, "0.12")
    assert "Unfinished, and not audited" in midway.words


def test_spend_and_hourly_pay_include_bonuses(world):
    world.configure(tasks=5, redundancy=2, hit={"wage_floor": 9})
    world.step()
    world.do_one("AQUICK", seconds=30)
    world.do_one("ASLOW", lambda page: right_answers(page) | {"comment": "Too long"}, seconds=60)
    world.run()
    report = Report(world.campaign)
    pay = {row["id"]: (row["earned"], row["hourly_pay"]) for row in report.facts["worker_table"]}
    assert pay == {"AQUICK": ("0.10", "12.00"), "ASLOW": ("0.15", "9.00")}
    assert Decimal(report.facts["spent"]) * 100 == world.charged()
    for shown in ("Rewards to workers0.20", "Bonuses0.05", "Fees0.05", "from 9.00 to 12.00"):
        assert shown in report.words
    assert report.facts["comments"] == [{"worker": "ASLOW", "text": "Too long"}]


def test_confused_classes_hard_tasks_and_excluded_workers(world):
    answers = [(f"t{n}", worker, LABELS[n % 3]) for n in range(9) for worker in "abc"]
    answers += [("t0", "d", "blue"), ("t3", "d", "blue"), ("t1", "gone", "red")]
    facts = Report(imported(world, numbered(9), answers, exclude_workers=["gone"])).facts
    assert facts["confusions"] == [
        {"label": "red", "answer": "blue", "answers": 2, "share": 2 / 11}
    ]
    hardest = {task["id"]: task for task in facts["hardest_tasks"]}
    assert (hardest["t0"]["text"], hardest["t0"]["votes"]) == ("item 0", {"red": 3, "blue": 1})
    assert [(point["round"], point["cost"]) for point in facts["curve"]] == [(0, "0.00")]
    assert (facts["worker_table"][-1]["id"], facts["worker_table"][-1]["flags"]) == (
        "gone",
        ["excluded"],
    )


def test_ring_is_named_whatever_the_method(world):
    given = asked(with_ring(mixed(invent_truth(200, 3), 3, n_workers=20)), 10)
    rows = zip(given.task, given.worker, given.label, strict=True)
    answers = [(f"t{task}", f"w{worker}", LABELS[label]) for task, worker, label in rows]
    report = Report(imported(world, numbered(220), answers, method="majority"))
    (ring,) = report.facts["rings"]
    flagged = {row["id"] for row in report.facts["worker_table"] if "ring" in row["flags"]}
    assert set(ring["workers"]) == flagged
    assert f"6 workers: {', '.join(ring['workers'])}." in report.words


def test_team_is_named_as_it_was_invited(tmp_path):
    with opened(tmp_path, Wishes()) as (market, _):
        (person,) = invite(market, ["第一 reviewer"])
    (tmp_path / "answers.csv").write_text(f"task,worker,label\nt0,{person.worker_id},red\n")
    team = {"marketplace": {"kind": "team"}, "answers": "answers.csv"}
    write_settings(tmp_path, policy="fixed", redundancy=1, **team)
    write_tasks(tmp_path, 1)
    campaign = Campaign.open(tmp_path)
    campaign.run(yes=True, once=True)
    report = Report(campaign)
    assert f"第一 reviewer {person.worker_id}" in report.words
    assert person.secret not in report.path.read_text("utf-8")

    (tmp_path / "market.json").write_text("damaged")
    assert Report(campaign).facts["worker_table"][0]["name"] is None
