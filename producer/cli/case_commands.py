"""`socrates cases`."""

from typing import TYPE_CHECKING, Any

import click

from producer.cli import parameters
from shared.errors import InputError

if TYPE_CHECKING:
    from shared.settings.properties import Property
    from shared.store.database import Database

_set = click.option("--set", "set_name", metavar="NAME", help="Only this set.")


@click.group()
def cases() -> None:
    """Manage the library of measured cases."""


@cases.command("import")
@click.argument("file")
@parameters.prop
@click.option("--share", is_flag=True, help="Let these values enter prompts.")
@click.option("--set", "set_name", metavar="NAME", help="The set to add them to.  [default: the file's name]")
@parameters.measured_file
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def import_(
    file: str, property_name: str, share: bool, set_name: str | None, dry_run: bool, **reading: Any
) -> None:
    """Add measured values. They outrank the default cases, and are private unless shared."""
    from producer import library
    from producer.files.measurements import read_measurements

    database, prop = _open(property_name)
    found = library.usable_cases(read_measurements(file, prop, **reading))
    library.import_cases(
        database, prop, found, set_name or library.set_name_for(file), share=share, dry_run=dry_run
    )


@cases.command("list")
@parameters.prop
def list_(property_name: str) -> None:
    """List the sets, the one that outranks the others first."""
    from producer import library

    library.list_sets(*_open(property_name))


@cases.command()
@parameters.prop
@_set
@parameters.output
def export(property_name: str, set_name: str | None, output: str | None) -> None:
    """Write the cases in use, or those of one set."""
    from producer import library
    from producer.files.output import check_output

    check_output(output, [])
    library.export_cases(*_open(property_name), set_name, output)


@cases.command()
@click.argument("file", required=False)
@parameters.typed
@parameters.prop
@_set
@parameters.column
@click.option("--with-stereoisomers", is_flag=True, help="Remove their stereoisomers and tautomers too.")
def remove(
    file: str | None,
    typed: tuple[str, ...],
    property_name: str,
    set_name: str | None,
    column: str | None,
    with_stereoisomers: bool,
) -> None:
    """Remove the structures in FILE or given by -s, or with --set alone a whole set."""
    if (file and typed) or not (file or typed or set_name):
        raise click.UsageError("Give a FILE, or -s SMILES_OR_NAME, or --set NAME.")
    from producer import library
    from producer.files.molecules import read_molecules

    structures = {_standard_smiles(text) for text in typed} or None
    if file:
        structures = {
            row.structures[0].smiles
            for block in read_molecules(file, column=column).blocks()
            for row in block
        } - {""}
    library.remove_cases(*_open(property_name), set_name, structures, with_stereoisomers=with_stereoisomers)


@cases.command()
@parameters.prop
def restore(property_name: str) -> None:
    """Bring back the default cases that were removed."""
    from producer import library

    library.restore_default_cases(*_open(property_name))


@cases.command()
@click.argument("molecule", metavar="SMILES_OR_NAME")
@parameters.prop
@click.option("-n", "--limit", type=click.IntRange(1), default=10, show_default=True, help="How many.")
def similar(molecule: str, property_name: str, limit: int) -> None:
    """Show the cases nearest a molecule."""
    from producer import library

    library.show_similar(*_open(property_name), _standard_smiles(molecule), limit)


def _open(property_name: str) -> tuple["Database", "Property"]:
    from producer.workspace import Workspace
    from shared.settings.config import read_config

    prop = read_config().property_named(property_name)
    return Workspace().database, prop


def _standard_smiles(text: str) -> str:
    from producer.files.molecules import typed_molecules
    from shared.chemistry.standardize import Rejection

    [[row]] = typed_molecules([text]).blocks()
    if isinstance(result := row.structures[0], Rejection):
        raise InputError(f"{text}: {result.reason}")
    return result.smiles


COMMANDS = (cases,)
