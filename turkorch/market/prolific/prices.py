"""What Prolific will charge at most, and the least that it lets a study pay."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import cache

from turkorch.money import Cents

MINIMUM_HOURLY: dict[str, Cents] = {"USD": 800, "GBP": 600}
# The most that rounding a fee, and then the VAT on it, can add to one bill, in cents.
_ROUNDING = Decimal("2.2")
_FEW, _MANY = 4, 1000
_LARGE_REWARD = 10_000


class Prices:
    """Upper bounds, from a calculator that gives the cost of so many places at a reward."""

    def __init__(self, calculator: Callable[[Cents, int], Decimal]) -> None:
        self._calculate = cache(calculator)

    def place(self, reward: Cents) -> Cents:
        """Any number of places costs at most that many times this, however Prolific rounds."""
        each = [self._calculate(reward, n) / n for n in (*range(1, _FEW + 1), _MANY)]
        if len(set(each)) > 1:
            each.append(each[-1] + _ROUNDING / (_FEW + 1))
        return math.ceil(max(each))

    def places(self, reward: Cents, count: int) -> Cents:
        return math.ceil(self._calculate(reward, count))

    def bonus(self, amount: Cents) -> Cents:
        """Bonuses bear the same rates as rewards, and each is rounded on its own."""
        rate = (self._calculate(_LARGE_REWARD, 1) + _ROUNDING) / _LARGE_REWARD
        return math.floor(amount * rate + _ROUNDING) if amount else 0


def advertised_minutes(seconds: float) -> int:
    return max(1, round(seconds / 60))


def least_reward(seconds: float, currency: str) -> Cents:
    """Enough both for the time expected and for the whole minutes that the study states."""
    hourly = minimum_hourly(currency)
    longer = max(seconds, 60 * advertised_minutes(seconds))
    return math.ceil(round(hourly * longer / 3600, 6))


def minimum_hourly(currency: str) -> Cents:
    return MINIMUM_HOURLY.get(currency, max(MINIMUM_HOURLY.values()))
