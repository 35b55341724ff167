"""A throw-away PostgreSQL: TURKORCH_TEST_POSTGRES_URL, or one started from the system's programs.

with new_database() as url:
    market = Market.open(url)
"""

import atexit
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import sqlalchemy as sa


@contextmanager
def new_database():
    """The URL of an empty schema, which is dropped afterwards."""
    server = sa.make_url(os.environ.get("TURKORCH_TEST_POSTGRES_URL") or _own_server())
    server = server.set(drivername="postgresql+psycopg")
    name = f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.execute(sa.schema.CreateSchema(name))
        try:
            url = server.update_query_dict({"options": f"-csearch_path={name}"})
            yield url.render_as_string(hide_password=False)
        finally:
            connection.execute(sa.schema.DropSchema(name, cascade=True))


@cache
def _own_server():
    """Start a server that listens only on a socket in its own folder, until this process ends."""
    programs = _programs()
    folder = Path(tempfile.mkdtemp(prefix="turkorch-pg-"))
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        shutil.chown(folder, user)

    def run(program, *arguments):
        command = [programs / program, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    atexit.register(shutil.rmtree, folder)
    run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale")
    run("pg_ctl", "start", "-l", folder / "log", "-o", f"-k {folder} -c listen_addresses=''")
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return f"postgresql://test@/postgres?host={folder}"


def _programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if found:
        return Path(found).resolve().parent
    reason = "PostgreSQL is not installed, and TURKORCH_TEST_POSTGRES_URL is not set"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
