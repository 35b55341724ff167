"""MTurk's two review policies: their parameters and their scores. Scores are whole percentages."""

from collections.abc import Mapping, Sequence
from statistics import multimode
from typing import Annotated, Any, ClassVar, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_pascal

from turkorch.market.books import DAY
from turkorch.market.refusals import InvalidParameterValue
from turkorch.mturk.documents import parse_answers

Choices = frozenset[str]
Form = Mapping[str, Choices]


class Policy(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, extra="forbid")
    name: ClassVar[str]

    approve_reason: str | None = None
    reject_reason: str = ""
    extend_maximum_assignments: int = Field(5, ge=1)
    extend_minimum_time_in_seconds: int = Field(0, ge=0, le=365 * DAY)
    # Each policy has its own names for these three, and defaults that mean never.
    approve_from: int
    reject_below: int
    extend_below: int

    @classmethod
    def parse(cls, structure: Mapping[str, Any]) -> Self:
        """Read the API's ReviewPolicy structure."""
        if structure["PolicyName"] != cls.name:
            raise InvalidParameterValue(f"The only review policy at this level is {cls.name}.")
        parameters = {
            each.get("Key", "").strip(): _value(each) for each in structure.get("Parameters", ())
        }
        try:
            return cls.model_validate(parameters)
        except ValidationError as error:
            problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise InvalidParameterValue(f"The policy {cls.name} is not valid. {problems}") from None


class KnownAnswers(Policy):
    name = "ScoreMyKnownAnswers/2011-09-01"

    answer_key: dict[str, Choices] = Field(min_length=1)
    approve_from: int = Field(101, validation_alias="ApproveIfKnownAnswerScoreIsAtLeast")
    reject_below: int = Field(0, validation_alias="RejectIfKnownAnswerScoreIsLessThan")
    extend_below: int = Field(0, validation_alias="ExtendIfKnownAnswerScoreIsLessThan")


class Plurality(Policy):
    name = "SimplePlurality/2011-09-01"

    question_ids: Annotated[
        list[str], BeforeValidator(lambda text: [part.strip() for part in str(text).split(",")])
    ]
    question_agreement_threshold: int
    disregard_assignment_if_rejected: bool = False
    disregard_assignment_if_known_answer_score_is_less_than: int = 0
    approve_from: int = Field(
        101,
        validation_alias=AliasChoices(
            "ApproveIfWorkerAgreementScoreIsAtLeast", "ApproveIfWorkerAgreementScoreIsNotLessThan"
        ),
    )
    reject_below: int = Field(0, validation_alias="RejectIfWorkerAgreementScoreIsLessThan")
    extend_below: int = Field(0, validation_alias="ExtendIfHITAgreementScoreIsLessThan")

    def agreed(self, forms: Sequence[Form]) -> dict[str, tuple[Choices, int]]:
        """The answer and its score, for each question that has one winner above the threshold."""
        found = {}
        for question in self.question_ids:
            votes = [form[question] for form in forms if form.get(question)]
            winners = multimode(votes)
            if len(winners) == 1:
                score = 100 * votes.count(winners[0]) // len(forms)
                if score > self.question_agreement_threshold:
                    found[question] = winners[0], score
        return found


def read_form(document: str) -> Form:
    return {
        name: frozenset(part.strip() for part in value.split("|")) - {""}
        for name, value in parse_answers(document).items()
    }


def share_matching(form: Form, expected: Form) -> int:
    right = sum(form.get(question, Choices()) == answer for question, answer in expected.items())
    return 100 * right // len(expected)


def _value(parameter: Mapping[str, Any]) -> object:
    if entries := parameter.get("MapEntries"):
        return {entry.get("Key", ""): entry.get("Values", []) for entry in entries}
    return ",".join(parameter.get("Values", ()))
