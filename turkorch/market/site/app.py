"""The whole market as one web application: the Requester API, and the workers' pages."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.routing import BaseRoute, Mount

from turkorch.market.faults import Faults
from turkorch.market.market import Market
from turkorch.market.server import create_app
from turkorch.market.site import entry, qualifying, questions, web, work
from turkorch.market.site.state import OpenLink, Site


def market_app(
    market: Market,
    public_url: str | None = None,
    open_link: OpenLink | None = None,
    routes: Sequence[BaseRoute] = (),
    faults: Faults | None = None,
) -> Starlette:
    """`routes` are further pages, under the same limits and headers."""
    site = Site(market, public_url and public_url.rstrip("/"), open_link)
    market.crowd_size = site.crowd_size
    ours = [*questions.routes(), *work.routes(), *qualifying.routes(), *entry.routes()]
    pages = web.web_app([*ours, *routes])
    app = create_app(market, faults, routes=[Mount("", pages)])
    app.state.site = pages.state.site = site
    return app
