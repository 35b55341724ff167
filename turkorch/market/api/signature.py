"""Checking a call's SigV4 signature, by having botocore sign it again."""

import hashlib
import hmac
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from starlette.requests import Request

from turkorch.market.api.errors import ApiError
from turkorch.market.market import Keys

SERVICE = "mturk-requester"
MAX_SKEW = timedelta(minutes=15)
MUST_BE_SIGNED = {"host", "x-amz-date", "x-amz-target"}

_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/\d{8}/(?P<region>[\w-]+)/[\w-]+/aws4_request, ?"
    r"SignedHeaders=(?P<headers>[\w;-]+), ?Signature=(?P<signature>[0-9a-f]{64})",
    re.ASCII,
)


class _Signer(SigV4Auth):
    def headers_to_sign(self, request: AWSRequest) -> Any:
        return request.headers  # those that the caller signed, which botocore might leave out

    def canonical_request(self, request: AWSRequest) -> str:
        # botocore would trust a checksum that came in a header.
        head = super().canonical_request(request).rpartition("\n")[0]
        return head + "\n" + hashlib.sha256(request.data or b"").hexdigest()


@dataclass(frozen=True)
class Claim:
    """What a call's headers say about its signature."""

    region: str
    headers: list[str]
    signature: str


def read_claim(request: Request, keys: Keys) -> Claim:
    """Check all that can be checked before the body is read."""
    found = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
    if not found:
        raise ApiError(
            "MissingAuthenticationTokenException",
            "Calls must carry a SigV4 signature made with the market's keys.",
        )
    if found["key"] != keys.access_key_id:
        raise ApiError(
            "UnrecognizedClientException",
            "The access key is not this market's. `turkorch market keys` prints its keys.",
        )
    headers = found["headers"].split(";")
    if not MUST_BE_SIGNED.issubset(headers):
        raise ApiError(
            "IncompleteSignatureException",
            f"The signature must cover the headers {', '.join(sorted(MUST_BE_SIGNED))}.",
        )
    if not _fresh(request.headers.get("x-amz-date", "")):
        raise ApiError(
            "InvalidSignatureException",
            "Signature expired: X-Amz-Date is not within 15 minutes of the market's clock.",
        )
    return Claim(found["region"], headers, found["signature"])


def verify(claim: Claim, request: Request, body: bytes, keys: Keys) -> None:
    headers = {name: ",".join(request.headers.getlist(name)) for name in claim.headers}
    query = request.scope["query_string"].decode("latin-1")
    signed = AWSRequest("POST", f"http://market{request.scope['path']}?{query}", headers, body)
    signed.context["timestamp"] = headers["x-amz-date"]
    signer = _Signer(Credentials(keys.access_key_id, keys.secret_access_key), SERVICE, claim.region)
    text = signer.string_to_sign(signed, signer.canonical_request(signed))
    if not hmac.compare_digest(signer.signature(text, signed), claim.signature):
        raise ApiError(
            "InvalidSignatureException",
            "The signature does not match. Check the secret key, and that any proxy in between "
            "passes the Host header on unchanged.",
        )


def _fresh(stamp: str) -> bool:
    """By the wall clock, which is the caller's too, whatever clock the market runs on."""
    try:
        return abs(datetime.fromisoformat(stamp) - datetime.now(UTC)) <= MAX_SKEW
    except (ValueError, TypeError):
        return False
