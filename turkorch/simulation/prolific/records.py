"""What the stand-in remembers, and how Prolific's API shows each thing."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from turkorch.money import Cents

Json = dict[str, Any]


class Rejection(Exception):
    def __init__(self, detail: str, status: int = 400) -> None:
        super().__init__(detail)
        self.status = status


class Draft(BaseModel):
    """The body that creates a study."""

    name: str = Field(min_length=1)
    description: str = Field(min_length=1)
    external_study_url: str
    prolific_id_option: str
    total_available_places: int = Field(gt=0)
    estimated_completion_time: int = Field(gt=0)
    reward: Cents = Field(gt=0)
    completion_codes: list[Json] = Field(min_length=1)
    maximum_allowed_time: int = 24 * 60
    project: str | None = None
    internal_name: str | None = None
    filters: list[Json] = []
    submissions_config: dict[str, int] = {}


@dataclass
class Submission:
    id: str
    study_id: str
    participant: str
    started_at: float
    status: str = "ACTIVE"
    completed_at: float | None = None
    entered_code: str | None = None
    return_requested: float | None = None
    return_requests: int = 0
    bonus_payments: list[Cents] = field(default_factory=list)

    def detail(self) -> Json:
        return self._common() | {
            "participant": self.participant,
            "study_id": self.study_id,
            "entered_code": self.entered_code,
            "bonus_payments": self.bonus_payments,
        }

    def row(self, reward: Cents) -> Json:
        return self._common() | {
            "participant_id": self.participant,
            "study_code": self.entered_code,
            "has_siblings": False,
            "reward": reward * 100,
        }

    def _common(self) -> Json:
        return {
            "id": self.id,
            "status": self.status,
            "started_at": _timestamp(self.started_at),
            "completed_at": _timestamp(self.completed_at),
            "return_requested": _timestamp(self.return_requested),
        }


@dataclass
class Study:
    id: str
    terms: Draft
    status: str = "UNPUBLISHED"
    stopped: bool = False
    submissions: list[Submission] = field(default_factory=list)
    by_status: Counter[str] = field(default_factory=Counter)
    by_participant: Counter[str] = field(default_factory=Counter)
    at_work: set[str] = field(default_factory=set)

    def count(self, *statuses: str) -> int:
        return sum(self.by_status[status] for status in statuses)

    @property
    def taken(self) -> int:
        return self.count("ACTIVE", "AWAITING REVIEW", "APPROVED")

    @property
    def free(self) -> int:
        return max(0, self.terms.total_available_places - self.taken)

    def detail(self) -> Json:
        shown = {"id": self.id, "status": self.status, "places_taken": self.taken}
        return self.terms.model_dump() | shown


@dataclass
class Group:
    id: str
    name: str
    members: set[str] = field(default_factory=set)


@dataclass
class BonusBatch:
    id: str
    study_id: str
    amounts: list[tuple[Submission, Cents]]

    @property
    def total(self) -> Cents:
        return sum(amount for _, amount in self.amounts)


def _timestamp(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()
