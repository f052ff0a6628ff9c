"""A real PostgreSQL server on loopback, which the tests start, crash and stop."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import psycopg

from support import need


class Postgres:
    def __init__(self):
        found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        need(found, "PostgreSQL")
        self.pg_ctl, self.folder = found, Path(tempfile.mkdtemp())
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.control("init", "-o", "--auth=trust --username=howfar --encoding=UTF8 --no-sync")
        self.start()

    def control(self, *words):
        subprocess.run(
            [self.pg_ctl, "-D", self.folder / "data", *words],
            user=self.user,
            cwd=self.folder,
            check=True,
            capture_output=True,
        )

    def start(self):
        # Careless tuning, on purpose: howfar has to ask for durable commits itself.
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c synchronous_commit=off"
        self.control("start", "-w", "-l", self.folder / "log", "-o", options)

    def crash(self):
        self.control("stop", "-m", "immediate")

    def new_database(self):
        name, server = f"study_{secrets.token_hex(4)}", f"postgresql://howfar@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    @contextmanager
    def behind_a_pooler(self, url):
        """PgBouncer, which gives each transaction another session, as hosted databases' poolers do."""
        need(program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "PgBouncer")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (settings := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=howfar\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "server_round_robin = 1\nserver_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
        )
        with subprocess.Popen([program, settings], user=self.user, stderr=subprocess.PIPE, text=True) as pooler:
            try:
                next(line for line in pooler.stderr if "process up" in line)
                threading.Thread(target=pooler.stderr.read, daemon=True).start()
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)
