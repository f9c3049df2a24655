"""Counters that never fall, made from campaigns' tallies, which vanish when a campaign is deleted."""

from collections import Counter
from collections.abc import Iterable

from shared.campaigns.record import Campaign

Series = tuple[str, str | None]  # what is counted, and for which model


class Totals:
    """They start at zero, as Prometheus expects of a process, and add each campaign's growth."""

    def __init__(self, campaigns: Iterable[Campaign]) -> None:
        self._last = {campaign.id: _counts(campaign) for campaign in campaigns}
        self.values: Counter[Series] = Counter(
            {("items_finished", None): 0, ("molecules_estimated", None): 0}
        )

    def update(self, campaigns: Iterable[Campaign]) -> None:
        now = {campaign.id: _counts(campaign) for campaign in campaigns}
        for campaign_id, counts in now.items():
            before = self._last.get(campaign_id, {})
            for series, count in counts.items():  # `resume` lowers a count when it reopens failed jobs
                self.values[series] += max(0, count - before.get(series, 0))
        self._last = now


def _counts(campaign: Campaign) -> dict[Series, int]:
    counts: dict[Series, int] = {
        ("items_finished", None): campaign.items_done,
        ("molecules_estimated", None): campaign.estimates_done,
    }
    for model, tally in campaign.tallies.items():
        counts |= {
            ("jobs_finished", model): tally.jobs_ended - tally.jobs_failed,
            ("jobs_failed", model): tally.jobs_failed,
            ("calls", model): tally.calls,
            ("refusals", model): tally.refusals,
            ("tokens_in", model): tally.tokens_in,
            ("tokens_out", model): tally.tokens_out,
            ("spend_usd", model): tally.billed,
        }
    return counts
