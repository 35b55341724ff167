"""The `[prolific]` settings."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, StrictBool


def _has_an_id(rule: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(rule.get("filter_id"), str):
        raise ValueError('needs a filter_id, such as {filter_id = "age", selected_range = {...}}')
    return rule


_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
_Filters = Annotated[
    list[Annotated[dict[str, JsonValue], AfterValidator(_has_an_id)]], Field(max_length=50)
]


class ProlificSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workspace: _Id | None = None  # needed only if the account has several
    project: _Id | None = None  # by default, one named "turkorch"
    consent: str | None = Field(default=None, max_length=20_000)
    filters: _Filters = []
    pool_filters: dict[str, _Filters] = {}
    devices: list[Literal["desktop", "tablet", "mobile"]] = []
    content_warning: Literal["sensitive", "explicit"] | None = None
    currency: Literal["USD", "GBP"] = "USD"  # assumed where the workspace is not asked
    check_public_url: StrictBool = True
    api_url: str | None = None
