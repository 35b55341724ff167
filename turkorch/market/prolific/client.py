"""Prolific's API. Its field names and its three units of money stop here.

Rewards and costs travel in cents, and bonuses in whole currency units. The reward in a list of
submissions is in hundredths of a cent, and is never read.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import count
from typing import Any, TypeVar

import httpx
import tenacity
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from turkorch.clock import Clock
from turkorch.errors import TurkorchError
from turkorch.money import Cents, format_amount

PAGE_SIZE = 100
DEFAULT_PAGE_SIZE = 20
ATTEMPTS = 5
TIMEOUT_SECONDS = 20

_Model = TypeVar("_Model", bound=BaseModel)
_Query = dict[str, str | int]


class ProlificError(TurkorchError):
    pass


class Refused(ProlificError):
    """Prolific said no, and did nothing."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BadToken(ProlificError):
    """Prolific does not know the token, and did nothing."""


class Unavailable(ProlificError):
    """No usable reply came. The call may have taken effect all the same."""


class NotSent(Unavailable):
    """No connection was made, so the call had no effect."""


class Named(BaseModel):
    id: str
    name: str | None = Field(None, validation_alias=AliasChoices("internal_name", "title", "name"))


class Study(BaseModel):
    id: str
    status: str
    places: int = Field(validation_alias="total_available_places")


class Submission(BaseModel):
    """Lists and single submissions name the same things differently."""

    id: str
    status: str
    participant: str = Field(validation_alias=AliasChoices("participant", "participant_id"))
    study_id: str | None = None
    return_requested: str | bool | None = None
    bonus_payments: list[Decimal] | None = None


class Balance(BaseModel):
    currency: str = Field(validation_alias="currency_code")
    available: Decimal = Field(validation_alias="available_balance")


class Charges(BaseModel):
    paid: Decimal = Field(Decimal(0), validation_alias=AliasPath("rewards", "amount"))
    fees: Decimal = Field(Decimal(0), validation_alias=AliasPath("fees", "amount"))
    tax: Decimal = Field(Decimal(0), validation_alias=AliasPath("tax", "amount"))

    @property
    def total(self) -> Decimal:
        return self.paid + self.fees + self.tax


class StudyCost(BaseModel):
    rewards: Charges = Charges()
    bonuses: Charges = Charges()


class _Quote(BaseModel):
    total_cost: Decimal


class _Member(BaseModel):
    participant_id: str


class _Page(BaseModel):
    results: list[dict[str, Any]]
    links: dict[str, Any] | None = Field(None, validation_alias="_links")
    total: int | None = Field(None, validation_alias=AliasPath("meta", "count"))

    @property
    def may_go_on(self) -> bool:
        """Only `results` is promised, and a page may be shorter than was asked for."""
        if self.links and "next" in self.links:
            following = self.links["next"]
            return bool(following.get("href") if isinstance(following, dict) else following)
        if self.total is not None:
            return len(self.results) < self.total
        return len(self.results) >= DEFAULT_PAGE_SIZE


