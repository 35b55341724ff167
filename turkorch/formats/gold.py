"""Known answers: a gold file, or an audit sheet that has been filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from turkorch.errors import InputError
from turkorch.formats.collected import Collected
from turkorch.formats.columns import task_ids
from turkorch.inference.answers import Codes, no_gold
from turkorch.tables import Table, match_labels, read_table
from turkorch.tables.labels import label_key
from turkorch.tables.table import listing

ID_NAMES = ("id", "task", "task_id", "item", "item_id")
LABEL_NAMES = ("label", "true_label", "truth", "ground_truth", "gold", "gold_label", "answer")


def read_gold(
    path: Path,
    classes: Sequence[str] | None = None,
    task: str | None = None,
    label: str | None = None,
) -> dict[str, str]:
    """Labels by task id, spelled as in `classes`. Rows with no label yet are skipped."""
    ids, labels = [task] if task else ID_NAMES, [label] if label else LABEL_NAMES
    table = read_table(path, [*ids, *labels])
    return known_labels(table, [table.require(*ids)], table.require(*labels), classes)


def known_labels(
    table: Table, key: Sequence[str], label: str, classes: Sequence[str] | None = None
) -> dict[str, str]:
    labels = table.cells(label)
    if classes is not None:
        labels = pl.Series(classes, dtype=pl.String).gather(match_labels(table, label, classes))
    spell = label_key if classes is None else str
    known: dict[str, str] = {}
    problems = []
    ids = task_ids([table.cells(column) for column in key])
    for index, (task, given) in enumerate(zip(ids, labels, strict=True)):
        if given is None:
            continue
        if task is None:
            problems.append(f"{table.where(index)}: the label {given!r} has no id.")
        elif spell(known.setdefault(task, given)) != spell(given):
            problems.append(
                f"{table.where(index)}: {task!r} is both {known[task]!r} and {given!r}."
            )
    if problems:
        raise InputError(*problems)
    return known


def add_gold(
    collected: Collected, given: Mapping[str, str] | None, exact_labels: bool
) -> tuple[Collected, Codes]:
    """Join known labels to any in the export, and code them by task.

    A label that no worker gave becomes one more class.
    """
    if given is not None and not given:
        collected = replace(collected, notes=[*collected.notes, "The gold holds no labels."])
    known = collected.gold | dict(given or {})
    codes = no_gold(collected.answers)
    if not known:
        return collected, codes
    at = {task: code for code, task in enumerate(collected.tasks)}
    used = {task: label for task, label in known.items() if task in at}
    if given and not given.keys() & used.keys():
        raise InputError(
            f"No gold id is among the answers' tasks. The gold has {listing([*given][:3])}; "
            f"the answers have {listing(collected.tasks[:3])}."
        )
    spell = str if exact_labels else label_key
    classes = {spell(name): name for name in collected.classes}
    if given and not any(spell(label) in classes for label in used.values()):
        raise InputError(
            f"No gold label is among the answers' labels. The gold has "
            f"{listing(sorted(set(used.values())))}; the answers have {listing(collected.classes)}."
        )
    for label in sorted(used.values()):
        classes.setdefault(spell(label), label)
    code_of = {key: code for code, key in enumerate(classes)}
    for task, label in used.items():
        codes[at[task]] = code_of[spell(label)]
    notes = list(collected.notes)
    if unused := len(known) - len(used):
        notes.append(f"Gold tasks with no answers, not used: {unused:,}.")
    if new := list(classes.values())[len(collected.classes) :]:
        notes.append(f"Gold labels that no worker gave: {listing(new)}.")
    answers = replace(collected.answers, n_classes=len(classes))
    names = list(classes.values())
    return replace(collected, answers=answers, classes=names, gold=used, notes=notes), codes
