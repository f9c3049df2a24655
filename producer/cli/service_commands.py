"""The commands that run services."""

from typing import TYPE_CHECKING

import click

from producer.cli import parameters
from shared.errors import SettingsError

if TYPE_CHECKING:
    from producer.workspace import Workspace

_slots = click.option(
    "--slots",
    type=click.IntRange(1, 4096),
    help="A worker's tasks at once, and so its calls in flight.  [default: 512]",
)
_host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--workers", type=click.IntRange(1, 64), help="Worker processes.  [default: 1]")
@_slots
def up(workers: int | None, slots: int | None) -> None:
    """Start a private Redis, workers, retrieval and Flower on this machine, in the background.

    Later commands use them. The workers take their keys from this command's environment.
    Run it again to see the addresses, add workers, or replace a service that has died.
    """
    from producer.services.stack import bring_up
    from producer.workspace import Workspace

    bring_up(Workspace(), workers, slots)


@click.command()
def down() -> None:
    """Stop what `up` started, once the calls in flight are stored."""
    from producer.services.stack import bring_down
    from shared.settings.environment import find_home

    bring_down(find_home())


@click.command()
@click.option("--models", type=parameters.names, metavar="A,B", help="Serve only these models.")
@_slots
def worker(models: tuple[str, ...] | None, slots: int | None) -> int:
    """Serve campaigns from the shared broker and database. SIGTERM or Ctrl-C drains it."""
    from producer import launch
    from shared.campaigns.windows import DEFAULT_SLOTS

    return launch.serve_as_worker(_workspace_with_broker("A worker"), slots or DEFAULT_SLOTS, models)


@click.command()
@_host
@click.option("--port", type=_PORT, default=8750, show_default=True)
def retrieval(host: str, port: int) -> None:
    """Serve similar cases and pairs to workers.

    Any address but loopback needs SOCRATES_RETRIEVAL_TOKEN.
    """
    from producer import launch
    from producer.services.listening import listen
    from producer.workspace import Workspace
    from shared.settings.environment import read_secret

    token = read_secret("SOCRATES_RETRIEVAL_TOKEN")
    with listen(host, port, None if token else "SOCRATES_RETRIEVAL_TOKEN") as listener:
        launch.serve_retrieval(Workspace(), listener, token)


@click.command()
@_host
@click.option("--port", type=_PORT, default=5555, show_default=True)
def flower(host: str, port: int) -> None:
    """Serve Flower, read-only, with Prometheus metrics at /metrics.

    Any address but loopback needs SOCRATES_FLOWER_AUTH=user:password.
    """
    from producer import launch
    from producer.services.listening import listen, read_flower_login

    login = read_flower_login()
    with listen(host, port, None if login else "SOCRATES_FLOWER_AUTH=user:password") as listener:
        launch.serve_flower(_workspace_with_broker("Flower"), listener, login)


def _workspace_with_broker(service: str) -> "Workspace":
    from producer.workspace import Workspace

    workspace = Workspace()
    if workspace.environment.embedded:
        raise SettingsError(
            f"{service} needs SOCRATES_BROKER_URL and SOCRATES_DATABASE_URL, or `socrates up`."
        )
    return workspace


COMMANDS = (up, down, worker, retrieval, flower)
