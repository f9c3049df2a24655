"""Foresees a study's later stages, whose items and cases are known before its reflections are written."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from shared.campaigns.forecast import TYPICAL_REFLECTION, Forecast
from shared.campaigns.plans.stages import Facts, Request
from shared.campaigns.spec import Spec
from shared.cases.retrieval import Retriever
from shared.cases.view import CaseView, Snapshot
from shared.method.questions import Seat, Step

Items = Sequence[tuple[int, ...]]

_SAMPLED_FOLD, _SAMPLED_ITEMS = 1, 64


class StudyForecaster:
    def __init__(self, spec: Spec, facts: Facts, reflecting: Sequence[Request]) -> None:
        self._facts, self._reflecting = facts, reflecting
        self._molecules, self._values = facts.molecules, facts.molecules.measured[spec.prop.name].tolist()

    def predictions(self, predicting: Sequence[Request]) -> Iterator[Forecast]:
        """The second stage reuses the priors that were given before reflecting."""
        folds = self._molecules.folds
        for question, items, seats, size, _ in predicting:
            prior, posterior = question.steps
            earlier = next(each for each in self._reflecting if each.question.steps[0] is prior)
            known, reflected = earlier.seats if earlier.pack_size == size else (), set(earlier.items)
            sample = [item for item in items if folds[item[0]] == _SAMPLED_FOLD]
            queries = [self._smiles(item) for item in sample[:_SAMPLED_ITEMS]]
            evidence = self._retriever.retrieve(queries) if queries else ()
            yield self.forecast((posterior,), items, seats, size)._replace(evidence=evidence)
            yield self.forecast((prior,), items, [seat for seat in seats if seat not in known], size)
            new = [item for item in items if item not in reflected]
            if size > 1:  # one more item shifts its fold's packs, and only whole prompts are reused
                shifted = {folds[item[0]] for item in new}
                new = [item for item in items if folds[item[0]] in shifted]
            yield self.forecast((prior,), new, known, size)

    def forecast(self, steps: tuple[Step, ...], items: Items, seats: Sequence[Seat], size: int) -> Forecast:
        by_fold = Counter(self._molecules.folds[item[0]] for item in items)
        packs = sum(math.ceil(count / size) for count in by_fold.values())
        return Forecast(steps, len(items), seats, size, packs)

    @cached_property
    def _retriever(self) -> Retriever:
        """Over the sampled fold's view, with a stand-in for each reflection that is to come."""
        view, values = self._facts.view(_SAMPLED_FOLD), self._values
        stored = [reflection for reflections in view.reflections.values() for reflection in reflections]
        coming = [
            replace(
                TYPICAL_REFLECTION,
                subject=self._smiles(item),
                measured=values[item[0]] - sum(values[number] for number in item[1:]),
            )
            for request in self._reflecting
            for item in request.items
        ]
        return Retriever(CaseView(Snapshot(tuple(view.cases), (*stored, *coming))))

    def _smiles(self, item: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(self._molecules.smiles[number] for number in item)
