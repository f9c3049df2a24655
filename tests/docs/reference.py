"""Writes docs/commands.md from the command line's own help."""

import click

from producer.cli.main import socrates
from tests.harness import ROOT

PAGE = ROOT / "docs" / "commands.md"


def sections(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, info_name=name)
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"


def reference():
    root = click.Context(socrates, info_name="socrates", terminal_width=100, **socrates.context_settings)
    return "\n".join(
        [
            "# Command reference\n\nThis page is generated from `socrates COMMAND --help`.\n",
            *sections(socrates, root),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
