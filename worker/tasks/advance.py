"""Asks the campaign's plan for its next stage, and opens that stage."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any

import msgspec
import numpy as np

from shared.campaigns.forecast import Forecast, forecast_loads
from shared.campaigns.plans.plan import next_stage
from shared.campaigns.plans.stages import Ask, EstimateLocally, Finish, Fit, subject_of
from shared.campaigns.record import Progress, State
from shared.campaigns.spec import Spec
from shared.campaigns.work import Batch, LocalWork, TaskKind
from shared.campaigns.workload import Load, Workload
from shared.store.campaigns import locked, read_campaign, write_document
from shared.store.facts import StoredFacts
from shared.store.library import open_library
from shared.store.snapshots import LIBRARY_LOCK, keep_snapshot, read_snapshot, write_snapshot
from shared.store.tasks import add_tasks, complete_task, task_row
from worker.ledger import Claimed
from worker.runtime import Runtime

_JOBS_PER_BATCH = 4000
_ITEMS_PER_BATCH = 1000


def advance(runtime: Runtime, spec: Spec, claimed: Claimed) -> None:
    lease, database = claimed.claim.lease, runtime.database
    facts = StoredFacts(database, read_campaign(database, lease.campaign_id), spec)
    stage = next_stage(spec, facts, facts.campaign.progress)
    if isinstance(stage, Finish):
        _finish(facts, claimed, stage)
        return
    progress = msgspec.structs.replace(facts.campaign.progress, stages=facts.campaign.progress.stages + 1)
    items = jobs = 0
    workload = None
    if isinstance(stage, Ask):
        rows = [task_row(TaskKind.PREPARE, batch, batch.first_item) for batch in _batches(facts, stage)]
        items = sum(len(request.items) for request in stage.requests if request.seats)
        jobs = sum(len(request.items) * len(request.seats) for request in stage.requests)
        progress = _after_asking(facts, stage, progress)
        workload = facts.campaign.workload or (_foresee(facts, stage) if rows else None)
    else:
        rows = _local_tasks(facts, stage)
    with locked(database, lease.campaign_id) as transaction:
        complete_task(transaction, lease)
        add_tasks(transaction, rows)
        campaign = transaction.campaign
        campaign.progress, campaign.stage, campaign.workload = progress, stage.label, workload
        campaign.estimates = campaign.molecules * len(spec.properties)
        campaign.items += items
        campaign.job_numbers += jobs


def _finish(facts: StoredFacts, claimed: Claimed, stage: Finish) -> None:
    if stage.lessons:  # writing them twice changes nothing
        with open_library(facts.database, facts.spec.prop) as library:
            library.add_lessons(stage.lessons)
    with locked(facts.database, facts.campaign.id) as transaction:
        complete_task(transaction, claimed.claim.lease)
        if stage.scores:
            write_document(transaction, "scores", stage.scores)
        campaign = transaction.campaign
        campaign.state, campaign.stage, campaign.ended_at = State.FINISHED, "finished", transaction.now
        campaign.message = ""


def _local_tasks(facts: StoredFacts, stage: Fit | EstimateLocally) -> list[dict[str, Any]]:
    """Only the ranked property has hidden folds."""
    molecules, spec = facts.molecules, facts.spec
    works = [
        LocalWork(name, fold, block.start)
        for block in molecules.blocks
        for name in spec.properties
        for fold in (
            np.unique(molecules.folds[block.start : block.stop]).tolist() if name == spec.prop.name else [0]
        )
    ]
    if isinstance(stage, EstimateLocally):
        return [task_row(TaskKind.ESTIMATE, work, work.block) for work in works]
    views = dict.fromkeys((work.property_name, work.fold) for work in works)
    return [task_row(TaskKind.FIT, LocalWork(*view)) for view in views]


def _batches(facts: StoredFacts, stage: Ask) -> Iterator[Batch]:
    """A batch, and so a pack, never crosses folds."""
    first_item, first_job = facts.campaign.items, facts.campaign.job_numbers
    spec, folds = facts.spec, facts.molecules.folds.tolist()
    for question, items, seats, pack_size, arguments in stage.requests:
        if not seats:
            continue
        by_fold: dict[int, list[int]] = defaultdict(list)
        for index, item in enumerate(items):
            by_fold[max(folds[molecule] for molecule in item)].append(index)
        hide = spec.kind.is_study and not question.reflects
        size = pack_size * max(1, min(_ITEMS_PER_BATCH, _JOBS_PER_BATCH // len(seats)) // pack_size)
        for fold, indices in by_fold.items():
            for start in range(0, len(indices), size):
                chunk = indices[start : start + size]
                subjects = [
                    subject_of(
                        facts, spec.prop.name, items[index], arguments[index] if arguments else (), hide=hide
                    )
                    for index in chunk
                ]
                yield Batch(
                    question,
                    fold,
                    pack_size,
                    seats,
                    first_item,
                    first_job,
                    [items[i] for i in chunk],
                    subjects,
                )
                first_item += len(chunk)
                first_job += len(chunk) * len(seats)


def _after_asking(facts: StoredFacts, stage: Ask, progress: Progress) -> Progress:
    digest = progress.snapshot
    if stage.reflections:
        snapshot = read_snapshot(facts.database, facts.spec.snapshot).with_reflections(stage.reflections)
        with facts.database.writing(exclusive=LIBRARY_LOCK) as connection:
            digest = write_snapshot(connection, snapshot)
            keep_snapshot(connection, facts.campaign.id, digest)
    return Progress(progress.stages, digest, stage.ask_limit or progress.ask_limit, stage.compares)


def _foresee(facts: StoredFacts, stage: Ask) -> Workload:
    smiles = facts.molecules.smiles
    length = median_low(len(smiles[item[0]]) for request in stage.requests for item in request.items[:1000])
    expected, at_most, exhaustive, with_reflections = stage.outlook

    def loads(forecasts: Sequence[Forecast]) -> dict[str, Load]:
        return forecast_loads(facts.spec, forecasts, length, with_reflections)

    return Workload(
        later=loads(expected), later_at_most=loads(at_most or expected), exhaustive=loads(exhaustive)
    )
