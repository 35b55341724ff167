"""The market as a web application, and a server for it in a thread."""

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

from turkorch.errors import TurkorchError
from turkorch.market.api.endpoint import RequesterApi
from turkorch.market.faults import Faults
from turkorch.market.location import LOOPBACK, http_url
from turkorch.market.market import Market

# Longer than clients and proxies keep an idle connection, so that none is closed under a call.
KEEP_ALIVE_SECONDS = 650
SHUTDOWN_SECONDS = 5


def create_app(
    market: Market,
    faults: Faults | None = None,
    routes: Sequence[BaseRoute] = (),
    middleware: Sequence[Middleware] = (),
) -> Starlette:
    """The Requester API at `POST /`, and any other routes beside it."""
    api = Route("/", RequesterApi(market, faults), methods=["POST"])
    return Starlette(routes=[api, *routes], middleware=middleware)


def serving(
    market: Market, port: int = 0, faults: Faults | None = None
) -> AbstractContextManager[str]:
    """Serve the Requester API alone, on loopback. Gives its URL."""
    return running(create_app(market, faults), port=port)


@contextmanager
def running(app: ASGIApp, host: str = LOOPBACK, port: int = 0, **options: Any) -> Iterator[str]:
    """Run an application under uvicorn with these options, and give its URL. Port 0 is any."""
    defaults: dict[str, Any] = {
        "log_config": None,
        "access_log": False,  # workers' links are secrets
        "server_header": False,
        "ws": "none",
        "timeout_keep_alive": KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": SHUTDOWN_SECONDS,
    }
    server = _Server(uvicorn.Config(app, **defaults | options))
    with _listen(host, port) as listener:
        url = http_url(host, listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), name="market", daemon=True)
        thread.start()
        try:
            server.settled.wait()
            if not server.started:
                raise TurkorchError(f"The market could not start at {url}.")
            yield url
        finally:
            server.should_exit = True
            thread.join()


class _Server(uvicorn.Server):
    """Says when it has started, or has failed to."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.settled = threading.Event()

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            super().run(sockets)
        finally:
            self.settled.set()

    async def main_loop(self) -> None:
        self.settled.set()
        await super().main_loop()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise TurkorchError(f"Cannot listen on {host}, port {port}: {error}") from error
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
