"""Where this command finds its data and services."""

import fcntl
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import platformdirs

from shared.errors import SettingsError


class Addresses(msgspec.Struct, frozen=True):
    """What `socrates up` leaves in the home for later commands."""

    broker_url: str
    retrieval_url: str
    retrieval_token: str
    flower_url: str


class Environment(msgspec.Struct, frozen=True, kw_only=True):
    home: Path
    database_url: str
    broker_url: str | None = None  # None: embedded
    retrieval_url: str | None = None  # None: in process
    retrieval_token: str | None = None

    @property
    def embedded(self) -> bool:
        return self.broker_url is None

    def __repr__(self) -> str:
        return f"Environment(home={self.home})"  # the URLs hold passwords


def find_home() -> Path:
    home = Path(os.environ.get("SOCRATES_HOME") or platformdirs.user_data_dir("socrates-mol"))
    home = home.expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"Cannot create {home}: {error.strerror}. Set SOCRATES_HOME.") from None
    return home


def services_folder(home: Path) -> Path:
    return home / "services"


def addresses_file(home: Path) -> Path:
    return services_folder(home) / "addresses.json"


def pid_file(home: Path, service: str) -> Path:
    return services_folder(home) / f"{service}.pid"


def is_running(home: Path, service: str) -> bool:
    """A service of `socrates up` holds a lock on its pid file, which no crash or reboot leaves behind."""
    try:
        with pid_file(home, service).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def read_addresses(home: Path) -> Addresses | None:
    """None unless the broker that they name is alive."""
    if not is_running(home, "broker"):
        return None
    try:
        return msgspec.json.decode(addresses_file(home).read_bytes(), type=Addresses)
    except FileNotFoundError:  # the services are starting or stopping
        return None


def read_environment() -> Environment:
    home = find_home()
    broker_url = _read_url("SOCRATES_BROKER_URL", ("redis", "rediss"))
    database_url = _read_url("SOCRATES_DATABASE_URL")
    retrieval_url = _read_url("SOCRATES_RETRIEVAL_URL", ("http", "https"))
    retrieval_token = read_secret("SOCRATES_RETRIEVAL_TOKEN")
    if bool(broker_url) != bool(database_url):
        raise SettingsError("Set both SOCRATES_BROKER_URL and SOCRATES_DATABASE_URL, or neither.")
    if not broker_url and (up := read_addresses(home)):
        broker_url, retrieval_url, retrieval_token = up.broker_url, up.retrieval_url, up.retrieval_token
    return Environment(
        home=home,
        database_url=database_url or f"sqlite:///{home / 'socrates.db'}",
        broker_url=broker_url,
        retrieval_url=retrieval_url,
        retrieval_token=retrieval_token,
    )


def read_secret(variable: str) -> str | None:
    """One that an HTTP header can carry."""
    secret = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", secret):
        raise SettingsError(f"{variable} may hold only printable ASCII characters.")
    return secret or None


def _read_url(variable: str, schemes: tuple[str, ...] = ()) -> str | None:
    url = os.environ.get(variable, "").strip()
    if url and schemes and not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise SettingsError(f"{variable} must start with {' or '.join(f'{each}://' for each in schemes)}.")
    if url and not url.startswith("sqlite") and _is_ambiguous(url):
        raise SettingsError(
            f"{variable} is not a valid URL. Check its port, and percent-encode any @ / ? # [ ] "
            "in its password."
        )
    return url or None


def _is_ambiguous(url: str) -> bool:
    """Part of such a URL's password would be taken for the host or the port, and shown in errors."""
    try:
        parts = urlsplit(url)
        return (
            parts.port == 0 or parts.netloc.count("@") > 1 or "@" in parts.path + parts.query + parts.fragment
        )
    except ValueError:
        return True
