"""`socrates status`: campaigns and workers, from counters alone."""

from typing import Any

from producer.console import counted, dollars, plain
from producer.workspace import Workspace
from shared.campaigns.record import NANO, Campaign, State
from shared.campaigns.spec import Spec
from shared.campaigns.work import model_queue
from shared.store.campaigns import find_campaign, list_campaigns, read_spec
from shared.store.database import Database
from shared.store.workers import live_workers

_NEWEST_SHOWN = 10


def unserved_queues(database: Database, campaign: Campaign, spec: Spec) -> list[str]:
    """One sentence for each queue that the campaign waits on and no worker reads."""
    workers = live_workers(database)
    if not workers:
        return [
            "No worker is running. Start one with `socrates worker` or `socrates up`, or "
            "use `socrates resume`."
        ]
    served = {queue for worker in workers for queue in worker.queues}
    return [
        f"The queue of {model.name} has no worker. Start one"
        + (
            f" with {model.key_variables[0]} set."
            if model.key_variables
            else f" whose --models has {model.name}."
        )
        for model in spec.panel
        if (tally := campaign.tallies.get(model.name)) and tally.jobs_ended < tally.jobs
        if model_queue(model) not in served
    ]


def read_status(workspace: Workspace, name: str | None) -> dict[str, Any]:
    """The named campaign, or the newest and all that are running."""
    database = workspace.database
    if name:
        campaigns = [find_campaign(database, name)]
    else:
        listed = list_campaigns(database, limit=_NEWEST_SHOWN) + list_campaigns(
            database, (State.RUNNING, State.STOPPING)
        )
        campaigns = list({campaign.id: campaign for campaign in listed}.values())
    return {
        "campaigns": [_describe(workspace, campaign) for campaign in campaigns],
        "workers": [
            {"name": worker.name, "slots": worker.slots, "queues": worker.queues}
            for worker in live_workers(database)
        ],
    }


def _describe(workspace: Workspace, campaign: Campaign) -> dict[str, Any]:
    state: str = campaign.state
    problems = [campaign.message] if campaign.message else []
    if campaign.embedded and (campaign.state.is_active or state == State.SUBMITTING):
        state = state if workspace.is_served(campaign) else "interrupted"
    elif campaign.state.is_active:
        problems += unserved_queues(workspace.database, campaign, read_spec(workspace.database, campaign.id))
    counters = (
        "jobs",
        "jobs_ended",
        "jobs_answered",
        "jobs_failed",
        "calls",
        "refusals",
        "tokens_in",
        "tokens_out",
        "suspended",
    )
    copied = (
        "id",
        "kind",
        "source",
        "stage",
        "created_at",
        "ended_at",
        "rows",
        "molecules",
        "items",
        "items_done",
    )
    return {
        **{name: getattr(campaign, name) for name in copied},
        "state": state,
        "estimates": campaign.estimates,
        "estimates_done": campaign.estimates_done,
        "spent_usd": campaign.billed / NANO,
        "charged_usd": campaign.charged / NANO,
        "budget_usd": None if campaign.budget is None else campaign.budget / NANO,
        "problems": problems,
        "models": {
            model: {name: getattr(tally, name) for name in counters} | {"spent_usd": tally.billed / NANO}
            for model, tally in campaign.tallies.items()
        },
    }


def format_status(status: dict[str, Any], *, every_model: bool) -> str:
    lines = []
    for campaign in status["campaigns"]:
        lines.append(_headline(campaign))
        if every_model or campaign["state"] != State.FINISHED:
            lines += [_model_line(name, model) for name, model in campaign["models"].items()]
        lines += [f"      {problem}" for problem in campaign["problems"]]
    if not lines:
        lines.append("No campaigns yet. Try `socrates predict -s ethanolamine`.")
    lines += [
        f"worker {worker['name']}: {worker['slots']} slots, {', '.join(worker['queues'])}"
        for worker in status["workers"]
    ]
    return plain("\n".join(lines))


def _headline(campaign: dict[str, Any]) -> str:
    parts = [counted(campaign["rows"], "row")]
    if campaign["state"] != State.FINISHED:
        unit = "items" if campaign["items"] else "estimates"
        done = f" {campaign[f'{unit}_done']:,}/{campaign[unit]:,}" if campaign[unit] else ""
        parts.append(campaign["stage"] + done)
    if campaign["models"]:
        budget = campaign["budget_usd"]
        parts.append(dollars(campaign["spent_usd"]) + ("" if budget is None else f" of {dollars(budget)}"))
        if unsettled := campaign["charged_usd"] - campaign["spent_usd"]:
            parts.append(f"{dollars(unsettled)} more held for calls without a reply")
    return "{id:>4}  {state:<11}  {kind} {source}: ".format(**campaign) + ", ".join(parts)


def _model_line(name: str, model: dict[str, Any]) -> str:
    text = (
        f"      {name}: {model['jobs_answered']:,}/{model['jobs']:,} jobs answered, "
        f"{model['jobs_failed']:,} failed, {model['calls']:,} calls, {model['refusals']:,} refused, "
        f"{dollars(model['spent_usd'])}"
    )
    return f"{text}; suspended" if model["suspended"] else text
