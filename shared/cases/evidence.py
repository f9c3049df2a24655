"""What retrieval finds for an item. It holds no names or sources, since it goes into prompts."""

import msgspec

from shared.cases.case import Reflection


class SimilarCase(msgspec.Struct, frozen=True, array_like=True):
    smiles: str
    measured: float
    similarity: float
    reflections: tuple[Reflection, ...] = ()


class SimilarPair(msgspec.Struct, frozen=True, array_like=True):
    """Two cases, the first like the item's a and the second like its b."""

    smiles: tuple[str, str]
    measured_difference: float
    similarity: float
    reflections: tuple[Reflection, ...] = ()


class Evidence(msgspec.Struct, frozen=True, omit_defaults=True):
    cases: tuple[tuple[SimilarCase, ...], ...] = ()  # for each molecule of the item
    pairs: tuple[SimilarPair, ...] = ()
    withheld: bool = False  # a private case would have been among them
    # Which of its molecules the fingerprint cannot tell from a private case, such as stereoisomers.
    # Their local estimate is all but that case's value, so it stays out of the prompt.
    private_twins: tuple[int, ...] = ()

    @property
    def has_reflections(self) -> bool:
        return any(case.reflections for similar in self.cases for case in similar) or any(
            pair.reflections for pair in self.pairs
        )
