import codecs

import pytest

from tests.support.campaigns import read_csv, write_csv, write_settings, write_tasks
from turkorch import Campaign, InputError
from turkorch.campaign.inputs import task_file
from turkorch.campaign.settings import reading as settings_file


def problems(directory, **settings):
    write_settings(directory, **settings)
    with pytest.raises(InputError) as caught:
        Campaign.open(directory).run()
    assert not (directory / "ledger.db").exists()
    return "\n".join(caught.value.problems)


def test_all_problems_are_reported_at_once_by_key_or_row(tmp_path):
    rows = [("a", "one"), ("a", "two"), ("b", " "), ("", "three"), ("c", "x" * 70_000)]
    write_csv(tmp_path / "tasks.csv", [{"id": id_, "text": text} for id_, text in rows])
    write_csv(tmp_path / "gold.csv", [{"id": "zz", "label": "red"}])
    found = problems(
        tmp_path, target_eror=0.1, seed="x", budget=0.5, policy="doubling", gold="gold.csv"
    )
    for expected in (
        "target_eror is not a setting. Did you mean 'target_error'?",
        "seed: should be a valid integer",
        "row 3: duplicate id 'a', as in row 2",
        "row 4: task 'b' is empty",
        "row 5: the id is empty",
        "row 6: task 'c' alone makes a HIT",
        "no task has the id 'zz'",
        "budget: 0.50 is less than the 0.96",
    ):
        assert expected in found


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"reward": 1}, "It belongs under [hit]"),
        ({"hit": {"gold": "g.csv"}}, "It belongs above the first [section]"),
        ({"hit": {"reward": 0.005}}, "hit.reward: '0.005' is not an amount in whole cents"),
        ({"labels": ["a", "a"]}, "labels: 'a' is given twice"),
        ({"labels": list(map(str, range(201)))}, "at most 200"),
        ({"budget": None}, "budget is missing"),
        ({"marketplace": {"kind": "endpoint"}}, "needs endpoint_url"),
        (
            {
                "pools": [
                    {
                        "name": "a",
                        "reward": 1,
                        "qualifications": [{"id": "adult", "comparator": "In"}],
                    }
                ]
            },
            "pools[1].qualifications[1]: In takes",
        ),
        ({"simulation": {"prior": [0.5, 0.5]}}, "simulation.prior"),
        ({"gold": "labels.csv"}, "turkorch writes labels.csv itself"),
        ({"columns": {"id": "key"}}, "It has: id, text"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, expected):
    write_tasks(tmp_path, 3)
    assert expected in problems(tmp_path, **settings)


def test_the_advice_for_long_tasks_fits(tmp_path):
    write_csv(tmp_path / "tasks.csv", [{"id": n, "text": "&é" * 1500} for n in range(30)])
    assert "Set it to 5 or less" in problems(tmp_path)
    write_settings(tmp_path, hit={"tasks_per_hit": 5})
    assert Campaign.open(tmp_path).preview().exists()


def test_the_limits_on_size_are_refused(tmp_path, monkeypatch):
    write_tasks(tmp_path, 3)
    monkeypatch.setattr(task_file, "MAX_TASKS", 2)
    assert "1 to 2 are allowed" in problems(tmp_path)
    assert "larger than 1 MB" in problems(
        tmp_path, instructions="x" * settings_file.MAX_SETTINGS_BYTES
    )
    (tmp_path / "campaign.toml").write_text("a = " + "[" * 5000)
    with pytest.raises(InputError, match="nested too deeply"):
        Campaign.open(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_are_read_as_windows_saves_them(tmp_path, encoding):
    text = 'question = "Café?"\r\nlabels = ["é", "ü"]\r\nbudget = 1\r\n'
    (tmp_path / "campaign.toml").write_bytes(codecs.encode(text, encoding))
    assert Campaign.open(tmp_path).read_settings().labels == ["é", "ü"]


def test_ids_and_other_columns_come_back_as_written(tmp_path):
    ids = ["01", "1", "NA"]
    lines = ["My tasks", "", "Key;TEXT;label", *(f"{id_};=1+1;mine" for id_ in ids)]
    (tmp_path / "tasks.csv").write_text("\r\n".join(lines), "utf-16")
    write_settings(tmp_path, policy="fixed", redundancy=1, columns={"id": "key"})
    Campaign.open(tmp_path).run()
    rows = read_csv(tmp_path / "labels.csv")
    assert list(rows[0])[:6] == ["Key", "TEXT", "input_label", "label", "confidence", "answers"]
    assert [row["Key"] for row in rows] == ids
    assert not rows[0]["TEXT"].startswith("=")
