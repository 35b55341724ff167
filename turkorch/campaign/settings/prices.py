"""Prices by the fee schedule, for when the marketplace cannot be asked."""

from turkorch.campaign.settings.model import Settings
from turkorch.money import Cents
from turkorch.mturk.fees import MASTERS_QUALIFICATIONS


def listed_price(settings: Settings, reward: Cents, pool: int | None) -> Cents:
    masters = needs_masters(settings, pool)
    return reward + settings.marketplace.fee_schedule.on_reward(reward, masters=masters)


def needs_masters(settings: Settings, pool: int | None) -> bool:
    wanted = [] if pool is None else settings.requirements(pool)
    return any(asked["QualificationTypeId"] in MASTERS_QUALIFICATIONS for asked in wanted)
