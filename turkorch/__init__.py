"""Get a data set labelled by a crowd, to a target error, for the least money."""

from importlib import import_module
from typing import TYPE_CHECKING

from turkorch.errors import InputError, TurkorchError

if TYPE_CHECKING:
    from turkorch.aggregation import Aggregation, aggregate, analyze
    from turkorch.api import Campaign
    from turkorch.campaign.results.status import Status

__version__ = "0.1.0"
__all__ = [
    "Aggregation",
    "Campaign",
    "InputError",
    "Status",
    "TurkorchError",
    "aggregate",
    "analyze",
]

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "Aggregation": "aggregation",
    "aggregate": "aggregation",
    "analyze": "aggregation",
    "Campaign": "api",
    "Status": "campaign.results.status",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'turkorch' has no attribute {name!r}")
        return getattr(import_module(f"turkorch.{_HOMES[name]}"), name)
