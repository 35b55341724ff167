"""The `[prolific]` settings."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class ProlificSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workspace: _Id | None = None  # needed only if the account has several
    project: _Id | None = None  # by default, one named "turkorch"
    consent: str | None = Field(None, max_length=20_000)
    filters: list[dict[str, Any]] = Field([], max_length=50)
    devices: list[Literal["desktop", "tablet", "mobile"]] = []
    content_warning: Literal["sensitive", "explicit"] | None = None
    api_url: str | None = None
