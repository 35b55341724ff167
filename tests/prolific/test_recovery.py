"""Prolific has no request tokens, yet a lost reply or a kill repeats nothing."""

from contextlib import suppress
from itertools import count

import pytest

from tests.support.prolific import ANN, BOB, TOKEN
from turkorch.errors import TurkorchError
from turkorch.market.prolific.client import TIMEOUT_SECONDS, ProlificClient, ProlificError
from turkorch.simulation.prolific.service import StandIn

CHANGES = [
    "create_project",
    "create_group",
    "create_study",
    "move_study",
    "update_study",
    "add_members",
    "remove_members",
    "move_submission",
    "set_up_bonuses",
]


class Killed(BaseException):
    pass


def two_rounds_and_a_bonus(rig, recover=lambda: None):
    def sync():
        for _ in range(6):
            try:
                rig.sync()
            except Killed:
                recover()
            rig.clock.sleep(10)

    def do(participant):
        rig.answer(submission := rig.arrive(participant))
        rig.prolific.move_submission(submission.id, "COMPLETE")
        rig.approve(submission)
        sync()
        return submission

    rig.post(assignments=2)
    sync()
    first = do(ANN)
    do(BOB)
    rig.bonus(first, 25)
    rig.post(keywords="round 2")
    sync()
    do(ANN)
    return first


def assert_nothing_twice(rig, first):
    assert (len(rig.prolific.projects), len(rig.prolific.groups), len(rig.studies)) == (1, 1, 1)
    assert rig.study.terms.total_available_places == rig.study.count("APPROVED") == 3
    assert first.bonus_payments == [25]
    assert rig.spend() == rig.prolific.spent()


@pytest.mark.parametrize("fault", ["reply_lost", "failed", "throttled"])
def test_every_change_may_fail_once(rig, fault):
    for call in CHANGES:
        rig.script[call] = [fault]
    first = two_rounds_and_a_bonus(rig)
    assert not any(rig.script.values())
    assert_nothing_twice(rig, first)


def test_a_kill_after_each_change_repeats_nothing(rig, monkeypatch):
    send, kills = ProlificClient._once, count()

    def send_and_die(client, method, path, /, **body):
        reply = send(client, method, path, **body)
        change = (method, path, repr(body))
        if method != "GET" and "calculator" not in path and change not in survived:
            survived.add(change)
            next(kills)
            raise Killed
        return reply

    def sync_until_alive():
        while True:
            with suppress(Killed):
                rig.restart()
                return rig.bridge.sync()

    survived = set()
    monkeypatch.setattr(ProlificClient, "_once", send_and_die)
    assert_nothing_twice(rig, two_rounds_and_a_bonus(rig, recover=sync_until_alive))
    assert next(kills) > 10


def test_a_draft_that_the_list_hid_is_never_published_and_is_deleted(rig):
    rig.post()
    rig.script["create_study"] = ["reply_lost"]
    rig.sync()
    hidden = rig.study
    project, hidden.terms.project = hidden.terms.project, None
    rig.sync()
    assert rig.studies == [hidden]
    rig.clock.sleep(60)
    rig.sync()
    assert [study.status for study in rig.studies] == ["UNPUBLISHED", "ACTIVE"]
    hidden.terms.project = project
    rig.bridge.release()
    assert rig.study is not hidden


def test_a_draft_is_waited_for_after_a_slow_call_too(rig):
    def time_out(name):
        if name == "create_study":
            rig.clock.sleep(TIMEOUT_SECONDS)
            return "failed"
        return None

    rig.otherwise = time_out
    rig.post()
    rig.sync(), rig.sync()
    assert rig.calls["create_study"] == 1


def test_an_undocumented_status_is_waited_out(rig):
    rig.post(2)
    rig.sync()
    rig.approve(submission := rig.do(ANN))
    rig.study.status = submission.status = "PROCESSING"
    rig.sync()
    assert (rig.calls["move_submission"], rig.study.terms.total_available_places) == (0, 2)
    rig.study.status, submission.status = "ACTIVE", "AWAITING REVIEW"
    rig.sync()
    assert submission.status == "APPROVED"


def test_an_outage_is_told_once_if_it_lasts(rig):
    rig.post()
    rig.otherwise = lambda _: "failed"
    rig.sync()
    assert not rig.said
    for _ in range(3):
        rig.clock.sleep(60)
        rig.sync()
        rig.bridge.check()
    assert len(rig.said) == 1 and "Still trying" in rig.said[0]


def test_a_revoked_token_ends_the_run(rig):
    rig.post()
    rig.api._http.headers["Authorization"] = "Token revoked"
    rig.sync()
    with pytest.raises(TurkorchError, match="PROLIFIC_TOKEN"):
        rig.bridge.check()


def test_an_error_that_quotes_the_token_is_shown_without_it(rig):
    with pytest.raises(ProlificError, match="Not found: '<token>'"):
        rig.api.submissions(TOKEN)


def test_the_stand_in_outlives_its_process(rig, tmp_path):
    rig.prolific.journal = journal = tmp_path / "journal"
    two_rounds_and_a_bonus(rig)
    again = StandIn(rig.clock, journal=journal)
    again.tick()
    assert (again.studies, again.groups) == (rig.prolific.studies, rig.prolific.groups)
