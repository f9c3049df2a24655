"""A row's story: its result, what each model said, and its nearest measured cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import msgspec

from producer.report.hearings import Hearing, hearing_of, reflection_text
from producer.report.rows import Row
from producer.report.summary import quantity, summarize
from shared.campaigns.aggregation import Item
from shared.campaigns.plans.compare import as_asked
from shared.campaigns.spec import Kind
from shared.cases.evidence import SimilarCase
from shared.cases.retrieval import CASE_THRESHOLD, CASES_PER_MOLECULE, CASES_PER_SIDE
from shared.cases.similarity import SimilarityIndex
from shared.store.facts import StoredFacts
from shared.store.items import read_item_details
from shared.store.transcripts import read_items_with

_CANDIDATES = 100  # enough to leave a few once a fold's own cases are taken out


class Neighbour(msgspec.Struct, frozen=True):
    smiles: str
    name: str
    value: str
    similarity: float
    source: str
    shown: bool  # to the models, as evidence
    private: bool
    reflections: list[str]


class Neighbourhood(msgspec.Struct, frozen=True):
    title: str
    cases: list[Neighbour]


class Story(msgspec.Struct, frozen=True):
    summary: list[str]
    hearings: list[Hearing]
    neighbourhoods: list[Neighbourhood]


class Storyteller:
    def __init__(self, facts: StoredFacts) -> None:
        self._facts, self._spec = facts, facts.spec

    def items_behind(self, rows: Sequence[Row]) -> list[list[Item]]:
        facts = self._facts
        by_molecule: dict[int, list[Item]] = defaultdict(list)
        firsts = {row.stored.molecules[0] for row in rows if row.stored.molecules}
        for item in read_items_with(facts.database, facts.campaign.id, firsts):
            for number in item.molecules:
                by_molecule[number].append(item)

        def behind(molecules: tuple[int, ...]) -> list[Item]:
            if self._spec.kind is not Kind.COMPARE:
                return sorted(by_molecule[molecules[0]], key=lambda item: len(item.molecules))
            asked = as_asked(self._spec, facts.molecules, molecules)
            return [item for item in by_molecule[molecules[0]] if item.molecules == asked]

        return [behind(row.stored.molecules) if row.stored.molecules else [] for row in rows]

    def tell(self, rows: Sequence[Row]) -> list[Story]:
        facts, behind = self._facts, self.items_behind(rows)
        numbers = list({item.number for items in behind for item in items})
        details = {
            each.number: each for each in read_item_details(facts.database, facts.campaign.id, numbers)
        }
        nearest = self._nearest(list({number for row in rows for number in row.stored.molecules}))
        stories = []
        for row, items in zip(rows, behind, strict=True):
            molecules = row.stored.molecules
            shown: dict[int, dict[str, SimilarCase]] = defaultdict(dict)
            for item in reversed(items):
                evidence = details[item.number].subject.evidence
                for number, cases in zip(item.molecules, evidence.cases, strict=False):
                    shown[number] |= {case.smiles: case for case in cases}
            sides = (" to A", " to B") if len(molecules) == 2 else ("",)
            stories.append(
                Story(
                    summarize(self._spec, row),
                    [hearing_of(self._spec, item, details[item.number], molecules) for item in items],
                    [
                        Neighbourhood(f"Nearest measured cases{side}", self._neighbours(nearest[n], shown[n]))
                        for side, n in zip(sides, molecules, strict=False)
                    ],
                )
            )
        return stories

    @cached_property
    def _index(self) -> SimilarityIndex:
        return SimilarityIndex([case.smiles for case in self._facts.view().cases])

    def _nearest(self, numbers: Sequence[int]) -> dict[int, list[SimilarCase]]:
        """Among the cases that each molecule's fold may see, private ones included."""
        if not numbers:
            return {}
        facts, cases = self._facts, self._facts.view().cases
        limit = CASES_PER_SIDE if self._spec.kind is Kind.COMPARE else CASES_PER_MOLECULE
        smiles = [facts.molecules.smiles[number] for number in numbers]
        found = self._index.nearest(smiles, _CANDIDATES if self._spec.hidden else limit, CASE_THRESHOLD)
        folds = facts.molecules.folds[numbers].tolist()
        nearest = {}
        for fold, number, hits in sorted(zip(folds, numbers, found, strict=True)):
            view = facts.view(fold)
            nearest[number] = [
                SimilarCase(
                    case.smiles, case.value, similarity, tuple(view.reflections.get((case.smiles,), ()))
                )
                for position, similarity in hits
                if (case := view.find(cases[position].smiles))
            ][:limit]
        return nearest

    def _neighbours(
        self, nearest: Sequence[SimilarCase], shown: Mapping[str, SimilarCase]
    ) -> list[Neighbour]:
        """A case that stood in a prompt is given with the reflections that stood there with it."""
        merged = {each.smiles: each for each in (*nearest, *shown.values())}
        return [
            Neighbour(
                case.smiles,
                case.name,
                quantity(self._spec.prop, case.value),
                round(similar.similarity, 2),
                case.source,
                shown=case.smiles in shown,
                private=not case.shared,
                reflections=[reflection_text(each) for each in similar.reflections],
            )
            for similar in sorted(merged.values(), key=lambda each: -each.similarity)
            if (case := self._facts.view().find(similar.smiles))
        ]
