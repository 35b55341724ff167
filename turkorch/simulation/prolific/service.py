"""The stand-in's state and rules, written from Prolific's published contract."""

import hashlib
import json
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from turkorch.clock import Clock
from turkorch.market.prolific.prices import minimum_hourly
from turkorch.money import Cents, parse_amount, share_of
from turkorch.simulation.prolific.records import (
    BonusBatch,
    Draft,
    Group,
    Json,
    Rejection,
    Study,
    Submission,
)

WORKSPACE = "5e1f00000000000000000001"
AUTO_APPROVAL_SECONDS = 21 * 86_400

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Terms:
    """The account's terms. The default fee is Prolific's usual corporate one, with UK VAT."""

    funds: Cents = 10**11
    currency: str = "USD"
    fee_rate: Decimal = Decimal("0.428")
    vat_rate: Decimal = Decimal("0.20")
    bonus_delay: float = 0
    approves_unfinished: bool = True  # the contract does not say; both ways can be tried

    def charges(self, amount: Cents) -> tuple[Cents, Cents, Cents]:
        fees = share_of(amount, self.fee_rate)
        return amount, fees, share_of(fees, self.vat_rate)


def _change(
    method: Callable[Concatenate["StandIn", _P], _T],
) -> Callable[Concatenate["StandIn", _P], _T]:
    """Make a call atomic, and write it to the journal, from which the state can be rebuilt."""

    @wraps(method)
    def journalled(self: "StandIn", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with self.lock:
            self.tick()
            result = method(self, *args, **kwargs)
            if self.journal:
                with self.journal.open("a") as file:
                    file.write(json.dumps([self.now, method.__name__, args, kwargs]) + "\n")
            return result

    return journalled


class StandIn:
    """One account with one workspace. With a journal file it outlives its process."""

    def __init__(self, clock: Clock, terms: Terms | None = None, journal: Path | None = None):
        self.clock = clock
        self.terms = terms or Terms()
        self.lock = threading.RLock()
        self.now = 0.0
        self.projects: dict[str, str] = {}
        self.groups: dict[str, Group] = {}
        self.studies: dict[str, Study] = {}
        self.submissions: dict[str, Submission] = {}
        self.batches: dict[str, BonusBatch] = {}
        self._bonuses_due: list[tuple[float, BonusBatch]] = []
        self.unsettled: list[Submission] = []
        self._ids = 0
        self.journal: Path | None = None
        if journal and journal.exists():
            for line in journal.read_text().splitlines():
                moment, name, args, kwargs = json.loads(line)
                self.tick(moment)
                getattr(StandIn, name).__wrapped__(self, *args, **kwargs)
        self.journal = journal

    def tick(self, moment: float | None = None) -> None:
        """Apply what time alone does: time-outs, automatic approval, bonuses on their way."""
        self.now = max(self.now, self.clock.now() if moment is None else moment)
        for submission in self.unsettled:
            minutes = self.studies[submission.study_id].terms.maximum_allowed_time
            if submission.status == "ACTIVE" and self.now > submission.started_at + 60 * minutes:
                self._set_status(submission, "TIMED-OUT")
            waited = self.now - (submission.completed_at or self.now)
            if submission.status == "AWAITING REVIEW" and waited > AUTO_APPROVAL_SECONDS:
                self._set_status(submission, "APPROVED")
        self.unsettled = [s for s in self.unsettled if s.status in ("ACTIVE", "AWAITING REVIEW")]
        while self._bonuses_due and self._bonuses_due[0][0] <= self.now:
            for submission, amount in self._bonuses_due.pop(0)[1].amounts:
                submission.bonus_payments.append(amount)

    def paid(self, study: Study) -> tuple[Cents, Cents]:
        """Rewards and bonuses paid so far, before fees."""
        bonuses = sum(sum(submission.bonus_payments) for submission in study.submissions)
        return study.terms.reward * study.count("APPROVED"), bonuses

    def spent(self) -> Cents:
        amounts = [amount for study in self.studies.values() for amount in self.paid(study)]
        return sum(sum(self.terms.charges(amount)) for amount in amounts)

    def available(self) -> Cents:
        """The balance, less what published studies hold for their places."""
        held = 0
        for study in self.studies.values():
            unpaid = study.count("ACTIVE", "AWAITING REVIEW")
            unpaid += 0 if study.stopped or study.status == "UNPUBLISHED" else study.free
            held += sum(self.terms.charges(unpaid * study.terms.reward))
        return self.terms.funds - self.spent() - held

    def is_offered(self, study: Study, participant: str) -> bool:
        config = study.terms.submissions_config
        if study.status != "ACTIVE" or not study.free:
            return False
        if 0 <= config.get("max_concurrent_submissions", -1) <= study.count("ACTIVE"):
            return False
        most = config.get("max_submissions_per_participant", 1)
        if participant in study.at_work or 0 <= most <= study.by_participant[participant]:
            return False
        return all(
            any(participant in self.groups[group].members for group in rule["selected_values"])
            == (rule["filter_id"] == "participant_group_allowlist")
            for rule in study.terms.filters
            if rule["filter_id"].startswith("participant_group_")
        )

    @_change
    def create_project(self, title: str) -> str:
        self.projects[project := self._new_id()] = title
        return project

    @_change
    def create_group(self, name: str, members: list[str]) -> Group:
        group = Group(self._new_id(), name, set(members))
        self.groups[group.id] = group
        return group

    @_change
    def change_members(self, group: str, add: list[str], remove: list[str]) -> None:
        self.groups[group].members.update(add)
        self.groups[group].members.difference_update(remove)

    @_change
    def create_study(self, body: Json) -> Study:
        draft = Draft.model_validate(body)
        minutes = draft.estimated_completion_time
        if draft.reward * 60 < minimum_hourly(self.terms.currency) * minutes:
            raise Rejection("The reward is under the minimum hourly rate.")
        if draft.maximum_allowed_time < 2 + 2 * minutes + 2 * math.sqrt(minutes):
            raise Rejection("maximum_allowed_time is too short.")
        study = Study(self._new_id(), draft)
        self.studies[study.id] = study
        return study

    @_change
    def delete_study(self, study: str) -> None:
        if self.studies[study].status != "UNPUBLISHED":
            raise Rejection("Only a draft can be deleted.")
        del self.studies[study]

    @_change
    def update_study(self, study_id: str, changes: Json) -> Study:
        study = self.studies[study_id]
        terms = Draft.model_validate(study.terms.model_dump() | changes)
        if study.status != "UNPUBLISHED":
            if changes.keys() - {"internal_name", "total_available_places", "submissions_config"}:
                raise Rejection("That field cannot change once a study is published.")
            if "total_available_places" in changes:
                added = terms.total_available_places - study.terms.total_available_places
                if added <= 0:
                    raise Rejection("Places can only be increased.")
                self._afford(terms.reward * (added + study.free * study.stopped))
                study.status, study.stopped = "ACTIVE", False
        study.terms = terms
        return study

    @_change
    def move_study(self, study_id: str, action: str) -> Study:
        study = self.studies[study_id]
        match action, study.status:
            case "PUBLISH", "UNPUBLISHED":
                self._afford(study.terms.reward * study.free)
                study.status = "ACTIVE"
            case "PAUSE", "ACTIVE":
                study.status = "PAUSED"
            case "START", "PAUSED":
                study.status = "ACTIVE"
            case "STOP", "ACTIVE" | "PAUSED":
                study.stopped = True
            case _:
                raise Rejection(f"Cannot {action} a study that is {study.status}.")
        self._review(study)
        return study

    @_change
    def start(self, study_id: str, participant: str) -> Submission:
        study = self.studies[study_id]
        if not self.is_offered(study, participant):
            raise Rejection("This study is not open to you.")
        submission = Submission(self._new_id(), study_id, participant, self.now)
        self.submissions[submission.id] = submission
        study.submissions.append(submission)
        study.by_status[submission.status] += 1
        study.by_participant[participant] += 1
        study.at_work.add(participant)
        self.unsettled.append(submission)
        return submission

    @_change
    def move_submission(
        self, submission_id: str, action: str, code: str | None = None, actor: str = "participant"
    ) -> Submission:
        submission = self.submissions[submission_id]
        match action, submission.status:
            case ("APPROVE", "APPROVED") | ("REJECT", "REJECTED"):
                pass
            case "APPROVE", "AWAITING REVIEW":
                self._set_status(submission, "APPROVED")
            case "APPROVE", "TIMED-OUT" | "RETURNED" if self.terms.approves_unfinished:
                self._set_status(submission, "APPROVED")
            case "REJECT", "AWAITING REVIEW":
                self._set_status(submission, "REJECTED")
            case "RETURN", "ACTIVE" | "AWAITING REVIEW" if actor == "participant":
                self._set_status(submission, "RETURNED")
            case "COMPLETE", "ACTIVE":
                self._complete(submission, code, actor)
            case _:
                raise Rejection(f"Cannot {action} a submission that is {submission.status}.")
        return submission

    @_change
    def request_return(self, submission_id: str) -> Submission:
        submission = self.submissions[submission_id]
        submission.return_requested = self.now
        submission.return_requests += 1
        return submission

    @_change
    def set_up_bonuses(self, study_id: str, lines: str) -> BonusBatch:
        amounts = []
        for line in lines.splitlines():
            who, _, amount = line.partition(",")
            found = [s for s in self.studies[study_id].submissions if who in (s.id, s.participant)]
            if not found:
                raise Rejection(f"{who} did not take part in this study.")
            amounts.append((found[0], parse_amount(amount)))
        batch = BonusBatch(self._new_id(), study_id, amounts)
        self.batches[batch.id] = batch
        return batch

    @_change
    def pay_bonuses(self, batch: str) -> None:
        """Like the real call, this pays again each time."""
        self._afford(self.batches[batch].total)
        self._bonuses_due.append((self.now + self.terms.bonus_delay, self.batches[batch]))

    def _complete(self, submission: Submission, code: str | None, actor: str) -> None:
        codes = self.studies[submission.study_id].terms.completion_codes
        known: dict[str | None, Any] = {
            c["code"]: c["actions"] for c in codes if c.get("actor", "participant") == actor
        }
        if actor == "researcher" and code not in known:
            raise Rejection("That is not a researcher's completion code.")
        actions = {entry["action"] for entry in known.get(code, [])}
        submission.entered_code, submission.completed_at = code or "NOCODE", self.now
        if "REQUEST_RETURN" in actions:
            submission.return_requested = self.now
        approved = "AUTOMATICALLY_APPROVE" in actions
        self._set_status(submission, "APPROVED" if approved else "AWAITING REVIEW")

    def _set_status(self, submission: Submission, status: str) -> None:
        study = self.studies[submission.study_id]
        if submission.status == "ACTIVE":
            study.at_work.remove(submission.participant)
        study.by_status.update({submission.status: -1, status: 1})
        submission.status = status
        self._review(study)

    def _review(self, study: Study) -> None:
        if study.stopped or not (study.free or study.count("ACTIVE")):
            unsettled = study.count("ACTIVE", "AWAITING REVIEW")
            study.status = "AWAITING REVIEW" if unsettled else "COMPLETED"
        elif study.status == "AWAITING REVIEW":  # a place came free in a full study
            study.status = "ACTIVE"

    def _afford(self, amount: Cents) -> None:
        if sum(self.terms.charges(amount)) > self.available():
            raise Rejection("Insufficient funds.")

    def _new_id(self) -> str:
        self._ids += 1
        return hashlib.sha256(str(self._ids).encode()).hexdigest()[:24]
