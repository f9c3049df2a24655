"""The command group, and the one place where errors become exit codes."""

import sys

import click

from producer.cli import (
    campaign_commands,
    case_commands,
    manage_commands,
    report_commands,
    service_commands,
    setup_commands,
)
from shared.errors import SocratesError

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="socrates-mol")
def socrates() -> None:
    """Screen solvent libraries with measured cases, a local model and a panel of language models.

    Try: socrates predict -s ethanolamine
    """


for module in (
    campaign_commands,
    case_commands,
    manage_commands,
    report_commands,
    service_commands,
    setup_commands,
):
    for command in module.COMMANDS:
        socrates.add_command(command)


def main() -> None:
    try:
        sys.exit(socrates.main(prog_name="socrates", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(EXIT_BAD_INPUT)
    except click.Abort:
        sys.exit(EXIT_INTERRUPTED)
    except SocratesError as error:
        from producer.console import plain

        click.echo(plain(f"Error: {error}"), err=True)
        sys.exit(EXIT_BAD_INPUT)
