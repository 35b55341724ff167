"""Reaching the marketplace that the settings name."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from turkorch.campaign.folder import Folder, Say
from turkorch.campaign.ledger.schema import HitState, hits
from turkorch.campaign.ledger.store import Ledger
from turkorch.campaign.settings.model import MarketplaceSettings, Settings
from turkorch.campaign.venues.session import Session
from turkorch.campaign.venues.venue import Venue
from turkorch.errors import InputError, TurkorchError
from turkorch.mturk.transport import AWS_ENDPOINTS, Refused, Transport, Unavailable

AWS_CALLS_PER_SECOND, ENDPOINT_CALLS_PER_SECOND = 5, 1000
AWS_LAG_SECONDS, ENDPOINT_LAG_SECONDS = 60, 10
CLOSED = (
    "Amazon closed Mechanical Turk on 2026-09-30. In campaign.toml, set marketplace.kind to "
    '"team" to invite your own people, "prolific" to recruit a public crowd, "endpoint" for '
    'another server of the same API, or "mock" to rehearse.'
)


def identity(folder: Folder, settings: Settings) -> dict[str, str | None]:
    """What tells one marketplace from another."""
    marketplace = settings.marketplace
    return {
        "kind": "mock" if folder.simulates(settings) else marketplace.kind,
        "endpoint_url": marketplace.endpoint_url if marketplace.kind == "endpoint" else None,
        "profile": marketplace.profile,
    }


def refuse_other_kind(ledger: Ledger, folder: Folder, settings: Settings) -> None:
    before, now = ledger.fact("marketplace")["kind"], identity(folder, settings)["kind"]
    if before != now:
        raise InputError(
            f'marketplace.kind: {ledger.path} belongs to the marketplace "{before}", not "{now}". '
            "Put that back, or start a new campaign in another folder. To rehearse, use --dry-run."
        )


@contextmanager
def open_session(folder: Folder, settings: Settings, ledger: Ledger, say: Say) -> Iterator[Session]:
    refuse_other_kind(ledger, folder, settings)
    with _venue(folder, settings, ledger, say) as venue:
        try:
            venue.requester.balance()  # the first reply tells whether there is an extension
        except (Unavailable, Refused) as error:
            on_aws = settings.marketplace.kind in AWS_ENDPOINTS and not venue.simulate
            raise TurkorchError(f"{error}\n{CLOSED}" if on_aws else str(error)) from error
        session = Session(settings, ledger, venue, say)
        if (now := identity(folder, settings)) != ledger.fact("marketplace"):
            _require_same_market(session)
            ledger.note(marketplace=now)
        yield session


def _require_same_market(session: Session) -> None:
    """A market may move to another address. It is the same one if it has this campaign's HITs."""
    was_sent = sa.or_(hits.c.remote_id.is_not(None), hits.c.state == HitState.SENT)
    if session.ledger.count(hits, was_sent) and not any(session.requester.hits(session.name)):
        before = session.ledger.fact("marketplace")
        raise InputError(
            f"marketplace: {session.ledger.path} belongs to {before['endpoint_url'] or 'AWS'} "
            f"(profile: {before['profile'] or 'default'}), and the marketplace that is now named "
            "has none of its HITs."
        )


def _venue(
    folder: Folder, settings: Settings, ledger: Ledger, say: Say
) -> AbstractContextManager[Venue]:
    if folder.simulates(settings):
        from turkorch.campaign.venues.mock import simulated_venue

        return simulated_venue(folder, settings, ledger, say)
    if settings.marketplace.kind == "prolific":
        from turkorch.campaign.venues.prolific import open_prolific

        return open_prolific(folder.directory, settings, say)
    if settings.marketplace.kind == "team":
        return _team(folder, settings, say)
    return _remote(settings.marketplace)


@contextmanager
def _remote(marketplace: MarketplaceSettings) -> Iterator[Venue]:
    aws = AWS_ENDPOINTS.get(marketplace.kind)
    rate, lag = (
        (AWS_CALLS_PER_SECOND, AWS_LAG_SECONDS)
        if aws
        else (ENDPOINT_CALLS_PER_SECOND, ENDPOINT_LAG_SECONDS)
    )
    try:
        transport = Transport(
            aws or str(marketplace.endpoint_url),
            profile=marketplace.profile,
            calls_per_second=marketplace.calls_per_second or rate,
        )
    except InputError as error:
        raise InputError(*error.problems, *[CLOSED] * bool(aws)) from error
    chosen = marketplace.lag_seconds
    yield Venue(transport, lag_seconds=lag if chosen is None else chosen)


@contextmanager
def _team(folder: Folder, settings: Settings, say: Say) -> Iterator[Venue]:
    from turkorch.market.hosting import host_market

    marketplace = settings.marketplace
    with host_market(
        folder.directory,
        host=marketplace.host,
        port=marketplace.port,
        public_url=marketplace.public_url,
        database=marketplace.database,
        fees=marketplace.fee_name,
        funds=settings.budget,
    ) as market:
        say(
            f"The market is at {market.public_url}. To give each person a private link:\n"
            f"  turkorch market invite {folder.directory} NAME..."
        )
        if market.private:
            say("Only this machine can open it. For others, set marketplace.host or public_url.")
        keys = market.access_key_id, market.secret_access_key
        yield Venue(Transport(market.endpoint_url, keys=keys), hosted=market.started)
