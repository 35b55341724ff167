"""Batch results from MTurk's requester site, or from Turkle: one row an assignment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import polars as pl

from turkorch.errors import InputError
from turkorch.formats.export import Export, has_value, with_prefix
from turkorch.tables import Table
from turkorch.tables.records import from_records
from turkorch.tables.table import name_key
from turkorch.tables.values import parse_json

WORKER, STATUS, HIT = "WorkerId", "AssignmentStatus", "HITId"
FORM = "Answer.taskAnswers"
NO_ANSWER = "{}"  # what MTurk writes for a field that was left empty
ONE_TICKED = 0.8  # the share of the rows that shows true/false columns to be one question
# Fields that forms carry beside their questions. They are used only if asked for by name.
ASIDE = re.compile(
    r"((comments?(box)?|feedback)[0-9]*|redirect|submit(button)?|(assignment|worker|hit)id)$"
)


def mturk_results(table: Table) -> Export | None:
    worker, hit = table.find(WORKER), table.find(HIT)
    if not worker or not with_prefix(table, "Answer."):
        return None
    if form := table.find(FORM):
        table = _with_form_fields(table)
    table, questions = _with_chosen_options(table)
    inputs = with_prefix(table, "Input.")
    asked = [name for name in questions if not ASIDE.search(name_key(name))]
    return Export(
        "mturk",
        table,
        tasks=[hit] if hit and _only_hits_differ(table, hit, inputs) else [],
        workers=[worker],
        labels=asked or questions,
        inputs=inputs,
        prefixes=("Input.", "Answer."),
        rejected=rejected_work(table),
        rebuilt=bool(form),
    )


def _only_hits_differ(table: Table, hit: str, inputs: Sequence[str]) -> bool:
    if not inputs:
        return True
    same = table.frame.select(inputs).n_unique() == 1
    return same and not _has_numbers(inputs) and table.frame[hit].n_unique() > 1


def _has_numbers(columns: Sequence[str]) -> bool:
    return any(re.search("[0-9]", name) for name in columns)


def rejected_work(table: Table) -> pl.Series:
    rejected = pl.repeat(False, len(table), eager=True)
    if table.find(STATUS):
        rejected |= has_value(table, STATUS, "rejected")
    if table.find("Reject"):  # filled in by the requester, to be uploaded
        rejected |= table.cells("Reject").is_not_null()
    return rejected


def _with_form_fields(table: Table) -> Table:
    """Spread the JSON of a crowd form over columns, as other exports have it."""

    def fields(index: int, cell: str | None) -> dict[str, Any]:
        where = f"{table.where(index)}, {FORM}"
        parsed = parse_json(cell or "[]", where)
        forms = parsed if isinstance(parsed, list) else [parsed]
        if not all(isinstance(form, dict) for form in forms):
            raise InputError(f"{where}: expected a JSON array that holds one object.")
        return dict(pair for form in forms for pair in _flattened(form, "Answer"))

    records = ((index, fields(index, cell)) for index, cell in enumerate(table.cells(FORM)))
    frame = table.frame.drop(table.require(FORM))
    spread = [
        cells.fill_null(table.cells(cells.name)) if cells.name in frame else cells
        for cells in from_records(table.source, records).frame
    ]
    return replace(table, frame=frame.with_columns(spread))


def _flattened(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}.{name}")
        elif isinstance(value, list):  # the options chosen, where several could be
            yield f"{prefix}.{name}", value[0] if len(value) == 1 else None
        else:
            yield f"{prefix}.{name}", value


def _with_chosen_options(table: Table) -> tuple[Table, list[str]]:
    """Add a column for each group of true/false options, and list the columns of questions."""
    ticks: dict[str, pl.Series] = {}
    questions: dict[str, pl.Series] = {}
    for column in with_prefix(table, "Answer."):
        cells = table.cells(column).replace(NO_ANSWER, None)
        values = set(cells.drop_nulls().unique().str.to_lowercase())
        if values and values <= {"true", "false"}:
            ticks[column] = has_value(table, column, "true")
        elif values:
            questions[column] = cells
    ticked = pl.DataFrame(ticks)
    groups = list(_option_groups(ticked, ticked.columns, depth=2))
    lone = [group[0] for group in groups if len(group) == 1]
    for group in groups:
        if len(group) > 1:
            levels = zip(*(column.split(".")[:-1] for column in group), strict=False)
            name = ".".join(same[0] for same in takewhile(lambda at: len(set(at)) == 1, levels))
            questions[name] = _chosen(ticked, {option: option[len(name) + 1 :] for option in group})
    numbered = _has_numbers(with_prefix(table, "Input."))
    for name, buttons in _named_buttons(ticked, lone, numbered).items():
        questions[name] = _chosen(ticked, buttons)
        lone = [column for column in lone if column not in buttons]
    questions |= {column: table.cells(column).str.to_lowercase() for column in lone}
    named = {
        name[: -len(".label")] if _is_class(name) else name: c for name, c in questions.items()
    }
    return replace(table, frame=table.frame.with_columns(**named)), list(named)


def _named_buttons(
    ticked: pl.DataFrame, columns: Sequence[str], numbered: bool
) -> dict[str, dict[str, str]]:
    """Radio buttons that each have a name of their own: `Answer.cat.on`, `Answer.dog.on`.

    Beside `numbered` inputs, `Answer.cat2.on` is an option of the second question.
    """
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        name = column.split(".")[1]
        number = "".join(re.findall("[0-9]+", name)[-1:]) if numbered else ""
        if not _is_class(column):
            groups[number][column] = name.replace(number, "").strip("_- ")
    found = {f"Answer.choice{n}": buttons for n, buttons in groups.items() if len(buttons) > 1}
    if [*found] == ["Answer.choice"] and all(column.count(".") > 1 for column in groups[""]):
        return found if _exclusive(ticked, [*groups[""]]) else {}
    # Without `.on`, or with numbers, they could well be separate yes/no questions.
    one = sum((ticked.select(*buttons).sum_horizontal() == 1).sum() for buttons in found.values())
    return found if one >= ONE_TICKED * len(ticked) * len(found) else {}


def _is_class(column: str) -> bool:
    """A crowd classifier's answer is in `Answer.<name>.label`."""
    return column.count(".") > 1 and column.lower().endswith(".label")


def _option_groups(ticked: pl.DataFrame, columns: Sequence[str], depth: int) -> Iterator[list[str]]:
    """Names and options may both hold dots, so split until the options exclude one another."""
    groups = defaultdict(list)
    for column in columns:
        groups[tuple(column.split(".")[:depth])].append(column)
    for group in groups.values():
        if any(column.count(".") <= depth for column in group) or _exclusive(ticked, group):
            yield group
        else:
            yield from _option_groups(ticked, group, depth + 1)


def _exclusive(ticked: pl.DataFrame, options: Sequence[str]) -> bool:
    counts = ticked.select(options).sum_horizontal()
    return (counts > 1).sum() <= (counts == 1).sum()


def _chosen(ticked: pl.DataFrame, options: dict[str, str]) -> pl.Series:
    """The one option that is true; null where none or several are."""
    chosen = pl.coalesce(pl.when(column).then(pl.lit(name)) for column, name in options.items())
    return ticked.select(pl.when(pl.sum_horizontal(*options) == 1).then(chosen)).to_series()
