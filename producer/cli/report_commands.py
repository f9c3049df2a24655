"""The commands that show a campaign to a reader. ID is its number, or `last`."""

import click

from shared.errors import InputError


@click.command()
@click.argument("campaign", metavar="ID")
@click.option("-o", "--output", metavar="FILE.html", help="Where to write it.  [default: report-ID.html]")
def report(campaign: str, output: str | None) -> None:
    """Write a campaign as one web page that works offline."""
    from producer.console import say
    from producer.files.atomic import check_writable, whole_file
    from producer.report.page import build_page
    from producer.workspace import Workspace
    from shared.store.facts import open_facts

    facts = open_facts(Workspace().database, campaign)
    path = output or f"report-{facts.campaign.id}.html"
    check_writable(path, facts.spec.inputs)
    if not path.lower().endswith((".html", ".htm")):
        raise InputError(
            f"A report is a web page, so {path} must end in .html. `socrates export` writes tables."
        )
    page = build_page(facts)
    with whole_file(path) as file:
        file.write(page.encode())
    say(f"The report of campaign {facts.campaign.id} is written to {path}.")


@click.command()
@click.argument("campaign", metavar="ID")
@click.argument("row", type=int)
@click.option("--prompts", is_flag=True, help="Also print the stored prompts and the raw replies.")
def explain(campaign: str, row: int, prompts: bool) -> None:
    """Tell how one row got its result.

    ROW is its number in the full output, from 1, not counting the header.
    """
    from producer.explain import explain_row
    from producer.workspace import Workspace
    from shared.store.facts import open_facts

    click.echo(explain_row(open_facts(Workspace().database, campaign), row, with_prompts=prompts))


COMMANDS = (report, explain)
