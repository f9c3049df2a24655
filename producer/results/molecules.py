"""The columns of `predict`, `screen`, `learn` and `evaluate`."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from producer.files.writers import Cell
from producer.results.selection import SelectionColumns
from producer.results.table import joined, panel_status
from producer.results.values import measured_interval
from shared.campaigns.aggregation import Consensus
from shared.campaigns.inputs import StoredRow
from shared.campaigns.spec import Kind
from shared.method.consensus import panel_mean
from shared.method.evaluation_scores import RegressionScores
from shared.method.questions import Question
from shared.store.blocks import read_row_blocks
from shared.store.facts import StoredFacts
from shared.store.items import read_items_about
from shared.store.scores import read_scores


class MoleculeResults:
    def __init__(self, facts: StoredFacts) -> None:
        self._facts, self._spec = facts, facts.spec
        spec, name = facts.spec, facts.spec.prop.name
        self._digits = spec.prop.decimals + 1
        self._models = [model.name for model in spec.models]
        self._panel_decides = bool(spec.models) and spec.kind not in (Kind.SCREEN, Kind.EVALUATE_RANKING)
        self._selection = SelectionColumns(facts) if spec.screen else None
        # An evaluation's estimates are those that it scored, calibrated on the other folds.
        scores = read_scores(facts.database, facts.campaign).get(spec.packs[0])
        points = scores.points if isinstance(scores, RegressionScores) and not spec.paper_protocol else ()
        self._scored = {point.smiles: point for point in points}
        self.columns = [
            *("status", "note", "standard_smiles"),
            *(f"{name}_{part}" for part in ("estimate", "low", "high", "basis")),
            *("in_domain", "models_answered"),
            *(
                f"{name}_{part}"
                for part in ("mean", *self._models, "local", *filter(None, [spec.prop.baseline]))
            ),
            *("nearest_case", "nearest_similarity", "nearest_value"),
            *(self._selection.columns if self._selection else ()),
        ]

    def rows(self) -> Iterator[tuple[StoredRow, list[Cell]]]:
        for block in read_row_blocks(self._facts.database, self._facts.campaign.id):
            cells = self._describe([row.molecules[0] for row in block if row.molecules])
            for row in block:
                if row.molecules:
                    added = next(cells)
                    added[1] = joined(row.note, str(added[1]))
                else:
                    added = [row.rejection, row.note, row.smiles[0]]
                    added += [None] * (len(self.columns) - len(added))
                if self._selection:
                    self._selection.complete(row, added)
                yield row, added

    def _describe(self, numbers: Sequence[int]) -> Iterator[list[Cell]]:
        """Arrays are read a block at a time, since a million single look-ups would take most of an export."""
        facts, spec, digits = self._facts, self._spec, self._digits
        items = (
            read_items_about(facts.database, facts.campaign.id, set(numbers)) if facts.campaign.items else ()
        )
        asked = {
            item.molecules[0]: item.consensus
            for item in items
            if item.question is Question.VALUE and item.pack_size == spec.packs[0]
        }
        local, folds = facts.estimates(spec.prop.name)[numbers], facts.molecules.folds[numbers].tolist()
        cases = {fold: facts.view(fold).cases for fold in set(folds)}
        known = ~np.isnan(facts.molecules.measured[spec.prop.name][numbers]) & (not spec.kind.is_study)
        rounded = (
            (np.round(local[field], digits) + 0.0).tolist() for field in ("value", "low", "high", "crippen")
        )
        similarities = np.round(local["similarity"].astype(float), 3).tolist()
        flags = local["in_domain"].tolist(), local["nearest"].tolist(), known.tolist()
        no_panel: list[Cell] = [0, *[None] * (1 + len(self._models))]
        for number, fold, value, low, high, crippen, similarity, in_domain, nearest, is_measured in zip(
            numbers, folds, *rounded, similarities, *flags, strict=True
        ):
            smiles, ready = facts.molecules.smiles[number], not math.isnan(value)
            status, note, panel = "ok", "", no_panel
            estimate: list[Cell] = [value, low, high, "predicted"]
            case = cases[fold][nearest] if ready else None
            if is_measured:
                case = facts.view().find(smiles, or_mirror_image=True)
                assert case
                estimate, in_domain, similarity = [*measured_interval(case, digits), "measured"], True, 1.0
                note = f"measured{'' if case.smiles == smiles else ' on its mirror image'}: {case.source}"
                if case.spread > spec.prop.close:
                    note += f"; its {case.replicates} replicates disagree (SD {case.spread:.2f})"
            elif number in asked or self._panel_decides or not ready:
                consensus = asked.get(number)
                status, note = panel_status(consensus)
                if consensus and consensus.estimate:
                    estimate, panel = self._from_panel(number, smiles, consensus)
                elif self._panel_decides or not ready:  # a screen goes on with the local estimate
                    estimate = [None] * 4
            baseline = [crippen if ready else None] if spec.prop.baseline else []
            nearby: list[Cell] = (
                [case.smiles, similarity, round(case.value, digits + 1)] if case else [None] * 3
            )
            yield [
                status,
                note,
                smiles,
                *estimate,
                in_domain if case else None,
                *panel,
                value if ready else None,
                *baseline,
                *nearby,
            ]

    def _from_panel(self, number: int, smiles: str, consensus: Consensus) -> tuple[list[Cell], list[Cell]]:
        assert consensus.estimate
        interval = consensus.estimate.value, consensus.estimate.low, consensus.estimate.high
        if point := self._scored.get(smiles):
            interval = point.predicted, point.low, point.high
        shift = self._selection.moved_by_pairs(number, interval[0]) if self._selection else 0.0
        by_model = {opinion.model: self._round(opinion.posterior) for opinion in consensus.opinions}
        return (
            [*(self._round(value + shift) for value in interval), "predicted"],
            [len(by_model), self._round(panel_mean(consensus.opinions)), *map(by_model.get, self._models)],
        )

    def _round(self, value: float) -> float:
        return round(value, self._digits) + 0.0
