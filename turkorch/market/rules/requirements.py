"""Qualification requirements: whether they make sense, and whether a worker meets them."""

import operator
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import Books
from turkorch.market.rules import qualifications
from turkorch.market.schema import assignments
from turkorch.mturk.fees import MASTERS_QUALIFICATIONS

Requirement = Mapping[str, Any]  # as in the Requester API
Action = Literal["Discover", "Preview", "Accept"]

PERCENT_APPROVED = "000000000000000000L0"
NUMBER_APPROVED = "00000000000000000040"
LOCALE = "00000000000000000071"
ADULT = "00000000000000000060"
SYSTEM_TYPES = {
    PERCENT_APPROVED: "Worker_PercentAssignmentsApproved",
    NUMBER_APPROVED: "Worker_NumberHITsApproved",
    LOCALE: "Worker_Locale",
    ADULT: "Worker_Adult",
    **dict.fromkeys(MASTERS_QUALIFICATIONS, "Masters"),
}
RATED_FROM = 100  # submissions; until then a worker's approval rate reads 100
MAX_INTEGERS = 15
MAX_LOCALES = 30

_ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}
_RECORD = (
    sa.select(assignments.c.status, sa.func.count())
    .where(assignments.c.worker_id == sa.bindparam("worker"))
    .group_by(assignments.c.status)
)


def check(books: Books, requirements: Sequence[Requirement]) -> None:
    for requirement in requirements:
        if requirement["QualificationTypeId"] not in SYSTEM_TYPES:
            qualifications.get_type(books, requirement["QualificationTypeId"])
        if "ActionsGuarded" in requirement and "RequiredToPreview" in requirement:
            raise refusals.InvalidParameterCombination(
                "The combination of parameters supplied is not valid: "
                "give ActionsGuarded or RequiredToPreview, not both."
            )
        _check_values(requirement)


def _check_values(requirement: Requirement) -> None:
    type_id, comparator = requirement["QualificationTypeId"], requirement["Comparator"]
    kind, other, most = ("IntegerValues", "LocaleValues", MAX_INTEGERS)
    if type_id == LOCALE:
        kind, other, most = ("LocaleValues", "IntegerValues", MAX_LOCALES)
    least, most = {
        "Exists": (0, 0),
        "DoesNotExist": (0, 0),
        "In": (1, most),
        "NotIn": (1, most),
    }.get(comparator, (1, 1))
    if type_id == LOCALE and comparator in _ORDERINGS:
        raise refusals.InvalidParameterValue(f"A locale cannot be compared with {comparator}.")
    if requirement.get(other) or not least <= len(requirement.get(kind, ())) <= most:
        count = most if least == most else f"{least} to {most}"
        raise refusals.InvalidParameterValue(
            f"{comparator} on qualification type {type_id} takes {count} {kind} and no {other}."
        )


class Standing:
    """A worker's qualifications, read when they are first needed."""

    def __init__(self, books: Books, worker_id: str) -> None:
        self._books = books
        self._worker_id = worker_id

    def may(self, action: Action, requirements: Sequence[Requirement]) -> bool:
        return all(self._meets(each) for each in requirements if action in _guarded(each))

    def value(self, type_id: str) -> Any:
        """An integer, a locale, or None if the worker does not have the qualification."""
        if type_id in (PERCENT_APPROVED, NUMBER_APPROVED):
            return self._record[type_id]
        return self._granted.get(type_id)

    def _meets(self, requirement: Requirement) -> bool:
        value, comparator = (
            self.value(requirement["QualificationTypeId"]),
            requirement["Comparator"],
        )
        if value is None or comparator in ("Exists", "DoesNotExist"):
            return bool((value is None) == (comparator == "DoesNotExist"))
        if comparator in _ORDERINGS:
            return bool(_ORDERINGS[comparator](value, requirement["IntegerValues"][0]))
        if isinstance(value, dict):
            # A country without a subdivision takes in all of its subdivisions.
            found = any(locale.items() <= value.items() for locale in requirement["LocaleValues"])
        else:
            found = value in requirement["IntegerValues"]
        return found == (comparator in ("EqualTo", "In"))

    @cached_property
    def _granted(self) -> dict[str, Any]:
        return qualifications.held_by(self._books, self._worker_id)

    @cached_property
    def _record(self) -> dict[str, int]:
        counts = self._books.mapping(_RECORD, worker=self._worker_id)
        approved = counts.get("Approved", 0)
        reviewed = approved + counts.get("Rejected", 0)
        rated = reviewed and reviewed + counts.get("Submitted", 0) >= RATED_FROM
        return {
            NUMBER_APPROVED: approved,
            PERCENT_APPROVED: 100 * approved // reviewed if rated else 100,
        }


def _guarded(requirement: Requirement) -> str:
    default = "PreviewAndAccept" if requirement.get("RequiredToPreview") else "Accept"
    return str(requirement.get("ActionsGuarded", default))
