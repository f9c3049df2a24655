"""Deals a batch's jobs into packs, leaving out what stored answers already cover."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from shared.campaigns.spec import Spec
from shared.campaigns.work import Batch, Pack
from shared.campaigns.workload import Load, Workload
from shared.method.prompts import Prompt, Prompter, ReuseRule, Target
from shared.method.questions import Answer, Seat, Step

# Stands in for a prior that is not yet known, when only a prompt's size matters.
TYPICAL_PRIOR = Answer(reasoning="x" * 260, value=-1.23, higher="a", confidence=0.8)


class StoredAnswer(NamedTuple):
    key: str
    answer: Answer
    answered_at: float


class PlannedPack(NamedTuple):
    pack: Pack
    position: int  # shared by all packs about the same items, which a budget admits together
    load: Load
    most_tokens: int


class Packing(NamedTuple):
    packs: list[PlannedPack]
    reused: dict[tuple[int, Step], StoredAnswer]  # by job and step
    workload: Workload


LookUp = Callable[[Collection[str]], Mapping[str, StoredAnswer]]


def reuse_rule(spec: Spec, seat: Seat, pack_size: int) -> ReuseRule:
    prompter = Prompter(spec.prop, seat, spec.paper_protocol)
    return ReuseRule(prompter, spec.model(seat.model).answer_fingerprint, pack_size, spec.kind.is_study)


def pack_batch(spec: Spec, batch: Batch, look_up: LookUp) -> Packing:
    reused = _find_reusable(spec, batch, look_up)
    steps = batch.question.steps

    def lacking(step: Step, indices: Sequence[int], seat_index: int) -> list[int]:
        return [index for index in indices if (batch.job_number(index, seat_index), step) not in reused]

    indices = list(range(len(batch.subjects)))
    if not spec.kind.is_study:  # a study's packs stay as they are, since it reuses only whole prompts
        indices = sorted({i for seat in range(len(batch.seats)) for i in lacking(steps[-1], indices, seat)})
    packs = []
    for cohort in _chunks(indices, batch.pack_size):
        prompts: dict[tuple[object, ...], Prompt] = {}  # seats' prompts are alike in size
        for seat_index, seat in enumerate(batch.seats):
            load, most_tokens = Load(), 0
            for step in steps:
                if asked := lacking(step, cohort, seat_index):
                    if (step, *asked) not in prompts:
                        targets = [Target(batch.subjects[index], TYPICAL_PRIOR) for index in asked]
                        prompts[step, *asked] = Prompter(spec.prop, seat, spec.paper_protocol).write(
                            step, targets
                        )
                    prompt = prompts[step, *asked]
                    load += Load(
                        1, len(asked), prompt.characters, spec.model(seat.model).output_cap(len(asked))
                    )
                    most_tokens += prompt.most_tokens
            if members := lacking(steps[-1], cohort, seat_index):
                items = [batch.first_item + index for index in members]
                jobs = [batch.job_number(index, seat_index) for index in members]
                pack = Pack(batch.question, seat, batch.pack_size, items, jobs)
                packs.append(PlannedPack(pack, batch.first_item + cohort[0], load, most_tokens))
    return Packing(packs, reused, _count(batch, packs, reused.values()))


def _find_reusable(spec: Spec, batch: Batch, look_up: LookUp) -> dict[tuple[int, Step], StoredAnswer]:
    """Step by step, since a second step's prompt holds the first step's answer."""
    reused: dict[tuple[int, Step], StoredAnswer] = {}
    first_step = batch.question.steps[0]
    groups = _chunks(range(len(batch.subjects)), batch.pack_size if spec.kind.is_study else 1)
    for step in batch.question.steps:
        wanted: list[dict[int, str]] = []
        for seat_index, seat in enumerate(batch.seats):
            rule = reuse_rule(spec, seat, batch.pack_size)
            for group in groups:
                jobs = [batch.job_number(index, seat_index) for index in group]
                priors = [reused.get((job, first_step)) for job in jobs]
                if step is first_step or all(priors):
                    targets = [
                        Target(batch.subjects[index], prior.answer if prior else None)
                        for index, prior in zip(group, priors, strict=True)
                    ]
                    wanted.append(dict(zip(jobs, rule.keys(step, targets), strict=True)))
        found = look_up({key for keys in wanted for key in keys.values()})
        for keys in wanted:
            if all(key in found for key in keys.values()):
                reused |= {(job, step): found[key] for job, key in keys.items()}
    return reused


def _count(batch: Batch, packs: Sequence[PlannedPack], reused: Collection[StoredAnswer]) -> Workload:
    evidence = [subject.evidence for subject in batch.subjects]
    times = [stored.answered_at for stored in reused]
    workload = Workload(
        reused=len(reused),
        reused_between=(min(times), max(times)) if times else None,
        with_evidence=sum(any(each.cases) for each in evidence),
        with_reflections=sum(each.has_reflections for each in evidence),
        with_withheld_cases=sum(each.withheld for each in evidence),
    )
    for planned in packs:
        model = planned.pack.seat.model
        workload.first[model] = workload.first.get(model, Load()) + planned.load
    return workload


def _chunks(indices: Sequence[int], size: int) -> list[Sequence[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
