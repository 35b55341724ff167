"""`turkorch market`: serve a market, let people in, and keep its accounts."""

import re
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from turkorch.cli.output import AsJson, progress, show
from turkorch.errors import InputError

if TYPE_CHECKING:
    from turkorch.market.location import Wishes

app = typer.Typer(help="Host a marketplace for your own workers.", no_args_is_help=True)

Folder = Annotated[Path, Argument(metavar="DIR", help="The market's folder, or a campaign's.")]
Database = Annotated[
    str | None,
    Option(
        help="A PostgreSQL URL, in place of DIR/market.db. It is remembered. "
        "TURKORCH_MARKET_DATABASE gives it too.",
    ),
]
PRIVATE = "Only this machine can open the links. To let others in, set a host or a public URL."


class Fees(StrEnum):
    mturk = "mturk"
    none = "none"


@app.command()
def serve(
    directory: Folder,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default the last one used; 0 is any.")
    ] = None,
    host: Annotated[
        str | None, Option(help="Where to listen: 127.0.0.1 by default, 0.0.0.0 for everywhere.")
    ] = None,
    public_url: Annotated[
        str | None, Option(help="The address in workers' links, if a proxy is in front.")
    ] = None,
    database: Database = None,
    fees: Annotated[Fees | None, Option(help="The fee schedule; a new market has mturk.")] = None,
    currency: Annotated[str | None, Option(help="Such as EUR; a new market has USD.")] = None,
    open_link: Annotated[
        bool, Option("--open-link", help="Also let in anyone with one link, under unverified ids.")
    ] = False,
    open_hits: Annotated[
        int | None, Option(min=1, max=10**6, help="Open link: the most HITs for one id.")
    ] = None,
    completion_code: Annotated[
        str | None, Option(help="Open link: one code for all, in place of each person's own.")
    ] = None,
    redirect_url: Annotated[
        str | None, Option(help="Open link: where people go at the end. May hold {id} and {code}.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Serve the Requester API and the worker site until stopped."""
    from turkorch.market import hosting
    from turkorch.market.site.state import OpenLink, open_path

    if not open_link and (open_hits or completion_code or redirect_url):
        raise InputError("--open-hits, --completion-code and --redirect-url need --open-link")
    if currency and not (len(currency) == 3 and currency.isalpha()):
        raise InputError(f"--currency takes a code of three letters, not {currency!r}")
    link = OpenLink(open_hits, completion_code, redirect_url) if open_link else None
    wishes = _wishes(directory, database, host, port, public_url)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        hosting.opened(directory, wishes.records_only, fees, currency) as (market, _),
        hosting.serve(directory, market, wishes, link) as location,
    ):
        open_url = location.site_url + open_path(market) if link else None
        lines = [
            f"Requester API: {location.endpoint_url}  (turkorch market keys {directory})",
            f"Worker site:   {location.site_url}  (turkorch market invite {directory} NAME)",
            *([f"Open link:     {open_url}?workerId=ID"] if link else []),
        ]
        facts = {
            "endpoint_url": location.endpoint_url,
            "public_url": location.site_url,
            "open_link": open_url,
        }
        show("\n".join(lines), facts, as_json)
        sys.stdout.flush()
        progress(f"{PRIVATE} Ctrl-C stops." if location.private else "Ctrl-C stops.")
        threading.Event().wait()


@app.command()
def keys(directory: Folder, database: Database = None, as_json: AsJson = False) -> None:
    """Print the endpoint and the keys that a boto3 script needs."""
    from turkorch.market import hosting

    with hosting.opened(directory, _wishes(directory, database)) as (market, location):
        facts = asdict(market.keys()) | {"endpoint_url": location.endpoint_url}
    text = (
        "AWS_ACCESS_KEY_ID={access_key_id}\nAWS_SECRET_ACCESS_KEY={secret_access_key}\n"
        "AWS_ENDPOINT_URL_MTURK={endpoint_url}\nAWS_DEFAULT_REGION=us-east-1"
    )
    show(text.format(**facts), facts, as_json)


@app.command()
def invite(
    directory: Folder,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="With none, lists the invitations.")
    ] = None,
    revoke: Annotated[
        bool, Option("--revoke", help="End these people's links. Their earnings stay.")
    ] = False,
    country: Annotated[
        str | None, Option(help="Their locale, for HITs that require one: DE, or US-CA.")
    ] = None,
    adult: Annotated[bool | None, Option(help="Whether they may take adult content.")] = None,
    masters: Annotated[bool | None, Option(help="Whether they count as Masters.")] = None,
    database: Database = None,
    as_json: AsJson = False,
) -> None:
    """Give each person a private link. Asking again prints the same link."""
    from turkorch.market import hosting
    from turkorch.market.site import passes
    from turkorch.market.worker import Worker

    if revoke and not names:
        raise InputError("--revoke needs the names whose links should end")
    if country and not re.fullmatch("[A-Za-z]{2}(-[A-Za-z0-9]{1,3})?", country):
        raise InputError(f"--country takes a code such as DE or US-CA, not {country!r}")
    wishes = _wishes(directory, database, existing=revoke or not (names or directory.is_dir()))
    with hosting.opened(directory, wishes) as (market, location), market.writing():
        if not names:
            people = passes.everyone(market, "invited")
        elif revoke:
            people = passes.revoke(market, names)
        else:
            people = passes.invite(market, names)
            nation, _, subdivision = (country or "").partition("-")
            for person in people:
                Worker(market, person.worker_id).set_profile(nation, subdivision, adult, masters)
    rows = [
        {
            "name": person.name,
            "worker_id": person.worker_id,
            "link": None if person.revoked else location.site_url + person.link_path,
            "revoked": person.revoked,
        }
        for person in people
    ]
    text = _columns([[row["name"], row["link"] or "revoked"] for row in rows])
    show(text or "Nobody is invited yet.", {"invitations": rows}, as_json)
    if location.private and people and not revoke:
        progress(PRIVATE)


