"""Running the application under a production WSGI server."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import waitress
from flask import Flask
from sqlalchemy import Engine
from waitress.server import create_server
from waitress.wasyncore import close_all

from howfar.analysis.messages import UserError

WORKERS = 2
THREADS = 4
BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a clash is one clear message. Port 0 takes any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve(app: Flask, engine: Engine, listener: socket.socket) -> None:
    """Until interrupted. Nothing logs requests, so no address or id is written down."""
    if sys.platform == "win32":
        waitress.serve(app, sockets=[listener], threads=WORKERS * THREADS, clear_untrusted_proxy_headers=False)
        return
    from gunicorn.app.base import BaseApplication

    settings = {
        "bind": f"fd://{listener.detach()}",
        "workers": WORKERS,
        "worker_class": "gthread",
        "threads": THREADS,
        "graceful_timeout": 5,
        "loglevel": "error",
        "keepalive": 0,  # kept connections pile up on one worker, and delay a shutdown
        "control_socket_disable": True,
    }

    class Gunicorn(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in settings.items():
                self.cfg.set(name, value)

        def load(self) -> Flask:
            return app

    engine.dispose()  # a connection must not be carried across a fork
    Gunicorn().run()


@contextmanager
def serving_in_background(app: Flask) -> Iterator[str]:
    """Serve on a free loopback port for the length of the block, and yield the address."""
    listener = listen("127.0.0.1", 0)
    channels: dict[int, Any] = {}
    server = create_server(app, map=channels, sockets=[listener], threads=WORKERS * THREADS)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield address(listener)
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: close_all(channels))  # type: ignore[union-attr]
        thread.join()
