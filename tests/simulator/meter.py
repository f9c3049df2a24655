"""A provider's own enforcement of its limits, over a sliding window."""

import math
from collections import deque


class Charge:
    __slots__ = ("at", "in_window", "tokens")

    def __init__(self, at, tokens):
        self.at, self.tokens, self.in_window = at, tokens, True


class Meter:
    def __init__(self):
        self.in_flight = 0
        self._charges = deque()
        self._tokens = 0

    def wait_needed(self, model, now, known_tokens):
        """None if a call may start, else the seconds until it is worth another try.

        `known_tokens` is 0 at a provider that counts a call afterwards, and so refuses only once the
        window is full.
        """
        charges = self._charges
        while charges and charges[0].at <= now - model.window:
            old = charges.popleft()
            old.in_window = False
            self._tokens -= old.tokens
        if model.concurrency is not None and self.in_flight >= model.concurrency:
            return model.latency
        share = model.window / 60
        too_many = model.rpm is not None and len(charges) >= math.ceil(model.rpm * share - 1e-9)
        too_large = model.tpm is not None and self._tokens + max(known_tokens, 1) > model.tpm * share
        return charges[0].at + model.window - now if charges and (too_many or too_large) else None

    def start(self, now, tokens):
        charge = Charge(now, tokens)
        self._charges.append(charge)
        self._tokens += tokens
        self.in_flight += 1
        return charge

    def finish(self, charge, tokens):
        self.in_flight -= 1
        if charge.in_window:
            self._tokens += tokens - charge.tokens
        charge.tokens = tokens
