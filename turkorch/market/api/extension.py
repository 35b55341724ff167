"""What the Requester API cannot say: prices, spend, pausing, images and the size of the crowd."""

import base64
from typing import Any

from botocore.model import ShapeResolver

from turkorch.market import refusals, schema
from turkorch.market.api.calls import Json, Operations, present
from turkorch.market.books import Books
from turkorch.market.market import Market
from turkorch.money import format_amount, parse_amount

MAX_MEDIA_BYTES = 10 * 2**20
# No SVG: it can carry script.
IMAGE_TYPES = ["image/avif", "image/bmp", "image/gif", "image/jpeg", "image/png", "image/webp"]


def _request(*required: str, optional: tuple[str, ...] = ()) -> dict[str, Any]:
    members = {name: {"shape": name} for name in required + optional}
    return {"type": "structure", "members": members, "required": list(required)}


_SHAPES: dict[str, Any] = {
    "GetQuote": _request(optional=("Reward", "Bonus")),
    "GetSpend": _request("AnnotationPrefix"),
    "SetRecruiting": _request("AnnotationPrefix", "Recruiting"),
    "PutMedia": _request("Name", "ContentType", "Body"),
    "GetCrowd": _request(),
    "Reward": {"type": "string", "max": 32},
    "Bonus": {"type": "string", "max": 32},
    "AnnotationPrefix": {"type": "string", "max": 255},
    "Recruiting": {"type": "boolean"},
    "Name": {"type": "string", "pattern": "[A-Za-z0-9][A-Za-z0-9._-]*"},
    "ContentType": {"type": "string", "enum": IMAGE_TYPES},
    "Body": {"type": "string"},
}


SHAPES = ShapeResolver(_SHAPES)


def get_quote(market: Market, request: Json, _lag: float) -> Json:
    if len(request) != 1:
        raise refusals.InvalidParameterValue("Give either Reward or Bonus.")
    if "Reward" in request:
        quote = market.treasury.quote_reward(parse_amount(request["Reward"]))
    else:
        quote = market.treasury.quote_bonus(parse_amount(request["Bonus"]))
    return {"Total": format_amount(quote.total), "Currency": quote.currency}


def get_spend(market: Market, request: Json, _lag: float) -> Json:
    spend = market.treasury.spend(request["AnnotationPrefix"])
    return {
        "Rewards": format_amount(spend.rewards),
        "Bonuses": format_amount(spend.bonuses),
        "Fees": format_amount(spend.fees),
        "Held": format_amount(spend.held),
        "Currency": spend.currency,
    }


def get_crowd(market: Market, _request: Json, _lag: float) -> Json:
    return present(Size=market.crowd_size())


def set_recruiting(market: Market, request: Json, _lag: float) -> None:
    market.treasury.set_recruiting(request["AnnotationPrefix"], request["Recruiting"])


operations = Operations(
    GetQuote=get_quote, GetSpend=get_spend, GetCrowd=get_crowd, SetRecruiting=set_recruiting
)


@operations.writes("PutMedia")
def put_media(books: Books, request: Json) -> Json:
    try:
        body = base64.b64decode(request["Body"], validate=True)
    except ValueError as error:
        raise refusals.InvalidParameterValue(f"Body is not base64: {error}") from error
    if not 0 < len(body) <= MAX_MEDIA_BYTES:
        raise refusals.InvalidParameterValue(f"An image has 1 to {MAX_MEDIA_BYTES:,} bytes.")
    books.put(schema.media, request["Name"], content_type=request["ContentType"], body=body)
    # Relative, since workers may know the market by another address than the requester does.
    return {"Url": f"/media/{request['Name']}"}
