"""The immutable view through which cases are read: the only place where anything is hidden."""

from collections.abc import Collection, Iterable
from functools import cached_property

import msgspec

from shared.cases.case import Case, Reflection
from shared.chemistry.identity import mirror_image
from shared.codec import digest
from shared.method.opinions import PairTrial, Trial


class Snapshot(msgspec.Struct, frozen=True):
    """The library of one property at one moment, with one case for each structure."""

    cases: tuple[Case, ...] = ()
    reflections: tuple[Reflection, ...] = ()  # oldest first
    trials: tuple[Trial, ...] = ()
    pair_trials: tuple[PairTrial, ...] = ()

    def with_cases(self, outranking: Iterable[Case]) -> "Snapshot":
        by_smiles = {case.smiles: case for case in (*self.cases, *outranking)}
        return msgspec.structs.replace(self, cases=tuple(by_smiles[smiles] for smiles in sorted(by_smiles)))

    def with_reflections(self, newer: Iterable[Reflection]) -> "Snapshot":
        return msgspec.structs.replace(self, reflections=(*self.reflections, *newer))


class CaseView:
    """A snapshot less some families, and less all that was made from cases that are not in the view."""

    def __init__(self, snapshot: Snapshot, hidden_families: Collection[str] = ()) -> None:
        hidden = set(hidden_families)
        self._snapshot = snapshot
        self.cases = [case for case in snapshot.cases if case.family not in hidden]
        self._by_smiles = {case.smiles: case for case in self.cases}

    @cached_property
    def values_digest(self) -> str:
        return digest([(case.smiles, case.value) for case in self.cases])

    def find(self, smiles: str, *, or_mirror_image: bool = False) -> Case | None:
        case = self._by_smiles.get(smiles)
        if case is None and or_mirror_image and "@" in smiles:
            return self._by_mirror_image.get(smiles)
        return case

    @cached_property
    def reflections(self) -> dict[tuple[str, ...], list[Reflection]]:
        """By subject, each model's latest reflection that may enter a prompt."""
        shared = {case.smiles for case in self.cases if case.shared}
        latest = {
            (reflection.subject, reflection.model): reflection
            for reflection in self._snapshot.reflections
            if shared.issuperset((*reflection.subject, *reflection.made_from))
            and self._is_current(reflection)
        }
        by_subject: dict[tuple[str, ...], list[Reflection]] = {}
        for subject, model in sorted(latest):
            by_subject.setdefault(subject, []).append(latest[subject, model])
        return by_subject

    @cached_property
    def trials(self) -> list[Trial]:
        return [trial for trial in self._snapshot.trials if self._holds(trial.smiles, trial.measured)]

    @cached_property
    def pair_trials(self) -> list[PairTrial]:
        return [
            trial
            for trial in self._snapshot.pair_trials
            if all(map(self._holds, trial.smiles, trial.measured))
        ]

    @cached_property
    def _by_mirror_image(self) -> dict[str, Case]:
        return {mirror_image(case.smiles): case for case in self.cases if "@" in case.smiles}

    def _holds(self, smiles: str, value: float) -> bool:
        return smiles in self._by_smiles and self._by_smiles[smiles].value == value

    def _is_current(self, reflection: Reflection) -> bool:
        """Whether the measurement that it explains is still the case's value."""
        values = [self._by_smiles[smiles].value for smiles in reflection.subject]
        return reflection.measured == values[0] - sum(values[1:])