class ProlificClient:
    """Calls that are safe to repeat are retried. The others are sent once."""

    def __init__(self, url: str, token: str, clock: Clock) -> None:
        self._token = token
        secure = url.startswith("https:")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Token {token}"},
            timeout=TIMEOUT_SECONDS,
            trust_env=secure,  # a proxy must not be handed the token in the clear
        )
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_random_exponential(multiplier=0.25),
            sleep=clock.sleep,
            reraise=True,
        )

    def close(self) -> None:
        self._http.close()

    def workspaces(self) -> list[Named]:
        return self._list(Named, "workspaces/", limit=200)

    def projects(self, workspace: str) -> list[Named]:
        return self._list(Named, f"workspaces/{workspace}/projects/", limit=200)

    def create_project(self, workspace: str, title: str) -> str:
        return _read(Named, self._once("POST", f"workspaces/{workspace}/projects/", title=title)).id

    def balance(self, workspace: str) -> Balance:
        return _read(Balance, self._get(f"workspaces/{workspace}/balance/"))

    def price(self, reward: Cents, places: int) -> Decimal:
        """What these places cost in cents, with fees and VAT."""
        reply = self._call(
            "POST", "study-cost-calculator/", reward=reward, total_available_places=places
        )
        return _read(_Quote, reply).total_cost

    def groups(self, workspace: str) -> list[Named]:
        return self._list(Named, "participant-groups/", workspace_id=workspace)

    def create_group(self, workspace: str, name: str) -> str:
        reply = self._once("POST", "participant-groups/", workspace_id=workspace, name=name)
        return _read(Named, reply).id

    def members(self, group: str) -> set[str]:
        listed = self._list(_Member, f"participant-groups/{group}/participants/")
        return {member.participant_id for member in listed}

    def change_members(self, group: str, add: Sequence[str], remove: Sequence[str]) -> None:
        for method, people in (("POST", add), ("DELETE", remove)):
            if people:
                self._call(
                    method, f"participant-groups/{group}/participants/", participant_ids=people
                )

    def studies_named(self, project: str, internal_name: str) -> list[str]:
        """Their ids, newest first."""
        listed = self._pages(Named, f"projects/{project}/studies/", 1, ordering="-date_created")
        return [study.id for study in listed if study.name == internal_name]

    def create_study(self, **fields: Any) -> Study:
        return _read(Study, self._once("POST", "studies/", **fields))

    def study(self, study: str) -> Study:
        return _read(Study, self._get(f"studies/{study}/"))

    def delete_draft(self, study: str) -> None:
        self._call("DELETE", f"studies/{study}/")

    def move_study(self, study: str, action: str) -> Study:
        return _read(Study, self._once("POST", f"studies/{study}/transition/", action=action))

    def set_places(self, study: str, total: int) -> Study:
        return _read(Study, self._once("PATCH", f"studies/{study}/", total_available_places=total))

    def configure_submissions(self, study: str, config: dict[str, int]) -> None:
        self._call("PATCH", f"studies/{study}/", submissions_config=config)

    def cost(self, study: str) -> StudyCost:
        return _read(StudyCost, self._get(f"studies/{study}/cost/"))

    def submissions(self, study: str, first_page: int = 1) -> list[Submission]:
        return self._pages(
            Submission, "submissions/", first_page, study=study, ordering="started_at"
        )

    def submission(self, submission: str) -> Submission:
        return _read(Submission, self._get(f"submissions/{submission}/"))

    def move_submission(self, submission: str, action: str, **fields: str) -> str | None:
        """Its status afterwards, if the reply tells."""
        reply = self._call("POST", f"submissions/{submission}/transition/", action=action, **fields)
        return reply.get("status") if isinstance(reply, dict) else None

    def request_return(self, submission: str, reason: str) -> None:
        path = f"submissions/{submission}/request-return/"
        self._once("POST", path, request_return_reasons=[reason])

    def set_up_bonus(self, study: str, submission: str, amount: Cents) -> str:
        """Pays nothing yet, so a repeat only leaves an unpaid batch behind."""
        line = f"{submission},{format_amount(amount)}"
        reply = self._call("POST", "submissions/bonus-payments/", study_id=study, csv_bonuses=line)
        return _read(Named, reply).id

    def pay_bonus(self, batch: str) -> None:
        """Pays each time that it is called."""
        self._once("POST", f"bulk-bonus-payments/{batch}/pay/")

    def _list(self, model: type[_Model], path: str, **query: str | int) -> list[_Model]:
        """For lists that go on from an offset, if they are paged at all."""
        rows = self._rows(path, lambda _, seen: query | {"offset": seen} if seen else query)
        return [_read(model, row) for row in rows]

    def _pages(self, model: type[_Model], path: str, first: int, **query: str) -> list[_Model]:
        """For lists with numbered pages."""
        rows = self._rows(
            path, lambda read, _: {"page": first + read, "page_size": PAGE_SIZE, **query}
        )
        return [_read(model, row) for row in rows]

    def _rows(
        self, path: str, query_after: Callable[[int, int], _Query]
    ) -> Iterator[dict[str, Any]]:
        """`query_after` asks for what follows so many pages, with so many rows."""
        seen: set[str | None] = set()
        for pages_read in count():
            query = query_after(pages_read, len(seen))
            try:
                page = _read(_Page, self._get(path, **query))
            except Refused as refusal:
                if refusal.status == httpx.codes.NOT_FOUND and (seen or query.get("page", 1) != 1):
                    return  # past the end
                raise
            rows = {row.get("id", row.get("participant_id")): row for row in page.results}
            fresh = [row for key, row in rows.items() if key not in seen]
            seen.update(rows)
            yield from fresh
            if not (fresh and page.may_go_on):
                return

    def _get(self, path: str, **query: str | int) -> Any:
        return self._retrying.copy()(self._once, "GET", str(httpx.URL(path, params=query)))

    def _call(self, method: str, path: str, /, **body: Any) -> Any:
        return self._retrying.copy()(self._once, method, path, **body)

    def _once(self, method: str, path: str, /, **body: Any) -> Any:
        call = f"{method} {path.partition('?')[0]}"
        try:
            response = self._http.request(method, path, json=body or None)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotSent(f"Cannot reach Prolific at {self._http.base_url}: {error}") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"Prolific did not answer {call}: {type(error).__name__}") from None
        reply = None
        with suppress(ValueError):
            reply = response.json()
        if response.is_success:
            return reply
        status = response.status_code
        reason = _reason(reply).replace(self._token, "<token>")[:400]
        if status == httpx.codes.UNAUTHORIZED:
            raise BadToken(f"Prolific refused the token: {reason}")
        if response.is_client_error and status not in (408, 429):
            raise Refused(status, f"Prolific refused {call} ({status}): {reason}")
        raise Unavailable(f"Prolific could not serve {call} ({status}): {reason}")


def _read(model: type[_Model], reply: Any) -> _Model:
    try:
        return model.model_validate(reply)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its body"
        raise Unavailable(f"Prolific's reply is not as documented: see {where}") from None


def _reason(reply: Any) -> str:
    error = reply.get("error", reply) if isinstance(reply, dict) else reply
    if isinstance(error, dict):
        error = error.get("detail") or error.get("title") or error.get("message")
    return str(error or "no reason given")
