"""Seeded campaigns on the Prolific stand-in, with faults and kills. A failure prints its seed."""

import argparse
import logging
import tempfile
import traceback
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from tests.support.prolific_chaos import run_with_chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 60), metavar=("FROM", "TO"))
    seeds = range(*parser.parse_args().seeds)
    logging.disable()  # the market logs each injected fault
    totals = Counter(runs=len(seeds), broken_promises=0)
    for seed in seeds:
        try:
            with tempfile.TemporaryDirectory() as root:
                totals.update(asdict(run_with_chaos(Path(root), seed)))
        except Exception:
            totals["broken_promises"] += 1
            print(f"Seed {seed}:\n{traceback.format_exc(-3)}", flush=True)
    headings = [name.replace("_", " ").capitalize() for name in totals]
    for row in (headings, ["---"] * len(totals), map(str, totals.values())):
        print("|", " | ".join(row), "|")
    raise SystemExit(bool(totals["broken_promises"]))


if __name__ == "__main__":
    main()
