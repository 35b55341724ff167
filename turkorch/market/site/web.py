"""What every page shares: templates, refusals, protective headers and the limit on bodies."""

import logging
import time
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turkorch.errors import TurkorchError
from turkorch.market import refusals
from turkorch.money import format_amount

MAX_FORM_BYTES = 2**20
MAX_FORM_FIELDS = 5000
ASSETS = files("turkorch.templates") / "site"

Fields = list[tuple[str, str]]

_POLICY = "default-src 'self'; img-src 'self' https: data:; frame-src http: https:; base-uri 'none'"
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": _POLICY + "; frame-ancestors 'none'",
    "referrer-policy": "same-origin",  # addresses hold secrets
    "x-content-type-options": "nosniff",
}
_STATUSES: dict[type[Exception], int] = {
    refusals.InvalidAnswer: 400,
    refusals.Blocked: 403,
    refusals.NotQualified: 403,
    refusals.NotYours: 403,
    refusals.TooLate: 410,
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("turkorch.templates", ""),
    autoescape=True,
    trim_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    amount=format_amount, when=lambda at: time.strftime("%Y-%m-%d %H:%M", time.gmtime(at))
)

log = logging.getLogger(__name__)


def page(template: str, status: int = 200, **context: object) -> HTMLResponse:
    """Render a template, named by its path under templates/."""
    return HTMLResponse(_TEMPLATES.get_template(template).render(context), status)


def message(heading: str, text: str, status: int = 200, **context: object) -> HTMLResponse:
    """A page with one thing to say and nothing to press, so it may show inside any frame."""
    response = page(
        "site/message.html", status, heading=heading, message=text, refused=status >= 400, **context
    )
    response.headers["content-security-policy"] = _POLICY
    return response


def go_to(url: str) -> Response:
    return RedirectResponse(url, 303)


async def form_fields(request: Request) -> Fields:
    """The text fields of a posted form, in order. Uploaded files are dropped."""
    async with request.form(max_fields=MAX_FORM_FIELDS) as form:
        return [(name, value) for name, value in form.multi_items() if isinstance(value, str)]


def web_app(routes: Sequence[BaseRoute]) -> Starlette:
    """These routes, guarded. One refuses a request by raising HTTPException with a sentence."""
    return Starlette(
        routes=[*routes, Mount("/static", StaticFiles(directory=str(ASSETS / "static")))],
        middleware=[Middleware(_Guard)],
        exception_handlers={
            HTTPException: _refuse,
            ClientDisconnect: lambda _request, _error: Response(status_code=400),
            refusals.Refusal: _refuse,
            TurkorchError: _apologise,
        },
    )


async def _refuse(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        error = HTTPException(_STATUSES.get(type(error), 409), str(error))
    visitor = getattr(request.state, "visitor", None)
    response = message("That did not work", error.detail, error.status_code, visitor=visitor)
    response.headers.update(error.headers or {})
    return response


async def _apologise(_request: Request, error: Exception) -> Response:
    log.error("%s", error)
    text = "The site could not reach its records. Reload in a minute; your answers are kept."
    return message("Please try again", text, 503)


class _Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited_receive() -> Message:
            nonlocal received
            event = await receive()
            received += len(event.get("body", b""))
            if received > MAX_FORM_BYTES:
                raise HTTPException(413, f"A form may hold at most {MAX_FORM_BYTES >> 20} MB.")
            return event

        async def protected_send(event: Message) -> None:
            if event["type"] == "http.response.start":
                headers = MutableHeaders(scope=event)
                if "etag" in headers:  # a static file
                    headers["cache-control"] = "max-age=600"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(event)

        await self._app(scope, limited_receive, protected_send)
