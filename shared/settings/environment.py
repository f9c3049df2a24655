"""Where this command finds its data and services."""

import os
from pathlib import Path

import msgspec
import platformdirs

from shared.errors import SettingsError


class Addresses(msgspec.Struct, frozen=True):
    """What `socrates up` leaves in the home for later commands."""

    broker_url: str
    retrieval_url: str
    retrieval_token: str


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


def addresses_file(home: Path) -> Path:
    return home / "addresses.json"


def read_environment() -> Environment:
    home = find_home()
    broker_url = os.environ.get("SOCRATES_BROKER_URL") or None
    database_url = os.environ.get("SOCRATES_DATABASE_URL") or None
    retrieval_url = os.environ.get("SOCRATES_RETRIEVAL_URL") or None
    retrieval_token = os.environ.get("SOCRATES_RETRIEVAL_TOKEN") or None
    if bool(broker_url) != bool(database_url):
        raise SettingsError("Set both SOCRATES_BROKER_URL and SOCRATES_DATABASE_URL, or neither.")
    if broker_url and not broker_url.startswith(("redis://", "rediss://")):
        raise SettingsError("SOCRATES_BROKER_URL must start with redis:// or rediss://.")
    if not broker_url and addresses_file(home).exists():
        up = msgspec.json.decode(addresses_file(home).read_bytes(), type=Addresses)
        broker_url, retrieval_url, retrieval_token = up.broker_url, up.retrieval_url, up.retrieval_token
    return Environment(
        home=home,
        database_url=database_url or f"sqlite:///{home / 'socrates.db'}",
        broker_url=broker_url,
        retrieval_url=retrieval_url,
        retrieval_token=retrieval_token,
    )
