"""Asks one language model, over the OpenAI chat protocol."""

import json
import re
import time
from functools import cached_property

import msgspec

from shared.method.reply import Outcome, Reply
from shared.settings.models import ModelSettings
from worker.providers.connections import BrokenResponse, DeadlinePassed, Endpoint, NotSent
from worker.providers.responses import explain, read_response
from worker.providers.scrubbing import scrubbed

_SENDABLE_KEY = re.compile(r"[!-~]+")
_SEEDS_PER_RUN = 10_000
_SPARE_BYTES = 2**20
_BYTES_PER_TOKEN = 32


class ProviderClient:
    """Thread-safe. The key and the proxy variables are read once."""

    def __init__(self, model: ModelSettings) -> None:
        self.model = model
        self._key = model.find_key()
        self._key_problem = _key_problem(model, self._key)

    def complete(self, instructions: str, message: str, *, run: int, attempt: int, output_cap: int) -> Reply:
        """Make one call. Whatever goes wrong comes back as the reply's outcome."""
        if self._key_problem:
            return Reply(Outcome.BAD_KEY, detail=self._key_problem)
        started = time.monotonic()
        model = self.model
        try:
            body = request_body(model, instructions, message, run * _SEEDS_PER_RUN + attempt, output_cap)
            response = self._endpoint.post(body, model.timeout, _SPARE_BYTES + _BYTES_PER_TOKEN * output_cap)
            reply = read_response(model, response, time.time())
        except NotSent as error:
            reply = Reply(Outcome.UNREACHABLE, detail=explain(model, Outcome.UNREACHABLE, str(error)))
        except DeadlinePassed:
            reply = self._lost(Outcome.TIMED_OUT, f"{model.timeout:g} s")
        except BrokenResponse as error:
            reply = self._lost(Outcome.SERVER_ERROR, str(error))
        except Exception as error:  # a traceback could carry the key into logs and Flower
            reply = self._lost(Outcome.SERVER_ERROR, f"{type(error).__name__}: {error}")
        return msgspec.structs.replace(scrubbed(reply, self._key), seconds=time.monotonic() - started)

    @cached_property
    def _endpoint(self) -> Endpoint:
        headers = [(b"Content-Type", b"application/json"), (b"User-Agent", b"socrates-mol")]
        if self._key:
            headers.append((b"Authorization", f"Bearer {self._key}".encode()))
        return Endpoint(self.model.endpoint, headers)

    def _lost(self, outcome: Outcome, evidence: str) -> Reply:
        return Reply(outcome, detail=explain(self.model, outcome, evidence), maybe_billed=True)


def request_body(model: ModelSettings, instructions: str, message: str, seed: int, output_cap: int) -> bytes:
    body = model.request_fields | {
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": message}],
        model.cap_field or model.preset.cap_field: output_cap,
    }
    if model.sends_seed:
        body["seed"] = seed
    return json.dumps(body).encode()


def _key_problem(model: ModelSettings, key: str | None) -> str | None:
    variables = " or ".join(model.key_variables)
    if key is None:
        return f"there is no key for {model.name}; set {variables}" if variables else None
    if not _SENDABLE_KEY.fullmatch(key):
        return f"the key in {variables} holds a space or a character that no key has; copy it again"
    return None
