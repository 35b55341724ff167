"""Opening and serving the market that lives in a folder."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from turkorch.market.location import LOOPBACK, Location, Wishes, recalled, remember
from turkorch.market.market import Market
from turkorch.market.site.state import OpenLink, fingerprint
from turkorch.money import Cents
from turkorch.mturk.fees import FEE_SCHEDULES

# After the last submission, long enough for that worker's browser to load its next page.
LINGER_SECONDS = 2


@dataclass(frozen=True)
class Hosted:
    endpoint_url: str
    access_key_id: str
    secret_access_key: str = field(repr=False)
    public_url: str
    started: bool  # here, so it stops with this process
    private: bool  # only this machine can open the links


@contextmanager
def opened(
    directory: Path, wishes: Wishes, fees: str | None = None, currency: str | None = None
) -> Iterator[tuple[Market, Location]]:
    """The folder's market, and the address that it has now or will have when it next starts."""
    with ExitStack() as stack:
        with recalled(directory) as known:
            location = wishes.applied_to(known)
            schedule = FEE_SCHEDULES[fees] if fees else None
            market = Market.open(
                location.records(directory), fees=schedule, currency=currency and currency.upper()
            )
            stack.enter_context(market)
            if is_served(market, known):
                location = known
            elif location != known:
                remember(directory, location)
        yield market, location


@contextmanager
def serve(
    directory: Path, market: Market, wishes: Wishes, open_link: OpenLink | None = None
) -> Iterator[Location]:
    """Serve from a thread. Listening beyond loopback is asked for each time, never remembered."""
    # The commands that only read or write the records need not load a server.
    from turkorch.market.server import running
    from turkorch.market.site.app import market_app

    with ExitStack() as stack:
        with recalled(directory) as known:
            location = wishes.applied_to(replace(known, host=LOOPBACK))
            app = market_app(market, location.public_url, open_link)
            first = not is_served(market, known)
            stack.enter_context(running(app, location.host, location.port))
            if first:
                remember(directory, location)
        yield location
        time.sleep(max(0, app.state.site.last_submission + LINGER_SECONDS - time.monotonic()))


@contextmanager
def host_market(
    directory: Path,
    *,
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
    database: str | None = None,
    fees: str | None = "none",
    funds: Cents = 0,
) -> Iterator[Hosted]:
    """The folder's market with `funds` available, served here unless it is served already."""
    wishes = Wishes(host, port or None, public_url, database)
    with ExitStack() as stack:
        market, location = stack.enter_context(opened(directory, wishes.records_only, fees))
        with market.writing():
            market.add_funds(max(0, funds - market.balance().available))
        started = not is_served(market, location)
        if started:
            location = stack.enter_context(serve(directory, market, wishes))
        keys = market.keys()
        yield Hosted(
            location.endpoint_url,
            keys.access_key_id,
            keys.secret_access_key,
            location.site_url,
            started,
            location.private,
        )


def is_served(market: Market, location: Location) -> bool:
    """Whether this very market answers at that address."""
    if not location.port:
        return False
    connection = HTTPConnection(urlsplit(location.endpoint_url).netloc, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().read(100) == fingerprint(market).encode()
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
