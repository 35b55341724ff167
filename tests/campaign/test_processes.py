"""The command line beside a `run` in another process, and that process being killed."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support.campaigns import TURKORCH, right_answers, turkorch
from turkorch.market import schema


@pytest.fixture
def world(live_world, monkeypatch):
    for name, value in live_world.environment.items():
        monkeypatch.setenv(name, value)
    live_world.configure(tasks=40, marketplace={"poll_seconds": 0.05, "lag_seconds": 0})
    return live_world


@contextmanager
def running(world):
    command = [*TURKORCH, "run", str(world.directory), "--yes", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def outcome(run):
    out, err = run.communicate(timeout=120)
    assert "Traceback" not in err
    return run.returncode, json.loads(out)["stopped_because"]


def finish(world):
    with running(world) as run:
        until(lambda: not world.work() and run.poll() is not None)
        assert outcome(run) == (0, "complete")
    world.assert_square()


@pytest.mark.parametrize("call", [("CreateHITWithHITType", 5), ("ApproveAssignment", 7)])
def test_kill_9_between_a_call_and_its_reply(world, call):
    with running(world) as run:
        world.faults.script = {call: lambda: os.kill(run.pid, signal.SIGKILL)}
        until(lambda: not world.work() and run.poll() is not None)
        assert run.returncode == -signal.SIGKILL
    finish(world)
    assert world.campaign.status().answers == 120


def test_commands_work_beside_a_run_and_a_second_run_is_refused(world):
    with running(world) as run:
        until(lambda: world.faults.calls["ListReviewableHITs"])
        status = world.campaign.status()
        assert (status.running, status.stopped_because) == (True, None)
        assert world.campaign.export().exists()
        second = turkorch("run", world.directory, "--yes")
        assert (second.returncode, "already running" in second.stderr) == (1, True)
        assert world.campaign.pause().stopped_because == "paused"
        assert outcome(run) == (3, "paused")
    assert not world.work()
    finish(world)


def test_a_cancelled_run_waits_for_work_in_hand(world):
    with running(world) as run:
        until(lambda: world.faults.calls["ListReviewableHITs"])
        work = world.worker("AW1").accept_next()
        assert world.campaign.cancel().in_hand == 1
        world.worker("AW1").submit(work.assignment_id, right_answers(work.question.content))
        assert outcome(run) == (3, "cancelled")
    assert world.campaign.status().answers == 5
    world.assert_square()


def test_ctrl_c_says_what_is_still_open(world):
    with running(world) as run:
        world.faults.script = {("CreateHITWithHITType", 2): lambda: run.send_signal(signal.SIGINT)}
        out, err = run.communicate(timeout=120)
    assert (run.returncode, "Nothing is lost" in err, "Traceback" in err) == (130, True, False)
    assert json.loads(out)["open_hits"] == len(world.rows(schema.hits))


def test_real_money_needs_a_yes(world):
    refused = turkorch("run", world.directory)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "worst case it costs 100.00" in refused.stderr
    assert not world.faults.calls
    assert turkorch("run", world.directory, "--once", stdin=None, input="y\n").returncode == 0
    assert world.hits()
