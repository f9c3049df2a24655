"""What a campaign was asked to do, with which models and versions, and what it took."""

from datetime import UTC, datetime
from typing import NamedTuple

from producer.console import counted, dollars, duration
from shared.campaigns.record import NANO, Tally
from shared.campaigns.spec import Kind, Spec
from shared.settings.properties import Property
from shared.store.facts import StoredFacts
from shared.store.transcripts import read_returned_ids


class ModelRecord(NamedTuple):
    name: str
    requested: str
    returned: str
    host: str
    tally: Tally
    cost: str
    remark: str


def headline(spec: Spec) -> str:
    title, screen = spec.prop.title, spec.screen
    if not screen:
        return {
            Kind.PREDICT: f"{title} predictions",
            Kind.COMPARE: f"Pairs compared by {title}",
            Kind.LEARN: f"Learning from measured {title}",
            Kind.EVALUATE_REGRESSION: f"Evaluation of {title} predictions",
            Kind.EVALUATE_RANKING: f"Evaluation of ranking by {title}",
        }[spec.kind]
    size = f"{screen.count:,}" if screen.count else f"{100 * screen.share:g}%" if screen.share else ""
    if screen.window:
        window = _window(spec.prop, *screen.window)
        return f"The {size} likeliest to have {window}" if size else f"Molecules with {window}"
    return f"{'Bottom' if screen.bottom else 'Top'} {size} by {title}"


def requirements(spec: Spec) -> list[str]:
    return [
        _window(each.prop, each.low, each.high) for each in (spec.screen.requirements if spec.screen else ())
    ]


def settings_record(facts: StoredFacts) -> dict[str, str]:
    campaign, spec, cases = facts.campaign, facts.spec, facts.view().cases
    cost = dollars(campaign.billed / NANO)
    if campaign.charged > campaign.billed:
        cost += (
            f", and up to {dollars((campaign.charged - campaign.billed) / NANO)} for calls of unknown outcome"
        )
    if unpriced := [model.name for model in spec.models if not model.priced]:
        cost += f", not counting {', '.join(unpriced)} (no price is set)"
    protocol = (
        f"{counted(spec.runs, 'run')}, packs of {', '.join(map(str, spec.packs))}, strategy {spec.strategy}"
    )
    if spec.paper_protocol:
        protocol += ", the paper's protocol"
    size = f"{counted(campaign.rows, 'row')}, {counted(campaign.molecules, 'distinct molecule')}"
    library = f"{counted(len(cases), 'measured case')} ({sum(not case.shared for case in cases):,} private)"
    return {
        "Campaign": f"{campaign.id}, {campaign.kind}, {campaign.state}",
        "Input": f"{campaign.source}: {size}",
        "Started": datetime.fromtimestamp(campaign.created_at, UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "Time": f"{duration(campaign.ended_at - campaign.created_at)} from start to end"
        if campaign.ended_at
        else "not ended",
        "Cost": cost,
        "Panel": protocol if spec.models else "none; no structure was sent to a provider",
        "Case library": f"{library}, snapshot {spec.snapshot[:12]}",
        "Versions": ", ".join(f"{name} {version}" for name, version in spec.versions.items()),
    }


def model_records(facts: StoredFacts) -> list[ModelRecord]:
    returned = read_returned_ids(facts.database, facts.campaign.id, facts.campaign.job_numbers)
    records = []
    for model in facts.spec.models:
        tally = facts.campaign.tallies.get(model.name, Tally())
        records.append(
            ModelRecord(
                model.name,
                model.model,
                ", ".join(sorted(returned.get(model.name, ()))) or "none",
                model.host,
                tally,
                dollars(tally.billed / NANO) if model.priced else "no price",
                "left out on resuming" if model.name in facts.spec.left_out else tally.suspended or "",
            )
        )
    return records


def _window(prop: Property, low: float | None, high: float | None) -> str:
    if low is not None and high is not None:
        span = f"from {low:g} to {high:g}"
    else:
        span = f"at most {high:g}" if low is None else f"at least {low:g}"
    return f"{prop.title} {span} {prop.unit}".rstrip()
