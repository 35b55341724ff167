import json
import subprocess
import sys

import pytest

from tests.support.campaigns import read_csv, turkorch, write_csv
from turkorch import Campaign, __version__

PROMISED = {"stopped_because", "tasks", "answers", "rounds", "spent", "replica_agreement", "audit"}


def facts(*arguments, status=0):
    done = turkorch(*arguments, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_the_demo_ends_in_labels_a_report_and_a_provable_result(tmp_path):
    outcome = facts("demo", tmp_path)
    assert outcome.keys() >= PROMISED
    assert (outcome["stopped_because"], outcome["audit"]) == ("agreed", None)
    assert "imulated" in (tmp_path / "report.html").read_text()
    truth = {row["id"]: row["label"] for row in read_csv(tmp_path / "truth.csv")}
    labels = read_csv(tmp_path / "labels.csv")
    assert sum(row["label"] != truth[row["id"]] for row in labels) <= 0.05 * len(truth)
    facts("audit", tmp_path, "--size", len(truth))
    write_csv(tmp_path / "audit.csv", read_csv(tmp_path / "truth.csv"))
    assert facts("audit", tmp_path)["audit"]["proven"]


def test_a_campaign_from_a_raw_file_whose_budget_falls_short(tmp_path):
    write_csv(tmp_path / "raw.csv", [{"id": n, "text": f"item {n}"} for n in range(200)])
    options = "--tasks", tmp_path / "raw.csv", "--labels", 'a "b", ü', "--budget", 5
    assert turkorch("init", tmp_path / "c", *options, "--target-error", 0.01).returncode == 0
    assert "cannot reach the target: it buys an error of" in turkorch("plan", tmp_path / "c").stdout
    assert facts("run", tmp_path / "c", status=3)["stopped_because"] == "budget"
    assert {row["label"] for row in read_csv(tmp_path / "c/labels.csv")} == {'a "b"', "ü"}


def test_prove_buys_a_margin_and_leaves_the_target_alone(tmp_path):
    plain = Campaign.init(tmp_path / "plain", example="pools")
    proving = Campaign.init(tmp_path / "proving", example="pools", prove=True)
    plan = proving.plan()
    assert (plan["target_error"], plan["aim"]) == (0.05, 0.025)
    assert plan["audit"]["allowed_errors"] == 10  # of all 200 tasks
    status = proving.run()
    assert status.target_error == 0.05
    assert status.estimated_error < plain.run().estimated_error


@pytest.mark.parametrize("command", ["init", "demo"])
def test_an_existing_campaign_is_not_overwritten(tmp_path, command):
    (tmp_path / "campaign.toml").write_text("mine")
    done = turkorch(command, tmp_path)
    assert (done.returncode, "already exists" in done.stderr) == (2, True)
    assert (tmp_path / "campaign.toml").read_text() == "mine"


def test_a_mistake_is_a_message_and_exit_status_2(tmp_path):
    done = turkorch("status", tmp_path / "nowhere")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_version_and_completion():
    assert turkorch("--version").stdout == f"turkorch {__version__}\n"
    assert "--install-completion" in turkorch("--help").stdout


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import turkorch.cli", {"numpy", "polars", "pydantic", "sqlalchemy", "boto3", "rich"}),
        ("from turkorch import aggregate", {"boto3", "starlette", "sqlalchemy"}),
        ("from turkorch import Campaign", {"boto3", "scipy", "starlette", "alembic"}),
    ],
)
def test_heavy_libraries_load_only_where_they_are_used(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())
