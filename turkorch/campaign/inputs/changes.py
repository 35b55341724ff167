"""Taking the user's files into the ledger, and refusing changes that would corrupt the results."""

import json
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from turkorch.campaign.inputs.reading import Inputs
from turkorch.campaign.inputs.task_file import Task
from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.schema import HitState, answers, audits, hits, tasks, wordings
from turkorch.campaign.ledger.store import Ledger, Row, digest
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError
from turkorch.money import format_amount

_WHY_FIXED = {
    "labels": "the answers so far were chosen from those classes",
    "policy": "another policy cannot go on from the rounds so far",
    "seed": "the samples so far were drawn with it",
    "graphs": "the answers so far are spread over that many graphs",
}


def has_begun(ledger: Ledger) -> bool:
    """Until it has, anything may change."""
    posted = ledger.count(hits, hits.c.state != HitState.PLANNED)
    return bool(posted or ledger.fact("stop") or ledger.fact("request") or ledger.count(audits))


def refuse_corrupting_changes(ledger: Ledger, settings: Settings, inputs: Inputs) -> None:
    problems = [*_changed_settings(ledger, settings), *_changed_tasks(ledger, inputs)]
    if problems and ledger.fact("simulated"):
        problems.append("To rehearse other settings from the start, run with --dry-run.")
    if problems:
        raise InputError(*problems)


def adopt(ledger: Ledger, settings: Settings, inputs: Inputs) -> list[str]:
    """Bring the ledger up to date with the files, and say what was new."""
    with ledger.transaction():
        ledger.note(
            **{key: getattr(settings, key) for key in _WHY_FIXED},
            pools=[pool.name for pool in settings.worker_pools],
            columns=inputs.file.table.frame.columns,
            id_column=inputs.file.id_column,
            shown=inputs.pages.shown_columns,
        )
        news = [*_adopt_tasks(ledger, inputs), *_adopt_wording(ledger, settings, inputs)]
        ids = ledger.task_ids()
        news += _adopt_answers(ledger, inputs, ids)
    inputs.pages.number(ids)
    return news


def _changed_settings(ledger: Ledger, settings: Settings) -> Iterator[str]:
    for key, reason in _WHY_FIXED.items():
        if (before := ledger.fact(key)) != getattr(settings, key):
            yield f"{key} was {json.dumps(before, ensure_ascii=False)} and cannot change: {reason}"
    before = ledger.fact("pools")
    if [pool.name for pool in settings.worker_pools][: len(before)] != before:
        yield f"pools must still begin with {', '.join(before)}: the answers so far came from them"
    if settings.budget < (committed := read_accounts(ledger).committed):
        yield f"budget: {format_amount(committed)} is already spent or promised to workers"


def _changed_tasks(ledger: Ledger, inputs: Inputs) -> Iterator[str]:
    table = inputs.file.table
    place_of = {task.id: place for place, task in enumerate(inputs.file.tasks)}
    columns_before, columns = ledger.fact("columns"), table.frame.columns
    shown = [
        (columns_before.index(name), columns.index(name))
        for name in inputs.pages.shown_columns
        if name in columns_before
    ]
    for stored in _stored_tasks(ledger):
        if (place := place_of.get(stored.id)) is None:
            yield f"{table.source}: task {stored.id!r} is gone. Tasks can be added, not removed."
            continue
        task, cells = inputs.file.tasks[place], json.loads(stored.cells) if shown else []
        if stored.content != _content(task) or any(cells[a] != task.cells[b] for a, b in shown):
            yield (
                f"{table.where(place)}: the content of task {task.id!r} has changed, and its "
                "answers are about the old content. Put that back, and give the new one a new id."
            )


def _stored_tasks(ledger: Ledger) -> Sequence[Row]:
    return ledger.rows(sa.select(tasks).order_by(tasks.c.code))


def _content(task: Task) -> str:
    """Saving a file again may change its white space, and nothing that a worker would notice."""
    return digest((task.text or "").split(), task.image_url)


def _adopt_tasks(ledger: Ledger, inputs: Inputs) -> Iterator[str]:
    stored = {row.id: row for row in _stored_tasks(ledger)}
    added: list[dict[str, object]] = []
    moved = {}
    for position, task in enumerate(inputs.file.tasks):
        row = {"position": position, "cells": json.dumps(task.cells)}
        if (before := stored.get(task.id)) is None:
            code = len(stored) + len(added)
            added.append({**row, "code": code, "id": task.id, "content": _content(task)})
        elif (before.position, before.cells) != (position, row["cells"]):
            moved[before.code] = row
    ledger.insert(tasks, added)
    ledger.update(tasks, moved)
    if stored and added:
        yield f"Added {len(added):,} tasks."


def _adopt_wording(ledger: Ledger, settings: Settings, inputs: Inputs) -> Iterator[str]:
    wording = settings.model_dump(include={"title", "question", "instructions"})
    wording["template"] = inputs.pages.template_source
    latest = ledger.value(sa.select(wordings.c.wording).order_by(wordings.c.version.desc()))
    if wording != latest:
        version = ledger.add(wordings, wording=wording)
        if latest:
            yield f"New HITs use version {version} of the instructions. Open HITs keep theirs."


def _adopt_answers(ledger: Ledger, inputs: Inputs, ids: Sequence[str]) -> Iterator[str]:
    if inputs.imported is None:
        return
    if ledger.fact("simulated"):
        yield "Your own answers are left out, since simulated and real answers never mix."
        return
    given, worker_ids = inputs.imported
    code_of = {task_id: code for code, task_id in enumerate(ids)}
    task_codes = [code_of[task.id] for task in inputs.file.tasks]
    worker_codes = list(ledger.worker_codes(worker_ids).values())
    before = ledger.count(answers)
    triples = zip(given.task.tolist(), given.worker.tolist(), given.label.tolist(), strict=True)
    ledger.insert(
        answers,
        [{"task": task_codes[t], "worker": worker_codes[w], "label": k} for t, w, k in triples],
    )
    if added := ledger.count(answers) - before:
        yield f"Imported {added:,} answers."
