"""Writing out a campaign's labels and answers, at any time."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import sqlalchemy as sa
from filelock import FileLock

from turkorch.campaign.folder import LABELS, OUTPUTS, UNSETTLED, Folder, Say
from turkorch.campaign.inputs.reading import input_files
from turkorch.campaign.ledger.schema import tasks
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.results.evidence import file_digest
from turkorch.campaign.results.labels import SOURCE_COLUMN, Results, infer_results
from turkorch.campaign.settings.model import Settings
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
        pl.Series(STATUS_COLUMN, _statuses(results)),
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
    say: Say,
) -> Path:
    if labels_path and labels_path.resolve() == (folder / LABELS).resolve():
        labels_path = None
    real = Folder(folder.directory)
    protected = [folder.directory / name for name in input_files(settings).values()]
    protected += [place / name for place in (folder, real) for name in OUTPUTS]
    for path in filter(None, (labels_path, answers_path)):
        if path.resolve() in {kept.resolve() for kept in protected}:
            raise InputError(f"{path} is taken by the campaign or by this export. Name another.")
        protected.append(path)
    with folder.ledger() as ledger:
        if labels_path:
            results = infer_results(folder, settings, ledger)
            write_table(labels_frame(ledger, results), labels_path)
        else:
            results = export_labels(folder, settings, ledger, say)
    if answers_path:
        write_table(answers_frame(results), answers_path)
    return labels_path or folder / LABELS


def export_labels(folder: Folder, settings: Settings, ledger: Ledger, say: Say) -> Results:
    # Exports take turns, so that a slow one does not overwrite a later one.
    with FileLock(folder / ".export.lock"):
        results = infer_results(folder, settings, ledger)
        frame, last = labels_frame(ledger, results), ledger.fact("exported") or {}
        unsettled = frame.filter(pl.col(STATUS_COLUMN) == "unsettled")
        for name in (LABELS, UNSETTLED):
            if last and file_digest(folder / name) not in (None, last[name]):
                _keep_edited(folder / name, say)
        write_table(frame, folder / LABELS)
        if len(unsettled):
            write_table(unsettled, folder / UNSETTLED)
        elif last:
            (folder / UNSETTLED).unlink(missing_ok=True)
        written = {name: file_digest(folder / name) for name in (LABELS, UNSETTLED)}
        about = {"labels": results.digest, "evidence": results.evidence, "id": id_column(ledger)}
        ledger.note(exported=written | about, simulation=results.simulation)
    for note in results.inference.notes:
        say(note)
    return results


def _keep_edited(path: Path, say: Say) -> None:
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    say(f"{path} was edited, and is kept as {kept.name}. Your own labels belong in the gold file.")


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


def _statuses(results: Results) -> list[str]:
    stop = results.stop
    finished = stop.get("reason") in ("agreed", "complete", "plateau")
    statuses = np.full(len(results.ids), "done" if finished else "unfinished", dtype=object)
    statuses[stop.get("unsettled", [])] = "unsettled"
    statuses[results.inference.labels == UNKNOWN] = "unanswered"
    statuses[results.gold != UNKNOWN] = "gold"
    return list(statuses)
