"""Finds the evidence for molecules and pairs among the shared cases of a view."""

from collections.abc import Sequence

from shared.cases.evidence import Evidence, SimilarCase, SimilarPair
from shared.cases.similarity import SimilarityIndex
from shared.cases.view import CaseView

CASE_THRESHOLD = 0.1
PAIR_THRESHOLD = 0.6
CASES_PER_MOLECULE = 5
CASES_PER_SIDE = 3
PAIRS_PER_PAIR = 3
_CANDIDATES_PER_SIDE = 12


class Retriever:
    def __init__(self, view: CaseView) -> None:
        self._view = view
        self._shared = [case for case in view.cases if case.shared]
        self._index = SimilarityIndex([case.smiles for case in self._shared])
        self._private_index = SimilarityIndex([case.smiles for case in view.cases if not case.shared])

    def retrieve(self, queries: Sequence[Sequence[str]]) -> list[Evidence]:
        """The evidence for each query: one standard SMILES, or the two of a pair."""
        molecules = sorted({smiles for query in queries for smiles in query})
        found = self._index.nearest(molecules, _CANDIDATES_PER_SIDE, CASE_THRESHOLD)
        neighbours = {
            smiles: [self._similar_case(*hit) for hit in hits]
            for smiles, hits in zip(molecules, found, strict=True)
        }
        private = dict(zip(molecules, self._private_index.nearest(molecules, 1, CASE_THRESHOLD), strict=True))

        def evidence_for(query: Sequence[str]) -> Evidence:
            limit = CASES_PER_MOLECULE if len(query) == 1 else CASES_PER_SIDE
            cases = tuple(tuple(neighbours[smiles][:limit]) for smiles in query)
            withheld = any(
                len(shown) < limit or similarity > shown[-1].similarity
                for smiles, shown in zip(query, cases, strict=True)
                for _, similarity in private[smiles]
            )
            pairs = self._similar_pairs(neighbours[query[0]], neighbours[query[1]]) if len(query) == 2 else ()
            twins = tuple(
                side for side, each in enumerate(query) for _, similarity in private[each] if similarity == 1
            )
            return Evidence(cases, pairs, withheld, twins)

        return [evidence_for(query) for query in queries]

    def _similar_case(self, position: int, similarity: float) -> SimilarCase:
        case = self._shared[position]
        reflections = self._view.reflections.get((case.smiles,), ())
        return SimilarCase(case.smiles, case.value, similarity, tuple(reflections))

    def _similar_pairs(self, like_a: list[SimilarCase], like_b: list[SimilarCase]) -> tuple[SimilarPair, ...]:
        """Any two cases make a pair. Those with reflections come first, each in its better orientation."""
        reflections = self._view.reflections
        candidates = [
            SimilarPair(
                (a.smiles, b.smiles),
                a.measured - b.measured,
                min(a.similarity, b.similarity),
                (*reflections.get((a.smiles, b.smiles), ()), *reflections.get((b.smiles, a.smiles), ())),
            )
            for a in like_a
            for b in like_b
            if a.smiles != b.smiles and min(a.similarity, b.similarity) > PAIR_THRESHOLD
        ]
        candidates.sort(key=lambda pair: (not pair.reflections, -pair.similarity, sorted(pair.smiles)))
        best: dict[frozenset[str], SimilarPair] = {}
        for pair in candidates:
            best.setdefault(frozenset(pair.smiles), pair)
        return tuple(best.values())[:PAIRS_PER_PAIR]