@app.command()
def payouts(
    directory: Folder,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write a table: csv, xlsx...")
    ] = None,
    mark_paid: Annotated[
        bool, Option("--mark-paid", help="Record that you pay what this export shows as owed.")
    ] = False,
    database: Database = None,
    as_json: AsJson = False,
) -> None:
    """Show what each person is owed. The market itself moves no money."""
    from turkorch.market import hosting
    from turkorch.market.site.payroll import Payroll

    with hosting.opened(directory, _wishes(directory, database, existing=True)) as (market, _):
        payroll = Payroll(market)
        if output:
            payroll.write(output)
        shown = ["name", "worker_id", "approved", "awaiting_review", "paid_out", "owed"]
        table = _columns([shown, *([row[name] for name in shown] for row in payroll.rows)])
        total = {"total_owed": payroll.total_owed, "currency": payroll.currency}
        text = f"{table}\nOwed in all: {payroll.total_owed} {payroll.currency}"
        show(text, {"payouts": payroll.rows, **total}, as_json)
        if mark_paid:
            sys.stdout.flush()  # an export that fails settles nothing
            market.mark_paid(payroll.payouts)
            progress("These amounts are now recorded as paid out.")


@app.command()
def funds(
    directory: Folder,
    add: Annotated[str, Option(help="Raise the balance by this amount.")] = "0",
    withdraw: Annotated[str, Option(help="Lower the balance by this amount.")] = "0",
    database: Database = None,
    as_json: AsJson = False,
) -> None:
    """Show or change the balance, which limits what requesters may commit."""
    from turkorch.market import hosting
    from turkorch.money import format_amount, parse_amount

    change = parse_amount(add) - parse_amount(withdraw)
    with hosting.opened(directory, _wishes(directory, database)) as (market, _):
        market.add_funds(change)
        balance = market.balance()
    facts = {
        "available": format_amount(balance.available),
        "on_hold": format_amount(balance.on_hold),
        "currency": balance.currency,
    }
    show("{available} {currency} available, {on_hold} on hold".format(**facts), facts, as_json)


def _wishes(
    directory: Path,
    database: str | None,
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
    existing: bool = False,
) -> "Wishes":
    """The options, and else what a campaign in this folder would use."""
    from turkorch.market.location import Wishes, has_market

    if (directory / "campaign.toml").exists():
        from turkorch.campaign.settings.reading import SettingsError, read_settings

        try:
            place = read_settings(directory).marketplace
        except SettingsError as error:
            if not error.usable or "marketplace" not in error.usable.model_fields_set:
                raise
            place = error.usable.marketplace
        if place.kind == "prolific":
            # Its accounts would show as owed what Prolific has already paid.
            raise InputError(
                f"Prolific recruits and pays the workers of {directory}. "
                "Use `turkorch run` and `turkorch status`."
            )
        host = host or place.host
        port = (place.port or None) if port is None else port
        public_url = place.public_url if public_url is None else public_url
        database = place.database if database is None else database
    wishes = Wishes(host, port, public_url, database)
    if existing and not has_market(directory, wishes):
        raise InputError(f"There is no market for real workers in {directory}")
    return wishes


def _columns(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)
