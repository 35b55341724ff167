"""Every answer is paid once, nothing else is paid, and the accounts agree to the cent."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.prolific import ANN, BOB, CAT, rigged
from turkorch.market.prolific.payments import BONUS_SECONDS, REDIRECT_SECONDS
from turkorch.market.prolific.prices import Prices, least_reward
from turkorch.simulation.prolific.service import Terms

RATES = st.decimals("0", "0.6", places=3)


def approved(rig, participant=ANN):
    rig.post()
    rig.sync()
    rig.approve(submission := rig.do(participant))
    rig.sync()
    return submission


def test_a_submission_is_paid_when_its_assignment_is_approved_and_not_before(rig):
    rig.post(3)
    rig.sync()
    first, second, third = rig.do(ANN), rig.do(BOB), rig.do(CAT)
    rig.approve(first, second)
    assert rig.spend() == rig.prolific.spent() == 121
    assert [s.status for s in (first, second, third)] == ["APPROVED"] * 2 + ["AWAITING REVIEW"]


def test_spend_counts_what_prolific_has_yet_to_be_told(rig):
    rig.post(2)
    rig.sync()
    rig.approve(submission := rig.do(ANN))
    rig.bonus(submission, 150)
    quoted = rig.treasury.quote_reward(40).total + rig.treasury.quote_bonus(150).total
    rig.otherwise = lambda _: "failed"
    assert rig.spend() == quoted
    rig.otherwise = lambda _: None
    rig.bridge.settle()
    assert quoted >= rig.spend() == rig.prolific.spent() > 0


def test_a_bonus_is_sent_in_whole_currency_units(rig):
    submission = approved(rig)
    rig.bonus(submission, 150), rig.bonus(submission, 150), rig.bonus(submission, 7)
    rig.bridge.settle()
    assert sorted(submission.bonus_payments) == [7, 150, 150]
    assert rig.spend() == rig.prolific.spent()
    assert rig.treasury.spend("campaign").bonuses == 307


def test_a_slow_bonus_whose_reply_was_lost_is_not_sent_again(tmp_path):
    with rigged(tmp_path, Terms(bonus_delay=300)) as rig:
        submission = approved(rig)
        rig.bonus(submission, 25)
        rig.script["pay_bonuses"] = ["reply_lost"]
        for _ in range(4):
            rig.sync()
            rig.restart()
            rig.clock.sleep(BONUS_SECONDS / 8)
        assert (submission.bonus_payments, rig.calls["pay_bonuses"], rig.said) == ([25], 1, [])


@pytest.mark.parametrize("fault", ["failed", "throttled"])
def test_a_bonus_in_doubt_is_left_to_the_user(rig, fault):
    submission = approved(rig)
    rig.bonus(submission, 25)
    rig.script["pay_bonuses"] = [fault]
    rig.sync()
    rig.clock.sleep(BONUS_SECONDS)
    rig.sync()
    assert rig.calls["pay_bonuses"] == 1
    assert f"0.25 for participant {ANN}" in rig.said[-1]

    rig.prolific.pay_bonuses(rig.prolific.set_up_bonuses(rig.study.id, f"{ANN},0.25").id)
    rig.restart()
    rig.said.clear()
    rig.sync()
    assert (rig.said, rig.spend()) == ([], rig.prolific.spent())


def test_a_bonus_refused_for_want_of_funds_is_sent_after_a_top_up(tmp_path):
    with rigged(tmp_path, Terms(funds=70)) as rig:
        submission = approved(rig)
        rig.bonus(submission, 25)
        rig.sync()
        rig.prolific.terms = Terms(funds=200)
        rig.bridge.settle()
        assert submission.bonus_payments == [25]


def test_someone_who_answers_and_closes_the_page_is_paid(rig):
    rig.post()
    rig.sync()
    rig.answer(submission := rig.arrive(ANN))
    rig.approve(submission)
    rig.sync()
    assert submission.status == "ACTIVE"
    rig.clock.sleep(REDIRECT_SECONDS)
    rig.sync(), rig.sync()
    assert submission.status == "APPROVED"


@pytest.mark.parametrize("approves", [True, False])
def test_answers_are_paid_once_even_if_the_submission_timed_out(tmp_path, approves):
    with rigged(tmp_path, Terms(approves_unfinished=approves)) as rig:
        rig.post()
        rig.sync()
        rig.answer(submission := rig.arrive(ANN))
        rig.clock.sleep(3600)
        rig.approve(submission)
        rig.script["move_submission"] = ["reply_lost"]
        rig.bridge.settle()
        assert sum(rig.prolific.paid(rig.study)) == 40
        assert rig.spend() == rig.prolific.spent()
        assert not rig.offered(BOB)


def test_a_completion_code_without_answers_is_not_paid_and_the_hit_goes_to_another(rig):
    rig.post()
    with rig.bridge.running(interval=None):
        rig.sync()
        empty = rig.start(ANN)
        rig.prolific.move_submission(
            empty.id, "COMPLETE", rig.study.terms.completion_codes[0]["code"]
        )
        rig.script["request_return"] = ["reply_lost"]
        rig.sync(), rig.sync()
        rig.approve(rig.do(BOB))
        rig.treasury.set_recruiting("campaign", False)
        assert rig.spend() == rig.prolific.spent()
        assert rig.treasury.spend("campaign").held >= rig.spend()  # Prolific may yet pay it
    assert (empty.status, empty.return_requests) == ("AWAITING REVIEW", 1)
    assert rig.study.count("APPROVED") == 1
    assert empty.id in rig.said[-1]


def test_a_submission_without_answers_is_not_replaced_beyond_the_budget(tmp_path):
    with rigged(tmp_path, budget=130) as rig:
        rig.post(2)
        rig.sync()
        empty = rig.prolific.move_submission(rig.start(ANN).id, "COMPLETE")
        rig.sync()
        rig.approve(rig.do(BOB))
        rig.sync()
        assert not rig.offered(CAT)
        assert "hold the rest of the budget" in rig.said[0]
        rig.prolific.move_submission(empty.id, "RETURN")
        rig.sync()
        rig.approve(rig.do(CAT))
        assert rig.spend() == rig.prolific.spent() <= 130


def test_a_restart_forgets_no_submission_without_answers(tmp_path):
    with rigged(tmp_path, budget=150) as rig:
        rig.post()
        rig.sync()
        withdrawn = rig.post(reward=50)
        rig.sync()
        first, second = rig.studies
        rig.approve(rig.do(BOB, first))
        rig.prolific.move_submission(rig.start(ANN, second).id, "COMPLETE")
        rig.expire(withdrawn)
        rig.post()
        rig.restart()
        rig.sync()
        assert not rig.offered(CAT, first)


@given(st.integers(14, 5000), st.integers(1, 3000), RATES, RATES)
def test_a_quote_is_never_under_the_cost_and_never_far_over(amount, count, fee, vat):
    terms = Terms(fee_rate=fee, vat_rate=vat)
    prices = Prices(lambda reward, places: Decimal(sum(terms.charges(reward * places))))
    cost = sum(terms.charges(amount * count))
    assert cost <= count * prices.place(amount) <= cost + 3 * count
    assert 0 <= prices.bonus(amount) - sum(terms.charges(amount)) <= 5


def test_a_quote_is_exact_where_each_place_is_rounded_by_itself():
    prices = Prices(lambda reward, places: Decimal(places * sum(Terms().charges(reward))))
    assert prices.place(40) == 60


@pytest.mark.parametrize(
    ("seconds", "currency", "least"),
    [(120, "USD", 27), (180, "USD", 40), (120, "GBP", 20), (10, "USD", 14), (85, "USD", 19)],
)
def test_the_least_reward_follows_the_hourly_minimum(seconds, currency, least):
    assert least_reward(seconds, currency) == least
