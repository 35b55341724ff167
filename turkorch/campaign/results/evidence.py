"""Telling, without inferring anything, whether the labels are still the ones that were audited."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from turkorch.campaign.folder import LABELS, Folder
from turkorch.campaign.ledger.schema import answers, tasks
from turkorch.campaign.ledger.store import Ledger, digest
from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError


def file_digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def labels_digest(ids: Iterable[str], labels: Iterable[str | None]) -> str:
    return digest(dict(sorted(zip(ids, labels, strict=True), key=lambda pair: pair[0] or "")))


def evidence(folder: Folder, settings: Settings, ledger: Ledger) -> str:
    """A digest of all that the labels are inferred from."""
    counts = (
        ledger.count(tasks),
        ledger.count(answers),
        ledger.value(sa.select(sa.func.max(answers.c.id))),
    )
    gold = file_digest(folder.directory / settings.gold) if settings.gold else None
    return digest(counts, gold, settings.excluded, settings.method)


def labels_were_edited(folder: Folder, ledger: Ledger) -> bool:
    """Whether labels.csv holds other labels than were written to it. Saving it again is no edit."""
    exported = ledger.fact("exported")
    if not exported or file_digest(folder / LABELS) in (None, exported[LABELS]):
        return False
    from turkorch.tables import read_table  # slow to load, and `status` rarely gets this far

    try:
        table = read_table(folder / LABELS, expected=(exported["id"], "label"))
        found = labels_digest(table.cells(exported["id"]), table.cells("label"))
    except InputError:
        return True
    return bool(found != exported["labels"])
