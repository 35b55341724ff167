"""Whole campaigns over HTTP at two sizes, the cost of an idle poll, and the speed of posting.

The market and its simulated workers run here. `turkorch run` runs in a process of its own.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.campaigns import TURKORCH, World, turkorch
from tests.support.market import create_hit
from turkorch.campaign.folder import Folder
from turkorch.campaign.ledger.store import field_name
from turkorch.market import schema
from turkorch.simulation import crowds
from turkorch.simulation.workers import FormReader, Workforce

LATENCY = 0.05


@contextmanager
def campaign(tasks, **settings):
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        world = World(Path(root), stack, real_time=True, balance=10**9)
        os.environ.update(world.environment)
        hit = {"tasks_per_hit": 20, "reward": 0.40}
        world.configure(tasks, budget=10**6, hit=hit, marketplace={"poll_seconds": 1}, **settings)
        yield world


def whole_campaign(tasks):
    with campaign(tasks, policy="targeted") as world:
        started = time.perf_counter()
        command = [*TURKORCH, "run", str(world.directory), "--yes", "--json"]
        run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        while not world.faults.calls:
            time.sleep(0.05)
        with Folder(world.directory).ledger() as ledger:
            fields = [field_name(ledger.salt, task) for task in range(tasks)]
        crowd = crowds.mixed(crowds.invent_truth(tasks, 3), 3)
        crowd.seconds[:] = 0
        workforce = Workforce(world.market, FormReader(crowd, fields))
        while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
            if not workforce.work():
                time.sleep(0.2)
        seconds, status = time.perf_counter() - started, json.load(run.stdout)
        calls = world.faults.calls.total() / len(world.rows(schema.assignments))
        world.assert_square()
        started = time.perf_counter()
        turkorch("status", world.directory)
        print(
            f"| {tasks:,} | {status['answers']:,} | {seconds:.1f} s | "
            f"{ended[2].ru_maxrss / 1024:.0f} MB | {calls:.2f} | "
            f"{time.perf_counter() - started:.2f} s |",
            flush=True,
        )
        return seconds


def posting(hits):
    with campaign(20 * hits, redundancy=1) as world:
        world.faults.latency = LATENCY
        turkorch("run", world.directory, "--yes", "--once")
        created = [hit.created_at for hit in world.rows(schema.hits)]
        ours = (hits - 1) / (max(created) - min(created))
        before = world.faults.calls.total()
        turkorch("run", world.directory, "--yes", "--once")
        idle_calls = world.faults.calls.total() - before
        client, question = world.client, world.hits()[0]["Question"]
        started = time.perf_counter()
        for _ in range(100):
            create_hit(client, Question=question)
        plain = 100 / (time.perf_counter() - started)
        print(f"| {hits:,} | {ours:.0f} | {plain:.1f} | {ours / plain:.1f}× | {idle_calls} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--hits", type=int, nargs="*", default=[500, 5000])
    options = parser.parse_args()
    print("| Tasks | Answers | Time | Peak memory | Calls an assignment | `status` |")
    print("|---|---|---|---|---|---|")
    if seconds := [whole_campaign(tasks) for tasks in options.tasks]:
        print(f"\nThe largest took {seconds[-1] / seconds[0]:.1f} times as long as the smallest.")
    print("\n| Open HITs | HITs a second | Plain boto3 loop | Ratio | Calls of an idle `--once` |")
    print("|---|---|---|---|---|")
    for hits in options.hits:
        posting(hits)


if __name__ == "__main__":
    main()
