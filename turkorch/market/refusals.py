"""Why the market says no. A class's name is its `TurkErrorCode`; its message is fit to show."""

from turkorch.errors import TurkorchError


class Refusal(TurkorchError):
    """The rules forbid it, and nothing has changed."""


class InvalidParameterValue(Refusal): ...


class InvalidParameterCombination(Refusal): ...


class MalformedParameter(Refusal): ...


class UnsupportedOperation(Refusal): ...


class InsufficientFunds(Refusal): ...


class DuplicateCall(Refusal): ...


class HitAlreadyExists(Refusal): ...


class HITDoesNotExist(Refusal):
    def __init__(self, hit_id: str) -> None:
        super().__init__(f"Hit {hit_id} does not exist.")


class HITTypeDoesNotExist(Refusal): ...


class InvalidHITState(Refusal): ...


class InvalidMaximumAssignmentsIncrease(Refusal): ...


class AssignmentDoesNotExist(Refusal):
    def __init__(self, assignment_id: str) -> None:
        super().__init__(f"Assignment {assignment_id} does not exist.")


class InvalidAssignmentState(Refusal): ...


class QualificationTypeAlreadyExists(Refusal): ...


class QualificationTypeDoesNotExist(Refusal): ...


class QualificationDoesNotExist(Refusal): ...


class QualificationRequestDoesNotExist(Refusal): ...


# Only workers meet the rest.


class NoWorkLeft(Refusal): ...


class AlreadyWorked(Refusal): ...


class NotQualified(Refusal): ...


class Blocked(Refusal): ...


class TooMuchInHand(Refusal): ...


class NotYours(Refusal): ...


class AlreadySubmitted(Refusal): ...


class TooLate(Refusal): ...


class Returned(Refusal): ...


class InvalidAnswer(Refusal): ...


class NotRequestable(Refusal): ...
