"""Running a web application beside the program that needs it."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from turkorch.errors import TurkorchError

LOOPBACK = "127.0.0.1"


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """Take a port now, so that its number is known and a failure is ours to explain."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise TurkorchError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Stop what is using it, or choose another host or port."
        ) from error


@contextmanager
def serving(app: ASGIApp, listener: socket.socket | None = None) -> Iterator[str]:
    """Serve from a thread, by default on a free loopback port, and yield the address."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # workers' addresses hold their secrets
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    with listener or listen() as bound:
        url = http_url(*bound.getsockname()[:2])
        thread = threading.Thread(target=server.run, args=([bound],), daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise TurkorchError(f"The server at {url} failed to start.")
                time.sleep(0.005)
            yield url
        finally:
            server.should_exit = True
            thread.join()
