"""What the campaign commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turkorch.cli.output import progress, show
from turkorch.cli.summary import describe_status

if TYPE_CHECKING:
    from turkorch.api import Campaign
    from turkorch.campaign.results.status import Status

Rehearsal = Annotated[bool, typer.Option("--dry-run", help="Of the rehearsal.")]


def open_campaign(directory: Path, dry_run: bool = False) -> "Campaign":
    from turkorch.api import Campaign

    return Campaign.open(directory, dry_run=dry_run, progress=progress)


def show_status(status: "Status", as_json: bool, *after: str) -> None:
    show("\n".join([describe_status(status), *after]), status.as_dict(), as_json)


def open_in_browser(address: str) -> None:
    progress(f"Open {address}")
    if sys.stdout.isatty():
        typer.launch(address)
