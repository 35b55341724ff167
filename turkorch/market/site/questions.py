"""What goes on inside the frame: the question, its images, and `externalSubmit`.

A sandboxed or foreign page sends no cookie, so its addresses carry a ticket for one assignment.
"""

from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turkorch.market import refusals
from turkorch.market.site import frames, passes, sessions, web
from turkorch.market.site.frames import SUBMIT_PATH, Frame
from turkorch.market.site.sessions import Visit
from turkorch.market.site.state import site_of
from turkorch.market.site.web import Fields
from turkorch.market.worker import Preview, Work

NOT_ACCEPTED = "ASSIGNMENT_ID_NOT_AVAILABLE"

_NOT_YOURS = "This assignment is not yours."


def routes() -> list[Route]:
    return [
        Route("/frame/{ticket}", sessions.with_fields(_question)),
        # Pages join turkSubmitTo and the path with one slash or with two.
        Route("/submit/{ticket}/{rest:path}", sessions.with_fields(_submit), methods=["POST"]),
        Route(f"/{SUBMIT_PATH}", sessions.with_fields(_submit_without_ticket), methods=["POST"]),
        Route("/media/{name}", _image),
    ]


def frame_of(visit: Visit, hit: Preview) -> Frame:
    address = visit.site.address(visit.request)
    parameters = {"assignmentId": NOT_ACCEPTED, "hitId": hit.hit_id}
    if isinstance(hit, Work):
        ticket = visit.person.ticket("assignment", hit.assignment_id)
        parameters |= {
            "assignmentId": hit.assignment_id,
            "workerId": visit.person.worker_id,
            "turkSubmitTo": f"{address}/submit/{ticket}/",
        }
    else:
        ticket = visit.person.ticket("preview", hit.hit_id)
    if hit.question.kind == "external":
        return frames.external_frame(hit.question.content, parameters, address)
    return Frame(f"/frame/{ticket}?{urlencode(parameters)}")


def _question(request: Request, query: Fields) -> Response:
    previewing = ("assignmentId", NOT_ACCEPTED) in query
    visit, subject = _ticketed(request, query, "preview" if previewing else "assignment")
    visit.site.count_worker(visit.person.worker_id)
    try:
        hit = visit.worker.preview(subject) if previewing else visit.worker.work(subject)
    except refusals.NoWorkLeft:
        return web.message("Just taken", "Someone took this HIT. Accept gives you the next.")
    if hit.question.kind == "external":
        raise HTTPException(404, "This HIT's page is on another site.")
    submit_to = "/" if previewing else f"/submit/{request.path_params['ticket']}/"
    return frames.isolated_page(hit.question.content, submit_to)


def _submit(request: Request, fields: Fields) -> Response:
    visit, assignment_id = _ticketed(request, fields, "assignment")
    if visit.get("assignmentId") not in ("", assignment_id):
        raise refusals.NotYours(_NOT_YOURS)
    # Only an ExternalQuestion has any business posting from another site.
    foreign = sessions.is_foreign(request, "null")
    if foreign and visit.worker.work(assignment_id).question.kind != "external":
        raise HTTPException(403, sessions.FORGED)
    return _record(visit, assignment_id)


def _submit_without_ticket(request: Request, fields: Fields) -> Response:
    """For pages that keep only the host of turkSubmitTo, and for programs with the cookie."""
    assignment_id = dict(fields).get("assignmentId", "")
    if assignment_id in ("", NOT_ACCEPTED):
        raise HTTPException(400, "This form names no assignment. Accept the HIT, then submit it.")
    site = site_of(request)
    if site.cookie not in request.cookies or sessions.is_foreign(request):
        # If this reply shows in the assignment's own frame, the page around it submits the form.
        sessions.count_stranger(request)
        text = "A form is accepted only from the page of your own assignment."
        return web.message("Not submitted yet", text, 403, signal={"relay": fields})
    return _record(Visit(request, site, sessions.visitor(request), fields), assignment_id)


def _record(visit: Visit, assignment_id: str) -> Response:
    try:
        visit.worker.submit(assignment_id, visit.joined_fields())
    except refusals.Refusal as refusal:
        visit.site.count_worker(visit.person.worker_id)
        if visit.person.home and isinstance(refusal, refusals.TooLate):
            return web.message("Too late", str(refusal), 410, signal={"finished": True})
        raise
    visit.site.note_submission(visit.person.worker_id)
    return frames.receipt()


def _ticketed(request: Request, fields: Fields, purpose: str) -> tuple[Visit, str]:
    site = site_of(request)
    person, subject = sessions.redeem(request, request.path_params["ticket"], purpose, _NOT_YOURS)
    cookie = request.cookies.get(site.cookie)
    if cookie and not passes.same_secret(cookie, person.ticket("cookie")):
        raise refusals.NotYours(_NOT_YOURS)
    return Visit(request, site, person, fields), subject


def _image(request: Request) -> Response:
    site = site_of(request)
    site.count("image", request)
    if found := site.market.media(request.path_params["name"]):
        content_type, content = found
        return frames.image(content, content_type)
    site.count("failure", request)
    raise HTTPException(404, "There is no such image.")
