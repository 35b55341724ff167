"""Ways in and out: private links, the open link, and its completion code."""

from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from turkorch.errors import InputError
from turkorch.market.site import passes, sessions, web
from turkorch.market.site.sessions import Visit
from turkorch.market.site.state import site_of

_BAD_LINK = "This link is not valid. Check that you have all of it, or ask for a new one."


def routes() -> list[Route]:
    return [
        Route("/", _front),
        Route("/health", _health),
        Route("/join/{ticket}", sessions.with_fields(_join)),
        Route("/open/{key}", _come_in),
        sessions.route("/work/finish", _finish),
    ]


def has_done_their_share(visit: Visit) -> bool:
    link = visit.site.open_link
    if not (visit.person.unverified and link and link.hits):
        return False
    return len(visit.worker.history(link.hits)) + len(visit.worker.in_hand()) >= link.hits


async def _front(request: Request) -> Response:
    sessions.count_stranger(request)
    if site_of(request).cookie in request.cookies:
        return web.go_to("/work")
    return web.message("Welcome", sessions.SIGNED_OUT)


async def _health(request: Request) -> Response:
    return PlainTextResponse(site_of(request).fingerprint)


def _join(request: Request, _query: web.Fields) -> Response:
    person, _ = sessions.redeem(request, request.path_params["ticket"], "link", _BAD_LINK)
    site_of(request).count_worker(person.worker_id)
    return sessions.welcome(request, person)


def _come_in(request: Request) -> Response:
    site = site_of(request)
    sessions.count_stranger(request)
    if not site.open_link or not passes.same_secret(request.url.path, site.open_path):
        raise HTTPException(403, _BAD_LINK)
    if not (given := request.query_params.get("workerId")):
        return web.page("site/open.html")
    try:
        name = passes.clean_name(given)
    except InputError as error:
        raise HTTPException(400, str(error)) from error
    person = passes.admit(site.market, passes.unverified_worker_id(name), "open", name)
    return sessions.welcome(request, person)


def _finish(visit: Visit) -> Response:
    link = visit.site.open_link
    if not (link and visit.person.unverified):
        return web.go_to("/work")
    if not visit.worker.history(1):
        text = "You have submitted no HIT yet, so there is no completion code."
        return web.message("Not finished", text, visitor=visit.person)
    code = link.code or visit.person.completion_code
    if not link.redirect_url:
        return visit.page("finished", code=code)
    url = link.redirect_url.replace("{id}", quote(visit.person.name, safe=""))
    return web.go_to(url.replace("{code}", quote(code, safe="")))
