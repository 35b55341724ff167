"""What must be right before a study is published."""

import math
from collections.abc import Iterator
from ipaddress import ip_address

import httpx

from turkorch.campaign.settings.model import Settings
from turkorch.errors import InputError, TurkorchError, suggestion
from turkorch.market.location import Location, Wishes
from turkorch.market.prolific.account import Service, is_loopback
from turkorch.market.prolific.prices import advertised_minutes, least_reward, minimum_hourly
from turkorch.money import format_amount

DEFAULT_PORT = 8000
WORTHWHILE_SECONDS = 120  # each batch is a submission, with its own trip from Prolific and back


def batch_seconds(settings: Settings) -> float:
    return settings.hit.tasks_per_hit * settings.hit.seconds_per_task


def check_terms(settings: Settings, currency: str) -> None:
    if problems := [*_pay_problems(settings, currency), *_pool_problems(settings)]:
        raise InputError(*problems)


def size_advice(settings: Settings) -> str | None:
    if batch_seconds(settings) >= WORTHWHILE_SECONDS:
        return None
    tasks = math.ceil(WORTHWHILE_SECONDS / settings.hit.seconds_per_task)
    return (
        f"A batch takes about {batch_seconds(settings):.0f} seconds, which few people on Prolific "
        f"think worth starting. Try hit.tasks_per_hit = {tasks} or more, with a reward to match."
    )


def site_location(settings: Settings, service: Service) -> Location:
    """Only a stand-in may send its participants to this machine's own address."""
    given = settings.marketplace
    url = httpx.URL(given.public_url or "")
    local = is_loopback(url.host)
    public = url.scheme == "https" and _is_public(url.host)
    if not (public or (local and not service.live)):
        raise InputError(
            "marketplace.public_url: Prolific needs the public https:// address at which "
            f"participants reach this site, forwarded to port {given.port or DEFAULT_PORT} here"
        )
    port = url.port if local and url.scheme == "http" else None
    wishes = Wishes(given.host, given.port, given.public_url, database="")
    return wishes.applied_to(Location(port=port or DEFAULT_PORT))


def check_reachable(location: Location, service: Service, fingerprint: str) -> None:
    """A study with a dead link wastes the time of everyone who takes it."""
    address = f"{location.site_url}/health"
    if not (service.live or is_loopback(httpx.URL(address).host)):
        return  # a run against a stand-in reaches nothing beyond this machine
    try:
        reply = httpx.get(address, timeout=10, trust_env=address.startswith("https:"))
    except httpx.HTTPError as error:
        reason = str(error) or type(error).__name__
    else:
        if reply.text == fingerprint:
            return
        reason = f"something else answers there, with status {reply.status_code}"
    raise TurkorchError(
        f"marketplace.public_url: {location.site_url} does not lead to this site ({reason}). "
        f"Forward it to {location.endpoint_url}. If it works, but only from other machines, set "
        "prolific.check_public_url = false."
    )


def _pay_problems(settings: Settings, currency: str) -> Iterator[str]:
    seconds = batch_seconds(settings)
    least = least_reward(seconds, currency)
    for index, pool in enumerate(settings.worker_pools):
        if pool.reward < least:
            key = f"pools[{index}].reward" if settings.pools else "hit.reward"
            yield (
                f"{key}: {format_amount(pool.reward)} is under Prolific's minimum of "
                f"{format_amount(minimum_hourly(currency))} {currency} an hour. A batch of "
                f"{settings.hit.tasks_per_hit} tasks at {settings.hit.seconds_per_task:g} seconds "
                f"each is listed as {advertised_minutes(seconds)} min, and must pay at least "
                f"{format_amount(least)}."
            )


def _pool_problems(settings: Settings) -> Iterator[str]:
    names = [pool.name for pool in settings.pools]
    for name in sorted(settings.prolific.pool_filters.keys() - names):
        yield f"prolific.pool_filters: there is no pool named {name!r}.{suggestion(name, names)}"
    if settings.hit.qualifications or any(pool.qualifications for pool in settings.pools):
        yield (
            "qualifications: Prolific does not know MTurk's qualifications. Choose participants "
            "with prolific.filters, or with prolific.pool_filters for one pool."
        )
    if settings.marketplace.database:
        yield "marketplace.database: a Prolific campaign keeps its market in its own folder."


def _is_public(host: str) -> bool:
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".local", ".localhost"))
