"""One server process's view of the site: its market, its options and its rate limits."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.requests import Request

from turkorch.errors import InputError
from turkorch.market.limits import TokenBucket
from turkorch.market.location import LOOPBACK_HOSTS
from turkorch.market.market import Market
from turkorch.market.site import passes

# Requests a second, and at once. One address may be a whole office, or a panel's proxy.
RATES = {"worker": (20, 100), "stranger": (10, 400), "failure": (2, 50), "image": (500, 5000)}
_CLIENTS_TRACKED = 50_000


@dataclass(frozen=True)
class OpenLink:
    """Lets in anyone who has the link, under an id of their own choosing."""

    hits: int | None = None  # for each person
    code: str | None = None  # one for everybody, in place of each person's own
    redirect_url: str | None = None  # may hold {id} and {code}

    def __post_init__(self) -> None:
        if self.redirect_url and not self.redirect_url.startswith(("https://", "http://")):
            raise InputError(f"The redirect URL {self.redirect_url!r} must begin with https://")


class Site:
    def __init__(self, market: Market, public_url: str | None, open_link: OpenLink | None) -> None:
        self.market = market
        self.public_url = public_url
        self.open_link = open_link
        self.open_path = open_path(market)
        self.fingerprint = fingerprint(market)
        # Cookies ignore ports, so two markets on one host need two names.
        self.cookie = f"turkorch-{self.fingerprint}"
        self.last_submission = float("-inf")
        # More threads only fight for the interpreter, unless they wait for a network.
        nearby = market.engine.url.host in (None, *LOOPBACK_HOSTS)
        self.threads = ThreadPoolExecutor(1 if nearby else 3, "site")
        self._buckets: dict[str, TokenBucket] = {}
        self._bucket = lru_cache(_CLIENTS_TRACKED)(lambda kind, _client: TokenBucket(*RATES[kind]))

    def address(self, request: Request) -> str:
        """The site's origin as this visitor knows it."""
        host = request.url.netloc
        public = self.public_url
        if public and (public.endswith(f"//{host}") or "x-forwarded-for" in request.headers):
            return public
        return f"{request.url.scheme}://{host}"

    def count(self, kind: str, request: Request) -> None:
        """Count a request against its sender's address."""
        _take(self._bucket(kind, request.client and request.client.host))

    def count_worker(self, worker_id: str) -> None:
        _take(self._buckets.setdefault(worker_id, TokenBucket(*RATES["worker"])))

    def note_submission(self, worker_id: str) -> None:
        """Whoever is getting work done starts afresh, so that the limit never slows them."""
        self._buckets.pop(worker_id, None)
        self.last_submission = time.monotonic()

    def crowd_size(self) -> int | None:
        if self.open_link:
            return None
        return sum(not person.revoked for person in passes.everyone(self.market, "invited"))


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def fingerprint(market: Market) -> str:
    """Tells one market from another. It is no secret."""
    return passes.sign(market.keys().secret_access_key, "fingerprint")[:12]


def open_path(market: Market) -> str:
    return f"/open/{passes.sign(market.keys().secret_access_key, 'open link')}"


def _take(bucket: TokenBucket) -> None:
    if not bucket.take(time.monotonic()):
        text = "Too many requests. Wait a few seconds, then reload."
        raise HTTPException(429, text, {"retry-after": "5"})
