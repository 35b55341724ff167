import pytest

from tests.support.market import new_market, served
from turkorch.clock import VirtualClock
from turkorch.market.faults import Faults


@pytest.fixture
def market(tmp_path):
    with new_market(tmp_path / "market.db", clock=VirtualClock()) as opened:
        yield opened


@pytest.fixture
def faults():
    return Faults()


@pytest.fixture
def client(market, faults):
    with served(market, faults) as boto:
        yield boto


@pytest.fixture
def url(client):
    return client.meta.endpoint_url
