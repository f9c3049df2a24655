"""Decides what the simulated provider does with a request, and keeps the counts."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable

import msgspec

from tests.simulator import answers, dialects
from tests.simulator.dialects import DIALECTS
from tests.simulator.meter import Meter
from tests.simulator.model import LASTING_FAULTS, REFUSAL_FAULTS
from tests.simulator.stats import Call, Counts, ModelStats, Request


class Plan(msgspec.Struct):
    """How to respond. `finish` is called once, when the call is over."""

    status: int
    body: dict
    delay: float = 0.0
    retry_after: float | None = None
    fault: str | None = None
    gzip: bool = False
    finish: Callable[[], None] | None = None


def count_tokens(text):
    return math.ceil(len(text) / 4)


def _error(provider, kind, retry_after=None, **blanks):
    status, fields = DIALECTS[provider].errors[kind]
    message = fields["message"].format_map(defaultdict(str, blanks))
    return Plan(status, {"error": fields | {"message": message}}, retry_after=retry_after)


class Provider:
    def __init__(self, models, truth, record, seed):
        self.models, self.truth = models, truth
        self._record = record
        self._random = random.Random(seed)
        self._meters = defaultdict(Meter)
        self._seen = set()
        self.reset()

    def reset(self):
        self.stats = {name: ModelStats() for name in self.models}
        self.requests = []

    def respond(self, raw_body, authorization):
        any_provider = next(iter(self.models.values())).provider
        try:
            request = msgspec.json.decode(raw_body)
            if request["model"] not in self.models:
                return _error(any_provider, "unknown_model")
            return self._respond(request, authorization)
        except (msgspec.DecodeError, LookupError, TypeError) as error:
            return _error(any_provider, "bad_request", problem=f"malformed request: {error!r}")

    def _respond(self, request, authorization):
        now = time.monotonic()
        name = request["model"]
        model, stats = self.models[name], self.stats[name]
        texts = [str(message["content"]) for message in request["messages"]]
        prompt = "\n".join(texts)
        task, targets = answers.read_question(texts[-1])
        if self._record:
            self.requests.append(Request(now, name, task, targets, authorization, request))
        counts = (stats, stats.tasks.setdefault(task, Counts()))
        for count in counts:
            count.calls += 1

        problem = dialects.request_problem(model.provider, request, prompt)
        tokens_in = count_tokens(prompt)
        if kind := self._earned_error(name, authorization, problem, tokens_in):
            stats.errors[kind] = stats.errors.get(kind, 0) + 1
            key = (authorization or "").removeprefix("Bearer ")
            return _error(model.provider, kind, key=key, problem=problem)

        dialect = DIALECTS[model.provider]
        cap = dialects.output_cap(dialect, request)
        meter = self._meters[model.account or (model.provider if dialect.pools_models else (name,))]
        reserved = 0 if dialect.counts == "used" else tokens_in + cap
        wait = meter.wait_needed(model, now, reserved)
        if wait is not None:
            stats.refused_at.append(now)
            for count in counts:
                count.refusals += 1
            return _error(
                model.provider, "rate_limited", math.ceil(wait) if model.tells_retry_after else None
            )

        fault = self._random.choice(model.faults) if self._random.random() < model.fault_rate else None
        if model.troubling is not None and model.troubling.isdisjoint(each.get("smiles") for each in targets):
            fault = None
        if fault:
            stats.faults[fault] = stats.faults.get(fault, 0) + 1
        if fault in REFUSAL_FAULTS or fault in LASTING_FAULTS:
            return _error(model.provider, fault, model.fault_retry_after, problem="simulated fault")

        if fault in ("server_error", "error_in_200"):
            plan, used = _error(model.provider, "server_error"), tokens_in
            plan.status = 200 if fault == "error_in_200" else plan.status
        else:
            plan, used = self._complete(request, texts, tokens_in, task, targets, cap, fault, counts)
        self._occupy(plan, stats, meter, now, reserved or used, reserved if dialect.counts == "cap" else used)
        plan.fault, plan.gzip = fault, model.gzip
        plan.delay = model.latency * (1 + model.latency_spread * self._random.uniform(-1, 1))
        if fault in ("hang", "trickle"):
            plan.delay = model.hang_seconds
        return plan

    def _earned_error(self, name, authorization, problem, tokens_in):
        model = self.models[name]
        if model.key is not None and authorization != f"Bearer {model.key}":
            return "bad_key"
        if model.balance is not None and self.stats[name].bill >= model.balance:
            return "no_balance"
        if problem:
            return "bad_request"
        return "too_long" if tokens_in > model.context else None

    def _complete(self, request, texts, tokens_in, task, targets, cap, fault, counts):
        """The model's work, billed whether or not it reaches the caller. Also gives the tokens used."""
        name = request["model"]
        model = self.models[name]
        dialect = DIALECTS[model.provider]
        seed = request.get("seed", dialect.default_seed) if dialect.takes_seed else None
        mind = answers.Mind(name, model, self.truth)
        given = [mind.answer(task, target, seed) for target in targets]
        self._random.shuffle(given)
        text, finish_reason = answers.content(given, fault), "stop"

        thought = min(cap, model.thinking_tokens) if dialects.thinks(model.provider, request) else 0
        room = len(text) // 2 if fault == "cut_off" else len(text)
        room = min(room, 4 * (cap - thought))
        if room < len(text):
            text, finish_reason = text[:room], "length"
        if fault == "blank":
            text, finish_reason = "  \n ", "stop"
        tokens_out = min(cap, thought + count_tokens(text)) + model.hidden_tokens

        caches = model.price_cached is not None and len(texts) > 1
        cached = count_tokens(texts[0]) if caches and self._seen_before(name, texts[0]) else 0
        spent = (tokens_in - cached) * (model.price_in or 0) + cached * (model.price_cached or 0)
        spent += tokens_out * (model.price_out or 0)
        repeated_prompt = self._seen_before(name, seed, *texts)
        answered = targets if fault is None and finish_reason == "stop" else []
        repeated_answers = sum(
            self._seen_before(name, task, target.get("smiles"), target.get("a"), target.get("b"))
            for target in answered
        )
        for count in counts:
            count.answers += len(answered)
            count.tokens_in += tokens_in
            count.tokens_out += tokens_out
            count.tokens_cached += cached
            count.bill += spent / 1e6
            count.repeated_prompts += repeated_prompt
            count.repeated_answers += repeated_answers

        message = {"role": "assistant", "content": text}
        body = {
            "id": "simulated",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model.model_id or name,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        }
        if model.reports_usage:
            body["usage"] = dialects.usage_fields(model.provider, tokens_in, tokens_out, cached)
        return Plan(200, body), tokens_in + tokens_out

    @staticmethod
    def _occupy(plan, stats, meter, now, tokens_at_start, tokens_at_end):
        charge = meter.start(now, tokens_at_start)
        call = Call(now, 0.0, tokens_at_end)
        stats.admitted.append(call)
        stats.in_flight += 1
        stats.peak_concurrency = max(stats.peak_concurrency, stats.in_flight)

        def finish():
            meter.finish(charge, tokens_at_end)
            call.end = time.monotonic()
            stats.in_flight -= 1

        plan.finish = finish

    def _seen_before(self, *parts):
        mark = hash(parts)
        seen = mark in self._seen
        self._seen.add(mark)
        return seen
