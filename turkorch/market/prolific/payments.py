"""Paying on Prolific what the market has approved: rewards and bonuses, each at most once."""

from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.books import Row
from turkorch.market.market import Market
from turkorch.market.prolific.attendance import (
    ANSWERED,
    AWAITING,
    LEFT,
    LIVE,
    PAID,
    VACATED,
    WORK,
    Attendance,
)
from turkorch.market.prolific.client import BadToken, NotSent, ProlificClient, Refused
from turkorch.market.prolific.listing import CLOSED_FOR_THEM
from turkorch.market.prolific.tables import bonuses, submissions
from turkorch.money import format_amount

# Someone who has answered is redirected to Prolific at once. After this long, they left first.
REDIRECT_SECONDS = 15
BONUS_SECONDS = 30 * 60  # Prolific says that a bonus shows within minutes
LONGEST_LOOK_SECONDS = 300

_NEW_BONUSES = (
    sa.select(*schema.bonuses.c["id", "amount"], submissions.c.id.label("submission_id"))
    .join(submissions, submissions.c.assignment_id == schema.bonuses.c.assignment_id)
    .where(schema.bonuses.c.id.not_in(sa.select(bonuses.c.id)))
)
_BONUSES = sa.select(bonuses, *submissions.c["study_id", "participant", "outcome"]).join(
    submissions, submissions.c.id == bonuses.c.submission_id
)
_OPEN_BONUSES = _BONUSES.where(~bonuses.c.confirmed)
_SENT_BONUSES = _BONUSES.where(
    bonuses.c.sent_at.is_not(None), submissions.c.study_id == sa.bindparam("study")
)
_UNPAID = WORK.where(submissions.c.outcome.is_(None), schema.assignments.c.status == "Approved")


