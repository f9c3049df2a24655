"""Draw an evaluation as SVG: the paper's Figure 7 or 8, a parity plot and a calibration plot."""

import io
import math
from typing import TYPE_CHECKING, NamedTuple

from shared.method.evaluation_scores import Measure, RegressionScores, Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STAGES = (("Basic", "#E69F00"), ("Reflective", "#0072B2"))
_BASELINE, _RECALLED = "#777777", "#CC79A7"
_COLUMNS = 3

_Stages = tuple[Measure | None, Measure | None]  # basic, reflective


class _Bars(NamedTuple):
    name: str
    kind: str
    first: _Stages  # MAE or accuracy
    second: _Stages  # R2 or F1


def paper_figure(scores: Scores) -> bytes:
    """A panel of bars for each model, and a radial chart of every row. With no models, the baselines."""
    labels, rows = _bars(scores)
    panels = [row for row in rows if row.kind == "model"] or rows
    columns = min(_COLUMNS, len(panels) + 1)
    lines = math.ceil((len(panels) + 1) / columns)
    figure = _new_figure(4.2 * columns, 3.9 * lines)
    cells = figure.subfigures(lines, columns, squeeze=False).ravel()
    shared: tuple[Axes | None, Axes | None] = (None, None)
    for number, (row, cell) in enumerate(zip(panels, cells, strict=False)):
        cell.suptitle(_literal(f"({_letter(number)}) {row.name}"))
        left, right = (cell.add_subplot(1, 2, side + 1, sharey=shared[side]) for side in (0, 1))
        _draw_stages(left, labels[0], row, row.first)
        _draw_stages(right, labels[1], row, row.second)
        shared = (left, right)
    radial = cells[len(panels)]
    radial.suptitle(f"({_letter(len(panels))}) {labels[0]}")
    _draw_radial(radial.add_subplot(projection="polar"), [row for row in rows if row.kind != "average"])
    figure.suptitle(_literal(f"{scores.title}: {labels[0]} and {labels[1]}, with 95% bootstrap intervals"))
    return _svg(figure)


def parity_figure(scores: Scores) -> bytes:
    figure = _new_figure(5.2, 5.2)
    axes = figure.add_subplot()
    for recalled, label, colour in (
        (False, "Predicted", _STAGES[1][1]),
        (True, "Recalled by a model", _RECALLED),
    ):
        if points := [point for point in scores.points if point.recalled == recalled]:
            measured = [point.measured for point in points]
            lows, highs = [point.low for point in points], [point.high for point in points]
            axes.vlines(measured, lows, highs, color=colour, alpha=0.35, linewidth=1)
            axes.scatter(measured, [point.predicted for point in points], s=12, color=colour, label=label)
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    _draw_diagonal(axes, min(ends), max(ends))
    quantity = _literal(scores.title + (f" ({scores.unit})" if scores.unit else ""))
    by_panel = isinstance(scores, RegressionScores) and scores.contests
    source = "Calibrated consensus" if by_panel else "Local estimate"
    axes.set(
        xlabel=f"Measured {quantity}", ylabel=f"Predicted {quantity}", title=f"{source}, with 90% intervals"
    )
    if any(point.recalled for point in scores.points):
        axes.legend(frameon=False)
    return _svg(figure)


def calibration_figure(scores: Scores) -> bytes:
    figure = _new_figure(5.2, 5.2)
    axes = figure.add_subplot()
    for name, curve in scores.calibration.items():
        axes.plot([point.stated for point in curve], [point.observed for point in curve], "o-", label=name)
    _draw_diagonal(axes, 0.0, 1.02)
    if isinstance(scores, RegressionScores):
        axes.set(xlabel="Stated level of the interval", ylabel="Share of measurements inside")
    else:
        axes.set(xlabel="Stated probability of the chosen order", ylabel="Share of pairs in that order")
    axes.set_title(_literal(f"{scores.title}: below the diagonal is overconfident"))
    axes.legend(frameon=False, loc="upper left")
    return _svg(figure)


def _bars(scores: Scores) -> tuple[tuple[str, str], list[_Bars]]:
    fields, labels = (
        (("mae", "r2"), ("MAE", "R²"))
        if isinstance(scores, RegressionScores)
        else (("accuracy", "f1"), ("Accuracy", "F1"))
    )
    rows = []
    for row in scores.rows:
        first, second = ((getattr(row.basic, name, None), getattr(row.reflective, name)) for name in fields)
        rows.append(_Bars(row.name, row.kind, first, second))
    return labels, rows


def _draw_stages(axes: "Axes", label: str, row: _Bars, stages: _Stages) -> None:
    for (stage, colour), measure in zip(_STAGES, stages, strict=True):
        if measure is not None:
            name, fill = ("Baseline", _BASELINE) if row.kind == "baseline" else (stage, colour)
            place = f"{name}\n{measure.value:.3g}"
            axes.bar(place, measure.value, color=fill, width=0.7)
            axes.vlines(place, measure.low, measure.high, color="black", linewidth=1)
    axes.set_title(label, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_radial(axes: "Axes", rows: list[_Bars]) -> None:
    step = 2 * math.pi / len(rows)
    legend = {}
    for number, row in enumerate(rows):
        for (stage, colour), measure, offset in zip(_STAGES, row.first, (0.2, -0.2), strict=True):
            if measure is not None:
                name, fill = ("Baseline", _BASELINE) if row.kind == "baseline" else (stage, colour)
                angle = (number + (offset if row.first[0] else 0)) * step
                legend[name] = axes.bar(angle, measure.value, width=min(0.38 * step, 0.5), color=fill)
    names = [_literal(row.name).replace(" ", "\n") for row in rows]
    axes.set_xticks([number * step for number in range(len(rows))], names, fontsize="small")
    axes.tick_params(axis="x", pad=9)
    axes.tick_params(axis="y", labelsize="x-small")
    axes.set_yticks([tick for tick in axes.get_yticks()[1::2] if tick <= axes.get_ylim()[1]])
    axes.set(rlabel_position=-math.degrees(step) / 2)
    axes.grid(alpha=0.4)
    if legend:
        axes.legend(
            legend.values(),
            legend,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.14),
            ncols=3,
            frameon=False,
            fontsize="small",
        )


def _draw_diagonal(axes: "Axes", low: float, high: float) -> None:
    axes.axline((low, low), slope=1, color=_BASELINE, linewidth=0.8, linestyle="--", zorder=0)
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")


def _letter(number: int) -> str:
    return chr(ord("a") + number % 26)


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _svg(figure: "Figure") -> bytes:
    """With no date and fixed ids, the same scores give the same bytes. The viewer's fonts draw the text."""
    from matplotlib import rc_context

    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "socrates", "svg.fonttype": "none"}):
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()
