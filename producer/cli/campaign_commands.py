"""The commands that start a campaign."""

from functools import partial
from typing import Any

import click

from producer.cli import parameters
from producer.cli.parameters import Window
from producer.options import LEARN_CASES, CampaignOptions

_value_strategy = click.option(
    "--strategy",
    type=click.Choice(["calibrated", "mean"], case_sensitive=False),
    help="How the models' values are combined.  [default: calibrated]",
)
_filters = parameters.stacked(
    click.option(
        "--min-weight", type=parameters.number, metavar="G/MOL", help="Filter out lighter molecules."
    ),
    click.option(
        "--max-weight", type=parameters.number, metavar="G/MOL", help="Filter out heavier molecules."
    ),
    click.option(
        "--elements", type=parameters.names, metavar="C,N,O", help="Allow only these, and hydrogen."
    ),
    click.option("--require-smarts", metavar="SMARTS", multiple=True, help="Must match. Repeatable."),
    click.option("--exclude-smarts", metavar="SMARTS", multiple=True, help="Must not match. Repeatable."),
    click.option(
        "--amine-class",
        "amine_classes",
        type=parameters.names,
        metavar="A,B",
        help="Keep any of: primary, secondary, tertiary, hindered, alkanolamine, polyamine.",
    ),
    click.option(
        "--exclude-amine-class",
        "exclude_amine_classes",
        type=parameters.names,
        metavar="A,B",
        help="Filter these out.",
    ),
)
_study = parameters.stacked(
    parameters.campaign,
    parameters.measured_file,
    click.option(
        "--folds",
        type=click.IntRange(2, 20),
        default=5,
        show_default=True,
        help="Parts that are hidden in turn.",
    ),
    click.option(
        "--rounds",
        type=click.IntRange(1, 100),
        default=1,
        show_default=True,
        help="Rounds of 80 sampled pairs.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**31),
        default=0,
        show_default=True,
        help="For folds, pairs and the bootstrap.",
    ),
)


@click.command()
@click.argument("file", required=False)
@parameters.typed
@parameters.column
@parameters.campaign
@parameters.repredict
@_value_strategy
def predict(file: str | None, typed: tuple[str, ...], column: str | None, **options: Any) -> int:
    """Estimate a property for each molecule of FILE ("-" is standard input)."""
    if (file is None) == (not typed):
        raise click.UsageError("Give either a FILE or -s SMILES_OR_NAME.")
    from producer.campaigns import run_on_molecules
    from producer.files.molecules import read_molecules, typed_molecules
    from shared.campaigns.spec import Kind
    from shared.settings.config import read_config

    read = partial(typed_molecules, typed) if file is None else partial(read_molecules, file, column=column)
    return run_on_molecules(Kind.PREDICT, file, read, CampaignOptions(**options), read_config())


@click.command()
@click.argument("pairs")
@click.option("--column-a", metavar="NAME", help="The first structure's column.  [default: smiles_a]")
@click.option("--column-b", metavar="NAME", help="The second structure's column.  [default: smiles_b]")
@parameters.campaign
@parameters.repredict
@click.option(
    "--strategy",
    type=click.Choice(["calibrated", "majority", "weighted", "reviewer", "panel"], case_sensitive=False),
    help="How the models' votes are combined.  [default: calibrated]",
)
@click.option(
    "--reviewers",
    type=parameters.names,
    metavar="A,B",
    help="Who reviews, for the strategies reviewer and panel.",
)
def compare(pairs: str, column_a: str | None, column_b: str | None, **options: Any) -> int:
    """Say which molecule of each pair in PAIRS has the higher value."""
    from producer.campaigns import run_on_molecules
    from producer.files.molecules import read_pairs
    from shared.campaigns.spec import Kind
    from shared.settings.config import read_config

    read = partial(read_pairs, pairs, column_a=column_a, column_b=column_b)
    return run_on_molecules(Kind.COMPARE, pairs, read, CampaignOptions(**options), read_config())


