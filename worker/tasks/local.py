"""The tasks of the local stage. Their arithmetic runs in the process pool."""

import msgspec

from shared.campaigns.spec import Spec
from shared.campaigns.work import LocalWork
from shared.cases.view import CaseView
from shared.chemistry import pool
from shared.codec import digest
from shared.settings.properties import Property
from shared.store.blocks import read_molecule_block, write_estimates
from shared.store.campaigns import locked
from shared.store.snapshots import read_fit, read_view, touch_fit, write_fit
from shared.store.tasks import complete_task
from worker.ledger import Claimed
from worker.local.estimator import ESTIMATOR_VERSION, fit_estimator
from worker.local.in_pool import estimate_block
from worker.runtime import Runtime


def fit(runtime: Runtime, spec: Spec, claimed: Claimed) -> None:
    prop, view = _cases_for(runtime, spec, msgspec.json.decode(claimed.claim.payload, type=LocalWork))
    if not touch_fit(runtime.database, _fit_key(prop, view)):
        _make_fit(runtime, prop, view)
    with locked(runtime.database, claimed.claim.lease.campaign_id) as transaction:
        complete_task(transaction, claimed.claim.lease)


def estimate(runtime: Runtime, spec: Spec, claimed: Claimed) -> None:
    lease = claimed.claim.lease
    work = msgspec.json.decode(claimed.claim.payload, type=LocalWork)
    prop, view = _cases_for(runtime, spec, work)
    # The fit is a cache, and may have been dropped since its own task ran.
    fitted = read_fit(runtime.database, _fit_key(prop, view)) or _make_fit(runtime, prop, view)
    block = read_molecule_block(runtime.database, lease.campaign_id, work.block)
    members = [index for index, fold in enumerate(block.folds) if fold == work.fold or prop != spec.prop]
    estimates = pool.submit(estimate_block, fitted, [block.smiles[index] for index in members]).result()
    with locked(runtime.database, lease.campaign_id) as transaction:
        complete_task(transaction, lease)
        write_estimates(
            transaction, prop.name, work.block, work.fold, [block.first + i for i in members], estimates
        )


def _cases_for(runtime: Runtime, spec: Spec, work: LocalWork) -> tuple[Property, CaseView]:
    prop, snapshot = spec.properties[work.property_name]
    return prop, read_view(runtime.database, snapshot, spec.hidden_families(work.fold))


def _fit_key(prop: Property, view: CaseView) -> str:
    return digest(ESTIMATOR_VERSION, prop, view.values_digest)


def _make_fit(runtime: Runtime, prop: Property, view: CaseView) -> bytes:
    smiles, values = [case.smiles for case in view.cases], [case.value for case in view.cases]
    fitted = pool.submit(fit_estimator, prop, smiles, values).result()
    write_fit(runtime.database, _fit_key(prop, view), prop.name, fitted)
    return fitted
