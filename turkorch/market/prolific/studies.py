"""One study on Prolific: created once, and kept at the places and audience that its HITs need.

Prolific has no request tokens. So each step reads what is there and asks for an absolute state,
and a step that is repeated after a lost reply or a kill changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from turkorch.market.market import Market
from turkorch.market.prolific import tables
from turkorch.market.prolific.account import Account
from turkorch.market.prolific.attendance import AWAITING, LIVE, Attendance
from turkorch.market.prolific.client import NotSent, ProlificError, Refused, Study, Unavailable
from turkorch.market.prolific.demand import Audience, Demand
from turkorch.market.prolific.listing import Listing, internal_name, submissions_config
from turkorch.market.prolific.prices import Prices
from turkorch.money import format_amount

# How long a new draft must be absent from the project's list before it is asked for again.
DOUBT_SECONDS = 10
_CLOSED = (AWAITING, "COMPLETED")


class CannotRecruit(ProlificError):
    """Only the account's owner can put this right."""


class ShortOfFunds(CannotRecruit):
    pass


@contextmanager
def _needing_the_owner() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise CannotRecruit(f"{refusal} Check the account and the [prolific] settings.") from None


class Recruitment:
    def __init__(self, market: Market, account: Account, prices: Prices, key: str) -> None:
        self._market, self._account, self._prices = market, account, prices
        self._api = account.api
        with market.reading() as books:
            self.row = books.one(tables.studies, key)
        self.state: Study | None = None
        self.attendance = self._attend()
        self._members: frozenset[str] | None = None  # None where Prolific must be asked
        self._at_once: int | None = 0  # no limit is None; 0 is unknown

    @property
    def active(self) -> bool:
        """It recruits, or may for all that is known."""
        quiet = ("UNPUBLISHED", "PAUSED", *_CLOSED)
        return bool(self.row.remote_id) and not (self.state and self.state.status in quiet)

    @property
    def busy(self) -> bool:
        """It may yet bring answers."""
        return self.active or bool(self.attendance and self.attendance.count(*LIVE))

    def create(self, listing: Listing, demand: Demand, audience: Audience, places: int) -> None:
        with _needing_the_owner():
            project, group = self._account.project, self._group()
        self._set_members(audience)
        if self.row.requested_at is not None:
            if found := self._api.studies_named(project, internal_name(self.row)):
                return self._adopt(self._api.study(found[-1]))
            if self._market.clock.now() < self.row.requested_at + DOUBT_SECONDS:
                return None
        kind = "allowlist" if audience.only else "blocklist"
        filters = [{"filter_id": f"participant_group_{kind}", "selected_values": [group]}]
        with self._market.reading() as books:
            draft = listing.draft(self.row, demand.terms, filters + demand.filters(books))
        with _needing_the_owner():
            return self._request(draft | {"project": project, "total_available_places": places})

    def read(self) -> None:
        if self.attendance:
            self.state = None
            self.state = self._api.study(self.row.remote_id)
            self.attendance.refresh()

    def pause(self) -> None:
        if self.state and self.state.status == "ACTIVE":
            self._move("PAUSE")

    def stop(self) -> None:
        """Prolific then frees the money that it holds for unused places."""
        if self.state and self.state.status in ("ACTIVE", "PAUSED"):
            self._move("STOP")

    def delete_drafts(self) -> None:
        """One that a lost reply left behind costs nothing, but might be published by mistake."""
        if self.row.requested_at is not None:
            for study in self._api.studies_named(self._account.project, internal_name(self.row)):
                if study != self.row.remote_id and self._api.study(study).status == "UNPUBLISHED":
                    self._api.delete_draft(study)

    def offer(self, audience: Audience, wanted: int) -> None:
        """Let exactly this many more people in, from this audience."""
        assert self.state and self.attendance
        self._set_members(audience)
        target = self.attendance.taken + wanted
        if self.state.status == "UNPUBLISHED":
            self._require_funds(target)
            if self.state.places != target:
                self._set_places(target)
            with _needing_the_owner():
                self._move("PUBLISH")
            return
        # Places cannot be taken away. Spare ones are kept empty by a limit on people at work.
        at_once = self.attendance.working + self.attendance.arriving + wanted
        self._limit(at_once if self.state.places > target else None)
        if self.state.places < target:
            self._raise_places(self.state, target)
        if self.state.status == "PAUSED":
            self._move("START")
        elif self.state.status in _CLOSED:
            self._reopen(at_once)

    def _request(self, draft: dict[str, Any]) -> None:
        """`requested_at` stays set only if some request may have left a draft behind."""
        earlier, clock = self.row.requested_at, self._market.clock
        self._record(requested_at=clock.now())
        try:
            created = self._api.create_study(**draft)
        except (Refused, NotSent):
            self._record(requested_at=earlier)
            raise
        except Unavailable:
            self._record(requested_at=clock.now())  # Prolific may be at it still, after a time-out
            raise
        self._adopt(created, requested_at=earlier)

    def _reopen(self, at_once: int) -> None:
        """A full study that lost a submission can be started. A stopped one needs a new place."""
        assert self.state and self.attendance
        closed = self.state
        if self.attendance.taken < closed.places:
            try:
                self._move("START")
            except Refused:
                self._limit(at_once)
                self._raise_places(closed, closed.places + 1)

    def _raise_places(self, before: Study, total: int) -> None:
        assert self.attendance
        funded = self.attendance.taken if before.status in _CLOSED else before.places
        self._require_funds(total - funded)
        try:
            self._set_places(total)
        except Refused as refusal:
            after = self._api.study(before.id)
            # Prolific's API reference lets a stopped study reopen, but its help centre does not.
            if refusal.status == 400 and after.status in _CLOSED and after.places < total:
                self._record(demand=None)
            raise

    def _require_funds(self, places: int) -> None:
        cost = self._prices.places(self.row.reward, places)
        available = int(self._api.balance(self._account.workspace).available)
        if cost > available:
            raise ShortOfFunds(
                f"{places:,} more places on Prolific cost {format_amount(cost)} "
                f"{self._account.currency}, and the workspace's available balance is "
                f"{format_amount(available)}. Add funds on Prolific, and the campaign can go on."
            )

    def _group(self) -> str:
        if not self.row.group_id:
            name, workspace = internal_name(self.row), self._account.workspace
            found = [group.id for group in self._api.groups(workspace) if group.name == name]
            self._record(group_id=found[0] if found else self._api.create_group(workspace, name))
        return str(self.row.group_id)

    def _set_members(self, audience: Audience) -> None:
        group, known, self._members = self.row.group_id, self._members, None
        members = self._api.members(group) if known is None else known
        new = audience.people - members
        gone = members - audience.people
        self._api.change_members(group, sorted(new - audience.unseen), sorted(gone))
        for person in sorted(new & audience.unseen):
            with suppress(Refused):  # a mistyped id must not hold up the others
                self._api.change_members(group, [person], [])
        self._members = audience.people

    def _limit(self, at_once: int | None) -> None:
        if at_once != self._at_once:
            self._at_once = 0
            with suppress(Refused):  # pausing alone still keeps most people out
                self._api.configure_submissions(self.row.remote_id, submissions_config(at_once))
            self._at_once = at_once

    def _move(self, action: str) -> None:
        """A refusal is no trouble if the study has moved by itself since it was read."""
        before, self.state = self.state, None  # unknown, if no reply comes
        try:
            self.state = self._api.move_study(self.row.remote_id, action)
        except Refused:
            self.state = self._api.study(self.row.remote_id)
            if before and before.status == self.state.status:
                raise

    def _set_places(self, total: int) -> None:
        self.state = None
        self.state = self._api.set_places(self.row.remote_id, total)

    def _adopt(self, study: Study, **changes: object) -> None:
        self._record(remote_id=study.id, **changes)
        self.state, self.attendance, self._at_once = study, self._attend(), None

    def _attend(self) -> Attendance | None:
        study = self.row.remote_id
        return Attendance(self._market, self._api, study) if study else None

    def _record(self, **changes: object) -> None:
        with self._market.writing() as books:
            books.update(tables.studies, self.row.id, **changes)
            self.row = books.one(tables.studies, self.row.id)
