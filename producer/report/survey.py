"""One pass over every row: the counts and values of the whole campaign, and which rows matter most."""

from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from producer.report.rows import Row
from shared.campaigns.spec import Kind, Spec

DISPUTES_SHOWN = 10
REJECTED_SHOWN = 100


class Survey:
    """It keeps a few numbers a row, so that a million rows fit."""

    def __init__(self, spec: Spec, rows: Iterable[Row]) -> None:
        self.statuses: Counter[str] = Counter()
        self.rejected: list[Row] = []  # the first few
        # In a screen, these two count among the selected.
        self.measured = self.out_of_domain = 0
        self.by_panel = 0
        pairs, name = spec.kind is Kind.COMPARE, spec.prop.name
        estimates = [f"{name}_estimate_a", f"{name}_estimate_b"] if pairs else [f"{name}_estimate"]
        values, ranks, disputes, selected = array("d"), array("q"), array("d"), array("b")
        for row in rows:
            cells = row.added
            self.statuses[cells["status"]] += 1
            if row.stored.rejection and len(self.rejected) < REJECTED_SHOWN:
                self.rejected.append(row)
            if cells.get("selected", True):
                self.measured += cells[f"{name}_basis"] == "measured"
                self.out_of_domain += cells["in_domain"] is False
            self.by_panel += bool(cells["models_answered"])
            values.extend([np.nan if cells[column] is None else cells[column] for column in estimates])
            ranks.append(cells.get("rank") or 0)
            selected.append(bool(cells.get("selected")))
            disputes.append(dispute(spec, row) if cells["models_answered"] else 0.0)
        self.values = np.asarray(values).reshape(-1, len(estimates))  # NaN where there is none
        self.selected = np.asarray(selected, dtype=bool)
        self.ranks = np.asarray(ranks)  # 0 where there is none
        widths = np.asarray(disputes)
        self.disputed: list[int] = [
            position + 1
            for position in np.argsort(-widths, kind="stable")[:DISPUTES_SHOWN].tolist()
            if widths[position]
        ]

    def by_priority(self) -> list[int]:
        """Every row's number. Rows that the page's own tables name come first."""
        order = priority(self.ranks, self.selected, np.isnan(self.values[:, 0])) + 1
        return list(dict.fromkeys([*self.disputed, *(row.number for row in self.rejected), *order.tolist()]))


def priority(
    ranks: NDArray[np.int64], selected: NDArray[np.bool_], empty: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Positions of rows: down from the top of a selection and outwards from its cut, else in input order.

    For every eight from the top come two from just inside the cut and one from just outside.
    """
    cut = ranks[selected].max(initial=0)
    distance = np.where(selected, np.minimum(ranks, 4 * (cut + 1 - ranks)), 8 * (ranks - cut))
    return np.lexsort((distance, empty))


def model_answers(spec: Spec, row: Row) -> list[float | str | None]:
    prefix = "higher" if spec.kind is Kind.COMPARE else spec.prop.name
    return [row.added[f"{prefix}_{model.name}"] for model in spec.models]


def dispute(spec: Spec, row: Row) -> float:
    """The range of the models' values or, for a pair, the size of the minority."""
    answers = model_answers(spec, row)
    if spec.kind is Kind.COMPARE:
        return min(answers.count("a"), answers.count("b"))
    values = [answer for answer in answers if isinstance(answer, float)]
    return max(values) - min(values)
