import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from tests.support import exports
from tests.support.exports import TRUTH
from turkorch.aggregation import aggregate, analyze
from turkorch.cli.aggregate import aggregate as command
from turkorch.errors import InputError
from turkorch.inference.methods import METHODS

ROWS = {"task": [10, 10, 10, 9, 9, 9], "worker": list("uvwuvw"), "label": [1, 1, 0, 0, 0, 0]}


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def crowd(colluders=0):
    random = np.random.default_rng(1)
    truth = random.integers(2, size=300)
    said = np.where(random.random((12, 300)) < 0.85, truth, 1 - truth)
    said[:colluders] = random.integers(2, size=300)
    worker, task = np.indices(said.shape).reshape(2, -1)
    return pl.DataFrame({"task": task, "worker": worker + 100, "label": said.ravel()}), truth


@pytest.mark.parametrize(
    "export", [exports.long_table, exports.mturk, exports.toloka, exports.label_studio]
)
def test_the_command_writes_a_label_for_each_task(tmp_path, export):
    result = run(export(tmp_path), "-o", tmp_path / "labels.csv")
    rows = rows_of(tmp_path / "labels.csv")
    assert list(rows[0]) == ["task", "label", "confidence", "answers"]
    assert {row["task"]: row["label"] for row in rows} == TRUTH
    assert "Read 15 answers by 3 workers" in result.stdout


def test_the_command_offers_probabilities_workers_and_json(tmp_path):
    (tmp_path / "gold.csv").write_text("id,label\n01,DOG\nelsewhere,cat\n")
    result = run(
        *(exports.mturk(tmp_path), "-o", tmp_path / "labels.xlsx", "--gold", tmp_path / "gold.csv"),
        *("--probabilities", tmp_path / "p.csv", "--workers-output", tmp_path / "w.csv", "--json"),
    )
    facts = json.loads(result.stdout)
    assert (facts["format"], facts["gold"], facts["left_out"]["rejected"]) == ("mturk", 1, 5)
    assert "rejected work: 5" in result.stderr
    assert "Gold tasks with no answers, not used: 1" in result.stderr
    assert float(rows_of(tmp_path / "p.csv")[0]["p_dog"]) == 1
    assert [row["worker"] for row in rows_of(tmp_path / "w.csv")] == ["A1", "A2", "A3"]


def test_no_input_is_overwritten(tmp_path):
    answers, link, out = exports.long_table(tmp_path), tmp_path / "link.csv", tmp_path / "out.csv"
    link.symlink_to(answers)
    before = answers.read_bytes()
    for options in ([link], [out, "--gold", out], [out, "--probabilities", out]):
        with pytest.raises(InputError, match="would overwrite"):
            run(answers, "-o", *options)
    assert answers.read_bytes() == before


def test_aggregating_a_file_loads_no_server_client_or_pandas(tmp_path):
    script = "import sys, turkorch.aggregation as a; a.aggregate(sys.argv[1]); print(*sys.modules)"
    command_line = [sys.executable, "-c", script, exports.long_table(tmp_path)]
    loaded = subprocess.run(command_line, capture_output=True, text=True, check=True).stdout.split()
    assert not {"boto3", "starlette", "sqlalchemy", "pandas"} & set(loaded)


@pytest.mark.parametrize("dtype", ["int64", "int8", "Int64", "float64", "category", object, str])
def test_pandas_values_keep_their_types(dtype):
    frame = pd.DataFrame(ROWS, index=[5] * 6).astype({"task": dtype, "label": dtype})
    labels = aggregate(frame, "majority")
    expected = frame.iloc[[3, 0]][["task", "label"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(labels[["task", "label"]], expected)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt8, pl.Float32, pl.String, pl.Date])
def test_polars_values_keep_their_types(dtype):
    frame = pl.DataFrame(ROWS).cast({"task": dtype, "label": pl.Boolean})
    labels = aggregate(frame.lazy(), "majority")
    assert labels["task", "label"].equals(frame[[3, 0]]["task", "label"])
    assert labels["answers"].to_list() == [3, 3]


