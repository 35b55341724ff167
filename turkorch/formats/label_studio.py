"""Label Studio's JSON export: one record a task, holding its annotations."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from turkorch.errors import InputError
from turkorch.formats.export import Export, with_prefix
from turkorch.tables import Table
from turkorch.tables.records import from_records
from turkorch.tables.values import column_text, parse_json

WORKER = "completed_by"


def label_studio(table: Table) -> Export | None:
    column = table.find("annotations", "completions")
    if not column or not table.cells(column).str.contains(WORKER, literal=True).any():
        return None
    flat = from_records(table.source, _records(table, column))
    labels = with_prefix(flat, "choices.")
    # Label Studio numbers tasks anew on import, so the user's own id is the better name.
    ids = filter(None, map(flat.find, ("data.id", "data.task_id", "data.task", "id")))
    complete = [name for name in ids if not flat.cells(name).has_nulls()]
    return Export(
        "label-studio",
        flat,
        tasks=complete[:1],
        workers=[WORKER],
        labels=labels,
        inputs=with_prefix(flat, "data."),
        rebuilt=True,
        prefixes=("data.", "choices."),
        gold={name: gold for name in labels if (gold := flat.find(f"ground_truth.{name}"))},
    )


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
