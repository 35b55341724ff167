"""Signatures, malformed requests and limits."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from botocore import auth

from tests.support.market import (
    client_for,
    create_hit,
    post,
    refused,
    requirement,
    served,
    signed_headers,
)
from turkorch.errors import TurkorchError
from turkorch.market.api import endpoint
from turkorch.market.api.catalogue import UNSUPPORTED, targets
from turkorch.market.market import Keys
from turkorch.market.rules.requirements import ADULT, LOCALE
from turkorch.market.server import serving

PREFIX = "MTurkRequesterServiceV20170117."


def call(market, url, operation, body):
    return post(url, signed_headers(url, market.keys(), PREFIX + operation, body), body)


def test_wrong_keys_are_refused_with_the_reason(market, url):
    keys = market.keys()
    with refused("UnrecognizedClientException", "market keys"):
        client_for(url, Keys("OTHER", keys.secret_access_key)).get_account_balance()
    with refused("InvalidSignatureException", "secret key"):
        client_for(url, Keys(keys.access_key_id, "wrong")).get_account_balance()
    unsigned = post(url, {"X-Amz-Target": PREFIX + "GetAccountBalance"}, b"{}")
    assert unsigned.json()["__type"] == "MissingAuthenticationTokenException"
    assert keys.secret_access_key not in repr(keys)


def test_the_signature_covers_the_body_and_the_operation(market, url):
    headers = signed_headers(url, market.keys(), PREFIX + "GetAccountBalance", b"{}")
    assert post(url, headers, b"{}").headers["X-Turkorch-Extension"] == "1"
    for changed, body in [({}, b"{ }"), ({"X-Amz-Target": PREFIX + "ListHITs"}, b"{}")]:
        assert post(url, headers | changed, body).json()["__type"] == "InvalidSignatureException"
    partial = {"Authorization": headers["Authorization"].replace(";x-amz-target", "")}
    assert post(url, headers | partial, b"{}").json()["__type"] == "IncompleteSignatureException"


def test_a_signature_ages_by_the_wall_clock_not_by_the_markets(market, client, monkeypatch):
    market.clock.sleep(10**7)
    assert client.get_account_balance()["AvailableBalance"] == "10000.00"
    earlier = datetime.now(UTC) - timedelta(minutes=16)
    monkeypatch.setattr(auth, "get_current_datetime", lambda: earlier)
    with refused("InvalidSignatureException", "expired"):
        client.get_account_balance()


def test_malformed_requests_are_errors_of_the_caller(market, url):
    for operation, body, kind in [
        ("GetHIT", b"{", "SerializationException"),
        ("GetHIT", b"\xff", "SerializationException"),
        ("GetHIT", b"[" * 100_000, "SerializationException"),
        ("GetHIT", b'{"HITId": 5}', "SerializationException"),
        ("GetHIT", b"{}", "ValidationException"),
        ("GetHIT", b'{"HITId": "lower"}', "ValidationException"),
        ("ListHITs", b'{"MaxResults": 101}', "ValidationException"),
        ("ListHITs", b'{"MaxResults": true}', "SerializationException"),
        ("ListHITs", b'{"NextToken": "p1:99999999999999999999"}', "RequestError"),
        ("ListReviewableHITs", b'{"Status": "Open"}', "ValidationException"),
        ("UpdateExpirationForHIT", b'{"HITId": "A", "ExpireAt": NaN}', "ValidationException"),
        ("CreateWorkerBlock", rb'{"WorkerId": "A1", "Reason": "\ud800"}', "ValidationException"),
        ("ListBonusPayments", b"{}", "RequestError"),
        ("Nonsense", b"{}", "UnknownOperationException"),
    ]:
        reply = call(market, url, operation, body)
        assert (reply.status_code, reply.json()["__type"]) == (400, kind), body[:50]


def test_mturks_limits_are_kept_and_name_the_field(client):
    for name, value in [
        ("Title", "x" * 129),
        ("Description", "a\0b"),
        ("RequesterAnnotation", "x" * 256),
        ("LifetimeInSeconds", 29),
        ("AutoApprovalDelayInSeconds", 31 * 86_400),
        ("MaxAssignments", 0),
        ("Reward", "0.001"),
    ]:
        with refused("ValidationException", name):
            create_hit(client, **{name: value})
    with refused("InvalidParameterValue", "amount"):
        create_hit(client, Reward="9" * 30)
    with refused("InsufficientFunds"):
        create_hit(client, Reward="9" * 12, MaxAssignments=10**9)
    assert client.list_hits()["NumResults"] == 0


def test_a_requirement_needs_the_values_that_its_comparator_takes(client):
    for wrong in [
        requirement(ADULT, "EqualTo"),
        requirement(ADULT, "Exists", 1),
        requirement(ADULT, "In", *range(16)),
        requirement(LOCALE, "EqualTo", 1),
        requirement(LOCALE, "LessThan", LocaleValues=[{"Country": "US"}]),
    ]:
        with refused("InvalidParameterValue"):
            create_hit(client, QualificationRequirements=[wrong])


def test_an_oversized_body_is_refused(market, url):
    body = json.dumps({"HITId": "A" * 2**20}).encode()
    assert call(market, url, "GetHIT", body).status_code == 413


def test_the_rate_of_calls_is_limited(market, monkeypatch):
    monkeypatch.setattr(endpoint, "CALLS_PER_SECOND", 1)
    with served(market) as client, refused("ThrottlingException"):
        for _ in range(20):
            client.get_account_balance()


def test_what_needs_aws_says_so_and_everything_else_is_implemented(client):
    with refused("UnsupportedOperation", "ListReviewableHITs"):
        client.update_notification_settings(HITTypeId="A", Active=True)
    with refused("InvalidParameterValue", "HITLayoutId"):
        create_hit(client, HITLayoutId="A")
    refusing = {target.name for target in targets().values() if target.run.__name__ == "refuse"}
    assert refusing == set(UNSUPPORTED)


def test_a_port_in_use_is_a_message(market, url):
    taken = int(url.rpartition(":")[2])
    with pytest.raises(TurkorchError, match=f"port {taken}"), serving(market, taken):
        pass
