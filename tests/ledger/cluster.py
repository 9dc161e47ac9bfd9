"""A throwaway PostgreSQL server on loopback."""

import os
import pwd
import resource
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

# Each of these characters breaks a URL that is split carelessly.
PASSWORD = "s3cr@t/pa:ss"


def _binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    try:
        import psycopg  # noqa: F401
    except ImportError:
        found = []
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's binaries and the `postgres` extra")
    return found[-1].parent


class Cluster:
    def __init__(self):
        self._bin = _binaries()
        self._folder = Path(tempfile.mkdtemp(prefix="assay-postgres-"))
        self._user = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        # Hundreds of connections are made, and each would take SCRAM thousands of hashes.
        access = ("--username=assay", "--pwfile=password", "--auth=md5")
        self._run("initdb", "--pgdata=data", "--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1", *access)

    def _run(self, program, *arguments, **options):
        subprocess.run([self._bin / program, *arguments], cwd=self._folder, check=True, **self._user, **options)

    def start(self, *, largest_file=None):
        settings = f"-c listen_addresses=127.0.0.1 -c port={self._port} -c unix_socket_directories=''"
        limit = largest_file and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)))
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--wait", "-o", settings, preexec_fn=limit)

    def crash(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate", "--wait")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://assay:{PASSWORD}@127.0.0.1:{self._port}/{database}"

    def new_location(self):
        """A schema is as empty as a database, and much quicker to make."""
        name = f"test_{uuid.uuid4().hex}"
        with connect(self.url("postgres")) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"


def connect(url):
    import psycopg

    return psycopg.connect(url.replace(f":{PASSWORD}@", "@"), password=PASSWORD, autocommit=True)
