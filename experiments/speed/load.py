"""A load generator that leaves nearly all of the processor to the server. It only ever talks to 127.0.0.1."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

TIMEOUT_S = 60


@dataclass
class Tally:
    """What a run under load measured: its length and each request's latency, in seconds, and how many failed."""

    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    errors: int = 0

    @property
    def per_second(self) -> float:
        """The requests that were answered in a second, over the whole run."""
        return len(self.latencies) / self.seconds

    @property
    def p95_ms(self) -> float:
        """The 95th percentile of latency, in milliseconds."""
        return float(1000 * np.quantile(self.latencies, 0.95))


class Connection:
    """One client's connection, kept open for as long as the server allows."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(
        self, method: str, path: str, body: object = None, token: str = "", tally: Tally | None = None
    ) -> bytes:
        """Send a request with a JSON body, and return the reply's body.

        A `tally` records its latency, and any status but 200 as an error. Without one, such a status raises.
        """
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"X-Visit-Token: {token}\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        start = time.perf_counter()
        async with asyncio.timeout(TIMEOUT_S):
            status, reply = await self._exchange(head.encode() + content)
        if tally:
            tally.latencies.append(time.perf_counter() - start)
            if status != 200:
                tally.errors += 1
        elif status != 200:
            raise RuntimeError(f"{method} {path} gave {status}")
        return reply

    def close(self) -> None:
        """Close the connection. The next request opens another."""
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def _exchange(self, request: bytes) -> tuple[int, bytes]:
        reused = self._streams is not None
        reader, writer = self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        try:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
        except (asyncio.IncompleteReadError, ConnectionError):
            self.close()
            if not reused:
                raise
            return await self._exchange(request)  # the server had closed an idle connection; browsers do the same
        reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if b"connection: close" in head:
            self.close()
        return int(head.split()[1]), reply


async def together(clients: Iterable[Callable[[Tally], Awaitable[None]]]) -> Tally:
    """Run all the clients at once, and return the tally that they share."""
    tally, start = Tally(), time.perf_counter()
    await asyncio.gather(*(client(tally) for client in clients))
    tally.seconds = time.perf_counter() - start
    return tally
