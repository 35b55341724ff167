"""The stand-in over HTTP: the API that turkorch calls, and a participant's two pages."""

import json
import random
from collections.abc import Callable
from typing import Literal

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from turkorch.money import Cents
from turkorch.simulation.prolific.records import Json, Rejection, Submission
from turkorch.simulation.prolific.service import WORKSPACE, StandIn

API_PATH = "/api/v1"

Fault = Literal["throttled", "failed", "reply_lost"]
# Given the name of a method of `Api`, says how that call goes wrong, if it does.
Faults = Callable[[str], Fault | None]

_FAULT_STATUS: dict[Fault, int] = {"throttled": 429, "failed": 503, "reply_lost": 504}
_ROUTES = [
    ("GET", "/workspaces/", "list_workspaces", 200),
    ("GET", "/workspaces/{id}/balance/", "get_balance", 200),
    ("GET", "/workspaces/{id}/projects/", "list_projects", 200),
    ("POST", "/workspaces/{id}/projects/", "create_project", 201),
    ("POST", "/study-cost-calculator/", "calculate_cost", 200),
    ("GET", "/participant-groups/", "list_groups", 200),
    ("POST", "/participant-groups/", "create_group", 201),
    ("GET", "/participant-groups/{id}/participants/", "list_members", 200),
    ("POST", "/participant-groups/{id}/participants/", "add_members", 200),
    ("DELETE", "/participant-groups/{id}/participants/", "remove_members", 200),
    ("GET", "/projects/{id}/studies/", "list_studies", 200),
    ("POST", "/studies/", "create_study", 201),
    ("GET", "/studies/{id}/", "get_study", 200),
    ("PATCH", "/studies/{id}/", "update_study", 200),
    ("DELETE", "/studies/{id}/", "delete_study", 200),
    ("POST", "/studies/{id}/transition/", "move_study", 200),
    ("GET", "/studies/{id}/cost/", "get_cost", 200),
    ("GET", "/submissions/", "list_submissions", 200),
    ("POST", "/submissions/bonus-payments/", "set_up_bonuses", 201),
    ("GET", "/submissions/{id}/", "get_submission", 200),
    ("POST", "/submissions/{id}/transition/", "move_submission", 200),
    ("POST", "/submissions/{id}/request-return/", "request_return", 200),
    ("POST", "/bulk-bonus-payments/{id}/pay/", "pay_bonuses", 202),
]


def random_faults(seed: int, rate: float) -> Faults:
    chance = random.Random(seed)
    return lambda _: chance.choice(list(_FAULT_STATUS)) if chance.random() < rate else None


class Api:
    """Each method takes the path's id, the query and the body, merged."""

    def __init__(self, prolific: StandIn) -> None:
        self.prolific = prolific

    def list_workspaces(self, _: Json) -> Json:
        return {"results": [{"id": WORKSPACE, "title": "Rehearsal"}]}

    def get_balance(self, _: Json) -> Json:
        return {
            "currency_code": self.prolific.terms.currency,
            "total_balance": self.prolific.terms.funds - self.prolific.spent(),
            "available_balance": self.prolific.available(),
        }

    def list_projects(self, _: Json) -> Json:
        projects = self.prolific.projects.items()
        return {"results": [{"id": project, "title": title} for project, title in projects]}

    def create_project(self, call: Json) -> Json:
        return {"id": self.prolific.create_project(call["title"]), "title": call["title"]}

    def calculate_cost(self, call: Json) -> Json:
        rewards = call["reward"] * call["total_available_places"]
        return {"total_cost": float(sum(self.prolific.terms.charges(rewards)))}

    def list_groups(self, _: Json) -> Json:
        return {"results": [{"id": g.id, "name": g.name} for g in self.prolific.groups.values()]}

    def create_group(self, call: Json) -> Json:
        group = self.prolific.create_group(call["name"], call.get("participant_ids", []))
        return {"id": group.id, "name": group.name}

    def list_members(self, call: Json) -> Json:
        members = self.prolific.groups[call["id"]].members
        return {"results": [{"participant_id": member} for member in sorted(members)]}

    def add_members(self, call: Json) -> Json:
        self.prolific.change_members(call["id"], call["participant_ids"], [])
        return self.list_members(call)

    def remove_members(self, call: Json) -> Json:
        self.prolific.change_members(call["id"], [], call["participant_ids"])
        return self.list_members(call)

    def list_studies(self, call: Json) -> Json:
        newest_first = reversed(self.prolific.studies.values())
        studies = [study for study in newest_first if study.terms.project == call["id"]]
        wanted, links = _page(len(studies), call)
        return {"results": [study.detail() for study in studies[wanted]]} | links

    def create_study(self, call: Json) -> Json:
        return self.prolific.create_study(call).detail()

    def get_study(self, call: Json) -> Json:
        return self.prolific.studies[call["id"]].detail()

    def update_study(self, call: Json) -> Json:
        return self.prolific.update_study(call.pop("id"), call).detail()

    def delete_study(self, call: Json) -> Json:
        self.prolific.delete_study(call["id"])
        return {}

    def move_study(self, call: Json) -> Json:
        return self.prolific.move_study(call["id"], call["action"]).detail()

    def get_cost(self, call: Json) -> Json:
        rewards, bonuses = self.prolific.paid(self.prolific.studies[call["id"]])
        return {"rewards": self._charges(rewards), "bonuses": self._charges(bonuses)}

    def list_submissions(self, call: Json) -> Json:
        study = self.prolific.studies[call["study"]]
        wanted, links = _page(len(study.submissions), call)
        return {"results": [s.row(study.terms.reward) for s in study.submissions[wanted]]} | links

    def get_submission(self, call: Json) -> Json:
        return self.prolific.submissions[call["id"]].detail()

    def move_submission(self, call: Json) -> Json:
        code = call.get("completion_code")
        moved = self.prolific.move_submission(call["id"], call["action"], code, "researcher")
        return moved.detail()

    def request_return(self, call: Json) -> Json:
        return self.prolific.request_return(call["id"]).detail()

    def set_up_bonuses(self, call: Json) -> Json:
        batch = self.prolific.set_up_bonuses(call["study_id"], call["csv_bonuses"])
        charges = self.prolific.terms.charges(batch.total)
        parts = dict(zip(("amount", "fees", "vat"), charges, strict=True))
        return {"id": batch.id, "study": batch.study_id, "total_amount": sum(charges)} | parts

    def pay_bonuses(self, call: Json) -> str:
        self.prolific.pay_bonuses(call["id"])
        return "The bonuses will be paid shortly."

    def _charges(self, amount: Cents) -> Json:
        terms = self.prolific.terms
        parts = zip(("rewards", "fees", "tax"), terms.charges(amount), strict=True)
        return {name: {"amount": float(part), "currency": terms.currency} for name, part in parts}


