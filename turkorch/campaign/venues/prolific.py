"""Our own market with Prolific recruiting for it, or with a stand-in for a rehearsal."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path

from turkorch.campaign.folder import Folder, Say
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.venues import prolific_checks as checks
from turkorch.campaign.venues.venue import Venue
from turkorch.clock import Clock, VirtualClock
from turkorch.errors import InputError
from turkorch.market.location import DATABASE_FILE
from turkorch.market.market import Market
from turkorch.market.prolific.account import TOKEN_VARIABLE, Account, Service, read_token
from turkorch.market.prolific.bridge import Bridge
from turkorch.market.prolific.client import ProlificClient
from turkorch.market.prolific.demand import Filter, filter_requirements
from turkorch.market.prolific.listing import Listing
from turkorch.market.prolific.pages import Pages
from turkorch.market.prolific.prices import Prices, advertised_minutes
from turkorch.market.prolific.recruiter import Recruiter
from turkorch.market.prolific.treasury import ProlificTreasury
from turkorch.market.server import running, serving
from turkorch.market.site.app import market_app
from turkorch.market.site.state import fingerprint
from turkorch.money import Cents
from turkorch.mturk.fees import FEE_SCHEDULES
from turkorch.mturk.transport import Transport
from turkorch.simulation.prolific.participants import Participants, pool_filter
from turkorch.simulation.prolific.service import StandIn, Terms
from turkorch.simulation.prolific.web import stand_in_app
from turkorch.simulation.workers import FormReader

MARKET_FOLDER = "prolific-market"
LONGEST_SYNC_SECONDS = 10
_UNLIMITED = 10**15  # the money is on Prolific, and the bridge checks the balance there
_USUAL_TERMS = "Prolific's usual corporate fee of 42.8%, with 20% VAT on the fee"


@dataclass(frozen=True)
class PriceList:
    prices: list[Cents]  # of one assignment, by pool
    currency: str
    note: str


def quote_prolific(settings: Settings) -> PriceList:
    """Asks for prices, and creates nothing."""
    if not read_token():
        terms = _assumed_terms(settings)
        prices = Prices(lambda reward, places: Decimal(sum(terms.charges(reward * places))))
        note = f"Prices assume {_USUAL_TERMS}. Set {TOKEN_VARIABLE} for Prolific's own quote."
        return _price_list(settings, prices, terms.currency, note)
    with _account(settings, Service.at(settings.prolific.api_url)) as account:
        source = "Prolific's" if account.service.live else "the Prolific stand-in's"
        note = f"Prices are {source} quote, with fees and VAT, rounded up."
        return _price_list(settings, Prices(account.api.price), account.currency, note)


@contextmanager
def open_prolific(directory: Path, settings: Settings, say: Say) -> Iterator[Venue]:
    service = Service.at(settings.prolific.api_url)
    location = checks.site_location(settings, service)
    wanted = settings.prolific
    filters = [wanted.filters + wanted.pool_filters.get(p.name, []) for p in settings.worker_pools]
    with (
        _account(settings, service) as account,
        Folder(directory / MARKET_FOLDER).locked(),  # two bridges could both send one bonus
        _market(directory / MARKET_FOLDER, settings, account, Clock()) as market,
    ):
        bridge = _bridge(market, account, location.site_url, settings, say)
        app = market_app(market, location.public_url, routes=Pages(bridge).routes())
        if wanted.check_public_url:  # not at once: `cancel` must work while the address is down
            check = partial(checks.check_reachable, location, service, fingerprint(market))
            bridge.before_recruiting = check
        interval = min(settings.marketplace.poll_seconds, LONGEST_SYNC_SECONDS)
        with running(app, location.host, location.port), bridge.running(interval):
            if not service.live:
                say(f"Using the stand-in at {service.api_url}, not Prolific itself.")
            say(f"Participants come to {location.site_url}, served at {location.endpoint_url}.")
            yield _venue(bridge, location.endpoint_url, filters)


@contextmanager
def rehearse_prolific(
    market_directory: Path, settings: Settings, say: Say, clock: VirtualClock, workers: FormReader
) -> Iterator[Venue]:
    market_directory.mkdir(parents=True, exist_ok=True)
    prolific = StandIn(clock, _assumed_terms(settings), market_directory / "stand-in.jsonl")
    token = secrets.token_hex()
    say(f"Rehearsing with simulated participants and a stand-in that charges {_USUAL_TERMS}.")
    with running(stand_in_app(prolific, token)) as stand_in_url:
        service = Service(f"{stand_in_url}/api/v1")
        with closing(ProlificClient(service.api_url, token, clock)) as api:
            account = Account.open(api, service, workspace=None, project=None)
            with _market(market_directory, settings, account, clock) as market:
                clock.sleep(max(0, max(market.latest_time(), prolific.now) - clock.now()))
                bridge = _bridge(market, account, "https://rehearsal.invalid", settings, say)
                filters = [[pool_filter(pool)] for pool in range(len(settings.worker_pools))]
                with serving(market) as url, bridge.running(interval=None):
                    simulate = Participants(prolific, bridge, workers).work
                    yield replace(_venue(bridge, url, filters), simulate=simulate)


def _assumed_terms(settings: Settings) -> Terms:
    return Terms(currency=settings.prolific.currency)


def _price_list(settings: Settings, prices: Prices, currency: str, note: str) -> PriceList:
    checks.check_terms(settings, currency)
    places = [prices.place(pool.reward) for pool in settings.worker_pools]
    return PriceList(places, currency, note)


@contextmanager
def _account(settings: Settings, service: Service) -> Iterator[Account]:
    if not (token := read_token()):
        raise InputError(
            f"{TOKEN_VARIABLE} is not set. Create an API token in Prolific's settings, and put it "
            "in that environment variable. `run --dry-run` needs none."
        )
    with closing(ProlificClient(service.api_url, token, Clock())) as api:
        yield Account.open(api, service, settings.prolific.workspace, settings.prolific.project)


@contextmanager
def _market(folder: Path, settings: Settings, account: Account, clock: Clock) -> Iterator[Market]:
    checks.check_terms(settings, account.currency)
    durable = not isinstance(clock, VirtualClock)
    with Market.open(
        folder / DATABASE_FILE, clock, FEE_SCHEDULES["none"], account.currency, _UNLIMITED, durable
    ) as market:
        with market.writing() as books:
            account.bind(books)
        yield market


def _bridge(market: Market, account: Account, url: str, settings: Settings, say: Say) -> Bridge:
    if advice := checks.size_advice(settings):
        say(advice)
    wanted, minutes = settings.prolific, advertised_minutes(checks.batch_seconds(settings))
    listing = Listing(url, minutes, wanted.consent, wanted.devices, wanted.content_warning)
    bridge = Bridge(Recruiter(market, account, listing, settings.budget, say))
    market.treasury = ProlificTreasury(bridge)
    return bridge


def _venue(bridge: Bridge, endpoint_url: str, filters: Sequence[Sequence[Filter]]) -> Venue:
    market, keys = bridge.market, bridge.market.keys()
    with market.writing() as books:
        requirements = [filter_requirements(books, of_pool) for of_pool in filters]
    market.crowd_size = lambda: None  # the site would count its invitations
    credentials = (keys.access_key_id, keys.secret_access_key)
    return Venue(
        Transport(endpoint_url, keys=credentials, clock=market.clock),
        market.clock,
        hosted=True,
        inexact_quotes=True,
        pool_requirements=requirements,
        check=bridge.check,
        release=bridge.release,
    )
