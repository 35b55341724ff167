"""The contract suite's marketplace: ours on SQLite and on PostgreSQL, or the one at
TURKORCH_CONTRACT_ENDPOINT. Tests that need workers or a clock run on ours alone."""

import os
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.exceptions import ClientError

from tests.support.market import create_hit, create_qualification, new_market, served
from tests.support.postgres import new_database
from turkorch.clock import VirtualClock
from turkorch.market.market import Market

ENDPOINT = os.environ.get("TURKORCH_CONTRACT_ENDPOINT")
LAG_SECONDS = float(os.environ.get("TURKORCH_CONTRACT_LAG", 0))


@pytest.fixture(params=["sqlite", "postgresql"])
def market(request, tmp_path):
    if ENDPOINT:
        pytest.skip("needs the local market's workers or clock")
    with ExitStack() as stack:
        if request.param == "sqlite":
            opened = new_market(tmp_path / "market.db", clock=VirtualClock())
        else:
            opened = Market.open(stack.enter_context(new_database()), VirtualClock())
        yield stack.enter_context(opened)


if ENDPOINT:

    @pytest.fixture
    def client():
        host = urlsplit(ENDPOINT).hostname or ""
        if "mturk-requester" in host and "sandbox" not in host:
            pytest.exit("The contract suite does not run against production MTurk.", returncode=2)
        remote = boto3.client("mturk", endpoint_url=ENDPOINT, region_name="us-east-1")

        def let_reads_catch_up(model, **_):
            if not model.name.startswith(("Get", "List")):
                time.sleep(LAG_SECONDS)

        remote.meta.events.register("after-call.mturk", let_reads_catch_up)
        return remote
else:

    @pytest.fixture
    def client(market):
        with served(market) as local:
            yield local


@pytest.fixture
def post(client):
    """Creates HITs, and takes them down after the test."""
    posted = []

    def create(**changes):
        posted.append(create_hit(client, **changes))
        return posted[-1]

    yield create
    for hit in posted:
        with suppress(ClientError):
            client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=1)
            client.delete_hit(HITId=hit["HITId"])


@pytest.fixture
def qualify(client):
    """Creates qualification types, and deletes them after the test."""
    created = []

    def create(**changes):
        created.append(create_qualification(client, **changes))
        return created[-1]

    yield create
    for type_id in created:
        with suppress(ClientError):
            client.delete_qualification_type(QualificationTypeId=type_id)
