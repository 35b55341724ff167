"""Calls to one endpoint: signed by boto3, paced, retried, and failing with named errors."""

import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import boto3
import botocore.session
import tenacity
from botocore import exceptions, xform_name
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.httpsession import URLLib3Session

from turkorch.clock import Clock
from turkorch.errors import InputError, TurkorchError
from turkorch.mturk.concurrency import CONCURRENCY

AWS_ENDPOINTS = {
    "mturk": "https://mturk-requester.us-east-1.amazonaws.com",
    "sandbox": "https://mturk-requester-sandbox.us-east-1.amazonaws.com",
}
PAGE_SIZE = 100

_REGION = "us-east-1"
_TIMEOUT_SECONDS = 30
_ATTEMPTS = 7
_SLOWEST_RATE = 1.0
_BURST_SECONDS = 0.05
# They balance when a fifth of the calls are throttled, so that stray throttles slow nothing.
_SLOWING, _QUICKENING = 0.85, 1.04

Reply = dict[str, Any]


class Unavailable(TurkorchError):
    """No usable reply. The call may have taken effect all the same."""


class Throttled(Unavailable):
    """Too fast. The call took no effect."""


class Refused(TurkorchError):
    """The marketplace said no. `repeated` tells that an earlier attempt may have taken effect."""

    def __init__(self, operation: str, code: str, message: str) -> None:
        super().__init__(f"The marketplace refused {operation}: {message} ({code})")
        self.code = code.rpartition(".")[2].lower()
        self.message = message
        self.repeated = False

    @property
    def missing(self) -> bool:
        """A record is not there, which for a new one may be mere lag."""
        return self.code.endswith("doesnotexist") and not self.code.startswith("worker")

    @property
    def out_of_funds(self) -> bool:
        return self.code == "insufficientfunds" or "insufficient funds" in self.message


class _Pace:
    """Spaces calls out. Its rate falls when throttled, and creeps back to the limit."""

    def __init__(self, limit: float) -> None:
        self._limit = self._rate = limit
        self._last = 0.0
        self._turn = threading.Lock()

    def wait(self) -> None:
        with self._turn:  # held while sleeping, so that each turn is timed by the latest rate
            self._rate = min(self._limit, self._rate * _QUICKENING)
            self._last = max(self._last + 1 / self._rate, time.monotonic() - _BURST_SECONDS)
            if (early := self._last - time.monotonic()) > 0:
                time.sleep(early)

    def slow_down(self) -> None:
        self._rate = max(min(_SLOWEST_RATE, self._limit), self._rate * _SLOWING / _QUICKENING)


