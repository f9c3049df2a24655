"""Sizes the prompts of stages that cannot be written yet, from typical items."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from shared.campaigns.packing import TYPICAL_PRIOR
from shared.campaigns.spec import Spec
from shared.campaigns.workload import Load
from shared.cases.case import Reflection
from shared.cases.evidence import Evidence, SimilarCase
from shared.cases.retrieval import CASES_PER_MOLECULE, CASES_PER_SIDE
from shared.method.opinions import Estimate, Vote
from shared.method.prompts import Prompter, Target
from shared.method.questions import Argument, Seat, Step, Subject

_MOLECULE_STEPS = (Step.PRIOR, Step.POSTERIOR, Step.REFLECT)
# Pack-mates cite some of the same cases, which are then stated once.
_NEW_CASES_PER_TARGET = 4
TYPICAL_REFLECTION = Reflection((), "", 1.23, 0.0, "x" * 130, "x" * 130, ())


class Forecast(NamedTuple):
    steps: tuple[Step, ...]
    items: int
    seats: Sequence[Seat]
    pack_size: int
    packs: int = 0  # a seat's, where folds make them more than the items need
    evidence: Sequence[Evidence] = ()  # of some of the items, where they are known already


class Outlook(NamedTuple):
    expected: Sequence[Forecast] = ()
    at_most: Sequence[Forecast] | None = None  # None: as expected
    exhaustive: Sequence[Forecast] = ()
    with_reflections: bool = False


def forecast_loads(
    spec: Spec, forecasts: Sequence[Forecast], smiles_length: int, with_reflections: bool
) -> dict[str, Load]:
    loads: dict[str, Load] = {}
    for steps, items, seats, pack_size, packs, evidence in forecasts:
        if not items:
            continue
        packs = packs or math.ceil(items / pack_size)
        size = math.ceil(items / packs)
        prompter = Prompter(spec.prop, Seat("", 1), spec.paper_protocol)
        for step in steps:
            targets = [
                _typical_target(spec, step, place, smiles_length, with_reflections) for place in range(size)
            ]
            samples = [
                list(map(_with_evidence, targets, evidence[start : start + size]))
                for start in range(0, len(evidence) - size + 1, size)
            ]
            characters = round(fmean(prompter.write(step, each).characters for each in samples or [targets]))
            for model, count in Counter(seat.model for seat in seats).items():
                calls = packs * count
                load = Load(
                    calls, items * count, characters * calls, spec.model(model).output_cap(size) * calls
                )
                loads[model] = loads.get(model, Load()) + load
    return loads


def _with_evidence(target: Target, evidence: Evidence) -> Target:
    return Target(replace(target.subject, evidence=evidence), target.prior)


def _typical_target(spec: Spec, step: Step, place: int, smiles_length: int, with_reflections: bool) -> Target:
    molecules, cited = (1, CASES_PER_MOLECULE) if step in _MOLECULE_STEPS else (2, CASES_PER_SIDE)
    reflections = (TYPICAL_REFLECTION,) if with_reflections else ()
    cases = tuple(
        tuple(
            SimilarCase(
                str(place * _NEW_CASES_PER_TARGET + side * cited + rank).zfill(smiles_length),
                1.23,
                0.45,
                reflections,
            )
            for rank in range(cited)
        )
        for side in range(molecules)
    )
    argument = Argument(Vote("", "", 1, False, "a", 0.8, "a", 0.8), TYPICAL_PRIOR.reasoning)
    subject = Subject(
        smiles=("C" * smiles_length,) * molecules,
        local=(Estimate(1.23, 0.3, 0.74, 1.72),) * molecules,
        measured=(1.23,) * molecules,
        descriptors=((123.4, 46.2),) * molecules,
        evidence=Evidence(cases),
        arguments=(argument,) * len(spec.seats()),
    )
    return Target(subject, TYPICAL_PRIOR)
