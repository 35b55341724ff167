"""Reading what a HIT's review policies found and did."""

import sqlalchemy as sa

from turkorch.market.api.calls import Json, Listing, Operations, present
from turkorch.market.books import Books
from turkorch.market.rules import hits, review
from turkorch.market.schema import review_log

operations = Operations()

_SWITCHES = {"ReviewResults": "RetrieveResults", "ReviewActions": "RetrieveActions"}
_LOG = Listing(
    "Entries",
    review_log.select().where(
        review_log.c.hit_id == sa.bindparam("hit"),
        review_log.c.level.in_(sa.bindparam("levels")),
        review_log.c.kind.in_(sa.bindparam("kinds")),
    ),
    lambda row: row._asdict(),
)


@operations.reads("ListReviewPolicyResultsForHIT")
def list_review_policy_results(books: Books, request: Json) -> Json:
    hit = hits.get(books, request["HITId"])
    wanted = request.get("PolicyLevels") or review.LEVELS
    levels = [level for level in review.LEVELS if level in wanted and level in (hit.policies or ())]
    kinds = [kind for kind, switch in _SWITCHES.items() if request.get(switch, True)]
    page = _LOG.page(books, {"MaxResults": 100} | request, hit=hit.id, levels=levels, kinds=kinds)
    reply = present(HITId=hit.id, NextToken=page.get("NextToken"))
    for level in levels:
        reply[f"{level}ReviewPolicy"] = hit.policies[level]
        reply[f"{level}ReviewReport"] = {kind: [] for kind in kinds}
    for row in page["Entries"]:
        reply[f"{row['level']}ReviewReport"][row["kind"]].append(row["entry"])
    return reply
