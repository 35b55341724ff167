import pytest

from tests.support.market import add_hits, create_hit, do, requirement
from turkorch.market import refusals
from turkorch.market.rules.requirements import PERCENT_APPROVED
from turkorch.market.worker import MAX_IN_HAND, Worker

ANSWER = {"colour": "red"}


def test_offers_count_only_the_hits_that_this_worker_could_still_take(market):
    add_hits(market, 3, assignments=2)
    add_hits(market, 1, reward=20)
    worker, other = Worker(market, "A1"), Worker(market, "A2")
    work = worker.accept_next()
    assert [(offer.reward, offer.hits) for offer in worker.available()] == [(10, 2), (20, 1)]
    assert [offer.hits for offer in other.available()] == [3, 1]
    assert worker.in_hand() == [work] == [worker.work(work.assignment_id)]


def test_a_returned_hit_comes_last_under_a_new_assignment_id(market):
    first, second = add_hits(market, 2)
    worker = Worker(market, "A1")
    returned = worker.accept_next()
    worker.give_back(returned.assignment_id)
    again = [worker.accept_next(returned.hit_type_id) for _ in range(2)]
    assert [work.hit_id for work in again] == [second, first]
    assert again[1].assignment_id != returned.assignment_id
    with pytest.raises(refusals.Returned):
        worker.submit(returned.assignment_id, ANSWER)


def test_each_wrong_submission_has_its_own_refusal(market):
    [hit_id] = add_hits(market, assignments=2)
    worker = Worker(market, "A1")
    own = worker.accept(hit_id).assignment_id
    for refusal, who, assignment_id, fields in [
        (refusals.NotYours, Worker(market, "A2"), own, ANSWER),
        (refusals.NotYours, worker, "ASSIGNMENT_ID_NOT_AVAILABLE", ANSWER),
        (refusals.NotYours, worker, "\0\ud800", ANSWER),
        (refusals.InvalidAnswer, worker, own, {"assignmentId": own}),
        (refusals.InvalidAnswer, worker, own, {"colour": "x" * 1_000_000}),
    ]:
        with pytest.raises(refusal):
            who.submit(assignment_id, fields)
    worker.submit(own, ANSWER)
    with pytest.raises(refusals.AlreadySubmitted):
        worker.submit(own, ANSWER)
    with pytest.raises(refusals.AlreadyWorked):
        worker.accept(hit_id)


def test_one_worker_cannot_hoard_the_work(market):
    add_hits(market, MAX_IN_HAND + 1)
    worker = Worker(market, "A1")
    for _ in range(MAX_IN_HAND):
        worker.accept_next()
    with pytest.raises(refusals.TooMuchInHand):
        worker.accept_next()


def test_calls_inside_one_transaction_are_undone_together(market):
    add_hits(market)
    worker = Worker(market, "A1")
    with pytest.raises(KeyError), market.writing():
        worker.submit(worker.accept_next().assignment_id, ANSWER)
        raise KeyError
    assert (worker.history(), worker.available()[0].hits) == ([], 1)


def test_the_approval_rate_reads_100_until_the_hundredth_submission(market, client):
    add_hits(market, 100)
    worker = Worker(market, "A1")
    strict = create_hit(
        client, QualificationRequirements=[requirement(PERCENT_APPROVED, "GreaterThan", 95)]
    )
    for _ in range(100):
        assert worker.available()[-1].qualified
        assignment_id = worker.accept_next().assignment_id
        worker.submit(assignment_id, ANSWER)
        if len(worker.history(2)) == 1:
            client.reject_assignment(AssignmentId=assignment_id, RequesterFeedback="Blank")
    with pytest.raises(refusals.NotQualified):
        worker.accept(strict["HITId"])


def test_a_payout_settles_what_was_exported_and_no_more(market, client):
    first, second = (do(market, "A1", create_hit(client)) for _ in range(2))
    client.approve_assignment(AssignmentId=first, RequesterFeedback="Thanks")
    client.send_bonus(WorkerId="A1", AssignmentId=first, BonusAmount="0.05", Reason="Quick")
    exported = market.payouts()
    assert (exported[0].owed, exported[0].awaiting_review) == (15, 10)
    client.approve_assignment(AssignmentId=second)
    market.mark_paid(exported)
    market.mark_paid(exported)
    worker = Worker(market, "A1")
    assert (worker.earnings().paid_out, worker.earnings().owed) == (15, 10)
    assert [(entry.bonus, entry.feedback) for entry in worker.history()] == [
        (0, None),
        (5, "Thanks"),
    ]
