"""Misbehaviour on request, so that clients can be tested against a bad day."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from turkorch.market.limits import TokenBucket

# A function is run once the call has taken effect and before the reply: to kill the caller, say.
Fault = Literal["throttle", "error", "lost_reply", "lag"] | Callable[[], object]


@dataclass
class Faults:
    """Rates are chances for each call. Any field may be changed while the market is serving."""

    seed: int = 0
    throttle_rate: float = 0
    error_rate: float = 0
    lost_reply_rate: float = 0
    calls_per_second: float | None = None
    lag_seconds: float = 0
    lag_rate: float = 1
    latency: float = 0
    script: Mapping[tuple[str, int], Fault] = field(default_factory=dict)  # calls count from 1
    calls: Counter[str] = field(default_factory=Counter, init=False)
    _bucket: TokenBucket | None = field(default=None, init=False, repr=False)

    def draw(self, operation: str, now: float) -> Fault | None:
        """Count a call and choose its fate."""
        self.calls[operation] += 1
        number = self.calls[operation]
        if scripted := self.script.get((operation, number)):
            return scripted
        if self._too_fast(now):
            return "throttle"
        # Seeded by the call, so that its fate does not depend on how other operations interleave.
        chance = random.Random(f"{self.seed}:{operation}:{number}").random
        if chance() < self.throttle_rate:
            return "throttle"
        if chance() < self.error_rate:
            return "error"
        if chance() < self.lost_reply_rate:
            return "lost_reply"
        return "lag" if chance() < self.lag_rate else None

    def _too_fast(self, now: float) -> bool:
        if not self.calls_per_second:
            return False
        if not self._bucket or self._bucket.rate != self.calls_per_second:
            self._bucket = TokenBucket(self.calls_per_second, max(1, self.calls_per_second))
        return not self._bucket.take(now)
