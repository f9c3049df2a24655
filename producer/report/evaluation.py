"""An evaluation's tables and figures, the same that `evaluate` prints and draws."""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

from rich.console import Console, ConsoleRenderable, RenderHook
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from producer.evaluation.figures import calibration_figure, paper_figure, parity_figure
from producer.evaluation.tables import print_scores
from shared.method.evaluation_scores import Scores


class Part(NamedTuple):
    """A table under its title or, with no headers, a paragraph."""

    text: str
    headers: tuple[tuple[str, bool], ...] = ()  # each with whether its column holds numbers
    rows: tuple[tuple[str, ...], ...] = ()


class _Collector(RenderHook):
    def __init__(self) -> None:
        self.parts: list[Part] = []

    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        for each in renderables:
            if isinstance(each, Table):
                headers = tuple((str(column.header), column.justify == "right") for column in each.columns)
                rows = zip(*(map(str, column.cells) for column in each.columns), strict=True)
                self.parts.append(Part(str(each.title), headers, tuple(rows)))
            elif isinstance(each, Rule | Text):
                self.parts.append(Part(str(each.title if isinstance(each, Rule) else each)))
        return []


def score_parts(by_pack: Mapping[int, Scores]) -> list[Part]:
    console, collector = Console(file=io.StringIO()), _Collector()
    console.push_render_hook(collector)
    print_scores(by_pack, console)
    return [part for part in collector.parts if part.text]


def score_figures(scores: Scores) -> dict[str, str]:
    """As addresses for `img`, inside which nothing can run."""
    drawn = {"parity": parity_figure, "calibration": calibration_figure, "bars": paper_figure}
    return {
        name: f"data:image/svg+xml;base64,{base64.b64encode(figure(scores)).decode()}"
        for name, figure in drawn.items()
    }
