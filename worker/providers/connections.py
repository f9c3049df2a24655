"""HTTP/1.1 posts with a total deadline and a size limit, over connections that all threads reuse.

This uses httpcore, the engine under httpx, directly. httpx's client costs twice the CPU, its pool slows
quadratically with the calls in flight, and its timeouts apply to each socket operation, not to the call.
"""

import ipaddress
import ssl
import threading
import time
import urllib.request
import zlib
from collections import defaultdict, deque
from functools import cache
from typing import Any

import httpcore
import httpx
import msgspec

Headers = list[tuple[bytes, bytes]]

_CONNECT_SECONDS = 15.0
_IDLE_SECONDS = 10.0


class NotSent(Exception):
    """No connection could be made, so the provider never saw the request."""


class DeadlinePassed(Exception):
    """The response was not complete in time."""


class BrokenResponse(Exception):
    """The connection was lost, or the body is too large or cannot be unpacked."""


class Response(msgspec.Struct, frozen=True):
    status: int
    headers: dict[bytes, bytes]  # names in lower case
    body: bytes


class _Call(threading.local):
    deadline = 0.0

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore.ReadTimeout
        return left


_call = _Call()


class _Stream(httpcore.NetworkStream):
    """A socket that keeps the calling thread's deadline, and sends a request's head and body as one."""

    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream
        self._unsent = b""

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._unsent += buffer

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unsent:
            unsent, self._unsent = self._unsent, b""
            self._stream.write(unsent, _call.seconds_left())
        return self._stream.read(max_bytes, _call.seconds_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        seconds = min(_CONNECT_SECONDS, _call.seconds_left())
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, seconds))

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()


class _Network(httpcore.SyncBackend):
    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        return _Stream(super().connect_tcp(host, port, min(_CONNECT_SECONDS, _call.seconds_left())))


class _IdleConnections:
    """A stack for each server, shared by all models. The surplus sinks to the bottom and is closed."""

    def __init__(self) -> None:
        self._stacks: dict[str, deque[tuple[float, httpcore.ConnectionInterface]]] = defaultdict(deque)
        self._lock = threading.Lock()

    def take(self, route: str) -> httpcore.ConnectionInterface | None:
        while True:
            with self._lock:
                if not self._stacks[route]:
                    return None
                since, connection = self._stacks[route].pop()
            if time.monotonic() - since < _IDLE_SECONDS and not connection.has_expired():
                return connection
            connection.close()

    def put(self, route: str, connection: httpcore.ConnectionInterface) -> None:
        now = time.monotonic()
        surplus = []
        with self._lock:
            self._stacks[route].append((now, connection))
            for stack in self._stacks.values():
                while stack and now - stack[0][0] > _IDLE_SECONDS:
                    surplus.append(stack.popleft()[1])
        for old in surplus:
            old.close()


_idle = _IdleConnections()


class Endpoint:
    """One address to post to. Redirects are not followed, since they would take the key elsewhere."""

    def __init__(self, url: str, headers: Headers) -> None:
        try:
            address = httpx.URL(url)
            proxy = _proxy_for(address)
            secure = address.scheme == "https"
            self._connector = httpcore.ConnectionPool(
                ssl_context=_ssl_context() if secure else None,
                proxy=httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth) if proxy else None,
                network_backend=_Network(),
            )
        except (httpx.InvalidURL, ValueError, OSError) as error:
            # The error's own text may quote the proxy's password.
            kind = type(error).__name__
            raise NotSent(f"the address, a proxy variable or SSL_CERT_FILE is unusable ({kind})") from None
        self._url = httpcore.URL(
            scheme=address.raw_scheme, host=address.raw_host, port=address.port, target=address.raw_path
        )
        self._route = f"{self._url.origin} {proxy and proxy.url}"
        self._headers = [(b"Host", address.netloc), (b"Accept-Encoding", b"identity"), *headers]

    def post(self, body: bytes, seconds: float, size_limit: int) -> Response:
        _call.deadline = time.monotonic() + seconds
        headers = [*self._headers, (b"Content-Length", b"%d" % len(body))]
        request = httpcore.Request(b"POST", self._url, headers=headers, content=body)
        connection = _idle.take(self._route) or self._connector.create_connection(self._url.origin)
        try:
            response = _read(connection.handle_request(request), size_limit)
        except BaseException as error:
            connection.close()
            raise _translated(error) from None
        if connection.is_available():
            _idle.put(self._route, connection)
        return response


def _read(response: httpcore.Response, size_limit: int) -> Response:
    headers = {name.lower(): value for name, value in response.headers}
    body = bytearray()
    try:
        for chunk in response.iter_stream():
            body += chunk
            if len(body) > size_limit:
                break
    finally:
        response.close()
    # Some gateways compress although they were asked not to.
    if len(body) <= size_limit and headers.get(b"content-encoding", b"").lower() in (b"gzip", b"deflate"):
        body = bytearray(zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, size_limit + 1))
    if len(body) > size_limit:
        raise BrokenResponse(f"the response is larger than {size_limit:,} bytes")
    return Response(response.status, headers, bytes(body))


def _translated(error: BaseException) -> BaseException:
    match error:
        case httpcore.ConnectError() | httpcore.ConnectTimeout() | httpcore.ProxyError():
            return NotSent(str(error) or "no answer to the attempt to connect")
        case httpcore.TimeoutException():
            return DeadlinePassed()
        case httpcore.NetworkError() | httpcore.ProtocolError() | zlib.error():
            return BrokenResponse(str(error) or "the connection was lost")
    return error


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _proxy_for(address: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    url = proxies.get(address.scheme) or proxies.get("all")
    if not url or _is_loopback(address.host) or urllib.request.proxy_bypass(address.netloc.decode()):
        return None
    return httpx.Proxy(url if "://" in url else f"http://{url}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
