"""Signs that a file which reads without a fault does not say what its author meant."""

from collections.abc import Sequence

import polars as pl

from turkorch.tables.table import listing

MANY_REPEATS, FEW_REPEATS = 0.2, 5  # for each answer that counts; and in all
ROUNDED = r"^[0-9][.,][0-9]{1,5}E\+[1-9][0-9]$"  # how Excel saves a number of 12 digits or more


def doubts(tasks: pl.Series, classes: Sequence[str], answers: int, repeats: int) -> list[str]:
    """Notes for the user."""
    notes = []
    if len(rounded := tasks.filter(tasks.str.contains(ROUNDED))):
        notes.append(
            f"Task ids such as {rounded[0]!r} look rounded by a spreadsheet, which makes "
            "different tasks one. Use the file as it was first saved."
        )
    elif repeats > max(MANY_REPEATS * answers, FEW_REPEATS):
        notes.append(
            "If those repeats are answers to different tasks, name the columns that tell the "
            "tasks apart with --task."
        )
    if twins := [name for name in classes if f"{name}.0" in classes]:
        notes.append(
            f"Labels are text, so {listing(twins)} and {listing(f'{n}.0' for n in twins)} are "
            "different classes. If they should be one, spell them alike."
        )
    return notes
