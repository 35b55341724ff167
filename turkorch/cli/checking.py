"""The commands that take results out, and that check them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from turkorch.cli.campaigns import Rehearsal, open_campaign, open_in_browser, show_status
from turkorch.cli.output import AsJson, Directory, show
from turkorch.cli.running import STOPPED_SHORT
from turkorch.cli.summary import describe_classes


def export(
    directory: Directory,
    output: Annotated[Path | None, Option("--output", "-o", help="In place of labels.csv.")] = None,
    answers: Annotated[Path | None, Option(help="Also write each answer to this file.")] = None,
    dry_run: Rehearsal = False,
    as_json: AsJson = False,
) -> None:
    """Write the labels so far."""
    campaign = open_campaign(directory, dry_run)
    path = campaign.export(output, answers=answers)
    show_status(campaign.status(), as_json, f"Wrote {path}.")


def audit(
    directory: Directory,
    size: Annotated[int | None, Option(help="By default, enough to prove the target.")] = None,
    again: Annotated[bool, Option("--again", help="Draw another sample.")] = False,
    browser: Annotated[bool, Option("--browser", help="Label the sample on a page.")] = False,
    dry_run: Rehearsal = False,
    as_json: AsJson = False,
) -> None:
    """Draw a blind sample to label, or score it."""
    campaign = open_campaign(directory, dry_run)
    status = campaign.audit(size, again=again, browser=open_in_browser if browser else None)
    show_status(
        status, as_json, *([describe_classes(status.audit.by_class)] if status.audit else [])
    )
    if status.audit and not status.audit.proven and not status.audit_pending:
        raise typer.Exit(STOPPED_SHORT)


def report(directory: Directory, dry_run: Rehearsal = False, as_json: AsJson = False) -> None:
    """Write report.html: what the labels cost, and how good they are."""
    campaign = open_campaign(directory, dry_run)
    show(f"Wrote {campaign.output('report.html')}.", campaign.report(), as_json)


def reconcile(directory: Directory, dry_run: Rehearsal = False, as_json: AsJson = False) -> None:
    """Name every difference between the ledger and the marketplace."""
    differences = open_campaign(directory, dry_run).reconcile()
    text = "\n".join(differences) or "The ledger and the marketplace agree."
    show(text, {"differences": differences}, as_json)
    if differences:
        raise typer.Exit(1)
