"""Checking a request against its shape in botocore's model, and the limits that the model omits.

botocore's own validator is for clients: it ignores maxima, patterns and enumerations.
"""

import re
from collections.abc import Mapping
from typing import Any

from turkorch.market.api.errors import ApiError
from turkorch.market.books import DAY
from turkorch.market.rules.hits import MAX_ASSIGNMENTS

YEAR = 365 * DAY
# By member name: the length of a string or a list, or the value of a number.
LIMITS = {
    "Title": (1, 128),
    "Description": (1, 2_000),
    "Keywords": (0, 1_000),
    "RequesterAnnotation": (0, 255),
    "RequesterFeedback": (0, 1_024),
    "Name": (1, 255),
    "Reason": (0, 4_096),
    "Subject": (1, 200),
    "MessageText": (1, 4_096),
    "WorkerIds": (1, 100),
    "QualificationRequirements": (0, 100),
    "MaxAssignments": (1, MAX_ASSIGNMENTS),
    "NumberOfAdditionalAssignments": (1, MAX_ASSIGNMENTS),
    "LifetimeInSeconds": (30, YEAR),
    "AssignmentDurationInSeconds": (30, YEAR),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY),
    "TestDurationInSeconds": (30, YEAR),
    "RetryDelayInSeconds": (0, 100 * YEAR),
}

_TYPES: dict[str, tuple[type, ...]] = {
    "structure": (dict,),
    "list": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "timestamp": (int, float),
}
_RANGES = {
    "integer": (-(2**31), 2**31 - 1),
    "timestamp": (-62_135_596_800, 253_402_214_400),  # the years 1 to 9999, which clients can read
}
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def validated(value: Any, shape: Any, name: str = "the request") -> Any:
    """The value without null or unknown members. The model bounds the depth of the walk."""
    kind = shape.type_name
    if type(value) not in _TYPES[kind]:
        raise ApiError("SerializationException", f"Expected a {kind} for {name}.")
    if kind == "structure":
        return _structure(value, shape)
    _check_size(value, shape, name)
    if kind == "list":
        return [validated(item, shape.member, f"an item of {name}") for item in value]
    if kind == "string":
        _check_text(value, shape.metadata, name)
    return value


def _structure(value: dict[str, Any], shape: Any) -> dict[str, Any]:
    for name in shape.required_members:
        if value.get(name) is None:
            raise _invalid(name, "must not be null")
    return {
        name: validated(value[name], member, name)
        for name, member in shape.members.items()
        if value.get(name) is not None
    }


def _check_size(value: Any, shape: Any, name: str) -> None:
    low, high = LIMITS.get(name) or _RANGES.get(shape.type_name) or (0, float("inf"))
    low, high = shape.metadata.get("min", low), shape.metadata.get("max", high)
    sized = isinstance(value, str | list)
    if not low <= (len(value) if sized else value) <= high:
        raise _invalid(name, f"must have a {'length' if sized else 'value'} from {low} to {high}")


def _check_text(text: str, rules: Mapping[str, Any], name: str) -> None:
    if "enum" in rules and text not in rules["enum"]:
        raise _invalid(name, f"must be one of {', '.join(rules['enum'])}")
    # A pattern may backtrack, and no text that has one is long.
    if "pattern" in rules and (len(text) > 255 or not re.fullmatch(rules["pattern"], text)):
        raise _invalid(name, f"must satisfy regular expression pattern: {rules['pattern']}")
    if _UNSTORABLE.search(text):
        raise _invalid(name, "must not hold a NUL or half of a surrogate pair")


def _invalid(name: str, constraint: str) -> ApiError:
    return ApiError(
        "ValidationException",
        f"1 validation error detected: Value at '{name}' failed to satisfy constraint: "
        f"Member {constraint}",
    )
