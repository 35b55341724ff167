"""Asking for a qualification, and taking its test."""

from starlette.responses import Response
from starlette.routing import Route

from turkorch.market.site import web
from turkorch.market.site.sessions import Visit, route

_ANSWER = "answer:"  # keeps a test's field names apart from the form's token


def routes() -> list[Route]:
    return [
        route("/work/qualifications", _requestable),
        route("/work/qualifications/{id}", _request, "POST"),
        route("/work/qualifications/{id}/test", _hand_in, "POST"),
    ]


def _requestable(visit: Visit) -> Response:
    return visit.page("qualifications", qualifications=visit.worker.requestable())


def _request(visit: Visit) -> Response:
    if exam := visit.worker.request_qualification(visit.request.path_params["id"]):
        return visit.page("exam", exam=exam, prefix=_ANSWER, url=visit.request.url.path + "/test")
    return web.go_to("/work?after=requested")


def _hand_in(visit: Visit) -> Response:
    answers = {
        name.removeprefix(_ANSWER): value
        for name, value in visit.joined_fields().items()
        if name.startswith(_ANSWER)
    }
    visit.worker.hand_in_test(visit.request.path_params["id"], answers)
    return web.go_to("/work?after=requested")
