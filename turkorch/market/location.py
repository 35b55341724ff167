"""Where a folder's market keeps its records and where it listens, remembered between commands."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy as sa
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from turkorch.errors import InputError, TurkorchError
from turkorch.files import replacing

LOOPBACK = "127.0.0.1"
LOOPBACK_HOSTS = (LOOPBACK, "localhost", "::1")
DATABASE_FILE, LOCATION_FILE = "market.db", "market.json"
DATABASE_VARIABLE = "TURKORCH_MARKET_DATABASE"

_EVERY_INTERFACE = {"0.0.0.0": LOOPBACK, "::": "::1"}
# Below those that systems lend to outgoing connections, so that it is still free next time.
_STABLE_PORTS = range(20_000, 30_000)


@dataclass(frozen=True)
class Location:
    host: str = LOOPBACK
    port: int = 0
    public_url: str | None = None
    database: str | None = field(default=None, repr=False)

    @property
    def endpoint_url(self) -> str:
        """The address from this machine."""
        return http_url(_EVERY_INTERFACE.get(self.host, self.host), self.port)

    @property
    def site_url(self) -> str:
        """The address in workers' links."""
        host = socket.gethostname() if self.host in _EVERY_INTERFACE else self.host
        return self.public_url or http_url(host, self.port)

    @property
    def private(self) -> bool:
        return not self.public_url and self.host in LOOPBACK_HOSTS

    def records(self, directory: Path) -> Path | str:
        return _postgres_url(self.database) if self.database else directory / DATABASE_FILE


_STORED = TypeAdapter(Location)


@dataclass(frozen=True)
class Wishes:
    """What the user asked for this time. None keeps what is remembered; "" forgets it."""

    host: str | None = None
    port: int | None = None
    public_url: str | None = None
    database: str | None = field(default=None, repr=False)

    @property
    def records_only(self) -> "Wishes":
        """For a server, whose address is remembered only once it is listening."""
        return Wishes(database=self.database)

    def applied_to(self, known: Location) -> Location:
        database = os.environ.get(DATABASE_VARIABLE) if self.database is None else self.database
        public_url = self.public_url and _origin(self.public_url)
        return Location(
            self.host or known.host,
            (known.port if self.port is None else self.port) or _free_port(),
            (known.public_url if public_url is None else public_url) or None,
            (known.database if database is None else database) or None,
        )


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def has_market(directory: Path, wishes: Wishes) -> bool:
    """Whether there are records to open, or opening would create them."""
    named = wishes.database or os.environ.get(DATABASE_VARIABLE)
    return bool(named) or any((directory / n).exists() for n in (LOCATION_FILE, DATABASE_FILE))


@contextmanager
def recalled(directory: Path) -> Iterator[Location]:
    """What is remembered, while no other process may change it."""
    path = directory / LOCATION_FILE
    lock = FileLock(directory / ".market.lock")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise InputError(f"{directory} cannot hold a market: {error.strerror}") from error
    try:
        try:
            known = _STORED.validate_json(path.read_bytes()) if path.exists() else Location()
        except (OSError, ValidationError):
            raise InputError(
                f"{path} cannot be read. Delete it; the market is not in it."
            ) from None
        yield known
    finally:
        lock.release()


def remember(directory: Path, location: Location) -> None:
    with replacing(directory / LOCATION_FILE) as scratch:
        scratch.chmod(0o600)  # the database's URL may hold a password
        scratch.write_bytes(_STORED.dump_json(location, indent=2))


def _free_port() -> int:
    for port in random.SystemRandom().sample(_STABLE_PORTS, 100):
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise TurkorchError("Found no free port for the market. Name one.")


def _origin(url: str) -> str:
    """As a browser writes it, since the two are compared."""
    with suppress(ValueError):
        parts = urlsplit(url.lower().rstrip("/"))
        default_port = {"http": 80, "https": 443}.get(parts.scheme)
        extras = parts.path or parts.query or parts.fragment or parts.username
        if default_port and parts.hostname and parts.port != 0 and not extras:
            return parts.geturl().removesuffix(f":{default_port}")
    raise InputError(
        f"The public URL {url!r} must be a whole site with no path, like https://work.example.org"
    )


def _postgres_url(given: str) -> str:
    """No message may quote the URL."""
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("The database must be a URL like postgresql://user:password@host/name")
    if not find_spec("psycopg"):
        raise InputError('PostgreSQL needs its driver: pip install "turkorch[postgres]"')
    # SQLAlchemy hides a password in messages only where it follows the user's name.
    password = url.normalized_query.get("password", [url.password])[0]
    url = url.difference_update_query(["password"]).set("postgresql+psycopg", password=password)
    return url.render_as_string(hide_password=False)
