"""Carrying out a HIT's review policies, and logging what they found and did.

`hits.policies` holds the API's structures under "Assignment" and "HIT", and under "scored" the
number of submissions that the HIT's policy last saw.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from turkorch.market import schema
from turkorch.market.books import Books, Row, new_id
from turkorch.market.refusals import Refusal
from turkorch.market.rules import assignments, hits
from turkorch.market.rules.policies import (
    KnownAnswers,
    Plurality,
    Policy,
    read_form,
    share_matching,
)

LEVELS: dict[str, type[Policy]] = {"Assignment": KnownAnswers, "HIT": Plurality}


def checked(policies: Mapping[str, Any]) -> dict[str, Any] | None:
    """The policies, by level, as a new HIT stores them."""
    for level, structure in policies.items():
        LEVELS[level].parse(structure)
    return {**policies, "scored": 0} if policies else None


def score_submission(books: Books, hit: Row, assignment_id: str) -> None:
    if not hit.policies or "Assignment" not in hit.policies:
        return
    policy = KnownAnswers.parse(hit.policies["Assignment"])
    review = _Review(books, hit.id, "Assignment", policy)
    assignment = books.one(schema.assignments, assignment_id)
    score = share_matching(read_form(assignment.answer), policy.answer_key)
    review.judge(assignment, "KnownAnswerScore", score)
    review.extend_if_below(score)


def score_agreement(books: Books, hit: Row) -> None:
    policy = Plurality.parse(hit.policies["HIT"])
    review = _Review(books, hit.id, "HIT", policy)
    hits.change(books, hit, policies=hit.policies | {"scored": hit.submitted})
    counted = _counted(books, hit, policy)
    agreed = policy.agreed([read_form(assignment.answer) for assignment in counted])
    for question in policy.question_ids:
        review.result(hit.id, "AgreedAnswerFound", str(question in agreed).lower(), question)
    for question, (answer, score) in agreed.items():
        review.result(hit.id, "AgreedAnswer", "|".join(sorted(answer)), question)
        review.result(hit.id, "QuestionAgreementScore", score, question)
    score = 100 * len(agreed) // len(policy.question_ids)
    review.result(hit.id, "HITAgreementScore", score)
    # Nobody is judged while more answers are to come, or where nothing is agreed.
    if not review.extend_if_below(score) and agreed:
        answers = {question: answer for question, (answer, _) in agreed.items()}
        for assignment in counted:
            score = share_matching(read_form(assignment.answer), answers)
            review.judge(assignment, "WorkerAgreementScore", score)


def _counted(books: Books, hit: Row, policy: Plurality) -> list[Row]:
    column = schema.assignments.c
    query = schema.assignments.select().where(column.hit_id == hit.id, column.answer.is_not(None))
    counted = list(books.all(query.order_by(column.seq)))
    if policy.disregard_assignment_if_rejected:
        counted = [row for row in counted if row.status != "Rejected"]
    if "Assignment" in hit.policies:
        key = KnownAnswers.parse(hit.policies["Assignment"]).answer_key
        least = policy.disregard_assignment_if_known_answer_score_is_less_than
        counted = [row for row in counted if share_matching(read_form(row.answer), key) >= least]
    return counted


@dataclass
class _Review:
    books: Books
    hit_id: str
    level: str
    policy: Policy

    def result(self, subject: str, key: str, value: object, question: str | None = None) -> None:
        entry = {"SubjectId": subject, "SubjectType": self._kind(subject), "Key": key}
        where = {"QuestionId": question} if question else {}
        self._log("ReviewResults", entry | where | {"Value": str(value)})

    def judge(self, assignment: Row, key: str, score: int) -> None:
        self.result(assignment.id, key, score)
        if assignment.status != "Submitted":
            return
        if score >= self.policy.approve_from:
            assignments.approve(self.books, assignment, self.policy.approve_reason)
            self._action("approve", assignment.id)
        elif score < self.policy.reject_below:
            assignments.reject(self.books, assignment, self.policy.reject_reason)
            self._action("reject", assignment.id)

    def extend_if_below(self, score: int) -> bool:
        """Buy one more assignment if the policy says so, and say whether that happened."""
        books, policy = self.books, self.policy
        hit = hits.get(books, self.hit_id)
        if score >= policy.extend_below or hit.max_assignments >= policy.extend_maximum_assignments:
            return False
        expiry = max(hit.expires_at, books.now + policy.extend_minimum_time_in_seconds)
        try:
            hits.add_assignments(books, hit, 1)
            hits.set_expiry(books, hits.get(books, hit.id), expiry)
        except Refusal as refusal:
            # The transaction is a worker's or the clock's, and must go on.
            before = {"max_assignments": hit.max_assignments, "expires_at": hit.expires_at}
            hits.change(books, hits.get(books, hit.id), **before)
            self._action("extend", hit.id, refusal)
            return False
        self._action("extend", hit.id)
        return expiry > books.now

    def _action(self, name: str, target: str, refusal: Refusal | None = None) -> None:
        entry = {
            "ActionId": new_id(),
            "ActionName": name,
            "TargetId": target,
            "TargetType": self._kind(target),
            "Status": "Failed" if refusal else "Succeeded",
            "CompleteTime": self.books.now,
        }
        reason = {"ErrorCode": type(refusal).__name__, "Result": str(refusal)} if refusal else {}
        self._log("ReviewActions", entry | reason)

    def _kind(self, subject: str) -> str:
        return "HIT" if subject == self.hit_id else "Assignment"

    def _log(self, kind: str, entry: Mapping[str, object]) -> None:
        self.books.insert(
            schema.review_log,
            new_id(),
            hit_id=self.hit_id,
            level=self.level,
            kind=kind,
            entry=entry,
        )
