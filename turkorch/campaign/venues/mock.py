"""The mock: our market on loopback, with simulated workers and a virtual clock."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from turkorch.campaign.folder import MOCK_MARKET, Folder, Say
from turkorch.campaign.inputs.assumed_crowd import assume_crowd
from turkorch.campaign.ledger.store import Ledger, field_name
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.venues.venue import Venue
from turkorch.clock import VirtualClock
from turkorch.market.market import Market
from turkorch.market.server import serving
from turkorch.mturk.records import Requirement, membership
from turkorch.mturk.transport import Transport
from turkorch.simulation.crowds import Crowd
from turkorch.simulation.workers import FormReader, Workforce, worker_id


@contextmanager
def simulated_venue(
    folder: Folder, settings: Settings, ledger: Ledger, say: Say
) -> Iterator[Venue]:
    ids = ledger.task_ids()
    assumed = assume_crowd(folder.directory, settings, ids)
    say(f"No real work is bought. {assumed.description}")
    reader = FormReader(assumed.crowd, [field_name(ledger.salt, code) for code in range(len(ids))])
    clock = VirtualClock()
    if settings.marketplace.kind == "prolific":
        from turkorch.campaign.venues.prolific import rehearse_prolific

        with rehearse_prolific(folder / MOCK_MARKET, settings, say, clock, reader) as venue:
            yield venue
        return
    path, fees = folder / MOCK_MARKET / "market.db", settings.marketplace.fee_schedule
    with Market.open(path, clock, fees, durable=False) as market, serving(market) as url:
        clock.sleep(max(0, market.latest_time() - clock.now()))
        market.add_funds(max(0, settings.budget - market.balance().available))
        keys = market.keys()
        transport = Transport(url, keys=(keys.access_key_id, keys.secret_access_key), clock=clock)
        workforce = Workforce(market, reader)
        venue = Venue(transport, clock, workforce.work, crowd_size=assumed.known_size)
        venue.pool_requirements = _pools(venue, assumed.crowd) if settings.pools else [[]]
        yield venue


def _pools(venue: Venue, crowd: Crowd) -> list[list[Requirement]]:
    """Simulated workers hold none of the user's qualifications, so each pool gets a stand-in."""
    requirements = []
    for pool in np.unique(crowd.pool):
        qualification = venue.requester.qualification(f"simulated pool {pool}")
        for worker in np.flatnonzero(crowd.pool == pool).tolist():
            venue.requester.grant(qualification, worker_id(worker))
        requirements.append([membership(qualification, required=True)])
    return requirements
