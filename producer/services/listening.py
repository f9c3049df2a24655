"""Opens a service's port. Off loopback it is never opened without a password or a token."""

import ipaddress
import socket

from shared.errors import ServiceError, SettingsError
from shared.settings.environment import read_secret

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int, missing_secret: str | None) -> socket.socket:
    """`missing_secret` names the variable that would protect the service, if it is not set."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {host!r} is neither an address nor a known name.") from None
    if missing_secret and not ipaddress.ip_address(address[0]).is_loopback:
        raise SettingsError(
            f"Other machines could reach {host}. Set {missing_secret}, or leave --host at {LOOPBACK}."
        )
    try:
        return socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise ServiceError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from None


def read_flower_login() -> str | None:
    login = read_secret("SOCRATES_FLOWER_AUTH")
    if login and not all(login.partition(":")):
        raise SettingsError("SOCRATES_FLOWER_AUTH must be user:password, with neither left empty.")
    return login


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports
