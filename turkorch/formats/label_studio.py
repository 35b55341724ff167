"""Label Studio's exports: JSON, one record a task; CSV and JSON-MIN, one row an annotation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from turkorch.errors import InputError
from turkorch.formats.export import Export, plain_table, with_prefix
from turkorch.tables import Table
from turkorch.tables.records import from_records
from turkorch.tables.values import column_text, parse_json

WORKER = "completed_by"
ROW_FIELDS = ("id", "annotator", "annotation_id")
ROW_EXTRAS = ("created_at", "updated_at", "lead_time", "agreement")


def label_studio(table: Table) -> Export | None:
    if all(name in table.frame for name in ROW_FIELDS):
        return _one_row_an_annotation(table)
    column = table.find("annotations", "completions")
    if not column or not table.cells(column).str.contains(WORKER, literal=True).any():
        return None
    flat = from_records(table.source, _records(table, column))
    labels = with_prefix(flat, "choices.")
    return Export(
        "label-studio",
        flat,
        tasks=_task(flat, WORKER, ("data.id", "data.task_id", "data.task")),
        workers=[WORKER],
        labels=labels,
        inputs=with_prefix(flat, "data."),
        rebuilt=True,
        prefixes=("data.", "choices."),
        gold={name: gold for name in labels if (gold := flat.find(f"ground_truth.{name}"))},
    )


def _one_row_an_annotation(table: Table) -> Export:
    """The task's data and the answers lie side by side. Only answers differ within a task."""
    others = [name for name in table.frame.columns if name not in (*ROW_FIELDS, *ROW_EXTRAS)]
    tasks = table.cells("id")
    differing = [
        name
        for name in others
        if pl.DataFrame([tasks, table.cells(name)]).n_unique() > tasks.n_unique()
    ]
    usual = plain_table(table).labels
    labels = [name for name in usual if name in differing] or differing or usual or others
    several = {name: table.cells(name).str.starts_with('{"choices"') for name in labels}
    blanked = [pl.when(~rows).then(name) for name, rows in several.items() if rows.any()]
    table = replace(table, frame=table.frame.with_columns(blanked))
    task = _task(table, "annotator", ("task_id", "task"))
    return Export("label-studio", table, task, ["annotator"], labels)


def _task(table: Table, worker: str, own_names: Sequence[str]) -> list[str]:
    """Label Studio numbers tasks anew on import, so the user's own id is the better name."""
    for name in filter(None, map(table.find, own_names)):
        ids = table.cells(name)
        # A field that a worker meets again and again names a kind of task, not a task.
        met = pl.DataFrame([ids, table.cells(worker)]).n_unique()
        if not ids.has_nulls() and met > len(table) / 2:
            return [name]
    return [] if table.cells("id").has_nulls() else ["id"]


def _records(table: Table, column: str) -> Iterator[tuple[int, dict[str, Any]]]:
    tasks = pl.DataFrame(list(map(column_text, table.frame)))
    for index, task in enumerate(tasks.iter_rows(named=True)):
        where, row = table.where(index), table.rows[index]
        try:
            data = parse_json(task.get("data") or "{}", where)
            shared = {"id": task.get("id")} | {f"data.{key}": data[key] for key in data}
            for annotation in parse_json(task[column] or "[]", where):
                yield row, shared | _answer(annotation)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{where}: this is not a task as Label Studio exports it, with `data` and "
                "`annotations[].result[].value.choices`."
            ) from error


def _answer(annotation: dict[str, Any]) -> dict[str, Any]:
    worker = annotation.get(WORKER)
    if isinstance(worker, dict):
        worker = worker.get("email") or worker.get("id")
    chosen: dict[str, set[Any]] = {}
    skipped = annotation.get("was_cancelled") or annotation.get("skipped")
    for result in [] if skipped else annotation.get("result") or []:
        if "choices" in result.get("value", {}):
            question = f"choices.{result.get('from_name', 'label')}"
            chosen.setdefault(question, set()).update(result["value"]["choices"])
    fields = {
        name: choices.pop() if len(choices) == 1 else None for name, choices in chosen.items()
    }
    if annotation.get("ground_truth"):
        fields |= {f"ground_truth.{name}": choice for name, choice in fields.items()}
    return {WORKER: worker} | fields
