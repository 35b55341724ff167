"""Whole campaigns over HTTP in which simulated workers replay public crowd data."""

import argparse
import tempfile
from pathlib import Path

from tests.support.campaigns import read_csv, write_csv, write_settings
from turkorch import Campaign


def replay(data, policy):
    answers = read_csv(data / "answers.csv")
    tasks = dict.fromkeys(answer["task"] for answer in answers)
    files = {"answers": str(data / "answers.csv"), "truth": str(data / "truth.csv")}
    with tempfile.TemporaryDirectory() as root:
        directory = Path(root)
        write_csv(directory / "tasks.csv", [{"id": task, "text": f"item {task}"} for task in tasks])
        write_settings(
            directory,
            labels=sorted({answer["label"] for answer in answers}),
            policy=policy,
            budget=round(len(answers) * 2 * 0.024, 2),  # twice the recorded answers
            simulation={"crowd": "replay", **files},
        )
        return Campaign.open(directory).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds SET/answers.csv and SET/truth.csv")
    parser.add_argument("--sets", nargs="+", default=["bird", "rte", "dog"])
    options = parser.parse_args()
    print("| Set | Policy | Drawn | Stop | Answers a task | Cost | Agreement | True error |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.sets:
        for policy in ("doubling", "targeted"):
            status = replay(options.folder.resolve() / name, policy)
            simulation, agreement = status.simulation, status.replica_agreement
            print(
                f"| {name} | {policy} | {simulation['drawn_share']:.0%} | "
                f"{status.stopped_because} | {status.answers_bought / status.tasks:.1f} | "
                f"{status.spent} | {'none' if agreement is None else f'{agreement:.1%}'} | "
                f"{simulation['true_error']:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
