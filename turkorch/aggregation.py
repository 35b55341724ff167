"""Labels from answers that were collected anywhere."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from turkorch.formats.collected import Collected, collect, read_answers
from turkorch.formats.columns import Columns, bare_name
from turkorch.formats.gold import ID_NAMES, LABEL_NAMES, add_gold, known_labels
from turkorch.inference.answers import Codes
from turkorch.inference.methods import infer
from turkorch.inference.result import Inference
from turkorch.tables import read_table
from turkorch.tables.frames import CallersFrame, is_pandas
from turkorch.tables.records import from_records
from turkorch.tables.table import listing


@dataclass(frozen=True)
class Aggregation:
    """The tables are pandas DataFrames if the answers were, and Polars DataFrames otherwise."""

    method: str
    _collected: Collected
    _inference: Inference
    _caller: CallersFrame | None

    def labels(self) -> Any:
        """`task`, `label`, `confidence` and `answers`, then the columns of a composite key."""
        collected, inference = self._collected, self._inference
        return self._by_task(
            {
                "label": self._label_values(),
                "confidence": inference.confidence,
                "answers": collected.answers.per_task(),
            }
        )

    def probabilities(self) -> Any:
        """`task`, then `p_<class>` for each class."""
        by_class = zip(self._collected.classes, self._inference.probabilities.T, strict=True)
        return self._by_task({f"p_{name}": column for name, column in by_class})

    def workers(self) -> Any:
        """Each worker's answers, estimated accuracy with a 95% interval, confusions and flags."""
        from turkorch.inference.workers import describe_workers  # loads scipy

        collected = self._collected
        table, classes = describe_workers(collected.answers, self._inference), collected.classes
        confusions = [
            "; ".join(f"{classes[c.label]} as {classes[c.answer]} ({c.count})" for c in commonest)
            for commonest in table.confusions
        ]
        return self._build(
            {
                "worker": self._own(collected.workers, collected.layout.worker, "worker"),
                "answers": table.answers,
                "estimated_accuracy": table.accuracy,
                "low": table.low,
                "high": table.high,
                "confusions": pl.Series(confusions).replace("", None),
                "flags": pl.Series(map("; ".join, table.flags)).replace("", None),
            }
        )

    def rings(self) -> list[dict[str, Any]]:
        """Groups suspected of sharing answers: their `workers`' ids as text, and the `evidence`."""
        ids = self._collected.workers
        return [
            {"workers": ids.gather(list(ring.workers)).to_list(), "evidence": ring.evidence}
            for ring in self._inference.rings
        ]

    def notes(self) -> list[str]:
        """What the user should know: answers left out, the method's caveats, suspected rings."""
        rings = [
            f"Suspected ring of {len(ring['workers']):,}: {listing(ring['workers'])}. "
            + ring["evidence"]
            for ring in self.rings()
        ]
        return [*self._collected.notes, *self._inference.notes, *rings]

    def summary(self) -> dict[str, Any]:
        collected, answers = self._collected, self._collected.answers
        return {
            "method": self.method,
            "format": collected.format,
            "columns": asdict(collected.layout.columns),
            "tasks": answers.n_tasks,
            "workers": answers.n_workers,
            "answers": len(answers),
            "classes": collected.classes,
            "gold": len(collected.gold),
            "left_out": asdict(collected.left_out),
            "estimated_error": float(1 - self._inference.confidence.mean()),
            "rings": self.rings(),
            "notes": self.notes(),
        }

    def _by_task(self, columns: dict[str, Any]) -> Any:
        collected = self._collected
        sources = collected.layout.task
        if not collected.keys.width:
            return self._build({"task": self._own(collected.tasks, sources[0], "task")} | columns)
        keys = collected.keys.to_dict()
        for name, source in zip(keys, sources, strict=False):
            keys[name] = self._own(keys[name], source, "task")
        return self._build({"task": collected.tasks} | columns | keys)

    def _label_values(self) -> Any:
        collected, codes = self._collected, self._inference.labels
        given = len(collected.origins.get("label", collected.classes))
        if codes.max() < given:
            texts = pl.Series(collected.classes).gather(codes)
            return self._own(texts, collected.layout.label, "label", codes)
        # A class that only the gold has is in none of the caller's cells.
        names = pl.Series(collected.classes)
        if self._caller:
            dtype = self._caller.table.frame.schema.get(collected.layout.label[0], pl.String)
            with suppress(pl.exceptions.PolarsError):
                names = names.cast(dtype) if dtype.is_numeric() else names
        return names.gather(codes)

    def _own(
        self, texts: pl.Series, columns: Sequence[str], part: str, codes: Codes | None = None
    ) -> Any:
        """The caller's own values, in their own type, for what we hold as text."""
        if self._caller is None or part not in self._collected.origins:
            return texts
        places = self._collected.origins[part]
        values = self._caller.values(columns, places if codes is None else places[codes])
        return texts if values is None else values

    def _build(self, columns: dict[str, Any]) -> Any:
        return self._caller.build(columns) if self._caller else pl.DataFrame(columns)


def analyze(
    frame: Any,
    method: str = "auto",
    gold: Any = None,
    *,
    task: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    exact_labels: bool = False,
) -> Aggregation:
    """As `aggregate`, with class probabilities, workers and suspected rings beside the labels."""
    if isinstance(frame, str | os.PathLike):
        caller = None
        collected = read_answers(Path(frame), task, worker, label, exact_labels=exact_labels)
    else:
        caller = CallersFrame("The answers frame", frame)
        collected = collect(caller.table, Columns.of(task, worker, label), None, exact_labels)
    known = None if gold is None else _known_labels(gold, collected)
    collected, codes = add_gold(collected, known, exact_labels)
    return Aggregation(method, collected, infer(collected.answers, method, codes), caller)


def aggregate(
    frame: Any,
    method: str = "auto",
    gold: Any = None,
    *,
    task: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    exact_labels: bool = False,
) -> Any:
    """One label for each task: a DataFrame of `task`, `label`, `confidence` and `answers`.

    `frame` is a pandas or Polars DataFrame with `task`, `worker` and `label`, or a file's path.
    `gold` gives known labels by task, as a dict, a pandas Series, a DataFrame or a path.
    Answers that were left out, and suspected rings, are logged as warnings.
    """
    result = analyze(
        frame, method, gold, task=task, worker=worker, label=label, exact_labels=exact_labels
    )
    for note in result.notes():
        logging.getLogger("turkorch").warning(note)
    return result.labels()


def _known_labels(gold: Any, collected: Collected) -> dict[str, str]:
    """Gold may name its columns as the answers do, or `task` or `id`, and `label`."""
    key = collected.keys.columns or list(collected.layout.columns.task)
    labels = [*LABEL_NAMES, collected.layout.label[0]]
    if isinstance(gold, str | os.PathLike):
        table = read_table(Path(gold), [*key, *ID_NAMES, *labels])
    elif isinstance(gold, Mapping) or is_pandas(gold, "Series"):
        rows = [(*(at if isinstance(at, tuple) else [at]), label) for at, label in gold.items()]
        names = [*(key if rows and len(rows[0]) > 2 else ["task"]), "label"]
        records = (dict(zip(names, row, strict=False)) for row in rows)
        table = from_records("The gold", enumerate(records, 1))
    else:
        table = CallersFrame("The gold", gold).table
    if not len(table):
        return {}
    found = [column for name in key if (column := table.find(name, bare_name(name)))]
    if len(found) < len(key):
        found = [table.require("task", *ID_NAMES)]
    return known_labels(table, found, table.require(*labels))