def test_missing_values_are_blanks_and_are_logged(caplog):
    frame = pd.DataFrame(ROWS | {"label": [1, 1, None, 0, 0, 0], "worker": [*"uvwuv", None]})
    assert aggregate(frame, "majority")["answers"].tolist() == [2, 2]
    assert "blank, or not a single choice: 1, the first in row 3" in caplog.text


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_composite_key_keeps_its_columns(kind):
    frame = kind({"q": [1, 1, 2], "doc": ["a", "b", "a"], "by": [7, 7, 7], "fit": [0, 1, 1]})
    labels = aggregate(frame, gold={(2, "a"): 0}, task=["q", "doc"], worker="by", label="fit")
    columns = {name: labels[name].to_list() for name in ("task", "q", "doc")}
    assert columns == {"task": ["1|a", "1|b", "2|a"], "q": [1, 1, 2], "doc": ["a", "b", "a"]}
    assert labels["label"][2] == 0


@pytest.mark.parametrize(
    "gold",
    [
        {9: 2, 10: 1},
        pd.Series({9: 2.0, 10: 1.0}),
        pl.DataFrame({"id": ["9", "10"], "label": [2, 1]}),
        pd.DataFrame({"task": [9, 10], "true_label": [2, 1]}).set_index("task"),
    ],
)
def test_gold_of_any_kind_decides_its_task_even_with_a_class_that_no_one_gave(gold):
    labels = aggregate(pd.DataFrame(ROWS), "majority", gold)
    assert labels["label"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gold": {"t9": 1}}, "No gold id"),
        ({"gold": {9: "yes"}}, "No gold label"),
        ({"method": "majorty"}, "Did you mean 'majority'"),
        ({"label": "task"}, "two parts"),
        ({"worker": "workr"}, "Did you mean 'worker'"),
        ({"frame": [1]}, "not list"),
        ({"frame": pd.DataFrame(ROWS)[:0]}, "no answers"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        aggregate(**{"frame": pl.DataFrame(ROWS)} | arguments)


@pytest.mark.parametrize("method", METHODS)
def test_a_shuffled_file_gives_the_frames_result(tmp_path, method):
    frame, truth = crowd()
    frame.sample(fraction=1, shuffle=True, seed=1).write_csv(tmp_path / "a.csv")
    from_frame, from_file = aggregate(frame, method), aggregate(tmp_path / "a.csv", method)
    assert from_file["label"].cast(int).equals(from_frame["label"])
    assert np.allclose(from_file["confidence"], from_frame["confidence"], atol=1e-3)
    assert np.mean(from_frame["label"].to_numpy() != truth) < 0.02


def test_an_export_may_come_as_a_frame(tmp_path):
    labels = aggregate(pd.read_json(exports.label_studio(tmp_path)), task="id")
    assert labels["task"].tolist() == ["100", "101", "102", "103", "104"]
    assert labels["label"].tolist() == list(TRUTH.values())


def test_columns_may_be_named_by_numbers():
    labels = aggregate(pd.DataFrame([["t", "w", "a"]]), task=0, worker=1, label=2)
    assert labels["label"].tolist() == ["a"]


def test_one_answer_is_enough():
    assert aggregate(pl.DataFrame(ROWS)[:1])["label"].to_list() == [1]


def test_a_ring_is_named_by_its_workers_ids():
    result = analyze(crowd(colluders=4)[0])
    assert [ring["workers"] for ring in result.rings()] == [["100", "101", "102", "103"]]
    flagged = result.workers().filter(pl.col("flags").str.contains("ring"))
    assert flagged["worker"].to_list() == [100, 101, 102, 103]
    assert "Suspected ring of 4" in result.notes()[-1]


def test_half_a_character_in_a_pandas_cell_is_bad_input():
    frame = pd.DataFrame(ROWS).assign(worker=pd.Series(["\ud800"] * 6, dtype=object))
    with pytest.raises(InputError, match="half of a Unicode character"):
        aggregate(frame)


def test_gold_with_no_labels_is_not_passed_over_in_silence():
    assert "The gold holds no labels." in analyze(pl.DataFrame(ROWS), gold={9: None}).notes()
