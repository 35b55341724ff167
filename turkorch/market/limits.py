"""Limits on the rate and the size of requests."""

from starlette.requests import Request


class TooLarge(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The request is larger than the limit of {limit:,} bytes.")


class TokenBucket:
    """Allows `rate` calls a second in the long run, and `burst` at once. For one thread."""

    def __init__(self, rate: float, burst: float) -> None:
        self.rate = rate
        self._burst = burst
        self._tokens = burst
        self._time = float("-inf")

    def take(self, now: float) -> bool:
        self._tokens = min(self._burst, self._tokens + max(0, now - self._time) * self.rate)
        self._time = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


async def read_body(request: Request, limit: int) -> bytes:
    """The body, unless it passes the limit, whatever length it declared."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise TooLarge(limit)
    return bytes(body)
