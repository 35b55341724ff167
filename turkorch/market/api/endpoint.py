"""`POST /`: authenticate a call, let any fault strike, run it and reply."""

import asyncio
import json
import logging
import time
import uuid

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from turkorch.errors import InputError, TurkorchError
from turkorch.market import refusals
from turkorch.market.api import errors, signature
from turkorch.market.api.calls import Json
from turkorch.market.api.catalogue import Target, targets
from turkorch.market.api.errors import ApiError
from turkorch.market.api.validation import validated
from turkorch.market.faults import Faults
from turkorch.market.limits import TokenBucket, TooLarge, read_body
from turkorch.market.market import Market

CALLS_PER_SECOND = 2_000

log = logging.getLogger(__name__)


class _LostReply(Exception):
    pass


class RequesterApi:
    def __init__(self, market: Market, faults: Faults | None) -> None:
        self._market = market
        self._faults = faults
        self._keys = market.keys()
        self._targets = targets()
        self._bucket = TokenBucket(CALLS_PER_SECOND, CALLS_PER_SECOND)
        if faults:
            logging.getLogger("uvicorn.error").addFilter(_not_about_a_lost_reply)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = _response(await self._answer(Request(scope, receive)))
        except ApiError as error:
            response = _response(error.body, error.status)
        except ClientDisconnect:
            return
        except _LostReply:
            # The server closes a connection whose reply is left unfinished.
            headers = _response({}).raw_headers
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            return
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Json:
        claim = signature.read_claim(request, self._keys)
        name = request.headers.get("x-amz-target", "")
        target = self._targets.get(name)
        if not target:
            raise ApiError("UnknownOperationException", f"There is no operation {name!r}.")
        try:
            body = await read_body(request, target.max_bytes)
        except TooLarge as error:
            raise ApiError("RequestEntityTooLargeException", str(error), status=413) from error
        signature.verify(claim, request, body, self._keys)
        # Only now, so that strangers cannot use up the requester's allowance.
        if not self._bucket.take(time.monotonic()):
            raise errors.throttled()
        if self._faults:
            return await self._run_with_faults(self._faults, target, body)
        return await run_in_threadpool(self._run, target, body, 0)

    async def _run_with_faults(self, faults: Faults, target: Target, body: bytes) -> Json:
        fault = faults.draw(target.name, self._market.clock.now())
        if faults.latency:
            await asyncio.sleep(faults.latency)
        if fault == "throttle":
            raise errors.throttled()
        if fault == "error":
            raise errors.unavailable("The service is unavailable. This fault was injected.")
        lag = faults.lag_seconds if fault == "lag" else 0
        try:
            return await run_in_threadpool(self._run, target, body, lag)
        finally:
            if callable(fault):
                await run_in_threadpool(fault)
            if fault == "lost_reply":
                raise _LostReply

    def _run(self, target: Target, body: bytes, lag: float) -> Json:
        try:
            request = json.loads(body or b"{}")
        except (ValueError, RecursionError) as error:
            raise ApiError("SerializationException", f"The body is not JSON: {error}") from error
        try:
            return target.run(self._market, validated(request, target.shape), lag) or {}
        except refusals.Refusal as refusal:
            raise errors.refused(refusal) from refusal
        except InputError as error:
            raise errors.refused(refusals.InvalidParameterValue(str(error))) from error
        except TurkorchError as error:
            log.error("%s failed: %s", target.name, error)
            raise errors.unavailable(str(error)) from error


def _response(body: Json, status: int = 200) -> Response:
    headers = {"x-amzn-RequestId": str(uuid.uuid4()), "X-Turkorch-Extension": "1"}
    return Response(json.dumps(body), status, headers, "application/x-amz-json-1.1")


def _not_about_a_lost_reply(record: logging.LogRecord) -> bool:
    return "without completing response" not in record.getMessage()
