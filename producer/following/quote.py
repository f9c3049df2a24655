"""The quote: what a campaign will cost, how long it will take, and what will leave the machine."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

from rich.table import Table

from producer.console import console, counted, dollars, duration, say
from producer.options import LEARN_CASES
from producer.workspace import Workspace
from shared.campaigns.forecast import Forecast, forecast_loads
from shared.campaigns.quote import ModelQuote, duration_of, quote_loads
from shared.campaigns.record import NANO, Campaign
from shared.campaigns.spec import Kind, Spec
from shared.campaigns.windows import DEFAULT_SLOTS
from shared.campaigns.workload import Habits, Load
from shared.method.evaluation_sampling import PAIRS_PER_ROUND
from shared.method.questions import Question, Step
from shared.store.campaigns import list_campaigns
from shared.store.workers import live_workers

_CAMPAIGNS_REMEMBERED = 100
_TYPICAL_SMILES_LENGTH = 16


class Quote:
    def __init__(self, workspace: Workspace, campaign: Campaign, spec: Spec) -> None:
        assert campaign.workload
        self._campaign, self._spec, self._workload = campaign, spec, campaign.workload
        self._habits: dict[str, Habits] = {}
        for earlier in list_campaigns(workspace.database, limit=_CAMPAIGNS_REMEMBERED):
            for tally in earlier.tallies.values():
                self._habits[tally.fingerprint] = self._habits.get(tally.fingerprint, Habits()) + tally.habits
        workers = [] if campaign.embedded else live_workers(workspace.database)
        self._slots = sum(worker.slots for worker in workers) or DEFAULT_SLOTS
        first = self._workload.first
        self.models = quote_loads(
            spec.panel, self._habits, [first, self._workload.later], [first, self._workload.later_at_most]
        )
        self.most_usd = sum(each.most_usd for each in self.models)
        self.may_call = any(each.most_calls for each in self.models)

    def show(self, *, stderr: bool) -> None:
        tell = partial(say, stderr=stderr)
        if self.may_call:
            console(stderr=stderr).print(self._table())
            tell(self._total())
            tell(self._what_is_sent())
        else:
            tell("Nothing to pay: stored replies answer everything.")
        for remark in self._remarks():
            tell(remark)

    def _table(self) -> Table:
        table = Table(box=None, pad_edge=False)
        table.add_column("model")
        for heading in ("calls", "tokens in", "tokens out", "cost", "time"):
            table.add_column(heading, justify="right", no_wrap=True)
        table.add_column("limited by")
        for each in self.models:
            seconds, limit = duration_of(each, self.models, self._slots)
            cost = dollars(each.usd) if each.model.priced else "no price"
            counts = (f"{count:,}" for count in (each.calls, each.tokens_in, each.tokens_out))
            table.add_row(each.model.name, *counts, cost, duration(seconds), limit)
        return table

    def _total(self) -> str:
        text = f"In all: {self._sum_up(self.models)}."
        if self.most_usd:
            text += f" With every answer at its output cap: {dollars(self.most_usd)}."
        if self._campaign.budget is not None:
            text += f" The budget stops it at {dollars(self._campaign.budget / NANO)}."
        if not all(each.from_history for each in self.models):
            text += " Token counts and latency are assumed until a model has answered here."
        return text

    def _sum_up(self, quotes: Sequence[ModelQuote]) -> str:
        seconds = max(duration_of(each, quotes, self._slots).seconds for each in quotes)
        cost = "about " + dollars(sum(each.usd for each in quotes))
        if not all(each.model.priced for each in quotes):
            cost = f"{cost} and the unpriced calls" if any(each.usd for each in quotes) else "cost unknown"
        return f"{counted(sum(each.calls for each in quotes), 'call')}, {cost}, {duration(seconds)}"

    def _what_is_sent(self) -> str:
        hosts = ", ".join(dict.fromkeys(each.model.host for each in self.models if each.most_calls))
        parts = ["the structures", "similar shared cases with their values and reflections"]
        if not self._spec.paper_protocol:
            parts.append("the local estimates")
        if self._spec.kind.is_study:
            source = self._campaign.source
            parts.append(f"the measured values from {source}, unless private, as evidence and for reflection")
        return (
            f"Sent to {hosts}: {'; '.join(parts)}. Never sent: names, other columns, private cases' values."
        )

    def _remarks(self) -> list[str]:
        workload, remarks = self._workload, []
        if workload.exhaustive:
            remarks.append(f"With --exhaustive: {self._quote_for(workload.exhaustive)}.")
        if workload.reused_between:
            oldest, newest = (duration(max(time.time() - when, 0)) for when in workload.reused_between)
            age = oldest if oldest == newest else f"{newest} to {oldest}"
            remarks.append(f"Reusing {workload.reused:,} stored replies, {age} old. --fresh asks anew.")
        if workload.with_withheld_cases:
            remarks.append(
                "Private cases are withheld from the evidence for "
                f"{counted(workload.with_withheld_cases, 'item')}. "
                "`socrates cases import FILE --share` lets the models see them."
            )
        if workload.with_evidence and not workload.with_reflections and not self._spec.kind.is_study:
            remarks.append(
                "The cases retrieved have no reflections yet. `socrates learn` writes "
                "them, and measures each "
                f"model's errors, on up to {LEARN_CASES} cases: {self._quote_for(self._learning_loads())}."
            )
        return remarks

    def _quote_for(self, loads: Mapping[str, Load]) -> str:
        return self._sum_up(quote_loads(self._spec.panel, self._habits, [loads]))

    def _learning_loads(self) -> dict[str, Load]:
        spec = Spec(kind=Kind.LEARN, prop=self._spec.prop, snapshot="", models=self._spec.panel)
        seats, pairs = spec.seats(), min(PAIRS_PER_ROUND, LEARN_CASES)
        forecasts = [
            Forecast((Step.PRIOR, Step.REFLECT, Step.POSTERIOR), LEARN_CASES, seats, 1),
            Forecast((Step.PAIR_REFLECT,), pairs, seats, 1),
            Forecast(Question.ORDER.steps, pairs, spec.seats(both_orders=True), 1),
        ]
        return forecast_loads(spec, forecasts, _TYPICAL_SMILES_LENGTH, with_reflections=True)
