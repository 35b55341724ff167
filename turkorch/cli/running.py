"""The commands that run a campaign, and that step in."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from turkorch.cli.campaigns import Rehearsal, open_campaign, show_status
from turkorch.cli.output import AsJson, Directory, progress

STOPPED_SHORT, INTERRUPTED = 3, 130


def run(
    directory: Directory,
    dry_run: Annotated[bool, Option("--dry-run", help="Rehearse on simulated workers.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Spend the budget without asking.")] = False,
    once: Annotated[bool, Option("--once", help="Do one step and exit, as for cron.")] = False,
    reopen: Annotated[bool, Option("--reopen", help="Go on after `cancel`.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run or resume a campaign, and write labels.csv."""
    campaign = open_campaign(directory, dry_run)
    try:
        outcome = campaign.run(yes=yes, once=once, reopen=reopen, confirm=_ask)
    except KeyboardInterrupt:
        progress(
            "Interrupted. Nothing is lost: `turkorch run` resumes, and `turkorch cancel` ends it."
        )
        show_status(campaign.status(), as_json)
        raise typer.Exit(INTERRUPTED) from None
    written = [f"Wrote {campaign.output('labels.csv')}."] if outcome.stopped_because else []
    show_status(outcome, as_json, *written)
    if outcome.stopped_because not in (None, "agreed", "complete"):
        raise typer.Exit(STOPPED_SHORT)


def status(directory: Directory, dry_run: Rehearsal = False, as_json: AsJson = False) -> None:
    """Show where a campaign stands."""
    show_status(open_campaign(directory, dry_run).status(), as_json)


def pause(directory: Directory, dry_run: Rehearsal = False, as_json: AsJson = False) -> None:
    """Take the open HITs off offer until the next run."""
    show_status(open_campaign(directory, dry_run).pause(), as_json)


def cancel(directory: Directory, dry_run: Rehearsal = False, as_json: AsJson = False) -> None:
    """Buy nothing more. Work in hand is still paid."""
    show_status(open_campaign(directory, dry_run).cancel(), as_json)


def pay(
    directory: Directory,
    worker: Annotated[str, Argument(help="The worker's id.")],
    amount: Annotated[str, Argument(help="Such as 0.40.")],
    reason: Annotated[str, Option(help="Shown to the worker.")] = "For a HIT that did not work",
    as_json: AsJson = False,
) -> None:
    """Pay one person, such as someone whose HIT broke."""
    show_status(open_campaign(directory).pay(worker, amount, reason), as_json)


def _ask(cost: str) -> bool:
    # Not typer.confirm, which leaves part of its prompt on standard output.
    progress(f"{cost}\nGo ahead? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")
