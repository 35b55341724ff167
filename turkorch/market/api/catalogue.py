"""Every operation that the market knows, by its X-Amz-Target."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from botocore.loaders import Loader
from botocore.model import ServiceModel

from turkorch.market import refusals
from turkorch.market.api import assignments, extension, hits, policies, qualifications, workers
from turkorch.market.api.calls import Json, Operation
from turkorch.market.market import Market
from turkorch.money import format_amount

MAX_BODY_BYTES = 2**20
MAX_MEDIA_BODY_BYTES = extension.MAX_MEDIA_BYTES * 3 // 2  # base64, and some room

_NOTIFICATIONS = "it sends to Amazon's SQS, SNS or mail. Poll ListReviewableHITs instead"
UNSUPPORTED = {
    "GetFileUploadURL": "uploads were kept in Amazon's S3, and MTurk withdrew them in 2017",
    "SendTestEventNotification": _NOTIFICATIONS,
    "UpdateNotificationSettings": _NOTIFICATIONS,
}


@dataclass(frozen=True)
class Target:
    name: str
    shape: Any
    run: Operation

    @property
    def max_bytes(self) -> int:
        return MAX_MEDIA_BODY_BYTES if self.name == "PutMedia" else MAX_BODY_BYTES


@cache
def targets() -> dict[str, Target]:
    model = ServiceModel(Loader().load_service_model("mturk", "service-2"))
    handlers = {
        "GetAccountBalance": _get_account_balance,
        **hits.operations,
        **assignments.operations,
        **qualifications.operations,
        **policies.operations,
        **workers.operations,
    }
    standard = {
        f"{model.metadata['targetPrefix']}.{name}": Target(
            name, model.operation_model(name).input_shape, handlers.get(name) or _refusing(name)
        )
        for name in model.operation_names
    }
    return standard | {
        f"TurkorchExtension.{name}": Target(name, extension.SHAPES.get_shape_by_name(name), run)
        for name, run in extension.operations.items()
    }


def _get_account_balance(market: Market, _request: Json, _lag: float) -> Json:
    balance = market.balance()
    return {
        "AvailableBalance": format_amount(max(0, balance.available)),
        "OnHoldBalance": format_amount(balance.on_hold),
    }


def _refusing(name: str) -> Operation:
    def refuse(_market: Market, _request: Json, _lag: float) -> None:
        reason = UNSUPPORTED.get(name, "it is newer than this market")
        raise refusals.UnsupportedOperation(f"This market does not support {name}: {reason}.")

    return refuse
