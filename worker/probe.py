"""One small real call to each model, through the prompt, the client and the parser that campaigns use."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple

from shared.method.answers import read_answers
from shared.method.prompts import Prompt, Prompter, Target
from shared.method.questions import Seat, Step, Subject
from shared.method.reply import Outcome, Reply
from shared.settings.models import ModelSettings
from shared.settings.properties import built_in_properties
from worker.providers.client import ProviderClient
from worker.quota.book import QuotaBook
from worker.quota.limiter import Permit

_ETHANOLAMINE = "NCCO"
_PROPERTY = "logp"
_LONGEST_QUOTA_WAIT = 65.0  # a limit of one call a minute still lets it through


class Probe(NamedTuple):
    model: ModelSettings
    ok: bool
    text: str


def worst_cost(model: ModelSettings) -> float:
    return model.cost(_prompt(model).most_tokens, model.output_cap(1))


def probe_all(models: Sequence[ModelSettings], broker_url: str | None) -> Iterator[Probe]:
    """The calls count against the quotas on that broker, like any worker's."""
    with ThreadPoolExecutor(len(models)) as threads, closing(QuotaBook(broker_url)) as quotas:
        yield from threads.map(partial(_probe, quotas), models)


def _prompt(model: ModelSettings) -> Prompt:
    prompter = Prompter(built_in_properties()[_PROPERTY], Seat(model.name, 0), paper_protocol=False)
    return prompter.write(Step.PRIOR, [Target(Subject((_ETHANOLAMINE,), ()))])


def _probe(quotas: QuotaBook, model: ModelSettings) -> Probe:
    prompt, cap, limiter = _prompt(model), model.output_cap(1), quotas.limiter(model)
    permit = limiter.acquire(prompt.characters // 3, cap, _LONGEST_QUOTA_WAIT)
    if not isinstance(permit, Permit):
        return Probe(model, False, "its quota is full or paused; check rpm and tpm, or try again later")
    reply = ProviderClient(model).complete(
        prompt.instructions, prompt.message, run=0, attempt=1, output_cap=cap
    )
    limiter.settle(permit, reply)
    return _judge(model, reply)


def _judge(model: ModelSettings, reply: Reply) -> Probe:
    if reply.outcome in (Outcome.RATE_LIMITED, Outcome.OVERLOADED, Outcome.SERVER_ERROR, Outcome.BLANK):
        return Probe(model, False, f"{reply.detail}; this may pass, so try again in a minute")
    if reply.outcome is not Outcome.OK:
        return Probe(model, False, reply.detail)
    (answer,) = read_answers(reply.text, Step.PRIOR, built_in_properties()[_PROPERTY], 1, reply.model_id)
    if isinstance(answer, str):
        cure = "if that happens again, choose a model that can answer in JSON"
        return Probe(model, False, f"{model.host} answered, but {answer}; {cure}")
    return Probe(model, True, f"{reply.model_id} at {model.host} answered in {reply.seconds:.1f} s")
