"""What a marketplace charges on top of rewards and bonuses."""

from dataclasses import dataclass
from decimal import Decimal

from turkorch.money import Cents, share_of

# From this many assignments a HIT pays the surcharge. A HIT created below it can never reach it.
LARGE_HIT = 10


@dataclass(frozen=True)
class FeeSchedule:
    rate: Decimal = Decimal(0)
    large_hit_rate: Decimal = Decimal(0)
    masters_rate: Decimal = Decimal(0)
    minimum: Cents = 0

    def on_reward(self, reward: Cents, assignments: int = 1, masters: bool = False) -> Cents:
        """The fee for one assignment of a HIT that has this many."""
        rate = self.rate
        rate += self.large_hit_rate if assignments >= LARGE_HIT else 0
        rate += self.masters_rate if masters else 0
        return max(self.minimum, share_of(reward, rate))

    def on_bonus(self, bonus: Cents) -> Cents:
        return max(self.minimum, share_of(bonus, self.rate))


MASTERS_QUALIFICATIONS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
FEE_SCHEDULES = {
    "mturk": FeeSchedule(Decimal("0.20"), Decimal("0.20"), Decimal("0.05"), minimum=1),
    "none": FeeSchedule(),
}
