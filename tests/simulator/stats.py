"""What the simulator counted. Times are time.monotonic(), which all processes of a machine share."""

import msgspec


class Call(msgspec.Struct, array_like=True, gc=False):
    """A call that was let in."""

    start: float
    end: float  # 0 while in flight
    quota_tokens: int  # as this provider counts them against TPM


class Counts(msgspec.Struct, kw_only=True):
    calls: int = 0  # every request, refused or not
    answers: int = 0  # targets of the calls that were answered without a fault
    refusals: int = 0  # at a limit; passing 429s are among the faults
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    bill: float = 0.0
    repeated_prompts: int = 0  # billed calls whose messages and seed had been billed before
    repeated_answers: int = 0  # answers given before for the same task and molecules, as by a further run


class ModelStats(Counts, kw_only=True):
    tasks: dict[str, Counts] = {}
    faults: dict[str, int] = {}  # injected, by kind
    errors: dict[str, int] = {}  # earned: bad_key, no_balance, bad_request, too_long
    in_flight: int = 0
    peak_concurrency: int = 0
    admitted: list[Call] = []
    refused_at: list[float] = []

    def busiest(self, seconds, tokens=False):
        """The most calls, or tokens, let in during any window of this length."""
        weights = [call.quota_tokens if tokens else 1 for call in self.admitted]
        most = total = oldest = 0
        for call, weight in zip(self.admitted, weights, strict=True):
            total += weight
            while self.admitted[oldest].start <= call.start - seconds:
                total -= weights[oldest]
                oldest += 1
            most = max(most, total)
        return most

    def per_minute(self, tokens=False):
        """The mean rate of calls, or tokens, from the first call let in to the last."""
        calls = self.admitted
        total = sum(call.quota_tokens if tokens else 1 for call in calls[:-1])
        return 60 * total / (calls[-1].start - calls[0].start)

    def mean_concurrency(self):
        """From the first call let in to the last."""
        first, last = self.admitted[0].start, self.admitted[-1].start
        return sum(min(call.end or last, last) - call.start for call in self.admitted) / (last - first)


class Request(msgspec.Struct):
    at: float
    model: str
    task: str  # "other" for a prompt that is not ours
    targets: list[dict]
    authorization: str | None
    body: dict

    @property
    def prompt(self):
        return "\n".join(str(message["content"]) for message in self.body["messages"])
