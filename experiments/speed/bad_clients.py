"""Clients on bad networks: they stall, sit idle or read slowly. They only ever talk to 127.0.0.1."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STALLED_UPLOAD = b"PUT /api/screens/0 HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 500\r\n\r\n{"
HALF_A_HEADER = b"GET /healthz HTTP/1.1\r\nHost: 127."
SIP_BYTES, SIP_EVERY_S = 1000, 1


@contextmanager
def bad_clients(port: int, picture: str, stalled: int = 200, idle: int = 100, slow: int = 50) -> Iterator[None]:
    """Hold these connections open for the length of the block. One that the server drops is made again."""
    asking = f"GET /pictures/{picture}.png HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    # On loopback the kernel would take a whole picture off the server's hands, so each slow reader asks for many.
    openings = [STALLED_UPLOAD] * stalled + [b"", HALF_A_HEADER] * (idle // 2) + [asking * 60] * slow
    clients, done = [_connect(port, opening) for opening in openings], threading.Event()

    def keep_up() -> None:
        while not done.wait(SIP_EVERY_S):
            for index, client in enumerate(clients):
                if _sip(client) == b"":
                    client.close()
                    clients[index] = _connect(port, openings[index])

    (thread := threading.Thread(target=keep_up)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for client in clients:
            client.close()


def _connect(port: int, opening: bytes) -> socket.socket:
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    client.connect(("127.0.0.1", port))
    client.sendall(opening)
    client.setblocking(False)
    return client


def _sip(client: socket.socket) -> bytes | None:
    """A little of what has come: None if nothing has, and no bytes if the connection is closed."""
    try:
        with suppress(BlockingIOError):
            return client.recv(SIP_BYTES)
    except ConnectionError:
        return b""
    return None
