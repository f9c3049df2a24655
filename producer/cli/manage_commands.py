"""The commands that act on a campaign that exists. ID is its number, or `last`."""

import json
from typing import Any

import click

from producer.cli import parameters
from producer.options import RunOptions
from shared.errors import InputError


@click.command()
@click.argument("campaign", metavar="[ID]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(campaign: str | None, as_json: bool) -> None:
    """Show campaigns, their spending, and the workers."""
    from producer.status import format_status, read_status
    from producer.workspace import Workspace

    found = read_status(Workspace(), campaign)
    click.echo(json.dumps(found, indent=2) if as_json else format_status(found, every_model=bool(campaign)))


@click.command()
@click.argument("campaign", metavar="ID")
@parameters.running
@click.option("--json", "as_json", is_flag=True, help="Print an evaluation's scores as JSON.")
def resume(campaign: str, **options: Any) -> int:
    """Go on with a campaign, and ask its failed jobs again.

    It takes the keys and model settings as they are now. --budget is the new total.
    """
    from producer import campaigns

    return campaigns.resume(campaign, RunOptions(**options))


@click.command()
@click.argument("campaign", metavar="ID")
def cancel(campaign: str) -> None:
    """Stop a campaign. Calls in flight are stored, and its rows so far can be exported."""
    from producer.workspace import Workspace
    from shared.campaigns.record import State
    from shared.store.campaigns import find_campaign
    from shared.store.lifecycle import stop_campaign

    workspace = Workspace()
    found = find_campaign(workspace.database, campaign)
    stop_campaign(
        workspace.database, found.id, "It was cancelled.", cancel=True, served=workspace.is_served(found)
    )
    click.echo(
        f"Campaign {found.id} {'had already finished' if found.state is State.FINISHED else 'is cancelled'}.",
        err=True,
    )


@click.command()
@click.argument("campaign", metavar="ID")
def delete(campaign: str) -> None:
    """Delete a campaign with its rows, prompts and replies."""
    from producer.workspace import Workspace
    from shared.store.campaigns import find_campaign
    from shared.store.lifecycle import delete_campaign

    workspace = Workspace()
    found = find_campaign(workspace.database, campaign)
    if found.state.is_active and workspace.is_served(found):
        raise InputError(
            f"Campaign {found.id} is {found.state}. Use `socrates cancel {found.id}`, and let it stop."
        )
    delete_campaign(workspace.database, found.id)
    for figure in workspace.environment.home.glob(f"campaign-{found.id}-figure-*.svg"):
        figure.unlink()
    click.echo(f"Campaign {found.id} is deleted.", err=True)


@click.command()
@click.argument("campaign", metavar="ID")
@parameters.output
@click.option("--selected-only", is_flag=True, help="Only a screen's short list, best first.")
def export(campaign: str, output: str | None, selected_only: bool) -> None:
    """Write a campaign's rows as they stand."""
    from producer.console import say
    from producer.files.output import check_output
    from producer.results.export import describe_rows, export_rows
    from producer.workspace import Workspace
    from shared.store.facts import open_facts

    facts = open_facts(Workspace().database, campaign)
    check_output(output, facts.spec.inputs)
    say(describe_rows(facts.campaign, export_rows(facts, output, selected_only=selected_only), output))


COMMANDS = (status, resume, cancel, delete, export)
