"""Asks each service whether it is fit for use. No finding holds a password."""

from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

_TIMEOUT_SECONDS = 5.0
_OLDEST_REDIS = (6, 2)


class Finding(NamedTuple):
    subject: str
    ok: bool
    text: str  # for a failure, the cause and the cure


def check_broker(url: str) -> Finding:
    place = _place(url)
    try:
        with redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        ) as client:
            info = client.info()
            client.eval("return 1", 0)
    except redis.AuthenticationError:
        return Finding(
            "broker", False, f"{place} refuses the login. Mend the password in SOCRATES_BROKER_URL."
        )
    except redis.ResponseError as error:
        cure = "It must be Redis 6.2 or newer, or Valkey, and allow INFO and Lua scripts."
        return Finding("broker", False, f"{place} refuses a command ({error}). {cure}")
    except (redis.RedisError, ValueError, TypeError) as error:
        cure = "Start it, or mend SOCRATES_BROKER_URL."
        return Finding("broker", False, f"{place} cannot be reached ({type(error).__name__}). {cure}")
    version, policy = str(info["redis_version"]), info.get("maxmemory_policy")
    server = f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {version}"
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_REDIS:
        return Finding("broker", False, f"{server} at {place} is too old. Install 6.2 or newer.")
    if policy != "noeviction":
        cure = "Set maxmemory-policy to noeviction."
        return Finding("broker", False, f"{server} at {place} may evict queues and quotas ({policy}). {cure}")
    return Finding("broker", True, f"{server} at {place}, no eviction")


def check_retrieval(url: str, token: str | None) -> Finding:
    place = _place(url)
    status = _status(f"{url.rstrip('/')}/health", {"Authorization": f"Bearer {token or ''}".strip()})
    problems = {
        None: "cannot be reached. Start `socrates retrieval`, or mend SOCRATES_RETRIEVAL_URL.",
        401: "refuses the token. Set SOCRATES_RETRIEVAL_TOKEN to the service's own.",
        503: "cannot reach its database. Check SOCRATES_DATABASE_URL where it runs.",
    }
    if status == 200:
        return Finding("retrieval", True, f"the service at {place}")
    other = f"answers HTTP {status}, so it is some other service. Mend SOCRATES_RETRIEVAL_URL."
    return Finding("retrieval", False, f"{place} {problems.get(status, other)}")


def check_flower(url: str) -> Finding:
    if _status(f"{url}/healthcheck", {}) in (200, 401):
        return Finding("flower", True, url)
    return Finding("flower", False, f"{url} does not answer. Run `socrates down`, then `socrates up`.")


def _status(url: str, headers: dict[str, str]) -> int | None:
    try:
        # Without TLS there is no need to load the certificates, which takes longer than the request.
        verify = url.startswith("https")
        return httpx.get(
            url, headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=False, verify=verify
        ).status_code
    except (httpx.HTTPError, httpx.InvalidURL):
        return None


def _place(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]
