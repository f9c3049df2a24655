"""The simulator's process: HTTP on a socket, and its handle's commands on standard input.

It speaks just enough HTTP/1.1 for a chat client, since it shares the cores with what is measured.
It ends when its standard input closes, so it never outlives its parent.
"""

import asyncio
import gzip
import re
import resource
import sys
from http import HTTPStatus

import msgspec

from tests.simulator.model import SimulatedModel
from tests.simulator.provider import Plan, Provider

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.I)
_AUTHORIZATION = re.compile(rb"\r\nauthorization: *([^\r]*)", re.I)
_OVERSIZED_BYTES = 8 * 2**20
_TRICKLE_SECONDS = 0.05


class Setup(msgspec.Struct):
    models: dict[str, SimulatedModel]
    truth: dict[str, float]
    host: str
    port: int
    record: bool
    seed: int


class Connection(asyncio.Protocol):
    def __init__(self, provider):
        self.provider = provider
        self.loop = asyncio.get_running_loop()
        self.received = b""
        self.plan = self.timer = None

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        if self.timer:
            self.timer.cancel()
        self.finish()

    def data_received(self, data):
        self.received += data
        head, complete, rest = self.received.partition(b"\r\n\r\n")
        length = int(match[1]) if (match := _LENGTH.search(head)) else 0
        if not complete or len(rest) < length:
            return
        self.received = rest[length:]
        if head.partition(b" HTTP/")[0].endswith(b"/v1/chat/completions"):
            authorization = _AUTHORIZATION.search(head)
            self.plan = self.provider.respond(rest[:length], authorization and authorization[1].decode())
        else:
            self.plan = Plan(404, {"error": {"message": "no such path"}})

        if self.plan.fault == "trickle":
            self.transport.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.trickle()
        if self.plan.delay:
            self.timer = self.loop.call_later(self.plan.delay, self.send)
        else:
            self.send()

    def trickle(self):
        if not self.transport.is_closing():
            self.transport.write(b"1\r\n\n\r\n")
            self.loop.call_later(_TRICKLE_SECONDS, self.trickle)

    def send(self):
        plan = self.plan
        self.finish()
        if plan.fault in ("dropped", "hang", "trickle"):
            self.transport.abort()
            return
        body = msgspec.json.encode(plan.body)
        if plan.fault == "oversized":
            body = b" " * _OVERSIZED_BYTES + body
        head = (
            f"HTTP/1.1 {plan.status} {HTTPStatus(plan.status).phrase}\r\nContent-Type: application/json\r\n"
        )
        if plan.gzip:
            body = gzip.compress(body, 1)
            head += "Content-Encoding: gzip\r\n"
        if plan.retry_after is not None:
            head += f"Retry-After: {plan.retry_after:g}\r\n"
        self.transport.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def finish(self):
        plan, self.plan, self.timer = self.plan, None, None
        if plan and plan.finish:
            plan.finish()


def obey(provider, line):
    match msgspec.json.decode(line):
        case ["stats"]:
            tell(provider.stats)
        case ["requests"]:
            tell(provider.requests)
        case ["update", name, model]:
            provider.models[name] = msgspec.convert(model, SimulatedModel)
            tell(None)
        case ["reset"]:
            provider.reset()
            tell(None)


def tell(value):
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


async def serve(setup):
    loop = asyncio.get_running_loop()
    provider = Provider(setup.models, setup.truth, setup.record, setup.seed)
    server = await loop.create_server(lambda: Connection(provider), setup.host, setup.port, backlog=4096)
    tell(server.sockets[0].getsockname()[1])
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        obey(provider, line)


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(10_240, most_files), most_files))
    first_line = sys.stdin.buffer.readline()
    asyncio.run(serve(msgspec.json.decode(first_line, type=Setup)))
