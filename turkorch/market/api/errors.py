"""Errors as they appear on the wire."""

import time

from turkorch.market import refusals

# MTurk reports these outside its model, without a TurkErrorCode.
_UNMODELLED: dict[type[refusals.Refusal], str] = {
    refusals.MalformedParameter: "ParameterValidationError",
    refusals.InvalidParameterCombination: "InvalidParameterCombinationError",
}


class ApiError(Exception):
    def __init__(self, kind: str, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"__type": kind, "Message": message}
        if code:
            self.body["TurkErrorCode"] = f"AWS.MechanicalTurk.{code}"


def refused(refusal: refusals.Refusal) -> ApiError:
    message = f"{refusal} ({time.time_ns() // 1_000_000})"
    if kind := _UNMODELLED.get(type(refusal)):
        return ApiError(kind, message)
    return ApiError("RequestError", message, code=type(refusal).__name__)


def throttled() -> ApiError:
    return ApiError("ThrottlingException", "Rate exceeded")


def unavailable(message: str) -> ApiError:
    return ApiError("ServiceFault", message, status=500, code="ServiceUnavailable")
