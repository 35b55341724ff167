"""Answers from any format, coded for inference, with an account of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from turkorch.errors import InputError
from turkorch.formats import label_studio, mturk_results, toloka
from turkorch.formats.coding import Coded, Places, encode
from turkorch.formats.columns import Columns, Layout, choose_columns, task_ids
from turkorch.formats.doubts import doubts
from turkorch.formats.export import LABEL_NAMES, TASK_NAMES, WORKER_NAMES, Export, plain_table
from turkorch.inference.answers import Answers, Mask, first_answers
from turkorch.tables import Table, match_labels, read_table
from turkorch.tables.labels import label_key

MAX_CLASSES = 1_000
HEADER_NAMES = (
    *(*TASK_NAMES, *WORKER_NAMES, *LABEL_NAMES),
    *(mturk_results.HIT, mturk_results.STATUS, toloka.WORKER, toloka.STATUS, toloka.TASK),
)


@dataclass(frozen=True)
class LeftOut:
    """Counts of answers."""

    rejected: int
    blank: int
    unattributed: int  # with no task or no worker
    repeated: int


@dataclass(frozen=True)
class Collected:
    answers: Answers
    tasks: pl.Series  # ids by code
    workers: pl.Series
    classes: list[str]
    keys: pl.DataFrame  # by task code, the columns of a composite key; else empty
    gold: dict[str, str]  # known answers that came in the export
    left_out: LeftOut
    notes: list[str]  # sentences for the user
    format: str
    layout: Layout
    # For "task", "worker" and "label": by code, a place in the user's table that holds it, if any.
    origins: dict[str, Places]


class _Sieve:
    """The places whose answers are still in, in the file's order."""

    def __init__(self, table: Table, occupied: Mask) -> None:
        self._rows = table.rows
        in_order = np.arange(len(occupied)).reshape(-1, len(table)).T.ravel()
        self.places = in_order if occupied.all() else in_order[occupied[in_order]]
        self.notes: list[str] = []

    def rows(self, places: Places) -> pl.Series:
        return self._rows.gather(places % len(self._rows))

    def leave_out(self, faulty: Mask, kind: str) -> int:
        """`faulty` has an entry for each place that is still in."""
        if count := int(np.count_nonzero(faulty)):
            row = self.rows(self.places[faulty][:1]).item()
            self.notes.append(f"Left out as {kind}: {count:,}, the first in row {row}.")
            self.places = self.places[~faulty]
        return count


def read_answers(
    path: Path,
    task: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    classes: Sequence[str] | None = None,
    exact_labels: bool = False,
) -> Collected:
    """Labels that differ only in case and spacing are one class, unless `exact_labels` is set."""
    given = Columns.of(task, worker, label)
    return collect(read_table(path, [*HEADER_NAMES, *given.names()]), given, classes, exact_labels)


def collect(
    table: Table, given: Columns, classes: Sequence[str] | None = None, exact_labels: bool = False
) -> Collected:
    if not len(table):
        raise InputError(f"{table.source} has no answers.")
    export = _recognise(table)
    if export.format == "mturk" and given.label in (mturk_results.FORM, "taskAnswers"):
        given = replace(given, label=None)  # the form's question, if it has only one
    table, layout = export.table, choose_columns(export, given)
    parts = layout.key_parts(table)
    named = encode(task_ids(list(parts.values())))
    worker, label = encode(table.stacked(layout.worker)), encode(table.stacked(layout.label))

    sieve = _Sieve(table, named.filled | label.filled)  # a batch's last HIT has empty places
    rejected = 0
    if export.rejected is not None:
        by_place = np.tile(export.rejected.to_numpy(), len(layout.label))
        rejected = sieve.leave_out(by_place[sieve.places], "rejected work")
    blank = sieve.leave_out(~label.filled[sieve.places], "blank, or not a single choice")
    unknown = ~(named.filled & worker.filled)[sieve.places]
    unattributed = sieve.leave_out(unknown, "having no task or no worker")
    first = first_answers(named.codes[sieve.places], worker.codes[sieve.places])
    repeated = sieve.leave_out(~first, "repeats of a worker's answer to a task")
    if not len(sieve.places):
        raise InputError(f"{table.source} has no usable answers.", *sieve.notes)

    task, worker, label = (each.select(sieve.places) for each in (named, worker, label))
    notes = sieve.notes
    if unanswered := len(named.names) - len(task.names):
        notes.append(f"Tasks with no usable answer, and so no label: {unanswered:,}.")
    if classes is None:
        label = _merge_spellings(table.source, label, exact_labels, notes)
        classes, codes = label.names.to_list(), label.codes
    else:
        cells = pl.DataFrame({"label": label.names.gather(label.codes)})
        given_labels = Table(table.source, cells, sieve.rows(sieve.places))
        codes = match_labels(given_labels, "label", classes).to_numpy()
    notes += doubts(task.names, classes, len(codes), repeated)
    origins = {"task": task.origins, "worker": worker.origins, "label": label.origins}
    return Collected(
        Answers(task.codes, worker.codes, codes, len(task.names), len(worker.names), len(classes)),
        task.names,
        worker.names,
        list(classes),
        pl.DataFrame(parts)[task.origins] if len(parts) > 1 else pl.DataFrame(),
        _gold(export, layout, named),
        LeftOut(rejected, blank, unattributed, repeated),
        notes,
        export.format,
        layout,
        {} if export.rebuilt else origins,
    )


def _recognise(table: Table) -> Export:
    for platform in (label_studio.label_studio, toloka.toloka, mturk_results.mturk_results):
        if export := platform(table):
            return export
    # MTurk's results, reshaped by the user, still say which work was rejected.
    rejected = mturk_results.rejected_work(table) if table.find(mturk_results.STATUS) else None
    return replace(plain_table(table), rejected=rejected)


def _merge_spellings(source: str, label: Coded, exact: bool, notes: list[str]) -> Coded:
    """Each class takes its commonest spelling."""
    alike: dict[str, list[int]] = {}
    for code in np.argsort(-np.bincount(label.codes), kind="stable").tolist():
        name = label.names[code]
        alike.setdefault(name if exact else label_key(name), []).append(code)
        if len(alike) > MAX_CLASSES:
            raise InputError(
                f"{source} has more than the limit of {MAX_CLASSES:,} different labels, such as "
                f"{name[:80]!r}. Name the column of classes with --label."
            )
    merged = [codes for codes in alike.values() if len(codes) > 1]
    if not merged:
        return label
    shown = "; ".join(" = ".join(map(repr, label.names[codes[:4]])) for codes in merged[:10])
    notes.append(f"Read as one label: {shown}. --exact-labels keeps them apart.")
    commonest = np.arange(len(label.names), dtype=np.int32)
    for codes in merged:
        commonest[codes] = codes[0]
    every = np.arange(len(label.codes))
    return Coded(commonest[label.codes], label.names, label.origins).select(every)


def _gold(export: Export, layout: Layout, task: Coded) -> dict[str, str]:
    if not all(column in export.gold for column in layout.label):
        return {}
    known = encode(export.table.stacked([export.gold[column] for column in layout.label]))
    both = task.filled & known.filled
    return dict(zip(task.names[task.codes[both]], known.names[known.codes[both]], strict=True))
