"""Writes a campaign's rows, and counts them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from producer.console import counted
from producer.files.output import write_rows
from producer.files.writers import Cell
from producer.results.molecules import MoleculeResults
from producer.results.pairs import PairResults
from producer.results.table import ResultTable
from shared.campaigns.record import Campaign
from shared.campaigns.spec import Kind
from shared.errors import InputError
from shared.store.facts import StoredFacts

_NONE_PASSES = "No molecule got past reading and the filters; each row's note says why"
_NONE_QUALIFIES = "No molecule is likely to meet the window and the requirements"


@dataclass
class Summary:
    statuses: Counter[str] = field(default_factory=Counter)
    measured: int = 0
    selected: int | None = None
    places: set[Cell] = field(default_factory=set)  # the ranks of the selected, which repeats share
    out_of_domain: int = 0  # in a screen, among the selected
    doubtful: int = 0  # selected, though more likely than not to miss the goal


def result_table(facts: StoredFacts) -> ResultTable:
    return PairResults(facts) if facts.spec.kind is Kind.COMPARE else MoleculeResults(facts)


def export_rows(facts: StoredFacts, path: str | None, *, selected_only: bool) -> Summary:
    """The short list is in order of rank; anything else is in the input's order."""
    spec = facts.spec
    if selected_only and not spec.screen:
        raise InputError(f"--selected-only is for a screen, and campaign {facts.campaign.id} is not one.")
    table, summary = result_table(facts), Summary(selected=0 if spec.screen else None)
    at = {name: position for position, name in enumerate(table.columns)}
    basis, in_domain = at[f"{spec.prop.name}_basis"], at["in_domain"]

    def counted_rows() -> Iterator[list[Cell]]:
        for row, added in table.rows():
            summary.statuses[str(added[0])] += 1
            summary.measured += added[basis] == "measured"
            selected = summary.selected is None or added[at["selected"]] is True
            summary.out_of_domain += selected and added[in_domain] is False
            if selected and summary.selected is not None:
                summary.selected += 1
                summary.places.add(added[at["rank"]])
                summary.doubtful += float(added[at["p_selected"]] or 0) < 0.5
            if selected or not selected_only:
                yield [*row.cells, *added]

    rows = counted_rows()
    if selected_only:
        rows = iter(sorted(rows, key=lambda cells: int(cells[len(spec.columns) + at["rank"]] or 0)))
    write_rows(path, spec.columns, table.columns, rows)
    return summary


def describe_rows(campaign: Campaign, summary: Summary, output: str | None) -> str:
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.most_common())
    text = f"Campaign {campaign.id}: {counted(summary.statuses.total(), 'row')} ({statuses or 'none'})"
    text += f"; {summary.measured:,} measured" if summary.measured else ""
    if summary.selected is None:
        text += f"; {summary.out_of_domain:,} out of domain" if summary.out_of_domain else ""
    else:
        text += f"; {summary.selected:,} selected"
        if len(summary.places) < summary.selected:
            text += f" ({counted(len(summary.places), 'different structure')})"
        text += f", of which {summary.out_of_domain:,} out of domain"
        text += f" and {summary.doubtful:,} with p_selected under 0.5" if summary.doubtful else ""
        if not summary.selected and not summary.statuses["pending"]:
            passed = summary.statuses["ok"] or summary.statuses["partial"] or summary.statuses["failed"]
            text += f". {_NONE_QUALIFIES if passed else _NONE_PASSES}"
    return f"{text}. Written to {output}." if output and output != "-" else f"{text}."
