"""A row's result in sentences. Every figure is the one in its exported cells."""

from collections.abc import Iterator

from producer.console import counted
from producer.report.rows import Row
from shared.campaigns.spec import Kind, Spec
from shared.settings.properties import Property

REJECTIONS = {
    "invalid": "could not be read as a molecule",
    "unsupported": "is not one neutral organic molecule",
    "filtered": "was removed by a structure filter",
}
_GAPS = {
    "pending": "Its work is not finished.",
    "partial": "Some of the models gave no answer.",
    "failed": "No model gave an answer.",
}
_STAGES = {
    "measured": "its measurement",
    "local": "the local estimate alone",
    "panel": "the panel's consensus",
    "pairs": "comparisons with its neighbours at the cut",
}


def summarize(spec: Spec, row: Row) -> list[str]:
    status, note = row.added["status"], row.added["note"]
    if row.stored.rejection:
        sentences = [f"Rejected as {status}: it {REJECTIONS[status]}. Nothing was predicted or asked."]
    else:
        sentences = list(_pair(spec, row) if spec.kind is Kind.COMPARE else _molecule(spec, row))
        sentences += [_GAPS[status]] if status in _GAPS else []
    return [*sentences, f"Note: {note}"] if note else sentences


def quantity(prop: Property, value: float) -> str:
    return f"{value:.{prop.decimals}f} {prop.unit}".rstrip()


def _chance(probability: float) -> str:
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def _molecule(spec: Spec, row: Row) -> Iterator[str]:
    prop, cells = spec.prop, row.added
    if cells[f"{prop.name}_estimate"] is not None:
        yield _value(prop, row)
    if spec.kind.is_study:
        measured = quantity(prop, float(row.stored.cells[-1]))
        yield f"It measures {measured}, which was hidden while it was predicted."
    if cells["models_answered"]:
        mean = quantity(prop, cells[f"{prop.name}_mean"])
        yield f"{counted(cells['models_answered'], 'model')} answered, with a plain mean of {mean}."
    if (local := cells[f"{prop.name}_local"]) is not None and cells[f"{prop.name}_basis"] != "measured":
        baseline = cells.get(f"{prop.name}_{prop.baseline}")
        beside = "" if baseline is None else f", and Crippen's is {quantity(prop, baseline)}"
        yield f"The local estimate is {quantity(prop, local)}{beside}."
    if cells["in_domain"] is False:
        yield "It is out of domain: the measured cases are too unlike it to vouch for the estimate."
    if cells.get("rank"):
        for other, _ in spec.properties.values():
            if other.name != prop.name:
                yield _value(other, row)
        yield (
            f"{'Selected' if cells['selected'] else 'Not selected'}, at rank {cells['rank']:,}, "
            f"on {_STAGES[cells['stage']]}. The chance that measuring every molecule would select it "
            f"is {_chance(cells['p_selected'])}."
        )
    if cells.get("secondary_amine"):
        yield "It is a secondary amine, which can form a nitrosamine."


def _value(prop: Property, row: Row) -> str:
    value, low, high, basis = (
        row.added[f"{prop.name}_{part}"] for part in ("estimate", "low", "high", "basis")
    )
    interval = f" (90% interval {low:.{prop.decimals}f} to {high:.{prop.decimals}f})" if low < high else ""
    return f"{prop.title} is {basis} at {quantity(prop, value)}{interval}."


def _pair(spec: Spec, row: Row) -> Iterator[str]:
    prop, cells = spec.prop, row.added
    if higher := cells["higher"]:
        share = cells["p_a_higher"] if higher == "a" else 1 - cells["p_a_higher"]
        if cells[f"{prop.name}_basis"] == "measured":
            why = "by the measurements of both"
        elif not cells["models_answered"]:
            why = f"with a probability of {_chance(share)} by the local estimates"
        elif spec.strategy == "calibrated":
            why = f"with a probability of {_chance(share)}"
        else:
            why = f"with {share:.0%} of the vote under the strategy {spec.strategy}"
        yield f"{higher.upper()} has the higher {prop.title}, {why}."
    if cells[f"{prop.name}_estimate_a"] is not None:
        a, b = (quantity(prop, cells[f"{prop.name}_estimate_{side}"]) for side in "ab")
        yield f"Measured or estimated locally, A is at {a} and B at {b}."
    if cells["in_domain"] is False:
        yield "A molecule of the pair is out of domain: the measured cases are too unlike it."