class Transport:
    def __init__(
        self,
        endpoint_url: str,
        *,
        keys: tuple[str, str] | None = None,
        profile: str | None = None,
        calls_per_second: float = math.inf,
        clock: Clock | None = None,
    ) -> None:
        """With `keys`, nothing of the user's AWS set-up is read and no proxy is used."""
        self.endpoint_url = endpoint_url
        self.has_extension = False  # known after the first reply
        self._clock = clock or Clock()
        self._pace = _Pace(calls_per_second)
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=10,
            read_timeout=_TIMEOUT_SECONDS,
            max_pool_connections=CONCURRENCY,
            proxies={} if keys else None,
        )
        try:
            session = _isolated_session(*keys) if keys else _user_session(profile)
            credentials = session.get_credentials()
            if credentials is None:
                raise exceptions.NoCredentialsError
            self._client = session.client(
                "mturk", _REGION, endpoint_url=endpoint_url, config=config
            )
        except ValueError as error:
            raise InputError(f"marketplace.endpoint_url: {error}") from error
        except exceptions.BotoCoreError as error:
            raise InputError(
                f"No keys for {endpoint_url}: {error}. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or marketplace.profile. `turkorch market keys` prints the "
                "keys of a turkorch market."
            ) from error
        self._signer = SigV4Auth(credentials, "mturk-requester", _REGION)
        self._http = URLLib3Session(timeout=_TIMEOUT_SECONDS, max_pool_connections=CONCURRENCY)

    def call(self, operation: str, *, lagging: bool = False, **parameters: Any) -> Reply:
        """`lagging` says that what the call names surely exists, though reads may not show it."""
        return self._retrying(lambda: self._send(operation, parameters), lagging)

    def pages(self, operation: str, key: str, **parameters: Any) -> Iterator[list[Reply]]:
        """Only a missing token ends a list: a page may be empty, and the last may carry one."""
        while True:
            reply = self.call(operation, MaxResults=PAGE_SIZE, **parameters)
            yield reply.get(key, [])
            if not reply.get("NextToken"):
                return
            parameters["NextToken"] = reply["NextToken"]

    def call_extension(self, operation: str, **parameters: Any) -> Reply:
        return self._retrying(lambda: self._send_extension(operation, parameters), lagging=False)

    def _retrying(self, send: Callable[[], Reply], lagging: bool) -> Reply:
        unanswered = False

        @tenacity.retry(
            retry=tenacity.retry_if_exception_type(Unavailable),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=10),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            sleep=self._clock.sleep,
            reraise=True,
        )
        def attempt() -> Reply:
            nonlocal unanswered
            self._pace.wait()
            try:
                return send()
            except Throttled:
                self._pace.slow_down()
                raise
            except Unavailable:
                unanswered = True
                raise
            except Refused as refusal:
                if lagging and refusal.missing:
                    raise Unavailable(str(refusal)) from refusal
                refusal.repeated = unanswered
                raise

        return attempt()

    def _send(self, operation: str, parameters: dict[str, Any]) -> Reply:
        try:
            reply: Reply = getattr(self._client, xform_name(operation))(**parameters)
        except exceptions.ClientError as error:
            failure: Any = error.response
            code = failure.get("TurkErrorCode") or failure["Error"].get("Code") or ""
            status = failure["ResponseMetadata"]["HTTPStatusCode"]
            raise self._failure(operation, status, code, failure["Error"].get("Message")) from error
        except exceptions.ParamValidationError:
            raise
        except exceptions.BotoCoreError as error:
            raise self._silence(error) from error
        headers = reply["ResponseMetadata"]["HTTPHeaders"]
        if "html" in headers.get("content-type", ""):  # such as a network's sign-in page
            raise self._silence("a web page came in place of a reply")
        if "x-turkorch-extension" in headers:
            self.has_extension = True
        return reply

    def _send_extension(self, operation: str, parameters: dict[str, Any]) -> Reply:
        headers = {
            "Content-Type": "application/x-amz-json-1.1",
            "X-Amz-Target": f"TurkorchExtension.{operation}",
        }
        request = AWSRequest("POST", self.endpoint_url, headers, json.dumps(parameters).encode())
        self._signer.add_auth(request)
        try:
            response = self._http.send(request.prepare())
            reply: Reply = json.loads(response.content)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise self._silence(error) from error
        if response.status_code != 200:
            code = reply.get("TurkErrorCode") or reply.get("__type", "")
            raise self._failure(operation, response.status_code, code, reply.get("Message"))
        return reply

    def _silence(self, cause: object) -> Unavailable:
        return Unavailable(f"The marketplace at {self.endpoint_url} does not answer: {cause}")

    def _failure(self, operation: str, status: int, code: str, message: str | None) -> Exception:
        if status == 429 or "Throttl" in code:
            return Throttled(f"The marketplace at {self.endpoint_url} keeps throttling calls")
        if status >= 500 or status == 408:
            return self._silence(f"HTTP {status} {message or ''}")
        return Refused(operation, code, message or f"HTTP {status}")


def _isolated_session(access_key_id: str, secret_access_key: str) -> boto3.Session:
    # These take the given value, whatever the user's files and environment say.
    ignored = {"profile": None, "config_file": os.devnull, "credentials_file": os.devnull}
    ignored["defaults_mode"] = "legacy"  # "auto" asks the instance metadata service
    variables = {name: (None, None, default, None) for name, default in ignored.items()}
    core = botocore.session.Session(variables)
    return boto3.Session(access_key_id, secret_access_key, botocore_session=core)


def _user_session(profile: str | None) -> boto3.Session:
    core = botocore.session.Session(profile=profile)
    # Without keys, boto3 would go on to probe the instance metadata address.
    core.get_component("credential_provider").remove("iam-role")
    return boto3.Session(botocore_session=core)