class Payments:
    """For one thread at a time."""

    def __init__(self, market: Market, api: ProlificClient) -> None:
        self._market, self._api = market, api
        self._asked_to_return: set[str] = set()
        self._next_look: dict[str, float] = {}

    def review(self, study: Row, attendance: Attendance, work: Row) -> None:
        """Take one unsettled submission as far as it can go."""
        status = attendance.status(work.id)
        if work.status not in ANSWERED:
            if status in VACATED and work.status != "Accepted":
                self._settle(work, "unpaid")
        elif status in LIVE:
            if self._market.clock.now() >= work.submitted_at + REDIRECT_SECONDS:
                with suppress(Refused):  # then it times out, and is paid as such
                    code = CLOSED_FOR_THEM + study.code
                    self._api.move_submission(work.id, "COMPLETE", completion_code=code)
        elif work.status == "Approved":
            self._approve(study, work, status)

    def ask_for_returns(self, attendance: Attendance) -> None:
        """Left alone, a submission is paid after 21 days, with answers or without."""
        for each in attendance.empty:
            asked = each.return_requested or each.id in self._asked_to_return
            if each.status == AWAITING and not asked:
                with suppress(Refused):  # the call is experimental
                    self._api.request_return(each.id, "We received no answers for this submission")
                self._asked_to_return.add(each.id)

    def open_bonuses(self) -> list[Row]:
        """Equal bonuses on one submission go one by one, so that each can be recognised."""
        with self._market.reading() as books:
            new = books.all(_NEW_BONUSES)
        if new:
            with self._market.writing() as books:
                books.connection.execute(
                    bonuses.insert().values(confirmed=False), [row._asdict() for row in new]
                )
        with self._market.reading() as books:
            sent_last = sorted(books.all(_OPEN_BONUSES), key=lambda row: row.sent_at is not None)
        return list({(row.submission_id, row.amount): row for row in sent_last}.values())

    def advance(self, bonus: Row) -> None:
        """Send a bonus, or look whether one that was sent has arrived. It is never sent again."""
        if bonus.sent_at is not None:
            self._look_for(bonus)
        elif bonus.outcome is not None:
            equal_before = self._times_listed(bonus) or 0
            batch = self._api.set_up_bonus(bonus.study_id, bonus.submission_id, bonus.amount)
            self._record(bonus, sent_at=self._market.clock.now(), equal_before=equal_before)
            try:
                self._api.pay_bonus(batch)
            except (Refused, BadToken, NotSent):
                self._record(bonus, sent_at=None)
                raise
            self._record(bonus, acknowledged=True)

    def unsent(self) -> int:
        with self._market.reading() as books:
            rewards = len(books.all(_UNPAID))
        return rewards + sum(bonus.sent_at is None for bonus in self.open_bonuses())

    def sent_within(self, seconds: float) -> bool:
        """Whether a bonus that is not listed yet was sent so recently."""
        return any(age < seconds for _, age in self._on_their_way())

    def doubts(self, leaving: bool) -> Iterator[str]:
        for bonus, age in self._on_their_way():
            if age >= BONUS_SECONDS or (leaving and not bonus.acknowledged):
                yield (
                    f"Prolific does not show the bonus of {format_amount(bonus.amount)} for "
                    f"participant {bonus.participant} (study {bonus.study_id}, submission "
                    f"{bonus.submission_id}). It will not be sent again, since that could pay "
                    "twice. If Prolific's site shows it on none of their submissions half an hour "
                    "after it was sent, pay it there."
                )

    def _on_their_way(self) -> list[tuple[Row, float]]:
        now = self._market.clock.now()
        return [(row, now - row.sent_at) for row in self.open_bonuses() if row.sent_at is not None]

    def _look_for(self, bonus: Row) -> None:
        """Ever less often, since there may be hundreds on their way."""
        now = self._market.clock.now()
        if now >= self._next_look.get(bonus.id, now):
            if self._has_arrived(bonus):
                self._record(bonus, confirmed=True)
            self._next_look[bonus.id] = now + min((now - bonus.sent_at) / 2, LONGEST_LOOK_SECONDS)

    def _has_arrived(self, bonus: Row) -> bool:
        """A submission need not list its bonuses. Then the study's bill must cover all sent."""
        if (times := self._times_listed(bonus)) is not None:
            return bool(times > bonus.equal_before)
        with self._market.reading() as books:
            sent = sum(row.amount for row in books.all(_SENT_BONUSES, study=bonus.study_id))
        return bool(self._api.cost(bonus.study_id).bonuses.paid >= sent)

    def _times_listed(self, bonus: Row) -> int | None:
        listed = self._api.submission(bonus.submission_id).bonus_payments
        return None if listed is None else sum(amount == bonus.amount for amount in listed)

    def _approve(self, study: Row, work: Row, status: str | None) -> None:
        if status in PAID:
            self._settle(work, "approved")
        elif status in (AWAITING, *LEFT):
            try:
                status = self._api.move_submission(work.id, "APPROVE")
            except Refused:
                if self._api.submission(work.id).status not in LEFT:
                    raise
                self._pay_as_bonus(study, work)
            else:
                if status in PAID:  # otherwise the list will tell, or it is approved again
                    self._settle(work, "approved")
        elif status in VACATED:  # the account's owner turned it down by hand
            self._settle(work, "unpaid")

    def _pay_as_bonus(self, study: Row, work: Row) -> None:
        """We use their answers, so they are paid, though the submission cannot be approved."""
        with self._market.writing() as books:
            self._settle(work, "bonus")
            books.insert(
                bonuses, work.id, submission_id=work.id, amount=study.reward, confirmed=False
            )

    def _settle(self, work: Row, outcome: str) -> None:
        same = submissions.c.assignment_id == work.assignment_id  # unless they took another since
        with self._market.writing() as books:
            books.connection.execute(submissions.update().where(same).values(outcome=outcome))

    def _record(self, bonus: Row, **changes: object) -> None:
        with self._market.writing() as books:
            books.update(bonuses, bonus.id, **changes)
