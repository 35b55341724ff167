"""The pages around a participant's assignment: consent before it, and the way back after it."""

from collections.abc import Mapping

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turkorch.market.prolific.bridge import Bridge
from turkorch.market.prolific.client import ProlificError
from turkorch.market.prolific.door import Arrival, Door, NotAdmitted
from turkorch.market.prolific.listing import ENTRY_PATH
from turkorch.market.site import sessions, web
from turkorch.market.site.state import site_of

HOME = "/prolific/next"
_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


class Pages:
    def __init__(self, bridge: Bridge) -> None:
        self._door = Door(bridge)
        self._listing, self._account = bridge.recruiter.listing, bridge.account

    def routes(self) -> list[Route]:
        """These wait for Prolific, so they use neither the site's threads nor its transaction."""
        return [
            Route(ENTRY_PATH, self._arrive),
            Route(ENTRY_PATH, self._reply, methods=["POST"]),
            Route(HOME, self._next),
        ]

    def _arrive(self, request: Request) -> Response:
        return self._enter(request, request.query_params, agreed=None)

    async def _reply(self, request: Request) -> Response:
        if sessions.is_foreign(request):
            raise HTTPException(403, sessions.FORGED)
        fields = dict(await web.form_fields(request))
        return await run_in_threadpool(self._enter, request, fields, fields.get("consent") == "yes")

    def _enter(self, request: Request, fields: Mapping[str, str], agreed: bool | None) -> Response:
        sessions.count_stranger(request)
        arrival = self._verified(request, fields)
        if not self._door.work_of(arrival):
            if agreed is False:
                return web.page("prolific/declined.html")
            if not self._door.has_work_for(arrival):
                return self._no_work(arrival)
            if agreed is None:
                return self._consent(arrival, again=False)
        if not self._door.admit(arrival):
            return self._no_work(arrival)
        return sessions.sign_in(request, arrival.worker_id, HOME)

    def _next(self, request: Request) -> Response:
        worker = sessions.visitor(request).worker_id
        site_of(request).count_worker(worker)
        arrival = self._door.latest(worker)
        if not arrival:
            raise HTTPException(403, "Please open the study from Prolific.")
        work = self._door.work_of(arrival)
        if not work:
            return self._consent(arrival, again=True)
        if work.status == "Accepted":
            return web.go_to(f"/work/assignments/{work.assignment_id}")
        return web.go_to(self._account.service.completion_url(self._door.completion_code(arrival)))

    def _verified(self, request: Request, fields: Mapping[str, str]) -> Arrival:
        try:
            return self._door.verify(*(fields.get(name, "") for name in _PARAMETERS))
        except NotAdmitted as refusal:
            site_of(request).count("failure", request)
            raise HTTPException(403, str(refusal)) from None
        except ProlificError:
            text = "Prolific could not confirm your place just now. Please reload in a moment."
            raise HTTPException(503, text, {"retry-after": "5"}) from None

    def _consent(self, arrival: Arrival, again: bool) -> Response:
        ids = (arrival.participant, arrival.study.row.remote_id, arrival.submission)
        return web.page(
            "prolific/consent.html",
            action=ENTRY_PATH,
            ids=dict(zip(_PARAMETERS, ids, strict=True)),
            listing=self._listing,
            reward=arrival.study.row.reward,
            currency=self._account.currency,
            again=again,
        )

    def _no_work(self, arrival: Arrival) -> Response:
        link = self._account.service.completion_url(self._door.no_work_code(arrival))
        return web.page("prolific/no_work.html", link=link)
