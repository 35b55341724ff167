from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turkorch.errors import InputError
from turkorch.money import format_amount, parse_amount
from turkorch.mturk.fees import FEE_SCHEDULES

MTURK = FEE_SCHEDULES["mturk"]


@given(st.integers(0, 10**13))
def test_an_amount_survives_being_written_and_read(cents):
    assert parse_amount(format_amount(cents)) == cents


@pytest.mark.parametrize("amount", ["0.001", "-1", "1e3", "NaN", "", "1,50", "$5", True, "٣"])
def test_what_is_not_whole_cents_is_refused(amount):
    with pytest.raises(InputError):
        parse_amount(amount)


@pytest.mark.parametrize(("reward", "fee"), [(1, 1), (7, 1), (8, 2), (12, 2), (13, 3), (40, 8)])
def test_the_fee_rounds_half_up_and_is_at_least_a_cent(reward, fee):
    assert MTURK.on_reward(reward) == fee


def test_large_hits_and_masters_pay_more():
    assert (MTURK.on_reward(10, assignments=10), MTURK.on_reward(10, masters=True)) == (4, 3)


@given(st.integers(3, 10**7))
def test_the_fee_is_within_half_a_cent_of_a_fifth(reward):
    assert abs(MTURK.on_reward(reward) - Decimal(reward) / 5) <= Decimal("0.5")
