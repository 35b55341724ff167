"""A served market, and boto3 clients for it."""

import atexit
import json
import shutil
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import boto3
import httpx
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from turkorch.database import open_database
from turkorch.market.market import MIGRATIONS, Market
from turkorch.market.server import serving
from turkorch.mturk.documents import html_question

QUESTION = html_question('<form method="post"><input name="colour"></form>')


@cache
def _empty_database():
    folder = Path(tempfile.mkdtemp(prefix="turkorch-market-"))
    atexit.register(shutil.rmtree, folder)
    open_database(folder / "empty.db", MIGRATIONS).dispose()
    return folder / "empty.db"


def new_market(path, **options):
    """A new SQLite market with its own keys. Copying an empty one is quicker than migrating."""
    shutil.copy(_empty_database(), path)
    return Market.open(path, **{"durable": False} | options)


@cache
def _session():
    return boto3.Session()


def client_for(url, keys, attempts=1, **config):
    """An unmodified boto3 client. By default it does not retry, so that every fault shows."""
    return _session().client(
        "mturk",
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id=keys.access_key_id,
        aws_secret_access_key=keys.secret_access_key,
        config=Config(retries={"total_max_attempts": attempts}, proxies={}, **config),
    )


@contextmanager
def served(market, faults=None):
    """Serve the market's API and give a client. Its URL is `client.meta.endpoint_url`."""
    with serving(market, faults=faults) as url:
        yield client_for(url, market.keys())


def signed_headers(url, keys, target, body):
    request = AWSRequest("POST", url, {"X-Amz-Target": target}, body)
    credentials = Credentials(keys.access_key_id, keys.secret_access_key)
    SigV4Auth(credentials, "mturk-requester", "us-east-1").add_auth(request)
    return dict(request.headers)


def post(url, headers, body):
    with httpx.Client(verify=False, trust_env=False) as http:  # plain HTTP: load no certificates
        return http.post(url, headers=headers, content=body)


def call_extension(url, keys, operation, **request):
    body = json.dumps(request).encode()
    return post(url, signed_headers(url, keys, f"TurkorchExtension.{operation}", body), body)


def create_hit(client, **changes):
    request = {
        "Title": "Name the colour",
        "Description": "One question",
        "Reward": "0.10",
        "AssignmentDurationInSeconds": 600,
        "LifetimeInSeconds": 3600,
        "Question": QUESTION,
    }
    return client.create_hit(**request | changes)["HIT"]
