"""A marketplace as the loop sees it, whoever runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from turkorch.clock import Clock
from turkorch.mturk.records import Requirement
from turkorch.mturk.requester import Extension, Requester
from turkorch.mturk.transport import Transport


@dataclass
class Venue:
    transport: Transport
    clock: Clock = field(default_factory=Clock)
    # Simulated workers do what they can whenever the loop waits, and say whether they did anything.
    simulate: Callable[[], bool] | None = None
    hosted: bool = False  # the market stops when this process does
    lag_seconds: float = 0  # how far its reads may trail its writes
    inexact_quotes: bool = False  # quotes are upper bounds, and the reported spend is the truth
    check: Callable[[], None] = lambda: None  # raises if the marketplace cannot go on
    release: Callable[[], None] = lambda: None  # frees money held for work that is not needed
    crowd_size: int | None = None
    pool_requirements: Sequence[Sequence[Requirement]] | None = None  # in place of the settings'

    @property
    def doubt_seconds(self) -> float:
        """How long a new HIT must be absent before that proves anything."""
        return 3 * self.lag_seconds

    @property
    def requester(self) -> Requester:
        return Requester(self.transport)

    @property
    def extension(self) -> Extension | None:
        return Extension(self.transport) if self.transport.has_extension else None
