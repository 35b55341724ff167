"""The client leans on what Prolific's contract promises, and not on our stand-in's habits."""

import pytest

from tests.support.prolific import ANN, BOB, rigged
from turkorch.market.prolific.payments import BONUS_SECONDS
from turkorch.simulation.prolific.participants import participant_id
from turkorch.simulation.prolific.records import Submission
from turkorch.simulation.prolific.service import Terms
from turkorch.simulation.prolific.web import Api

PEOPLE = [participant_id(number) for number in range(45)]


def omit(monkeypatch, owner, method, *fields):
    full = getattr(owner, method)

    def sparse(*arguments):
        return {name: value for name, value in full(*arguments).items() if name not in fields}

    monkeypatch.setattr(owner, method, sparse)


@pytest.mark.parametrize("absent", [(), ("_links",), ("_links", "meta")])
def test_all_submissions_are_read_from_pages_shorter_than_asked(rig, monkeypatch, absent):
    listed = Api.list_submissions
    monkeypatch.setattr(Api, "list_submissions", lambda a, c: listed(a, c | {"page_size": 20}))
    omit(monkeypatch, Api, "list_submissions", *absent)
    rig.post(assignments=40)
    rig.sync()
    started = [rig.start(person).id for person in PEOPLE[:40]]
    assert [each.id for each in rig.api.submissions(rig.study.id)] == started


@pytest.mark.parametrize("paged", [True, False])
def test_all_members_of_a_group_are_read(rig, monkeypatch, paged):
    def list_members(_, call):
        start = int(call.get("offset", 0))
        people = PEOPLE[start : start + 20] if paged else PEOPLE
        return {"results": [{"participant_id": person} for person in people]}

    monkeypatch.setattr(Api, "list_members", list_members)
    assert rig.api.members("group") == set(PEOPLE)


def test_a_draft_is_found_in_a_list_that_gives_only_its_name(rig, monkeypatch):
    def list_studies(*_):
        return {"results": [{"id": rig.study.id, "internal_name": rig.study.terms.internal_name}]}

    monkeypatch.setattr(Api, "list_studies", list_studies)
    rig.post()
    rig.script["create_study"] = ["reply_lost"]
    rig.sync(), rig.sync()
    assert rig.study.status == "ACTIVE"


def test_a_return_is_asked_for_once_though_the_list_does_not_show_it(rig, monkeypatch):
    omit(monkeypatch, Submission, "row", "return_requested")
    rig.post()
    rig.sync()
    empty = rig.prolific.move_submission(rig.start(ANN).id, "COMPLETE")
    rig.sync(), rig.sync()
    assert empty.return_requests == 1


def test_a_bonus_that_its_submission_does_not_list_is_found_in_the_bill(tmp_path, monkeypatch):
    omit(monkeypatch, Submission, "detail", "bonus_payments")
    with rigged(tmp_path, Terms(bonus_delay=60)) as rig:
        rig.post(2)
        rig.sync()
        rig.approve(paid := rig.do(ANN), unpaid := rig.do(BOB))
        for submission, fault in ((paid, "reply_lost"), (unpaid, "failed")):
            rig.bonus(submission, 25)
            rig.script["pay_bonuses"] = [fault]
            rig.sync()
            rig.clock.sleep(BONUS_SECONDS)
            rig.sync()
    (doubt,) = rig.said
    assert unpaid.id in doubt


def test_a_bill_may_leave_out_the_bonuses(rig, monkeypatch):
    omit(monkeypatch, Api, "get_cost", "bonuses")
    rig.post()
    rig.sync()
    rig.approve(rig.do(ANN))
    assert rig.spend() == rig.prolific.spent()


def test_an_approval_counts_only_once_prolific_shows_it(rig, monkeypatch):
    rig.post()
    rig.sync()
    rig.approve(submission := rig.do(ANN))
    with monkeypatch.context() as ignoring:
        ignoring.setattr(Api, "move_submission", Api.get_submission)
        rig.sync()
    omit(monkeypatch, Api, "move_submission", "status")
    rig.bridge.settle()
    assert submission.status == "APPROVED"
    assert not rig.bridge.recruiter.studies[0].attendance.read_unsettled()


def test_a_full_study_that_reopens_by_itself_gets_no_extra_place(rig, monkeypatch):
    rig.post()
    rig.sync()
    empty = rig.prolific.move_submission(rig.start(ANN).id, "COMPLETE")
    listed = Api.list_submissions

    def returned_since_the_study_was_read(api, call):
        rig.prolific.move_submission(empty.id, "RETURN")
        return listed(api, call)

    monkeypatch.setattr(Api, "list_submissions", returned_since_the_study_was_read)
    rig.sync()
    assert (rig.study.status, rig.study.terms.total_available_places) == ("ACTIVE", 1)
