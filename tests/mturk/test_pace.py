from unittest.mock import patch

import pytest

from turkorch.market.limits import TokenBucket
from turkorch.mturk import transport


class FakeTime:
    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def calls_a_second(accepts):
    """Of those that a server accepts, and the share that it throttles."""
    time, accepted = FakeTime(), 0
    with patch.object(transport, "time", time):
        pace, began = transport._Pace(1000), time.now
        for number in range(2000):
            pace.wait()
            if accepts(number, time.now):
                accepted += 1
            else:
                pace.slow_down()
    return accepted / (time.now - began), 1 - accepted / 2000


def test_stray_throttles_slow_nothing():
    assert calls_a_second(lambda number, _now: number % 10)[0] > 700


@pytest.mark.parametrize("limit", [5, 30, 200])
def test_the_pace_settles_at_the_servers_limit(limit):
    bucket = TokenBucket(limit, limit)
    rate, throttled = calls_a_second(lambda _number, now: bucket.take(now))
    assert rate > 0.9 * limit and throttled < 0.25
