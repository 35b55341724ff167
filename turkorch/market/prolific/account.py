"""Reaching a Prolific account: its address, its token, its workspace and its project."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address

import httpx

from turkorch.errors import InputError
from turkorch.market.books import Books
from turkorch.market.prolific.client import BadToken, ProlificClient, Refused
from turkorch.market.prolific.tables import studies, workspaces

LIVE_API = "https://api.prolific.com/api/v1"
TOKEN_VARIABLE = "PROLIFIC_TOKEN"
URL_VARIABLE = "PROLIFIC_API_URL"
DEFAULT_PROJECT = "turkorch"


@dataclass(frozen=True)
class Service:
    """Prolific itself, or a stand-in on this machine. The token goes nowhere else."""

    api_url: str

    @classmethod
    def at(cls, setting: str | None) -> "Service":
        variable = os.environ.get(URL_VARIABLE)
        try:
            url = httpx.URL(variable or setting or LIVE_API)
            service = cls(str(url).rstrip("/") + "/api/v1" * (url.path == "/"))
            if service.live or (url.scheme in ("http", "https") and is_loopback(url.host)):
                return service
        except httpx.InvalidURL:
            pass
        raise InputError(
            f"{URL_VARIABLE if variable else 'prolific.api_url'}: should be {LIVE_API}, or the "
            "address of a stand-in on loopback, such as http://127.0.0.1:9000/api/v1"
        )

    @property
    def live(self) -> bool:
        return self.api_url == LIVE_API

    def completion_url(self, code: str) -> str:
        site = httpx.URL("https://app.prolific.com" if self.live else self.api_url)
        return str(site.join(f"/submissions/complete?cc={code}"))


@dataclass
class Account:
    api: ProlificClient
    service: Service
    workspace: str
    currency: str
    chosen_project: str | None

    @classmethod
    def open(
        cls, api: ProlificClient, service: Service, workspace: str | None, project: str | None
    ) -> "Account":
        try:
            workspace = workspace or _only_workspace(api)
            return cls(api, service, workspace, api.balance(workspace).currency, project)
        except BadToken as refusal:
            raise InputError(f"{TOKEN_VARIABLE}: {refusal}") from None
        except Refused as refusal:
            raise InputError(f"prolific.workspace: {refusal}") from None

    def bind(self, books: Books) -> None:
        """Once a market has studies, it stays with their workspace."""
        first, here = books.first(workspaces.select()), (self.workspace, self.service.live)
        if first and (first.id, first.live) != here and books.first(studies.select()):
            raise InputError(
                f"prolific: this campaign's studies are in workspace {first.id} on "
                f"{'Prolific itself' if first.live else 'a stand-in'}, and it cannot move. "
                "Restore the settings, or start a campaign in another folder."
            )
        books.connection.execute(workspaces.delete())
        books.insert(workspaces, self.workspace, live=self.service.live)

    @cached_property
    def project(self) -> str:
        """Made only when a study needs it, so that asking for a price creates nothing."""
        if self.chosen_project:
            return self.chosen_project
        ours = [p.id for p in self.api.projects(self.workspace) if p.name == DEFAULT_PROJECT]
        return min(ours, default=None) or self.api.create_project(self.workspace, DEFAULT_PROJECT)


def read_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch("[!-~]+", token):
        raise InputError(f"{TOKEN_VARIABLE}: holds a space or a character that no token has")
    return token or None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _only_workspace(api: ProlificClient) -> str:
    found = api.workspaces()
    if len(found) != 1:
        listed = ", ".join(f'"{each.id}" ({each.name})' for each in found) or "none"
        raise InputError(f"prolific.workspace: say which workspace pays. The account has: {listed}")
    return found[0].id
