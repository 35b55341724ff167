"""Seeded campaigns with random faults and kills. Any broken promise is printed with its seed."""

import argparse
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.support.chaos import run_with_chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    stops, kills, failures = Counter(), 0, 0
    for seed in range(options.first, options.first + options.runs):
        with tempfile.TemporaryDirectory() as root:
            try:
                status, killed = run_with_chaos(Path(root), seed)
            except Exception:
                print(f"Seed {seed}:\n{traceback.format_exc(-3)}", flush=True)
                failures += 1
                continue
        stops[status.stopped_because] += 1
        kills += killed
    endings = ", ".join(f"{count} {reason}" for reason, count in stops.most_common())
    print("| Runs | Kills | Broken promises | Endings |\n|---|---|---|---|")
    print(f"| {options.runs} | {kills} | {failures} | {endings} |")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
