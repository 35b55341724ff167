"""Operations on HITs and HIT types."""

import re
from urllib.parse import urlsplit

import sqlalchemy as sa

from turkorch.market import refusals, schema
from turkorch.market.api.calls import (
    Json,
    Listing,
    Operations,
    already_processed,
    present,
    recall,
    remember,
    use_once,
)
from turkorch.market.books import DAY, Books, Row, Select
from turkorch.market.location import LOOPBACK_HOSTS
from turkorch.market.rules import hits, review
from turkorch.money import format_amount, parse_amount
from turkorch.mturk.documents import MAX_QUESTION_BYTES, MalformedDocument, parse_question

DEFAULT_APPROVAL_DELAY = 30 * DAY

operations = Operations()

_FOUR_BYTE = re.compile("[\U00010000-\U0010ffff]")


def show_hit(hit: Row, question: str | None) -> Json:
    return present(
        HITId=hit.id,
        HITTypeId=hit.type_id,
        HITGroupId=hit.type_id,
        CreationTime=hit.created_at,
        Title=hit.title,
        Description=hit.description,
        Question=question,
        Keywords=hit.keywords or None,
        HITStatus=hit.status,
        MaxAssignments=hit.max_assignments,
        Reward=format_amount(hit.reward),
        AutoApprovalDelayInSeconds=hit.approval_delay,
        Expiration=hit.expires_at,
        AssignmentDurationInSeconds=hit.duration,
        RequesterAnnotation=hit.annotation or None,
        QualificationRequirements=hit.requirements,
        HITReviewStatus="NotReviewed",
        NumberOfAssignmentsPending=hit.pending,
        NumberOfAssignmentsAvailable=hit.available,
        NumberOfAssignmentsCompleted=hit.completed,
    )


_column = schema.hits.c
_visible = hits.WITH_TERMS.where(_column.created_at <= sa.bindparam("horizon"))
_whole = (
    _visible.add_columns(schema.questions.c.document)
    .join(schema.questions, schema.questions.c.id == _column.id)
    .where(_column.status != "Disposed")
)
_in_status = _visible.where(_column.status == sa.bindparam("status"))


def _listing(query: Select) -> Listing:
    return Listing("HITs", query, lambda hit: show_hit(hit, getattr(hit, "document", None)))


_ALL = _listing(_whole)
_OF_TYPES = _listing(_whole.where(_column.type_id.in_(sa.bindparam("types"))))
_REVIEWABLE = _listing(_in_status)
_REVIEWABLE_OF_TYPE = _listing(_in_status.where(_column.type_id == sa.bindparam("type")))


@operations.writes("CreateHITType")
def create_hit_type(books: Books, request: Json) -> Json:
    terms = hits.Terms(
        title=request["Title"],
        description=request["Description"],
        keywords=request.get("Keywords", ""),
        reward=parse_amount(request["Reward"]),
        duration=request["AssignmentDurationInSeconds"],
        approval_delay=request.get("AutoApprovalDelayInSeconds", DEFAULT_APPROVAL_DELAY),
        requirements=request.get("QualificationRequirements", []),
    )
    return {"HITTypeId": hits.register_type(books, terms)}


@operations.writes("CreateHIT")
@operations.writes("CreateHITWithHITType")
def create_hit(books: Books, request: Json) -> Json:
    token = request.get("UniqueRequestToken")
    if earlier := recall(books, "hit", token):
        raise refusals.HitAlreadyExists(f'The HIT with ID "{earlier}" already exists.')
    question = _question(request)
    policies = present(**{level: request.get(f"{level}ReviewPolicy") for level in review.LEVELS})
    hit_id = hits.create(
        books,
        request.get("HITTypeId") or create_hit_type(books, request)["HITTypeId"],
        question,
        lifetime=request["LifetimeInSeconds"],
        max_assignments=request.get("MaxAssignments", 1),
        annotation=request.get("RequesterAnnotation", ""),
        policies=review.checked(policies),
    )
    remember(books, "hit", token, hit_id)
    books.lag = 0  # a call sees its own work
    return {"HIT": show_hit(hits.get(books, hit_id), question)}


