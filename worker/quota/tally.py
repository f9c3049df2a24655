"""Sums over the recent past, kept in buckets so that their size does not grow with the rate."""

import msgspec


class Tally(msgspec.Struct, frozen=True, array_like=True):
    width: float  # of a bucket, in seconds
    span: int  # how many buckets are kept before the newest
    buckets: dict[int, float] = {}

    def plus(self, at: float, amount: float) -> "Tally":
        index = int(at / self.width)
        if index in self.buckets:
            buckets = self.buckets.copy()
        else:
            buckets = {old: total for old, total in self.buckets.items() if old >= index - self.span}
        buckets[index] = max(0.0, buckets.get(index, 0.0) + amount)
        return Tally(self.width, self.span, buckets)

    def since(self, start: float) -> list[float]:
        """The sums of all buckets that reach past this time."""
        first = int(start / self.width)
        return [total for index, total in self.buckets.items() if index >= first]

    def within(self, start: float, end: float) -> float:
        """Estimated, for times inside the span."""
        first, last = int(start / self.width), int(end / self.width)
        whole = sum(total for index, total in self.buckets.items() if first < index <= last)
        return whole + self.buckets.get(first, 0.0) * (first + 1 - start / self.width)

    def total(self, now: float) -> float:
        """Over the whole span. It errs high, by up to one bucket."""
        return sum(self.since(now - self.width * self.span))

    def first_use(self, now: float) -> float:
        """When the oldest bucket of the span that holds anything began."""
        first = int(now / self.width) - self.span
        used = (index * self.width for index, total in self.buckets.items() if total and index >= first)
        return min(used, default=now)

    def falls_to(self, now: float, level: float) -> float:
        """When the total will be at most this, or else empty, if nothing is added."""
        first = int(now / self.width) - self.span
        left, when = self.total(now), now
        for index, total in sorted(self.buckets.items()):
            if left <= level:
                break
            if index >= first and total:
                left, when = left - total, (index + self.span + 1) * self.width
        return when
