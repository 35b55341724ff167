"""Open HITs become places, and only those who can do one are offered a place."""

import pytest

from tests.support.prolific import ANN, BOB, CAT, DAN, rigged
from turkorch.errors import TurkorchError
from turkorch.market.prolific.listing import submissions_config
from turkorch.simulation.prolific.records import Rejection
from turkorch.simulation.prolific.service import Terms


def places(study):
    return study.terms.total_available_places


def test_hit_types_with_one_reward_and_audience_share_a_study(rig):
    rig.post(2, assignments=3)
    rig.post(1, keywords="another round")
    rig.post(1, reward=60)
    rig.post(1, filters=[adults := {"filter_id": "age", "selected_range": {"lower": 30}}])
    rig.sync()
    found = sorted((s.terms.reward, places(s), adults in s.terms.filters) for s in rig.studies)
    assert found == [(40, 1, True), (40, 7, False), (60, 1, False)]
    assert {study.status for study in rig.studies} == {"ACTIVE"}


def test_the_study_shows_the_requesters_text_as_text_and_no_code_pays_by_itself(rig):
    rig.post()
    rig.sync()
    assert "Cats &lt;b&gt;&amp; dogs" in rig.study.terms.description
    assert "AUTOMATICALLY_APPROVE" not in str(rig.study.terms.completion_codes)


def test_a_later_round_raises_the_places_of_a_completed_study(rig):
    rig.post(2)
    rig.sync()
    rig.do(ANN), rig.do(ANN)
    rig.post(3, keywords="round 2")
    rig.sync()
    assert (places(rig.study), rig.study.free, rig.study.status) == (5, 3, "ACTIVE")


def test_unwanted_workers_are_not_offered_the_study(rig):
    excluded = rig.audience(DAN, only=False)
    rig.post(5, requirements=[excluded])
    rig.sync()
    rig.do(ANN)
    assert rig.offered(ANN) and not rig.offered(DAN)
    rig.grant(excluded, ANN)
    rig.sync()
    assert rig.offered(BOB) and not rig.offered(ANN)


def test_routed_work_is_offered_only_to_the_chosen(rig):
    rig.post(3, requirements=[rig.audience(ANN, BOB, only=True), rig.audience(BOB, only=False)])
    rig.sync()
    assert [rig.offered(person) for person in (ANN, BOB, CAT)] == [True, False, False]


def test_whoever_has_done_every_open_hit_is_kept_out_until_there_is_another(rig):
    rig.post(assignments=3)
    rig.sync()
    rig.do(ANN)
    assert rig.offered(BOB) and not rig.offered(ANN)
    rig.post()
    rig.sync()
    assert rig.offered(ANN)


@pytest.mark.parametrize("how", ["returned", "timed out"])
def test_a_submission_that_is_left_frees_its_hit_and_adds_no_place(rig, how):
    rig.post()
    rig.sync()
    left = rig.arrive(ANN)
    if how == "returned":
        rig.prolific.move_submission(left.id, "RETURN")
    else:
        rig.clock.sleep(60 * rig.study.terms.maximum_allowed_time + 1)
    rig.sync()
    rig.approve(rig.do(BOB))
    rig.sync()
    assert (places(rig.study), rig.study.count("APPROVED")) == (1, 1)


def test_spare_places_are_never_filled(rig):
    withdrawn = rig.post(10)
    rig.sync()
    rig.expire(withdrawn)
    rig.sync()
    assert rig.study.status == "PAUSED"

    rig.post(2, keywords="round 2")
    rig.sync()
    rig.do(ANN)
    last = rig.start(BOB)
    assert not rig.offered(CAT)
    assert rig.door.admit(rig.arrival(last))
    rig.answer(last)
    rig.prolific.move_submission(last.id, "COMPLETE", rig.door.completion_code(rig.arrival(last)))
    assert not rig.offered(CAT)
    assert places(rig.study) == 10


def test_a_pause_stops_recruiting_but_not_those_who_have_a_place(rig):
    rig.post(3)
    rig.sync()
    reserved = rig.start(ANN)
    rig.treasury.set_recruiting("campaign", False)
    assert rig.study.status == "PAUSED"
    assert rig.door.admit(rig.arrival(reserved))
    rig.treasury.set_recruiting("campaign", True)
    rig.sync()
    assert (rig.study.status, places(rig.study)) == ("ACTIVE", 3)


def test_the_study_is_paused_when_the_site_goes_down(rig):
    rig.post(3)
    with pytest.raises(KeyboardInterrupt), rig.bridge.running(interval=None):
        rig.sync()
        raise KeyboardInterrupt
    assert (rig.study.status, rig.said) == ("PAUSED", [])


