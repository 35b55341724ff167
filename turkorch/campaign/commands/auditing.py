"""The audit: drawing a blind sample into a file, and scoring it once it is filled in."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import polars as pl
import sqlalchemy as sa

from turkorch.campaign.commands.own_labels import label_tasks
from turkorch.campaign.folder import AUDIT, AUDITS, LABELS, Folder, Say
from turkorch.campaign.inputs.changes import refuse_corrupting_changes
from turkorch.campaign.inputs.reading import read_inputs
from turkorch.campaign.ledger.schema import audits
from turkorch.campaign.ledger.store import Ledger, Row, digest
from turkorch.campaign.results.evidence import labels_were_edited
from turkorch.campaign.results.exporting import export_labels, task_rows
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError
from turkorch.inference.answers import UNKNOWN
from turkorch.policy.audit import default_size, judge, proof_needed
from turkorch.tables import match_labels, read_table, write_table
from turkorch.tables.table import name_key


def audit(
    folder: Folder, settings: Settings, size: int | None, again: bool, browser: Say | None, say: Say
) -> None:
    with folder.ledger() as ledger:
        if not ledger.fact("stop"):
            raise InputError(
                "The labels are still changing, and a verdict lapses when they do. Let the "
                "campaign stop, or pause it, before an audit."
            )
        if labels_were_edited(folder, ledger):
            advice = (
                f"{folder / LABELS} was edited, and an audit is of the labels as inferred. Put "
                "your corrections in the gold file, and run `turkorch export`."
            )
            last = _last(ledger)
            if again or last is None or last.verdict is None:
                raise InputError(advice)
            say(advice)
            return
        sampler = _Audit(folder, settings, ledger, say)
        if drawn := sampler.prepare(size, again):
            if browser:
                sampler.label_in_browser(drawn, browser)
            sampler.score(drawn)


def _last(ledger: Ledger) -> Row | None:
    return ledger.row(sa.select(audits).order_by(audits.c.look.desc()).limit(1))


class _Audit:
    def __init__(self, folder: Folder, settings: Settings, ledger: Ledger, say: Say) -> None:
        self._folder, self._settings, self._ledger, self._say = folder, settings, ledger, say
        self.path = folder / AUDIT
        self.results = export_labels(folder, settings, ledger, say)
        # Gold went into the fit, so it cannot also test it.
        self._population = np.flatnonzero(self.results.gold == UNKNOWN)
        # Labels that changed after the draw may have been fitted to the sample.
        self._population_digest = digest(self._population.tolist(), self.results.digest)

    def prepare(self, size: int | None, again: bool) -> Row | None:
        """The sample that awaits scoring, drawn if need be. None if the last verdict stands."""
        if size is not None and size < 1:
            raise InputError("--size: an audit needs at least one task")
        size = size and min(size, len(self._population))
        last = _last(self._ledger)
        if last is None:
            return self._draw(size)
        other_size = size is not None and size != len(last.sample)
        if last.verdict is not None:
            stands = last.labels == self.results.digest and self.path.exists()
            if stands and not (again or other_size):
                self._say("This sample is scored, and is not scored again. --again draws another.")
                return None
        elif last.population != self._population_digest:
            self._say("The labels or the gold changed after the sample was drawn, so it is void.")
        elif not (again or other_size):
            if not self.path.exists():  # losing the file earns no other sample
                self.write(last.sample, {})
            return last
        elif not again and self.path.exists() and self.read(last):
            raise InputError(
                f"{self.path} is a sample of {len(last.sample)}, and its size is fixed. Leave out "
                "--size to score it, or add --again to give it up."
            )
        return self._draw(size)

    def score(self, drawn: Row) -> None:
        given = self.read(drawn)
        if not given:
            self._say(
                f"Fill in the label column of {self.path} without looking at labels.csv, then run "
                "`turkorch audit` again. `turkorch audit --browser` shows the tasks as a page."
            )
            return
        if blank := [self.results.ids[task] for task in drawn.sample if task not in given]:
            raise InputError(
                f"{self.path}: the audit is unfinished, with {len(blank)} of {len(drawn.sample)} "
                "labels blank or missing. Leaving tasks out would flatter the result.",
                *(f"{self.path}: task {task!r} has no label" for task in blank),
            )
        truth = np.full(len(self.results.ids), UNKNOWN, np.int32)
        truth[list(given)] = list(given.values())
        labels, among = self.results.inference.labels, self._population
        target, classes = self._settings.target_error, len(self.results.classes)
        verdict = judge(labels[among], truth[among], classes, target, drawn.look - 1)
        scored = {"truth": truth[drawn.sample].tolist(), "labels": self.results.digest}
        self._ledger.update(audits, {drawn.look: scored | {"verdict": asdict(verdict)}})

    def label_in_browser(self, drawn: Row, announce: Say) -> None:
        inputs = read_inputs(self._folder, self._settings, self._ledger.salt)
        refuse_corrupting_changes(self._ledger, self._settings, inputs)
        inputs.pages.number(self.results.ids)
        given = self.read(drawn)

        def save(page: dict[int, int]) -> None:
            given.update(page)
            self.write(drawn.sample, given)

        label_tasks(inputs.pages, [t for t in drawn.sample if t not in given], save, announce)

    def read(self, drawn: Row) -> dict[int, int]:
        """The classes filled in so far, by task."""
        table = read_table(self.path, expected=("id", "label"))
        code_of = {self.results.ids[task]: task for task in drawn.sample}
        labels = match_labels(table, table.require("label"), self.results.classes)
        given: dict[int, int] = {}
        problems = []
        for index, (task_id, label) in enumerate(zip(table.cells("id"), labels, strict=True)):
            if task_id not in code_of:
                problems.append(f"{table.where(index)}: {task_id!r} is not an id in the sample")
            elif label is not None and given.setdefault(code_of[task_id], label) != label:
                problems.append(f"{table.where(index)}: task {task_id!r} has two labels")
        if problems:
            raise InputError(*problems)
        return given

    def write(self, sample: Sequence[int], given: dict[int, int]) -> None:
        """Only what workers saw goes in. Other columns might give the class away."""
        named, results = self._settings.columns, self.results
        rows = task_rows(self._ledger, sample)
        shown = {name_key(name) for name in (named.text, named.image, *self._ledger.fact("shown"))}
        content = [name for name in rows.columns if name_key(name) in shown - {"id"}]
        labels = [results.classes[given[task]] if task in given else None for task in sample]
        frame = pl.DataFrame({"id": [results.ids[task] for task in sample]})
        write_table(
            frame.hstack([*rows[content], pl.Series("label", labels, pl.String)]), self.path
        )

    def _draw(self, size: int | None) -> Row | None:
        count, target = len(self._population), self._settings.target_error
        if not count:
            raise InputError("Every task is gold, so there is nothing to audit.")
        looks = self._ledger.count(audits)
        size = size or default_size(count, target, looks)
        # Not the campaign's seed, with which the sample could be known beforehand.
        sample = secrets.SystemRandom().sample(self._population.tolist(), size)
        if self.path.exists():
            (self._folder / AUDITS).mkdir(exist_ok=True)
            self.path.replace(self._folder / AUDITS / f"audit-{looks}.csv")
        self._ledger.add(audits, population=self._population_digest, sample=sample)
        self.write(sample, {})
        proof = proof_needed(count, target, size, looks)
        allows = (
            f"It proves the target if it finds at most {proof.allowed_errors} errors."
            if proof.allowed_errors is not None
            else f"That is too few to prove the target, which takes at least {proof.smallest_size}."
        )
        stricter = " Each further sample is judged more strictly." * bool(looks)
        self._say(f"Drew {size:,} random tasks into {self.path}. {allows}{stricter}")
        return _last(self._ledger)
