"""A served market, and boto3 clients for it."""

import atexit
import json
import shutil
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import boto3
import httpx
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

from turkorch.database import open_database
from turkorch.market.market import MIGRATIONS, Market
from turkorch.market.rules import hits
from turkorch.market.server import serving
from turkorch.market.worker import Worker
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


def create_qualification(client, **changes):
    request = {"Name": unique(), "Description": "A skill", "QualificationTypeStatus": "Active"}
    created = client.create_qualification_type(**request | changes)
    return created["QualificationType"]["QualificationTypeId"]


def unique():
    return uuid.uuid4().hex


def requirement(type_id, comparator, *integers, **more):
    values = {"IntegerValues": list(integers)} if integers else {}
    return {"QualificationTypeId": type_id, "Comparator": comparator, **values, **more}


def do(market, worker_id, hit, **fields):
    """Have a worker accept and submit a HIT. Returns the AssignmentId."""
    worker = Worker(market, worker_id)
    assignment_id = worker.accept(hit["HITId"]).assignment_id
    worker.submit(assignment_id, fields or {"colour": "red"})
    return assignment_id


def state(client, hit):
    """A HIT's status, and its available, pending and completed assignments."""
    now = client.get_hit(HITId=hit["HITId"])["HIT"]
    counts = (now[f"NumberOfAssignments{name}"] for name in ("Available", "Pending", "Completed"))
    return now["HITStatus"], *counts


def everything(client, operation, key, **request):
    return client.get_paginator(operation).paginate(**request).build_full_result().get(key, [])


@contextmanager
def refused(code, fragment=""):
    """Expect an error with this TurkErrorCode or, where it has none, of this type."""
    with pytest.raises(ClientError) as caught:
        yield
    reply = caught.value.response
    found = reply.get("TurkErrorCode") or reply["Error"]["Code"]
    assert found.removeprefix("AWS.MechanicalTurk.").lower() == code.lower(), reply
    assert fragment in reply["Error"]["Message"]


def add_hits(market, count=1, assignments=1, reward=10, lifetime=3600, approval_delay=7200):
    """Post HITs of one type straight through the rules, where HTTP is beside the point."""
    terms = hits.Terms("Name the colour", "One question", "", reward, 600, approval_delay, [])
    with market.writing() as books:
        type_id = hits.register_type(books, terms)
        return [
            hits.create(books, type_id, QUESTION, lifetime, assignments, "", None)
            for _ in range(count)
        ]
