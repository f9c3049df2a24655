"""The commands that run services."""

import click

from producer.cli import parameters
from shared.errors import SettingsError


@click.command()
@click.option("--models", type=parameters.names, metavar="A,B", help="Serve only these models.")
@click.option(
    "--slots", type=click.IntRange(1, 4096), help="Tasks at once, and so calls in flight.  [default: 512]"
)
def worker(models: tuple[str, ...] | None, slots: int | None) -> int:
    """Serve campaigns from the shared broker and database. SIGTERM or Ctrl-C drains it."""
    from producer import launch
    from producer.workspace import Workspace
    from shared.campaigns.windows import DEFAULT_SLOTS

    workspace = Workspace()
    if workspace.environment.embedded:
        raise SettingsError("A worker needs SOCRATES_BROKER_URL and SOCRATES_DATABASE_URL, or `socrates up`.")
    return launch.serve_as_worker(workspace, slots or DEFAULT_SLOTS, models)


COMMANDS = (worker,)
