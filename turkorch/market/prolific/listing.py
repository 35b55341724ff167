"""What participants are told of a study, and the draft that says it to Prolific."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from turkorch.market.books import Row
from turkorch.market.prolific.demand import Filter

ENTRY_PATH = "/prolific/enter"
# Prefixes of a study's completion codes.
COMPLETED, NO_WORK, CLOSED_FOR_THEM = "C", "N", "R"

_PARAMETERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
_CONSENT_MINUTES = 5
_LONGEST_MINUTES = 24 * 60


@dataclass(frozen=True)
class Listing:
    public_url: str
    minutes: int
    consent: str | None = None
    devices: Sequence[str] = ()
    content_warning: str | None = None

    @property
    def entry_url(self) -> str:
        return f"{self.public_url}{ENTRY_PATH}?{_PARAMETERS}"

    @property
    def fixed(self) -> list[object]:
        """What a study cannot change once it is published."""
        return [self.entry_url, self.minutes, self.devices, self.content_warning]

    def draft(self, study: Row, hit_type: Row, filters: Sequence[Filter]) -> dict[str, Any]:
        shortest = 2 + 2 * self.minutes + 2 * math.sqrt(self.minutes)
        # The HIT's deadline comes first, so that nobody works on after Prolific has timed them out.
        allowed = min(hit_type.duration / 60 + _CONSENT_MINUTES, _LONGEST_MINUTES)
        fields = {
            "name": hit_type.title,
            "internal_name": internal_name(study),
            "description": f"<p>{escape(hit_type.description)}</p>"
            "<p>Choose a label for each item in a short batch. You may take part again for as "
            "long as there are batches for you, and each one is paid.</p>",
            "external_study_url": self.entry_url,
            "prolific_id_option": "url_parameters",
            "reward": study.reward,
            "estimated_completion_time": self.minutes,
            "maximum_allowed_time": math.ceil(max(shortest, allowed)),
            "completion_codes": _codes(study.code),
            "filters": filters,
            "submissions_config": submissions_config(None),
            "device_compatibility": self.devices,
            "content_warnings": [self.content_warning] if self.content_warning else [],
            "study_labels": ["annotation"],
        }
        return {name: value for name, value in fields.items() if value}


def internal_name(study: Row) -> str:
    return f"turkorch {study.id}"


def submissions_config(at_once: int | None) -> dict[str, int]:
    return {"max_submissions_per_participant": -1, "max_concurrent_submissions": at_once or -1}


def _codes(code: str) -> list[dict[str, Any]]:
    """No code approves by itself: everyone in a study sees the same one."""
    review = [{"action": "MANUALLY_REVIEW"}]
    give_back = [{"action": "REQUEST_RETURN", "return_reason": "There was no batch to label."}]
    return [
        {"code": COMPLETED + code, "code_type": "COMPLETED", "actions": review},
        {"code": NO_WORK + code, "code_type": "OTHER", "actions": give_back},
        {
            "code": CLOSED_FOR_THEM + code,
            "code_type": "ANSWERS_RECEIVED",
            "actions": review,
            "actor": "researcher",
        },
    ]
