"""What the orchestrator sends to a marketplace and reads back, free of vendor types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from turkorch.money import Cents

Requirement = Mapping[str, Any]  # a QualificationRequirement, as the protocol spells it


@dataclass(frozen=True)
class HitType:
    title: str
    description: str
    keywords: str
    reward: Cents
    duration_seconds: int
    auto_approve_seconds: int
    requirements: Sequence[Requirement]


@dataclass(frozen=True)
class Hit:
    id: str
    annotation: str
    assignments: int
    in_hand: int
    reviewed: int
    expires_at: float
    finished: bool  # nobody can take it, and nobody holds it
    deleted: bool


@dataclass(frozen=True)
class Assignment:
    id: str
    worker_id: str
    status: Literal["submitted", "approved", "rejected"]
    accepted_at: float
    submitted_at: float
    document: str


@dataclass(frozen=True)
class Bonus:
    worker_id: str
    amount: Cents
    reason: str


def membership(qualification_id: str, *, required: bool) -> Requirement:
    """Admit only those who hold a qualification, or only those who do not."""
    return {
        "QualificationTypeId": qualification_id,
        "Comparator": "Exists" if required else "DoesNotExist",
        "ActionsGuarded": "DiscoverPreviewAndAccept",
    }
