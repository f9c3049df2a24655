"""Admits a campaign's items under its budget, in order, each with all its models."""

from collections import defaultdict

import sqlalchemy as sql

from shared.campaigns.admission import PackCost, fits_alone
from shared.campaigns.quote import quote_model
from shared.campaigns.record import Tally, to_nano
from shared.campaigns.spec import Spec
from shared.campaigns.work import TaskState, model_lane
from shared.campaigns.workload import Load
from shared.settings.models import ModelSettings
from shared.store.campaigns import Locked
from shared.store.schema import tasks
from shared.store.tasks import tasks_in

_LOOK_AHEAD = 1000  # tasks a model
_OPEN = [state for state in TaskState if state is not TaskState.FAILED]


def admit_more(transaction: Locked, spec: Spec, *, alone: bool) -> None:
    """`alone` says that nothing admitted is left to run."""
    campaign = transaction.campaign
    if campaign.budget is None:
        return
    live = {name for name, tally in campaign.tallies.items() if not tally.suspended}
    models = {model_lane(model.name): model for model in spec.panel if model.name in live}
    candidates = _next_packs(transaction, models)
    if not candidates:
        return
    committed = _committed(transaction, models)
    room = campaign.budget - campaign.charged - committed
    for position, packs in candidates:
        worst = sum(pack.worst for pack in packs)
        if worst > room:
            if alone and not committed and fits_alone(packs, room):
                campaign.admitted = position
            return
        campaign.admitted, room, alone = position, room - worst, False


def _committed(transaction: Locked, models: dict[str, ModelSettings]) -> int:
    """The worst case of all admitted packs that have not ended."""
    sums = sql.select(
        tasks.c.lane, tasks.c.targets, sql.func.sum(tasks.c.most_tokens), sql.func.sum(tasks.c.calls)
    )
    admitted = sums.where(
        tasks_in(transaction, *_OPEN),
        tasks.c.lane.in_(models),
        tasks.c.position <= transaction.campaign.admitted,
    )
    return sum(
        to_nano(models[lane].cost(tokens, calls * models[lane].output_cap(targets)))
        for lane, targets, tokens, calls in transaction.connection.execute(
            admitted.group_by(tasks.c.lane, tasks.c.targets)
        )
    )


def _next_packs(transaction: Locked, models: dict[str, ModelSettings]) -> list[tuple[int, list[PackCost]]]:
    """By position, as far as every model's packs have been read."""
    connection, campaign, _ = transaction
    query = (
        sql.select(tasks.c.position, tasks.c.calls, tasks.c.targets, tasks.c.most_tokens)
        .where(tasks_in(transaction, TaskState.WAITING), tasks.c.position > campaign.admitted)
        .order_by(tasks.c.position)
        .limit(_LOOK_AHEAD)
    )
    by_position: dict[int, list[PackCost]] = defaultdict(list)
    read_up_to = float("inf")
    for lane, model in models.items():
        rows = connection.execute(query.where(tasks.c.lane == lane)).all()
        if len(rows) == _LOOK_AHEAD:
            read_up_to = min(read_up_to, rows[-1].position)
        for position, calls, targets, most_tokens in rows:
            by_position[position].append(
                _cost(model, campaign.tallies[model.name], calls, targets, most_tokens)
            )
    return sorted((position, packs) for position, packs in by_position.items() if position < read_up_to)


def _cost(model: ModelSettings, tally: Tally, calls: int, targets: int, most_tokens: int) -> PackCost:
    cap = model.output_cap(targets)
    load = Load(calls, calls * targets, most_tokens, calls * cap)
    return PackCost(
        worst=to_nano(model.cost(most_tokens, calls * cap)),
        worst_call=to_nano(model.cost(most_tokens, cap)),
        expected=to_nano(quote_model(model, load, load, tally.habits).usd),
    )
