"""Writing out a campaign's labels and answers, at any time."""

import json
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import sqlalchemy as sa

from turkorch.campaign.evidence import file_digest
from turkorch.campaign.folder import LABELS, OUTPUTS, UNSETTLED, Folder
from turkorch.campaign.inputs import input_files
from turkorch.campaign.ledger import Ledger
from turkorch.campaign.results import SOURCE_COLUMN, Results, infer_results
from turkorch.campaign.schema import tasks
from turkorch.campaign.settings import Settings
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN
from turkorch.tables import write_table

STATUS_COLUMN = "label_status"
_OUR_COLUMNS = ("label", "confidence", "answers", STATUS_COLUMN, SOURCE_COLUMN)


def task_rows(ledger: Ledger, codes: Sequence[int]) -> pl.DataFrame:
    """The task file's rows by code. A column that has one of our names gains `input_`."""
    cells = ledger.column(sa.select(tasks.c.cells).order_by(tasks.c.code))
    rows = [json.loads(cells[code]) for code in codes]
    columns = ledger.fact("columns")
    names = dict.fromkeys((_own_name(name, columns) for name in columns), pl.String)
    return pl.DataFrame(rows, names, orient="row")


def id_column(ledger: Ledger) -> str:
    return _own_name(ledger.fact("id_column"), ledger.fact("columns"))


def labels_frame(ledger: Ledger, results: Results) -> pl.DataFrame:
    codes = range(len(results.ids))
    labelled = results.inference.labels != UNKNOWN
    frame = task_rows(ledger, codes).with_columns(
        pl.Series("label", results.labels, pl.String),
        pl.Series("confidence", np.where(labelled, results.inference.confidence, np.nan))
        .fill_nan(None)
        .round(4),
        pl.Series("answers", results.answers.per_task()),
        pl.Series(STATUS_COLUMN, _statuses(ledger, results)),
    )
    in_file_order = sa.select(tasks.c.code).where(tasks.c.code < len(codes))
    return _marked(frame, results)[ledger.column(in_file_order.order_by(tasks.c.position))]


def answers_frame(results: Results) -> pl.DataFrame:
    """Every answer that counts, in the shape that `aggregate` reads."""
    answers = results.answers
    columns = {
        "task": pl.Series(results.ids, dtype=pl.String).gather(answers.task),
        "worker": pl.Series(results.worker_ids, dtype=pl.String).gather(answers.worker),
        "label": pl.Series(results.classes).gather(answers.label),
    }
    return _marked(pl.DataFrame(columns), results)


def export(
    folder: Folder,
    settings: Settings,
    labels_path: Path | None,
    answers_path: Path | None,
    *,
    say: Callable[[str], None],
) -> Path:
    if labels_path and labels_path.resolve() == (folder / LABELS).resolve():
        labels_path = None
    real = Folder(folder.directory)
    protected = [folder.directory / name for name in input_files(settings).values()]
    protected += [place / name for place in (folder, real) for name in OUTPUTS]
    for path in filter(None, (labels_path, answers_path)):
        if path.resolve() in {kept.resolve() for kept in protected}:
            raise InputError(f"{path} is one of the campaign's own files. Name another.")
    with folder.ledger() as ledger:
        results = infer_results(folder, settings, ledger)
        if answers_path:
            write_table(answers_frame(results), answers_path)
        if labels_path is None:
            return export_labels(folder, ledger, results, say)
        write_table(labels_frame(ledger, results), labels_path)
    return labels_path


def export_labels(
    folder: Folder, ledger: Ledger, results: Results, say: Callable[[str], None]
) -> Path:
    path, frame = folder / LABELS, labels_frame(ledger, results)
    last = ledger.fact("exported") or {}
    if last and file_digest(path) not in (None, last["file"]):
        names = (path.with_name(f"labels-edited-{number}.csv") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        say(f"{path} was edited, and is kept as {kept.name}. Corrections belong in the gold file.")
    write_table(frame, path)
    unsettled = frame.filter(pl.col(STATUS_COLUMN) == "unsettled")
    if len(unsettled):
        write_table(unsettled, folder / UNSETTLED)
    labels = {"labels": results.digest, "evidence": results.evidence}
    ledger.note(
        exported={"file": file_digest(path), "id_column": id_column(ledger), **labels},
        simulation=results.simulation,
    )
    for note in results.inference.notes:
        say(note)
    return path


def _own_name(name: str, columns: Sequence[str]) -> str:
    if name.lower() not in _OUR_COLUMNS:
        return name
    renamed = f"input_{name}"
    while renamed in columns:
        renamed = f"input_{renamed}"
    return renamed


def _marked(frame: pl.DataFrame, results: Results) -> pl.DataFrame:
    if results.simulation is None:
        return frame
    return frame.with_columns(pl.lit(results.simulation["source"]).alias(SOURCE_COLUMN))


def _statuses(ledger: Ledger, results: Results) -> list[str]:
    stop = ledger.fact("stop") or {}
    finished = stop.get("reason") in ("agreed", "complete", "plateau")
    statuses = np.full(len(results.ids), "done" if finished else "unfinished", dtype=object)
    statuses[stop.get("unsettled", [])] = "unsettled"
    statuses[results.inference.labels == UNKNOWN] = "unanswered"
    statuses[results.gold != UNKNOWN] = "gold"
    return list(statuses)
