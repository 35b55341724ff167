import pytest

from tests.support.campaigns import LABELS, read_csv, right_answers, truth, write_csv
from turkorch import InputError


@pytest.fixture
def campaign(world):
    world.configure(tasks=120, redundancy=1, target_error=0.1, hit={"tasks_per_hit": 40})
    rows = [row | {"secret": truth(row["id"])} for row in read_csv(world.directory / "tasks.csv")]
    write_csv(world.directory / "tasks.csv", rows)
    world.run()
    return world.campaign


def fill(campaign, errors=0, blanks=0):
    rows = read_csv(campaign.output("audit.csv"))
    for index, row in enumerate(rows):
        right = LABELS.index(truth(row["id"]))
        row["label"] = "" if index < blanks else LABELS[(right + (index < errors)) % 3].upper()
    write_csv(campaign.output("audit.csv"), rows)


def test_the_sample_is_blind_and_a_clean_one_proves_the_target(campaign):
    assert campaign.audit(60).audit is None
    rows = read_csv(campaign.output("audit.csv"))
    assert (len(rows), list(rows[0])) == (60, ["id", "text", "label"])
    assert not any(row["label"] for row in rows)
    fill(campaign)
    audit = campaign.audit().audit
    assert (audit.size, audit.errors, audit.proven) == (60, 0, True)
    assert audit.upper_bound == pytest.approx(1 - 0.04 ** (1 / 60))
    assert sum(bound["size"] for bound in audit.by_class.values()) == 60
    assert campaign.status().audit == audit


def test_blank_and_deleted_rows_are_never_dropped(campaign):
    campaign.audit(60)
    fill(campaign, blanks=1)
    with pytest.raises(InputError, match="1 of 60"):
        campaign.audit()
    write_csv(campaign.output("audit.csv"), read_csv(campaign.output("audit.csv"))[1:])
    with pytest.raises(InputError, match="1 of 60"):
        campaign.audit()


def test_deleting_the_file_earns_no_other_sample(campaign):
    campaign.audit(20)
    first = campaign.output("audit.csv").read_bytes()
    campaign.output("audit.csv").unlink()
    campaign.audit()
    assert campaign.output("audit.csv").read_bytes() == first


def test_a_scored_sample_cannot_be_mended_and_the_next_is_judged_more_strictly(campaign):
    campaign.audit(40)
    fill(campaign, errors=5)
    assert not campaign.audit().audit.proven
    fill(campaign)
    assert campaign.audit().audit.errors == 5
    campaign.audit(40, again=True)
    fill(campaign)
    audit = campaign.audit().audit
    assert (audit.errors, audit.look, audit.proven) == (0, 2, False)


def test_a_verdict_lapses_when_gold_changes_a_label(campaign, world):
    campaign.audit(60)
    fill(campaign)
    campaign.audit()
    write_csv(world.directory / "gold.csv", [{"id": "t0", "label": "blue"}])
    assert world.configure(gold="gold.csv").status().audit is None
    campaign.export()
    assert "lapsed" in campaign.status().audit_note


def test_an_edit_of_the_labels_voids_the_verdict_and_is_kept_by_the_next_export(campaign):
    campaign.audit(60)
    fill(campaign)
    campaign.audit()
    rows = read_csv(campaign.output("labels.csv"))
    write_csv(campaign.output("labels.csv"), rows[::-1])
    assert campaign.status().audit.proven
    write_csv(campaign.output("labels.csv"), [rows[0] | {"label": "blue"}, *rows[1:]])
    assert campaign.status().audit is None
    assert campaign.audit().audit is None
    with pytest.raises(InputError, match="was edited"):
        campaign.audit(again=True)
    campaign.export()
    assert read_csv(campaign.output("labels-edited-1.csv"))[0]["label"] == "blue"


def test_an_audit_finds_what_a_whole_crowd_got_wrong_together(world):
    def never_blue(page):
        return {name: value.replace("2", "1") for name, value in right_answers(page).items()}

    world.crowd = lambda: world.work(answer=never_blue)
    status = world.configure(tasks=90, policy="targeted", hit={"tasks_per_hit": 30}).run(yes=True)
    assert status.estimated_error < 0.05
    world.campaign.audit(60)
    fill(world.campaign)
    assert not world.campaign.audit().audit.proven


def test_a_sample_that_the_labels_were_then_fitted_to_is_void(campaign, world):
    campaign.audit(60)
    fill(campaign, errors=20)
    sample = read_csv(campaign.output("audit.csv"))
    given = [
        {"task": row["id"], "worker": w, "label": row["label"]} for row in sample for w in "abc"
    ]
    write_csv(world.directory / "mine.csv", given)
    world.configure(answers="mine.csv").run(yes=True)
    assert campaign.audit().audit is None
    assert any("void" in line for line in world.said)
