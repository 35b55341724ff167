"""The settings of `campaign.toml`. Amounts are held in cents."""

import re
from collections import Counter
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    model_validator,
)

from turkorch.campaign.settings.prolific import ProlificSettings
from turkorch.money import Cents, parse_amount
from turkorch.mturk.documents import NOT_IN_XML
from turkorch.mturk.fees import FEE_SCHEDULES, MASTERS_QUALIFICATIONS, FeeSchedule
from turkorch.mturk.records import Requirement

MAX_CLASSES = 200
_SYSTEM_QUALIFICATIONS = {
    "percent_approved": "000000000000000000L0",
    "hits_approved": "00000000000000000040",
    "adult": "00000000000000000060",
    "locale": "00000000000000000071",
}


def _printable(text: str) -> str:
    if NOT_IN_XML.search(text):
        raise ValueError("holds a control character")
    return text


def _distinct(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return names


def _web_address(address: str) -> str:
    url = urlsplit(address)
    if url.scheme not in ("http", "https") or not url.hostname or url.username or url.port == 0:
        raise ValueError("should be an http:// or https:// address, with no password in it")
    return address.rstrip("/")


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_printable)
]
Amount = Annotated[Cents, BeforeValidator(parse_amount), Field(gt=0)]
Address = Annotated[Text, AfterValidator(_web_address)]
Share = Annotated[float, Field(ge=0, le=1)]
Kind = Literal["mock", "team", "prolific", "endpoint", "sandbox", "mturk"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Qualification(Section):
    id: Text
    comparator: Literal[
        "Exists",
        "DoesNotExist",
        "EqualTo",
        "NotEqualTo",
        "GreaterThan",
        "GreaterThanOrEqualTo",
        "LessThan",
        "LessThanOrEqualTo",
        "In",
        "NotIn",
    ] = "Exists"
    values: list[StrictInt] = Field(default=[], max_length=15)
    countries: list[Annotated[str, Field(pattern="^[A-Z]{2}$")]] = Field(default=[], max_length=30)

    @model_validator(mode="after")
    def _has_operands(self) -> Self:
        given = len(self.values) + len(self.countries)
        if "Exist" in self.comparator:
            wanted, fits = "no values", given == 0
        elif self.comparator in ("In", "NotIn"):
            wanted, fits = "values or countries", given > 0
        else:
            wanted, fits = "one value or country", given == 1
        if not fits:
            raise ValueError(f"{self.comparator} takes {wanted}")
        return self

    def requirement(self) -> Requirement:
        requirement = {
            "QualificationTypeId": _SYSTEM_QUALIFICATIONS.get(self.id, self.id),
            "Comparator": self.comparator,
            "IntegerValues": self.values,
            "LocaleValues": [{"Country": country} for country in self.countries],
        }
        return {key: value for key, value in requirement.items() if value}


class Columns(Section):
    id: Text = "id"
    text: Text = "text"
    image: Text = "image"


class HitSettings(Section):
    tasks_per_hit: StrictInt = Field(default=20, ge=1, le=500)
    reward: Amount = 40
    template: Text | None = None
    seconds_per_task: float = Field(default=6, gt=0, le=3600)
    wage_floor: Amount | None = None
    minutes_allowed: float = Field(default=60, ge=0.5, le=7 * 24 * 60)
    lifetime_hours: float = Field(default=7 * 24, ge=0.01, le=90 * 24)
    auto_approve_hours: float = Field(default=72, ge=0, le=30 * 24)
    # A HIT takes ten requirements, and the policy's audience and the exclusions need two.
    qualifications: list[Qualification] = Field(default=[], max_length=4)


class Pool(Section):
    name: Text
    reward: Amount
    qualifications: list[Qualification] = Field(default=[], max_length=4)


class MarketplaceSettings(Section):
    kind: Kind = "mock"
    poll_seconds: float = Field(default=5, gt=0, le=3600)
    patience_minutes: float | None = Field(default=None, gt=0)
    endpoint_url: Address | None = None
    profile: Text | None = None
    fees: Literal["mturk", "none"] | None = None
    calls_per_second: float | None = Field(default=None, ge=0.1)
    lag_seconds: float | None = Field(default=None, ge=0)
    host: Text | None = None
    port: StrictInt | None = Field(default=None, ge=0, le=65535)
    public_url: Address | None = None
    database: Text | None = None

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if self.kind == "endpoint" and not self.endpoint_url:
            raise ValueError('kind = "endpoint" needs endpoint_url')
        if self.kind in ("mturk", "sandbox") and self.endpoint_url:
            raise ValueError(f'endpoint_url needs kind = "endpoint"; {self.kind} has its own')
        return self

    @property
    def fee_name(self) -> str:
        return self.fees or ("none" if self.kind == "team" else "mturk")

    @property
    def fee_schedule(self) -> FeeSchedule:
        return FEE_SCHEDULES[self.fee_name]


class SimulationSettings(Section):
    crowd: Literal["mixed", "spammer-hammer", "confusion", "replay"] = "mixed"
    workers: StrictInt | None = Field(default=None, ge=1, le=100_000)
    q: Share = 0.3
    spammers: Share = 0.2
    skill: float = Field(default=0.75, gt=0, lt=1)
    confusions: list[list[list[Share]]] = []
    prior: list[Share] | None = None
    truth: Text | None = None
    answers: Text | None = None

    @model_validator(mode="after")
    def _describes_its_crowd(self) -> Self:
        if (self.crowd == "replay") != (self.answers is not None):
            raise ValueError('crowd = "replay" and answers go together')
        if (self.crowd == "confusion") != bool(self.confusions):
            raise ValueError('crowd = "confusion" and confusions go together')
        for key, crowd in (("q", "spammer-hammer"), ("skill", "mixed")):
            if key in self.model_fields_set and self.crowd != crowd:
                raise ValueError(f'{key} needs crowd = "{crowd}"')
        return self


class Settings(Section):
    title: Text = Field(default="Choose a label for each item", max_length=128)
    question: Text = Field(max_length=2000)
    instructions: Annotated[str, AfterValidator(_printable)] = ""
    labels: Annotated[list[Text], AfterValidator(_distinct)] = Field(
        min_length=2, max_length=MAX_CLASSES
    )
    tasks: Text = "tasks.csv"
    gold: Text | None = None
    answers: Text | None = None
    target_error: float = Field(default=0.05, gt=0, lt=0.5)
    prove: StrictBool = False
    budget: Amount
    policy: Literal["targeted", "doubling", "fixed"] = "targeted"
    method: Literal["auto", "majority", "spectral", "dawid-skene", "robust"] = "auto"
    seed: StrictInt = Field(default=1, ge=0, lt=2**63)
    redundancy: StrictInt = Field(default=5, ge=1, le=200)
    graphs: StrictInt = Field(default=1, ge=1, le=50)
    max_worker_share: float = Field(default=0.1, gt=0, le=1)
    exclude_workers: list[Text] = []
    pause_after_pilot: StrictBool = False
    columns: Columns = Columns()
    hit: HitSettings = HitSettings()
    pools: list[Pool] = Field(default=[], max_length=10)
    marketplace: MarketplaceSettings = MarketplaceSettings()
    simulation: SimulationSettings = SimulationSettings()
    prolific: ProlificSettings = ProlificSettings()

    def worker_id(self, given: str) -> str:
        """The marketplace's id for a worker, who on Prolific may be named by Prolific's own."""
        if self.marketplace.kind != "prolific":
            return given
        from turkorch.market.prolific.people import worker_id

        return worker_id(given) if re.fullmatch("[0-9a-f]{24}", given) else given

    @property
    def excluded(self) -> list[str]:
        return sorted(map(self.worker_id, self.exclude_workers))

    @property
    def worker_pools(self) -> list[Pool]:
        """The pools to buy from; without any, everyone at the HIT's reward."""
        everyone = Pool.model_construct(name="everyone", reward=self.hit.reward, qualifications=[])
        return self.pools or [everyone]

    @property
    def own_qualifications(self) -> set[str]:
        """The ids that are named here, other than those built into the marketplace."""
        named = {
            q.id
            for pool in self.worker_pools
            for q in self.hit.qualifications + pool.qualifications
        }
        system = {*_SYSTEM_QUALIFICATIONS, *_SYSTEM_QUALIFICATIONS.values()}
        return named - system - set(MASTERS_QUALIFICATIONS)

    def requirements(self, pool: int) -> list[Requirement]:
        wanted = self.hit.qualifications + self.worker_pools[pool].qualifications
        return [qualification.requirement() for qualification in wanted]
