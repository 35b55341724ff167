"""A worker's pages: find work, preview it, accept it, return it, and see the earnings."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlencode

from starlette.responses import Response
from starlette.routing import Route

from turkorch.market import refusals
from turkorch.market.rules.finding import Offer
from turkorch.market.site import entry, web
from turkorch.market.site.questions import frame_of
from turkorch.market.site.sessions import Visit, route

_NOTICES = {
    "submitted": "Thank you. Your answers are saved.",
    "returned": "You returned the HIT.",
    "requested": "Your request is sent. The result shows under Earnings, among your messages.",
    "taken": "Someone else took that HIT first.",
}
_GONE = (refusals.NoWorkLeft, refusals.AlreadyWorked, refusals.HITDoesNotExist)
_BARRED = (refusals.NotQualified, refusals.Blocked)


def routes() -> list[Route]:
    return [
        route("/work/next", _next),
        route("/work/accept", _accept, "POST"),
        route("/work/assignments/{id}", _assignment, confined_too=True),
        route("/work/assignments/{id}/return", _give_back, "POST", confined_too=True),
        route("/work", _available),
        route("/work/earnings", _earnings),
    ]


def _available(visit: Visit) -> Response:
    in_hand = visit.worker.in_hand()
    offers = [] if entry.has_done_their_share(visit) else _merged(visit.worker.available())
    idle = not in_hand and not any(offer.qualified for offer in offers)
    if idle and visit.person.unverified and visit.worker.history(1):
        return web.go_to("/work/finish")
    requestable = visit.worker.requestable()
    return _page(visit, "work", offers=offers, in_hand=in_hand, idle=idle, requestable=requestable)


def _next(visit: Visit) -> Response:
    """Preview the next HIT of a group, or else of any other that the worker may take."""
    if not entry.has_done_their_share(visit):
        with suppress(*_GONE, *_BARRED):
            return _preview(visit, visit.get("group"))
        for offer in visit.worker.available():
            if offer.qualified:
                with suppress(refusals.NoWorkLeft):
                    return _preview(visit, offer.hit_type_id)
    return _onward("/work", after=visit.get("after"))


def _preview(visit: Visit, group: str) -> Response:
    hit = visit.worker.preview_next(group)
    return _page(visit, "preview", hit=hit, frame=frame_of(visit, hit))


def _accept(visit: Visit) -> Response:
    """Take the previewed HIT, or another on the same terms. A second click takes no second one."""
    worker, group = visit.worker, visit.get("group")
    with visit.site.market.writing():
        work = next((held for held in worker.in_hand() if held.hit_type_id == group), None)
        if not work and not entry.has_done_their_share(visit):
            # Someone who skips previews did not choose this group, so they just move on.
            gone = (*_GONE, *_BARRED) if visit.get("after") else _GONE
            if visit.get("hit"):
                with suppress(*gone):
                    work = worker.accept(visit.get("hit"))
            with suppress(*gone):
                work = work or worker.accept_next(group)
    if not work:
        return _onward("/work/next", after=visit.get("after") or "taken")
    return _onward(f"/work/assignments/{work.assignment_id}", after=visit.get("after"))


def _assignment(visit: Visit) -> Response:
    try:
        work = visit.worker.work(visit.request.path_params["id"])
    except refusals.AlreadySubmitted:
        return _onward("/work/next", after="submitted")
    except (refusals.TooLate, refusals.Returned):
        if visit.person.home:
            return web.go_to(visit.person.home)
        raise
    frame = frame_of(visit, work)
    return _page(visit, "assignment", hit=work, frame=frame, draft=work.assignment_id)


def _give_back(visit: Visit) -> Response:
    with suppress(refusals.Returned, refusals.TooLate):
        visit.worker.give_back(visit.request.path_params["id"])
    return _onward("/work", after="returned")


def _earnings(visit: Visit) -> Response:
    worker = visit.worker
    history, messages = worker.history(), worker.messages()
    return _page(visit, "earnings", totals=worker.earnings(), history=history, messages=messages)


def _merged(offers: list[Offer]) -> list[Offer]:
    """Groups that differ only in who may take them look like one to a worker."""
    merged: dict[Offer, Offer] = {}
    for offer in sorted(offers, key=lambda offer: not offer.qualified):
        look = replace(offer, hit_type_id="", hits=0, qualified=True)
        if look not in merged:
            merged[look] = offer
        elif merged[look].qualified == offer.qualified:
            merged[look] = replace(merged[look], hits=merged[look].hits + offer.hits)
    return list(merged.values())


def _page(visit: Visit, name: str, **context: object) -> Response:
    return visit.page(name, notice=_NOTICES.get(visit.get("after")), **context)


def _onward(path: str, after: str) -> Response:
    return web.go_to(f"{path}?{urlencode({'after': after})}" if after in _NOTICES else path)
