"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg

from tests.making import free_port

# Nothing in it needs to survive a crash.
_NO_CARE = (
    "-F -c synchronous_commit=off -c wal_level=minimal -c max_wal_senders=0 -c autovacuum=off"
)


def program_folder():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


@contextmanager
def running_postgres():
    """Gives a function that makes an empty database and returns its address."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root.
    port, password = free_port(), uuid4().hex
    with TemporaryDirectory() as scratch:
        if user:
            shutil.chown(scratch, user)
        Path(scratch, "password").write_text(password)

        def run(program, *arguments):
            command = [program_folder() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=scratch, user=user, check=True, stdout=subprocess.DEVNULL)

        def new_database():
            server, name = f"postgresql://tests:{password}@127.0.0.1:{port}", f"a{uuid4().hex}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{server}/{name}"

        # A collation that is not by bytes, as on most servers.
        locale = "--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"
        run("initdb", "-U", "tests", "-A", "scram-sha-256", "--pwfile=password", "-N", *locale)
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' {_NO_CARE}")
        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