@click.command()
@click.argument("file")
@click.option(
    "--top", type=parameters.places, metavar="N|P%", help="Select the N highest, or a share such as 30%."
)
@click.option(
    "--bottom",
    metavar="[N|P%]",
    is_flag=False,
    flag_value="",
    help="Select the lowest instead: --bottom 200, or --top 200 --bottom.",
)
@click.option(
    "--window",
    type=parameters.window,
    metavar="LO:HI",
    help="Select those inside; with --top, the N likeliest inside.",
)
@click.option(
    "--require",
    type=parameters.requirement,
    metavar="PROPERTY=LO:HI",
    multiple=True,
    help="A window on another property. Repeatable.",
)
@click.option("--exhaustive", is_flag=True, help="Ask the panel about every molecule.")
@click.option("--selected-only", is_flag=True, help="Write only the short list, best first.")
@_filters
@parameters.column
@parameters.campaign
@parameters.repredict
@_value_strategy
def screen(
    file: str,
    top: int | float | None,
    bottom: str | None,
    window: Window | None,
    require: tuple[tuple[str, Window], ...],
    exhaustive: bool,
    selected_only: bool,
    column: str | None,
    **options: Any,
) -> int:
    """Select molecules from FILE, paying only for answers that could change the selection."""
    wanted = _places_wanted(top, bottom, window)
    from producer.campaigns import run_on_molecules
    from producer.files.molecules import read_molecules
    from shared.campaigns.spec import Kind, Requirement, Screen
    from shared.chemistry.filters import Filters
    from shared.settings.config import read_config

    config = read_config()
    given = {name: options.pop(name) for name in Filters.__struct_fields__}
    filters = Filters(**{name: value for name, value in given.items() if value is not None})
    requirements = tuple(Requirement(config.property_named(name), "", *ends) for name, ends in require)
    if len({each.prop.name for each in requirements}) < len(requirements):
        raise click.UsageError("Give one --require a property, with both its ends: bp=120:250.")
    goal = Screen(
        count=wanted if isinstance(wanted, int) else None,
        share=wanted if isinstance(wanted, float) else None,
        bottom=bottom is not None,
        window=window,
        requirements=requirements,
        exhaustive=exhaustive,
        selected_only=selected_only,
    )
    read = partial(read_molecules, file, column=column, filters=filters)
    return run_on_molecules(Kind.SCREEN, file, read, CampaignOptions(**options), config, goal)


def _places_wanted(top: int | float | None, bottom: str | None, window: Window | None) -> int | float | None:
    if bottom is not None and window:
        raise click.UsageError(
            "--window selects by the chance of lying inside, so --bottom has no meaning with it."
        )
    if bottom and top:
        raise click.UsageError("Give the number once: --top N or --bottom N.")
    if not (top or bottom or window):
        raise click.UsageError("Say what to select: --top N, --top 30%, --bottom N or --window LO:HI.")
    try:
        return parameters.places(bottom) if bottom else top
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--bottom") from None


@click.command()
@click.argument("file", required=False)
@click.option(
    "--count",
    type=click.IntRange(4),
    default=LEARN_CASES,
    show_default=True,
    help="How many cases to take when there is no FILE.",
)
@_study
def learn(file: str | None, count: int, **options: Any) -> int:
    """Have the models reflect on measured cases, and record their out-of-fold errors.

    With no FILE, the cases are those nearest the last campaign's molecules.
    """
    return _run_study("learn", file, options, count)


@click.command()
@click.argument("task", type=click.Choice(["regression", "ranking"], case_sensitive=False))
@click.argument("file", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option(
    "--figure", metavar="FILE.svg", help="Where to draw the paper's figure.  [default: in the home]"
)
@_study
def evaluate(task: str, file: str | None, **options: Any) -> int:
    """Score the models and each consensus on measured values, as the paper's tables do.

    With no FILE, the library's amines are used. --pack 1,8 scores each size.
    """
    return _run_study(f"evaluate {task}", file, options)


def _run_study(kind: str, file: str | None, options: dict[str, Any], count: int = 0) -> int:
    from producer.campaigns import run_study
    from producer.files.measurements import read_measurements
    from producer.library import usable_cases
    from shared.campaigns.spec import Kind

    reading = {name: options.pop(name) for name in ("column", "value_column", "unit", "salts_as_parent")}
    return run_study(
        Kind(kind),
        file,
        lambda spec: usable_cases(read_measurements(file or "", spec.prop, **reading)),
        CampaignOptions(**options),
        count,
    )


COMMANDS = (predict, compare, screen, learn, evaluate)
