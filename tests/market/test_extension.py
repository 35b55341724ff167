import base64

import pytest

from tests.support.market import call_extension, create_hit, do
from turkorch.market import refusals
from turkorch.market.api.extension import MAX_MEDIA_BYTES
from turkorch.market.worker import Worker


@pytest.fixture
def call(market, url):
    return lambda name, **request: call_extension(url, market.keys(), name, **request).json()


def test_a_quote_includes_the_fee(call):
    assert call("GetQuote", Reward="0.40") == {"Total": "0.48", "Currency": "USD"}
    assert call("GetQuote", Bonus="0.01") == {"Total": "0.02", "Currency": "USD"}
    for wrong in ({}, {"Reward": "1", "Bonus": "1"}, {"Reward": "-1"}):
        assert call("GetQuote", **wrong)["__type"] == "RequestError"


def test_spend_counts_what_is_paid_under_exactly_that_prefix(market, client, call):
    for annotation in ("a_:1", "A_:1", "ab:1"):
        hit = create_hit(client, RequesterAnnotation=annotation, MaxAssignments=2)
        paid, _unreviewed = do(market, "A1", hit), do(market, "A2", hit)
        client.approve_assignment(AssignmentId=paid)
        client.send_bonus(WorkerId="A1", AssignmentId=paid, BonusAmount="0.25", Reason="Good")
    spend = call("GetSpend", AnnotationPrefix="a_")
    assert spend == {
        "Rewards": "0.10",
        "Bonuses": "0.25",
        "Fees": "0.07",
        "Held": "0.00",
        "Currency": "USD",
    }


def test_pausing_stops_new_work_under_the_prefix_even_on_later_hits(market, client, call):
    worker = Worker(market, "A1")
    create_hit(client, RequesterAnnotation="c:1", MaxAssignments=2)
    in_hand = Worker(market, "A2").accept_next()
    call("SetRecruiting", AnnotationPrefix="c:", Recruiting=False)
    later = create_hit(client, RequesterAnnotation="c:2")
    create_hit(client, RequesterAnnotation="d:1")
    assert [offer.hits for offer in worker.available()] == [1]
    with pytest.raises(refusals.NoWorkLeft):
        worker.accept(later["HITId"])
    Worker(market, "A2").submit(in_hand.assignment_id, {"colour": "red"})
    call("SetRecruiting", AnnotationPrefix="c:", Recruiting=True)
    create_hit(client, RequesterAnnotation="c:3")
    assert [offer.hits for offer in worker.available()] == [4]


def test_images_are_stored_up_to_the_limit_under_plain_names(market, call):
    def put(body, name="a.png", kind="image/png"):
        return call("PutMedia", Name=name, ContentType=kind, Body=base64.b64encode(body).decode())

    largest = b"\xff" * MAX_MEDIA_BYTES
    assert put(largest) == {"Url": "/media/a.png"}
    assert "bytes" in put(largest + b"!")["Message"]
    assert "Name" in put(b"x", name="../a.png")["Message"]
    assert "ContentType" in put(b"x", kind="text/html")["Message"]
    assert "base64" in call("PutMedia", Name="b", ContentType="image/png", Body="é")["Message"]
    assert (market.media("a.png"), market.media("b")) == (("image/png", largest), None)


def test_the_crowd_has_a_size_only_if_someone_knows_it(market, call):
    assert call("GetCrowd") == {}
    market.crowd_size = lambda: 3
    assert call("GetCrowd") == {"Size": 3}
