"""Print an evaluation's scores as tables that fit 100 columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from shared.method.evaluation_scores import (
    Measure,
    RankingRow,
    RankingScores,
    RegressionRow,
    RegressionScores,
    Scores,
)

_Row = TypeVar("_Row", bound=RegressionRow | RankingRow)
_Style = Callable[[float], str]

_NONE = "-"


def print_scores(scores_by_pack: Mapping[int, Scores], console: Console) -> None:
    several = len(scores_by_pack) > 1
    for pack, scores in sorted(scores_by_pack.items()):
        if several:
            console.rule(Text(f"Packs of {pack}"))
        for part in _regression(scores) if isinstance(scores, RegressionScores) else _ranking(scores):
            console.print(part)
            console.print()
    if several:
        console.print(_by_pack(scores_by_pack))


def _regression(scores: RegressionScores) -> Iterator[RenderableType]:
    unit = f" ({scores.unit})" if scores.unit else ""
    yield Text(f"{scores.title}{unit}: {scores.molecules:,} molecules, each hidden while it was predicted.")
    yield _stages_table(
        "Table 1. Errors, with 95% bootstrap intervals",
        scores.rows,
        [("MAE", "mae", _number), ("R2", "r2", _ratio)],
    )
    yield _details(scores)
    yield from _recall(scores)
    yield _table(
        "Largest errors",
        ["Molecule", "Measured", "Predicted", "90% interval"],
        (
            [
                point.smiles,
                f"{point.measured:.2f}",
                f"{point.predicted:.2f}",
                f"{point.low:.2f} to {point.high:.2f}",
            ]
            for point in scores.worst
        ),
    )
    yield _verdicts(scores, "molecules", "MAE", _number)


def _details(scores: RegressionScores) -> Table:
    asked = _has_models(scores.rows)
    unrecalled = [f"MAE, {scores.not_recalled:,} not recalled"] if asked else []
    return _rows_table(
        "Reflective answers in detail" if asked else "In detail",
        ["", "Answered", "Bias", "Rank correlation", "Inside 90%", *unrecalled],
        scores.rows,
        lambda row: [
            f"{row.molecules:,}",
            _figure(row.reflective.bias, "{:+.3f}".format),
            _figure(row.reflective.rank_correlation, "{:.3f}".format),
            _figure(row.reflective.coverage, _percent),
            *([_measure(row.reflective.mae_not_recalled, _number)] if asked else []),
        ],
    )


def _ranking(scores: RankingScores) -> Iterator[RenderableType]:
    apart = f"under {scores.close:g} {scores.unit}".rstrip() + " apart"
    yield Text(
        f"{scores.title}: {scores.pairs:,} sampled pairs, {scores.close_pairs:,} of them close ({apart})."
    )
    yield _stages_table(
        "Table 2. Ranking, with 95% bootstrap intervals",
        scores.rows,
        [("accuracy", "accuracy", _percent), ("F1", "f1", _ratio)],
    )
    yield _stages_table(f"Close pairs ({apart})", scores.rows, [("accuracy", "close_accuracy", _percent)])
    yield _table(
        "Baselines over all untied pairs",
        ["", "Molecules", "Pairs", "Accuracy", "Close pairs", "Close accuracy"],
        (
            [
                row.name,
                f"{row.molecules:,}",
                f"{row.pairs:,}",
                _figure(row.accuracy, _percent),
                f"{row.close_pairs:,}",
                _figure(row.close_accuracy, _percent),
            ]
            for row in scores.all_pairs
        ),
    )
    yield from _recall(scores)
    if scores.worst:
        yield _table(
            "Widest pairs put in the wrong order",
            ["A", "B", "Measured A", "Measured B", "P(A higher)"],
            ([*miss.smiles, *map(_ratio, (*miss.measured, miss.p_a_higher))] for miss in scores.worst),
            text_columns=2,
        )
    yield _verdicts(scores, "pairs", "accuracy", _percent)


def _recall(scores: Scores) -> Iterator[Table]:
    if scores.recall:
        yield _table(
            "Recall: priors equal to the measurement",
            ["Model", "Returned id", "Priors", "Equal", "By chance", "From memory"],
            (
                [
                    model.model,
                    model.model_id,
                    f"{model.trials:,}",
                    f"{model.matches:,}",
                    f"{model.by_chance:.1f}",
                    _percent(model.share) if model.detected else "none seen",
                ]
                for model in scores.recall
            ),
            text_columns=2,
        )


def _verdicts(scores: Scores, items: str, metric: str, style: _Style) -> Text:
    if not scores.contests:
        return Text("No language model answered, so only the baselines are scored.")
    basis = (
        f"Judged on the {items} that no model recalled:"
        if scores.recall
        else "Values that models recall count in their favour here:"
    )
    lines = [f"Does the panel beat the local estimate? {basis}"]
    for contest in scores.contests:
        answer = {"panel": "yes", "local": "no, it is worse"}.get(
            contest.winner, f"{contest.items:,} {items} are too few to tell"
        )
        gain = f"; gain in {metric} {_measure(contest.gain, style)}" if contest.gain else ""
        lines.append(f"  {contest.strategy}: {answer}{gain}")
    return Text("\n".join(lines))


def _by_pack(scores_by_pack: Mapping[int, Scores]) -> Table:
    packs = sorted(scores_by_pack)
    cells: dict[tuple[str, str], dict[int, str]] = {}
    metric = "accuracy"
    for pack in packs:
        scores = scores_by_pack[pack]
        if isinstance(scores, RegressionScores):
            metric = "MAE"
            found = {(row.kind, row.name): _measure(row.reflective.mae, _number) for row in scores.rows}
        else:
            found = {(row.kind, row.name): _measure(row.reflective.accuracy, _percent) for row in scores.rows}
        for key, cell in found.items():
            cells.setdefault(key, {})[pack] = cell
    return _table(
        f"Reflective {metric} by pack size",
        ["", *(f"Packs of {pack}" for pack in packs)],
        ([name, *(cells[kind, name].get(pack, _NONE) for pack in packs)] for kind, name in cells),
    )


def _stages_table(title: str, rows: Sequence[_Row], metrics: Sequence[tuple[str, str, _Style]]) -> Table:
    """A metric is its label, field and style. Baselines alone have no basic and reflective stage."""
    stages = {"basic": "Basic ", "reflective": "Reflective "} if _has_models(rows) else {"reflective": ""}
    return _rows_table(
        title,
        ["", *(prefix + label for label, _, _ in metrics for prefix in stages.values())],
        rows,
        lambda row: [
            _measure(getattr(getattr(row, stage), field, None), style)
            for _, field, style in metrics
            for stage in stages
        ],
    )


def _has_models(rows: Sequence[_Row]) -> bool:
    return any(row.basic for row in rows)


def _rows_table(
    title: str, headers: Sequence[str], rows: Sequence[_Row], cells: Callable[[_Row], list[str]]
) -> Table:
    table = _table(title, headers, [[row.name, *cells(row)] for row in rows])
    groups = ["model" if each.kind == "average" else each.kind for each in rows]
    for printed, (group, following) in zip(table.rows, pairwise(groups), strict=False):
        printed.end_section = group != following
    return table


def _table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> Table:
    """Every cell is a Text, so that names and SMILES are never read as markup."""
    table = Table(
        title=Text(title, style="bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(title),
    )
    for position, header in enumerate(headers):
        table.add_column(
            Text(header), justify="left" if position < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _measure(measure: Measure | None, style: _Style) -> str:
    if measure is None:
        return _NONE
    low, high = (style(end).removesuffix("%") for end in (measure.low, measure.high))
    return f"{style(measure.value)} ({low}, {high})"


def _figure(value: float | None, style: _Style) -> str:
    return _NONE if value is None else style(value)


def _number(value: float) -> str:
    return f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 10 else 1}f}"


def _ratio(value: float) -> str:
    return f"{value:.2f}"


def _percent(value: float) -> str:
    return f"{value:.1%}"
