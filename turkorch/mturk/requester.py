"""The operations that a campaign needs. Each is safe to repeat after a lost reply."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from turkorch.money import Cents, format_amount, parse_amount
from turkorch.mturk.records import Assignment, Bonus, Hit, HitType
from turkorch.mturk.transport import Refused, Reply, Transport, Unavailable

_EXISTING_HIT = re.compile(r"""\bID\s+['"]?([^'"\s]+)['"]?\s+already exists""", re.IGNORECASE)
_STATUSES = ["Submitted", "Approved", "Rejected"]


class Requester:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._call = transport.call

    def balance(self) -> Cents:
        if (balance := self._call("GetAccountBalance").get("AvailableBalance")) is None:
            raise Unavailable(f"{self.transport.endpoint_url} does not speak the Requester API")
        return parse_amount(balance)

    def create_hit_type(self, hit_type: HitType) -> str:
        reply = self._call(
            "CreateHITType",
            lagging=True,
            Title=hit_type.title,
            Description=hit_type.description,
            Keywords=hit_type.keywords,
            Reward=format_amount(hit_type.reward),
            AssignmentDurationInSeconds=hit_type.duration_seconds,
            AutoApprovalDelayInSeconds=hit_type.auto_approve_seconds,
            QualificationRequirements=list(hit_type.requirements),
        )
        return str(reply["HITTypeId"])

    def create_hit(
        self, type_id: str, question: str, assignments: int, lifetime_seconds: int, key: str
    ) -> str:
        """`key` is both the request token and the annotation by which the HIT can be found."""
        try:
            reply = self._call(
                "CreateHITWithHITType",
                lagging=True,
                HITTypeId=type_id,
                Question=question,
                MaxAssignments=assignments,
                LifetimeInSeconds=lifetime_seconds,
                RequesterAnnotation=key,
                UniqueRequestToken=key,
            )
        except Refused as refusal:
            if refusal.code != "hitalreadyexists":
                raise
            if existing := _EXISTING_HIT.search(refusal.message):
                return existing[1]
            raise Unavailable(f"HIT {key} exists, but is not listed yet") from refusal
        return str(reply["HIT"]["HITId"])

    def hit(self, hit_id: str) -> Hit:
        return _hit(self._call("GetHIT", HITId=hit_id)["HIT"])

    def hits(self, annotation_prefix: str) -> Iterator[Hit]:
        listed = map(_hit, self._list("ListHITs", "HITs"))
        return (hit for hit in listed if hit.annotation.startswith(annotation_prefix))

    def reviewable(self, type_id: str) -> set[str]:
        listed = self._list("ListReviewableHITs", "HITs", HITTypeId=type_id, lagging=True)
        return {hit["HITId"] for hit in listed}

    def set_aside(self, hit_id: str) -> None:
        """Take a finished HIT off the reviewable list, without deleting its answers."""
        with suppress(Refused):  # already set aside, or deleted
            self._call("UpdateHITReviewStatus", HITId=hit_id)

    def set_expiry(self, hit_id: str, moment: float) -> None:
        try:
            self._call("UpdateExpirationForHIT", HITId=hit_id, ExpireAt=int(moment))
        except Refused as refusal:
            # MTurk refuses a time that it has seen for this HIT, even if another came between.
            if "idempotency" not in refusal.message:
                raise
            if abs(self.hit(hit_id).expires_at - int(moment)) >= 1:
                self.set_expiry(hit_id, moment - 1)

    def assignments(self, hit_id: str, enough: int | None = None) -> list[Assignment]:
        """All that was submitted. Paging stops early once there are `enough`."""
        found: dict[str, Assignment] = {}
        for page in self.transport.pages(
            "ListAssignmentsForHIT", "Assignments", HITId=hit_id, AssignmentStatuses=_STATUSES
        ):
            found |= {listed["AssignmentId"]: _assignment(listed) for listed in page}
            if enough is not None and len(found) >= enough:
                break
        return list(found.values())

    def approve(self, assignment_id: str) -> str:
        """Returns the status afterwards: someone else, or the clock, may have reviewed it first."""
        try:
            self._call("ApproveAssignment", AssignmentId=assignment_id)
        except Refused as refusal:
            if refusal.code != "invalidassignmentstate":
                raise
            reply = self._call("GetAssignment", AssignmentId=assignment_id)
            return _assignment(reply["Assignment"]).status
        return "approved"

    def bonuses(self, **of: str) -> list[Bonus]:
        """Those of one `HITId` or one `AssignmentId`."""
        listed = self._list("ListBonusPayments", "BonusPayments", **of)
        return [
            Bonus(paid["WorkerId"], parse_amount(paid["BonusAmount"]), paid.get("Reason", ""))
            for paid in listed
        ]

    def send_bonus(self, assignment_id: str, bonus: Bonus, token: str) -> None:
        try:
            self._call(
                "SendBonus",
                WorkerId=bonus.worker_id,
                AssignmentId=assignment_id,
                BonusAmount=format_amount(bonus.amount),
                Reason=bonus.reason,
                UniqueRequestToken=token,
            )
        except Refused as refusal:
            if "idempotency" not in refusal.message and bonus not in self.bonuses(
                AssignmentId=assignment_id
            ):
                raise

    def qualification(self, name: str) -> str:
        """The id of our qualification of this name, created if there is none."""
        try:
            reply = self._call(
                "CreateQualificationType",
                Name=name,
                Description="Decides which batches of a labeling campaign you are offered.",
                QualificationTypeStatus="Active",
            )
        except Refused as refusal:
            for listed in self._list(
                "ListQualificationTypes",
                "QualificationTypes",
                Query=name,
                MustBeRequestable=False,
                MustBeOwnedByCaller=True,
            ):
                if listed["Name"] == name:
                    return str(listed["QualificationTypeId"])
            if refusal.repeated or "exist" in refusal.code or "duplicate" in refusal.code:
                raise Unavailable(f"Qualification {name} is not listed yet") from refusal
            raise
        return str(reply["QualificationType"]["QualificationTypeId"])

    def has_qualification(self, qualification_id: str) -> bool:
        try:
            self._call("GetQualificationType", QualificationTypeId=qualification_id)
        except Refused as refusal:
            return not refusal.missing
        return True

    def grant(self, qualification_id: str, worker_id: str) -> None:
        self._call(
            "AssociateQualificationWithWorker",
            lagging=True,
            QualificationTypeId=qualification_id,
            WorkerId=worker_id,
            IntegerValue=1,
            SendNotification=False,
        )

    def revoke(self, qualification_id: str, worker_id: str) -> None:
        self._call(
            "DisassociateQualificationFromWorker",
            QualificationTypeId=qualification_id,
            WorkerId=worker_id,
        )

    def _list(self, operation: str, key: str, **parameters: Any) -> Iterator[Reply]:
        return chain.from_iterable(self.transport.pages(operation, key, **parameters))


class Extension:
    """What our own market can say beyond the Requester API."""

    def __init__(self, transport: Transport) -> None:
        self._call = transport.call_extension

    def quote(self, reward: Cents) -> tuple[Cents, str]:
        """The whole cost of one assignment, and its currency."""
        reply = self._call("GetQuote", Reward=format_amount(reward))
        return parse_amount(reply["Total"]), reply["Currency"]

    def quote_bonus(self, bonus: Cents) -> Cents:
        return parse_amount(self._call("GetQuote", Bonus=format_amount(bonus))["Total"])

    def spend(self, annotation_prefix: str) -> tuple[Cents, Cents]:
        """What is paid, and what may yet be charged beside the assignments."""
        reply = self._call("GetSpend", AnnotationPrefix=annotation_prefix)
        paid = sum(parse_amount(reply[part]) for part in ("Rewards", "Bonuses", "Fees"))
        return paid, parse_amount(reply["Held"])

    def set_recruiting(self, annotation_prefix: str, recruiting: bool) -> None:
        self._call("SetRecruiting", AnnotationPrefix=annotation_prefix, Recruiting=recruiting)

    def put_media(self, name: str, content_type: str, body: bytes) -> None:
        self._call(
            "PutMedia", Name=name, ContentType=content_type, Body=base64.b64encode(body).decode()
        )

    def crowd_size(self) -> int | None:
        return self._call("GetCrowd").get("Size") or None


def _hit(reply: Reply) -> Hit:
    in_hand = reply.get("NumberOfAssignmentsPending", 0)
    return Hit(
        id=reply["HITId"],
        annotation=reply.get("RequesterAnnotation", ""),
        assignments=reply["MaxAssignments"],
        in_hand=in_hand,
        reviewed=reply.get("NumberOfAssignmentsCompleted", 0),
        expires_at=reply["Expiration"].timestamp(),
        finished=reply["HITStatus"] in ("Reviewable", "Reviewing") and not in_hand,
        deleted=reply["HITStatus"] == "Disposed",
    )


def _assignment(reply: Reply) -> Assignment:
    return Assignment(
        id=reply["AssignmentId"],
        worker_id=reply["WorkerId"],
        status=reply["AssignmentStatus"].lower(),
        accepted_at=reply["AcceptTime"].timestamp(),
        submitted_at=reply["SubmitTime"].timestamp(),
        document=reply.get("Answer", ""),
    )