def stand_in_app(prolific: StandIn, token: str, faults: Faults = lambda _: None) -> Starlette:
    api = Api(prolific)

    def api_route(method: str, path: str, name: str, status: int) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            if request.headers.get("Authorization") != f"Token {token}":
                raise Rejection("Invalid token.", 401)
            fault = faults(name)
            if fault in (None, "reply_lost"):
                call = {**request.query_params, **json.loads(body or "{}"), **request.path_params}
                with prolific.lock:
                    prolific.tick()
                    reply = getattr(api, name)(call)
            if fault:
                raise Rejection("An injected fault.", _FAULT_STATUS[fault])
            return JSONResponse(reply, status)

        return Route(API_PATH + path, endpoint, methods=[method])

    async def start(request: Request) -> Response:
        submission = prolific.start(request.path_params["id"], request.query_params["participant"])
        response = RedirectResponse(study_link(prolific, submission), 303)
        response.set_cookie("stand_in_submission", submission.id)
        return response

    async def complete(request: Request) -> Response:
        submission = request.cookies["stand_in_submission"]
        prolific.move_submission(submission, "COMPLETE", request.query_params.get("cc"))
        return PlainTextResponse("Prolific stand-in: your submission is complete.")

    routes = [api_route(*route) for route in _ROUTES]
    routes += [Route("/studies/{id}/start", start), Route("/submissions/complete", complete)]
    handlers = dict.fromkeys((Rejection, KeyError, ValueError), _error)
    return Starlette(routes=routes, exception_handlers=handlers)


def study_link(prolific: StandIn, submission: Submission) -> str:
    """The study's address, as Prolific fills it in for a participant."""
    url = prolific.studies[submission.study_id].terms.external_study_url
    return (
        url.replace("{{%PROLIFIC_PID%}}", submission.participant)
        .replace("{{%STUDY_ID%}}", submission.study_id)
        .replace("{{%SESSION_ID%}}", submission.id)
    )


def _page(count: int, call: Json) -> tuple[slice, Json]:
    number, size = int(call.get("page", 1)), int(call.get("page_size", 20))
    if number > 1 and (number - 1) * size >= count:
        raise Rejection("Invalid page.", 404)
    following = f"?page={number + 1}" if number * size < count else None
    links = {"_links": {"next": {"href": following}}, "meta": {"count": count}}
    return slice((number - 1) * size, number * size), links


async def _error(_: Request, error: Exception) -> Response:
    missing = isinstance(error, KeyError)
    status = error.status if isinstance(error, Rejection) else 404 if missing else 400
    detail = f"Not found: {error}" if missing else str(error)
    body = {"status": status, "error_code": status, "title": "Error", "detail": detail}
    return JSONResponse({"error": body}, status)
