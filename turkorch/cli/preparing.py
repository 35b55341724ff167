"""The commands that come before any spending."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turkorch.cli.campaigns import open_campaign, open_in_browser, show_status
from turkorch.cli.output import AsJson, Directory, progress, show
from turkorch.cli.summary import describe_plan


def demo(
    directory: Annotated[Path, Argument(metavar="[DIR]")] = Path("demo"), as_json: AsJson = False
) -> None:
    """Run a whole campaign on simulated workers."""
    from turkorch.api import Campaign

    campaign = Campaign.demo(directory, progress=progress)
    written = f"Wrote {campaign.output('labels.csv')} and {campaign.output('report.html')}."
    show_status(campaign.status(), as_json, written)


def init(
    directory: Directory,
    example: Annotated[str, Option(help="text, images, team, prolific or pools.")] = "text",
    tasks: Annotated[Path | None, Option(help="Your task file, in place of samples.")] = None,
    labels: Annotated[str | None, Option(help="The classes, separated by commas.")] = None,
    question: Annotated[str | None, Option(help="What workers are asked.")] = None,
    budget: Annotated[float | None, Option(help="The most to spend, fees included.")] = None,
    target_error: Annotated[float | None, Option(help="0.03 for 97% right.")] = None,
    prove: Annotated[bool, Option("--prove", help="Buy the margin that an audit needs.")] = False,
) -> None:
    """Write a commented campaign."""
    from turkorch.api import Campaign

    Campaign.init(
        directory,
        example=example,
        tasks=tasks,
        labels=[label.strip() for label in labels.split(",")] if labels else None,
        question=question,
        budget=budget,
        target_error=target_error,
        prove=prove,
    )
    print(f"Wrote {directory / 'campaign.toml'}. Edit it, then `turkorch preview {directory}`.")


def preview(directory: Directory) -> None:
    """Check the input, and show the page that a worker gets."""
    path = open_campaign(directory).preview()
    print(f"Wrote {path}.")
    open_in_browser(path.resolve().as_uri())


def plan(directory: Directory, as_json: AsJson = False) -> None:
    """Forecast cost and error. Spends nothing."""
    facts = open_campaign(directory).plan()
    show(describe_plan(facts), facts, as_json)


def gold(
    directory: Directory,
    size: Annotated[int, Option(help="How many tasks.")] = 50,
    unsettled: Annotated[
        bool, Option("--unsettled", help="Those that the crowd could not settle.")
    ] = False,
) -> None:
    """Label some tasks yourself, in the browser, as gold."""
    path = open_campaign(directory).gold(open_in_browser, size, unsettled=unsettled)
    print(f"Your labels are in {path}.")
