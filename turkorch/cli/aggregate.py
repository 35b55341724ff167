"""`turkorch aggregate`."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from turkorch.cli.output import AsJson, progress, show
from turkorch.errors import InputError


def aggregate(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A table of task, worker and label, or an MTurk, Label Studio or Toloka export.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="Where to write the labels: csv, xlsx, parquet...")
    ],
    method: Annotated[
        str, Option(help="auto, majority, spectral, dawid-skene or robust.")
    ] = "auto",
    gold: Annotated[Path | None, Option(help="Known answers: task (or id) and label.")] = None,
    task: Annotated[
        list[str] | None, Option(help="The task's column. Repeat it for a key of several.")
    ] = None,
    worker: Annotated[str | None, Option(help="The worker's column.")] = None,
    label: Annotated[
        str | None, Option(help="The label's column. {n} pairs numbered columns with --task's.")
    ] = None,
    exact_labels: Annotated[
        bool, Option("--exact-labels", help="Keep labels apart that differ only in letter case.")
    ] = False,
    probabilities: Annotated[
        Path | None, Option(help="Also write each class's probability to this file.")
    ] = None,
    workers: Annotated[
        Path | None,
        Option("--workers-output", help="Also write the table of workers to this file."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Infer labels from answers that were collected anywhere."""
    from turkorch.aggregation import analyze
    from turkorch.tables.writing import write_table, writer_for

    asked = {"labels": output, "probabilities": probabilities, "workers": workers}
    outputs = {table: path for table, path in asked.items() if path}
    _refuse_overwriting({"answers": file} | ({"gold": gold} if gold else {}) | outputs)
    for path in outputs.values():
        writer_for(path)  # a wrong extension is refused before the work, not after
    result = analyze(
        file, method, gold, task=task, worker=worker, label=label, exact_labels=exact_labels
    )
    for table, path in outputs.items():
        write_table(getattr(result, table)(), path)
    facts = result.summary() | {"outputs": {table: str(path) for table, path in outputs.items()}}
    for note in facts["notes"]:
        progress(note)
    show(_describe(facts), facts, as_json)


def _refuse_overwriting(files: Mapping[str, Path]) -> None:
    for (first, one), (second, other) in combinations(files.items(), 2):
        both_exist = one.exists() and other.exists()
        same = one.samefile(other) if both_exist else one.resolve() == other.resolve()
        if same and second != "gold":
            raise InputError(
                f"The {second} would overwrite the {first} in {one}. Name another file."
            )


def _describe(facts: Mapping[str, Any]) -> str:
    columns = facts["columns"]
    gold = f", {facts['gold']:,} of them from gold" if facts["gold"] else ""
    return "\n".join(
        [
            f"Read {facts['answers']:,} answers by {facts['workers']:,} workers in "
            f"{len(facts['classes']):,} classes (task: {' + '.join(columns['task'])}; "
            f"worker: {columns['worker']}; label: {columns['label']}).",
            f"Labelled {facts['tasks']:,} tasks with {facts['method']}{gold}. The confidences "
            f"imply {facts['estimated_error']:.1%} error; that is an estimate, not a measurement.",
            f"Wrote {', '.join(facts['outputs'].values())}.",
        ]
    )