def test_the_user_is_told_if_it_could_not_be_paused(rig):
    rig.post(3)
    with rig.bridge.running(interval=None):
        rig.sync()
        rig.otherwise = lambda _: "failed"
    assert any(f"{rig.study.id} may still be recruiting" in line for line in rig.said)


def test_the_user_is_told_of_people_who_are_left_at_work(rig):
    rig.post(3)
    with rig.bridge.running(interval=None):
        rig.sync()
        rig.arrive(ANN)
    assert "hold 1 of the HITs" in rig.said[0]


def test_a_stopped_study_holds_no_money_and_can_be_reopened(rig):
    rig.post(3)
    rig.sync()
    rig.bridge.release()
    assert rig.prolific.available() == rig.prolific.terms.funds
    rig.restart()
    rig.sync()
    for person in (ANN, BOB, CAT):
        rig.start(person)
    assert not rig.offered(DAN)


def test_a_stopped_study_that_will_not_reopen_is_replaced(rig, monkeypatch):
    rig.post(3)
    rig.sync()
    rig.bridge.release()

    def refuse(*_):
        raise Rejection("Stopping a study is final.")

    monkeypatch.setattr(rig.prolific, "update_study", refuse)
    rig.restart()
    rig.sync(), rig.sync()
    assert [(s.status, places(s)) for s in rig.studies] == [("COMPLETED", 3), ("ACTIVE", 3)]


def test_a_new_public_address_gets_a_new_study(rig):
    rig.post(3)
    rig.sync()
    rig.site_url = "https://elsewhere.example.org"
    rig.restart()
    rig.sync()
    old, new = rig.studies
    assert (old.status, new.status) == ("PAUSED", "ACTIVE")
    assert new.terms.external_study_url.startswith(rig.site_url)


def test_nothing_is_published_that_the_balance_does_not_cover(tmp_path):
    with rigged(tmp_path, Terms(funds=100)) as rig:
        rig.post(2)
        rig.sync()
        with pytest.raises(TurkorchError, match=r"cost 1\.21 USD.*balance is 1\.00"):
            rig.bridge.check()
        assert (rig.study.status, rig.calls["move_study"]) == ("UNPUBLISHED", 0)
        rig.prolific.terms = Terms(funds=121)
        rig.sync()
        rig.bridge.check()
        assert rig.study.status == "ACTIVE"


def test_money_held_for_spare_places_is_freed_when_another_study_needs_it(tmp_path):
    with rigged(tmp_path, Terms(funds=200)) as rig:
        withdrawn = rig.post(3)
        rig.sync()
        rig.expire(withdrawn)
        rig.post(2, reward=50)
        rig.sync(), rig.sync()
        rig.bridge.check()
        assert [study.status for study in rig.studies] == ["COMPLETED", "ACTIVE"]


def test_a_study_that_prolific_refuses_ends_the_run_with_its_reason(rig):
    rig.post(reward=5)
    rig.sync()
    with pytest.raises(TurkorchError, match="under the minimum hourly rate"):
        rig.bridge.check()


@pytest.mark.parametrize("step", ["create_project", "create_group", "move_study"])
def test_so_does_a_refusal_of_any_other_step_to_publishing(rig, monkeypatch, step):
    def refuse(*_):
        raise Rejection("Verify your account.", 403)

    monkeypatch.setattr(rig.prolific, step, refuse)
    hits = rig.post()
    rig.sync()
    with pytest.raises(TurkorchError, match="Verify your account"):
        rig.bridge.check()
    rig.expire(hits)
    rig.sync()
    rig.bridge.check()


def test_a_timed_out_submission_is_read_until_its_answers_are_paid(rig, monkeypatch):
    monkeypatch.setattr("turkorch.market.prolific.client.PAGE_SIZE", 1)
    monkeypatch.setattr("turkorch.market.prolific.attendance.PAGE_SIZE", 1)
    rig.post()
    rig.sync()
    rig.answer(late := rig.arrive(ANN))
    rig.clock.sleep(3600)
    rig.sync()
    rig.approve(late)
    rig.sync()
    rig.post()
    rig.sync()
    assert (rig.study.free, rig.study.terms.submissions_config) == (1, submissions_config(None))


def test_pages_of_settled_submissions_are_not_read_again(rig, monkeypatch):
    monkeypatch.setattr("turkorch.market.prolific.client.PAGE_SIZE", 2)
    monkeypatch.setattr("turkorch.market.prolific.attendance.PAGE_SIZE", 2)
    rig.post(8)
    rig.sync()
    rig.approve(*(rig.do(ANN) for _ in range(6)))
    rig.sync(), rig.sync()
    rig.calls.clear()
    rig.sync()
    assert rig.calls["list_submissions"] == 1
    rig.approve(rig.do(BOB))
    rig.sync()
    assert (rig.study.count("APPROVED"), places(rig.study)) == (7, 8)