@operations.reads("GetHIT")
def get_hit(books: Books, request: Json) -> Json:
    hit = hits.get(books, request["HITId"])
    return {"HIT": show_hit(hit, hits.question_of(books, hit.id))}


@operations.reads("ListHITs")
def list_hits(books: Books, request: Json) -> Json:
    return _ALL.page(books, request, horizon=books.horizon)


@operations.reads("ListReviewableHITs")
def list_reviewable_hits(books: Books, request: Json) -> Json:
    type_id, status = request.get("HITTypeId"), request.get("Status", "Reviewable")
    listing = _REVIEWABLE_OF_TYPE if type_id else _REVIEWABLE
    return listing.page(books, request, horizon=books.horizon, status=status, type=type_id)


@operations.reads("ListHITsForQualificationType")
def list_hits_for_qualification_type(books: Books, request: Json) -> Json:
    wanted = request["QualificationTypeId"]
    types = [
        row.id
        for row in books.all(schema.hit_types.select())
        if any(each["QualificationTypeId"] == wanted for each in row.requirements)
    ]
    return _OF_TYPES.page(books, request, horizon=books.horizon, types=types)


@operations.writes("CreateAdditionalAssignmentsForHIT")
def create_additional_assignments(books: Books, request: Json) -> None:
    use_once(books, "assignments", request)
    hit = hits.get(books, request["HITId"])
    hits.add_assignments(books, hit, request["NumberOfAdditionalAssignments"])


@operations.writes("UpdateExpirationForHIT")
def update_expiration(books: Books, request: Json) -> None:
    hit, second = hits.get(books, request["HITId"]), str(int(request["ExpireAt"]))
    # MTurk makes a token of the HIT and the time. Here only a HIT's latest time counts as used.
    if recall(books, "expiry", hit.id) == second:
        raise already_processed(hit.id + second)
    remember(books, "expiry", hit.id, second)
    hits.set_expiry(books, hit, request["ExpireAt"])


@operations.writes("UpdateHITReviewStatus")
def update_review_status(books: Books, request: Json) -> None:
    hits.set_reviewing(books, hits.get(books, request["HITId"]), not request.get("Revert"))


@operations.writes("UpdateHITTypeOfHIT")
def update_hit_type(books: Books, request: Json) -> None:
    hits.set_type(books, hits.get(books, request["HITId"]), request["HITTypeId"])


@operations.writes("DeleteHIT")
def delete_hit(books: Books, request: Json) -> None:
    hits.dispose(books, hits.get(books, request["HITId"], even_disposed=True))


def _question(request: Json) -> str:
    if "HITLayoutId" in request or "Question" not in request:
        raise refusals.InvalidParameterValue(
            "Give the HIT a Question. Layouts were kept by Amazon's requester website, "
            "so HITLayoutId is not supported."
        )
    document: str = request["Question"]
    invalid = "The value is not valid for the parameter QuestionXML"
    if len(document.encode()) > MAX_QUESTION_BYTES:
        raise refusals.MalformedParameter(f"{invalid}: it is over {MAX_QUESTION_BYTES:,} bytes.")
    if found := _FOUR_BYTE.search(document):
        raise refusals.MalformedParameter(
            f"{invalid}: write characters beyond U+FFFF as references, such as &#{ord(found[0])};"
        )
    try:
        question = parse_question(document)
        if question.kind == "external":
            _check_url(question.content)
    except ValueError as error:
        raise refusals.MalformedParameter(
            f"There was an error parsing the XML question or answer data in your request: {error}"
        ) from error
    return document


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise MalformedDocument("ExternalURL must use HTTPS, or HTTP on this machine")
