"""Who may work: qualifications, requests for them, and blocks."""

import pytest

from tests.support.market import do, everything, refused, requirement
from turkorch.market import refusals
from turkorch.market.rules.requirements import ADULT, LOCALE, NUMBER_APPROVED, PERCENT_APPROVED
from turkorch.market.worker import Worker


def test_a_qualification_admits_a_worker_until_it_is_revoked(market, client, post, qualify):
    type_id = qualify()
    key = {"QualificationTypeId": type_id, "WorkerId": "A1"}
    first, second = (
        post(QualificationRequirements=[requirement(type_id, "GreaterThan", 5)]) for _ in range(2)
    )
    with refused("QualificationDoesNotExist"):
        client.get_qualification_score(**key)
    client.associate_qualification_with_worker(**key, IntegerValue=6)
    do(market, "A1", first)
    client.disassociate_qualification_from_worker(**key, Reason="Paused")
    with pytest.raises(refusals.NotQualified):
        do(market, "A1", second)
    assert client.get_qualification_score(**key)["Qualification"]["Status"] == "Revoked"
    holders = client.list_workers_with_qualification_type
    assert holders(QualificationTypeId=type_id)["NumResults"] == 0
    assert holders(QualificationTypeId=type_id, Status="Revoked")["NumResults"] == 1
    assert Worker(market, "A1").messages()[0].text == "Paused"


def test_each_comparator_admits_the_workers_that_it_should(market, client, post, qualify):
    skill = qualify()
    client.associate_qualification_with_worker(
        QualificationTypeId=skill, WorkerId="A1", IntegerValue=5
    )
    Worker(market, "A1").set_profile("us", "wa", adult=True)
    us, oregon = {"Country": "US"}, {"Country": "US", "Subdivision": "OR"}
    cases = [
        (requirement(skill, "LessThan", 5), ""),
        (requirement(skill, "LessThanOrEqualTo", 5), "A1"),
        (requirement(skill, "GreaterThanOrEqualTo", 5), "A1"),
        (requirement(skill, "EqualTo", 5), "A1"),
        (requirement(skill, "NotEqualTo", 4), "A1"),
        (requirement(skill, "In", 1, 5), "A1"),
        (requirement(skill, "NotIn", 1, 5), ""),
        (requirement(skill, "Exists"), "A1"),
        (requirement(skill, "DoesNotExist"), "A2"),
        (requirement(LOCALE, "EqualTo", LocaleValues=[us]), "A1"),
        (requirement(LOCALE, "In", LocaleValues=[oregon]), ""),
        (requirement(LOCALE, "NotIn", LocaleValues=[oregon]), "A1"),
        (requirement(ADULT, "EqualTo", 1), "A1"),
        (requirement(NUMBER_APPROVED, "GreaterThan", 0), ""),
        (requirement(PERCENT_APPROVED, "EqualTo", 100), "A1 A2"),
    ]
    for required, _ in cases:
        post(QualificationRequirements=[required])
    for worker in ("A1", "A2"):
        offers = Worker(market, worker).available()
        assert [offer.qualified for offer in offers] == [worker in who for _, who in cases]


def test_a_guard_hides_as_much_as_it_names(market, post, qualify):
    skill, worker = qualify(), Worker(market, "A1")
    _, no_preview, _hidden = hits = [
        post(QualificationRequirements=[requirement(skill, "Exists", ActionsGuarded=guard)])
        for guard in ("Accept", "PreviewAndAccept", "DiscoverPreviewAndAccept")
    ]
    assert [offer.hit_type_id for offer in worker.available()] == [h["HITTypeId"] for h in hits[:2]]
    assert "colour" in worker.preview(hits[0]["HITId"]).question.content
    with pytest.raises(refusals.NotQualified):
        worker.preview_next(no_preview["HITTypeId"])
    with pytest.raises(refusals.NoWorkLeft):
        worker.accept_next()


def test_the_requester_decides_a_request(market, client, post, qualify):
    skill = qualify()
    post(QualificationRequirements=[requirement(skill, "Exists")])
    granted, denied = Worker(market, "A1"), Worker(market, "A2")
    for worker in (granted, denied):
        assert worker.request_qualification(worker.requestable()[0].id) is None
    first, second = everything(
        client, "list_qualification_requests", "QualificationRequests", QualificationTypeId=skill
    )
    client.accept_qualification_request(QualificationRequestId=first["QualificationRequestId"])
    client.reject_qualification_request(QualificationRequestId=second["QualificationRequestId"])
    with refused("QualificationRequestDoesNotExist"):
        client.accept_qualification_request(QualificationRequestId=second["QualificationRequestId"])
    assert [worker.available()[0].qualified for worker in (granted, denied)] == [True, False]
    assert granted.requestable() == denied.requestable() == []
    with pytest.raises(refusals.NotRequestable, match="only once"):
        denied.request_qualification(skill)


def test_a_block_stops_new_work_but_not_work_in_hand(market, client, post):
    worker = Worker(market, "A1")
    work, other = worker.accept(post()["HITId"]), post()
    client.create_worker_block(WorkerId="A1", Reason="Spam")
    assert client.list_worker_blocks()["WorkerBlocks"] == [{"WorkerId": "A1", "Reason": "Spam"}]
    assert worker.available() == []
    with pytest.raises(refusals.Blocked):
        worker.accept(other["HITId"])
    worker.submit(work.assignment_id, {"colour": "red"})
    client.delete_worker_block(WorkerId="A1")
    assert worker.accept_next().hit_id == other["HITId"]


def test_messages_reach_only_those_who_have_worked(market, client, post):
    do(market, "A1", post())
    reply = client.notify_workers(Subject="Hello", MessageText="More soon", WorkerIds=["A1", "A2"])
    assert [failure["WorkerId"] for failure in reply["NotifyWorkersFailureStatuses"]] == ["A2"]
    assert [message.subject for message in Worker(market, "A1").messages()] == ["Hello"]
