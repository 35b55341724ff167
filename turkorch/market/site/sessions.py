"""Knowing who is asking, and that they meant to."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turkorch.market.site import passes, web
from turkorch.market.site.passes import Pass
from turkorch.market.site.state import Site, site_of
from turkorch.market.site.web import Fields
from turkorch.market.worker import Worker

SESSION_SECONDS = 90 * 86_400
SIGNED_OUT = "You are not signed in. Open the link that you were given."
FORGED = "This form did not come from this site, so it was refused. Reload the page and try again."


@dataclass(frozen=True)
class Visit:
    """A signed-in worker's request."""

    request: Request
    site: Site
    person: Pass
    fields: Fields  # of a posted form, or else of the query

    @property
    def worker(self) -> Worker:
        return Worker(self.site.market, self.person.worker_id)

    def get(self, name: str) -> str:
        return dict(self.fields).get(name, "")

    def joined_fields(self) -> dict[str, str]:
        """Several values of one name are joined by a pipe, as on MTurk."""
        values = defaultdict(list)
        for name, value in self.fields:
            values[name].append(value)
        return {name: "|".join(given) for name, given in values.items()}

    def page(self, name: str, **context: object) -> Response:
        with self.site.market.reading() as books:
            context |= {"currency": books.account.currency, "now": books.now}
        return web.page(f"site/{name}.html", 200, visitor=self.person, **context)


def route(
    path: str, view: Callable[[Visit], Response], method: str = "GET", confined_too: bool = False
) -> Route:
    """A page for signed-in workers. Posts must carry the form's token."""

    def respond(request: Request, fields: Fields) -> Response:
        visit = Visit(request, site_of(request), visitor(request), fields)
        visit.site.count_worker(visit.person.worker_id)
        if method == "POST":
            genuine = passes.same_secret(visit.get("token"), visit.person.form_token)
            if not genuine or is_foreign(request):
                raise HTTPException(403, FORGED)
        if visit.person.home and not confined_too:
            return web.go_to(visit.person.home)
        return view(visit)

    return Route(path, with_fields(respond), methods=[method])


def with_fields(
    respond: Callable[[Request, Fields], Response],
) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that reads the form or the query, then leaves the event loop to respond."""

    def read(request: Request, query: Fields) -> Response:
        with site_of(request).market.reading():  # one transaction for the whole page
            return respond(request, query)

    async def endpoint(request: Request) -> Response:
        if request.method == "POST":
            job = partial(respond, request, await web.form_fields(request))
        else:
            job = partial(read, request, request.query_params.multi_items())
        return await asyncio.get_running_loop().run_in_executor(site_of(request).threads, job)

    return endpoint


def visitor(request: Request) -> Pass:
    cookie = request.cookies.get(site_of(request).cookie, "")
    request.state.visitor = person = redeem(request, cookie, "cookie", SIGNED_OUT)[0]
    return person


def redeem(request: Request, ticket: str, purpose: str, if_false: str) -> tuple[Pass, str]:
    """The holder and the subject of a ticket, unless it is false or no longer honoured."""
    site = site_of(request)
    person, subject = passes.redeem(site.market, ticket, purpose)
    if person and not person.revoked and (site.open_link or not person.unverified):
        return person, subject
    site.count("failure", request)
    if person:
        raise HTTPException(403, "Your link has been revoked. Ask the person who sent it to you.")
    raise HTTPException(403, if_false)


def is_foreign(request: Request, *also_ours: str) -> bool:
    """Whether a browser says that another site made this request."""
    site = site_of(request)
    ours = (None, site.address(request), site.public_url, *also_ours)
    return request.headers.get("origin") not in ours


def count_stranger(request: Request) -> None:
    site_of(request).count("stranger", request)


def sign_in(request: Request, worker_id: str, home: str) -> Response:
    """Let in a worker whom a panel vouches for, to do only what is accepted for them."""
    return welcome(request, passes.admit(site_of(request).market, worker_id, "panel", "", home))


def welcome(request: Request, person: Pass) -> Response:
    """The redirect takes the link's secret out of the address bar."""
    site = site_of(request)
    response = web.go_to(person.home or "/work")
    secure = site.address(request).startswith("https:")
    response.set_cookie(
        site.cookie, person.ticket("cookie"), SESSION_SECONDS, secure=secure, httponly=True
    )
    return response
