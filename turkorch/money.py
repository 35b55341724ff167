"""Exact amounts. Inside the program money is a whole number of cents."""

import re
from decimal import ROUND_HALF_UP, Decimal

from turkorch.errors import InputError

Cents = int

_AMOUNT = re.compile(r"[0-9]{1,12}(\.[0-9]{0,2}0{0,10})?|\.[0-9]{1,2}")


def parse_amount(amount: str | int | Decimal) -> Cents:
    """Read "12.50" as 1250. Negative amounts and fractions of a cent are refused."""
    text = str(amount).strip()
    if not _AMOUNT.fullmatch(text):
        raise InputError(f"{text!r} is not an amount in whole cents, such as 12.50")
    return int(Decimal(text) * 100)


def format_amount(cents: Cents) -> str:
    """Write 1250 as "12.50"."""
    return f"{Decimal(int(cents)).scaleb(-2):f}"


def share_of(cents: Cents, rate: Decimal) -> Cents:
    """A rate applied to an amount, rounded half up to a cent."""
    return int((cents * rate).to_integral_value(ROUND_HALF_UP))
