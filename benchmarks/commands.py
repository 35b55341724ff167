"""Every campaign command and its Python call, on a usual input and on one ten times as large."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from tests.support.campaigns import turkorch, write_settings, write_tasks
from turkorch import Campaign

COMMANDS = ("preview", "plan", "run", "status", "export", "audit", "report", "reconcile")


def timed(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def from_the_shell(*arguments):
    done = turkorch(*arguments, timeout=None)
    assert done.returncode == 0, done.stderr


def measure(tasks):
    with tempfile.TemporaryDirectory() as root:
        shell, python = Path(root) / "shell", Path(root) / "python"
        write_settings(shell, budget=tasks)
        write_tasks(shell, tasks)
        campaign = Campaign.open(shutil.copytree(shell, python))
        return {
            name: (timed(from_the_shell, name, shell), timed(getattr(campaign, name)))
            for name in COMMANDS
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[2_000, 20_000])
    sizes = parser.parse_args().tasks
    print(f"`--help` takes {min(timed(from_the_shell, '--help') for _ in range(5)):.2f} s.\n")
    results = [measure(tasks) for tasks in sizes]
    print("| Command |" + "".join(f" {tasks:,} tasks: shell | Python |" for tasks in sizes))
    print("|---|" + "---|---|" * len(sizes))
    for name in COMMANDS:
        cells = (f" {seconds:.2f} s |" for result in results for seconds in result[name])
        print(f"| `{name}` |" + "".join(cells))


if __name__ == "__main__":
    main()
