"""Options that several commands share, and the types of their values."""

import math
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Window = tuple[float | None, float | None]

LARGEST_PACK = 64


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def names(text: str) -> tuple[str, ...]:
    if listed := tuple(dict.fromkeys(name.strip() for name in text.split(",") if name.strip())):
        return listed
    raise ValueError("give one or more names, separated by commas")


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number")


def usd(text: str) -> float:
    if not 0 <= (amount := number(text.removeprefix("$"))) <= 1e9:
        raise ValueError("give an amount of 0 or more, in US dollars")
    return amount


def pack_sizes(text: str) -> tuple[int, ...]:
    if not all(size.isdecimal() and 1 <= int(size) <= LARGEST_PACK for size in names(text)):
        raise ValueError(f"a pack holds 1 to {LARGEST_PACK} items")
    return tuple(dict.fromkeys(map(int, names(text))))


def places(text: str) -> int | float:
    """A count, or for `30%` a share."""
    if text.endswith("%") and 0 < number(text[:-1]) <= 100:
        return number(text[:-1]) / 100
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ValueError("give a number of molecules, such as 200, or a share, such as 30%")


def window(text: str) -> Window:
    if text.count(":") != 1 or text.strip() == ":":
        raise ValueError("give LO:HI, such as 1.2:2.5; one end may be left out")
    low, high = (number(end) if end.strip() else None for end in text.split(":"))
    if low is not None and high is not None and low >= high:
        raise ValueError(f"{low:g} is not below {high:g}")
    return low, high


def requirement(text: str) -> tuple[str, Window]:
    name, equals, ends = text.partition("=")
    if not equals:
        raise ValueError("give PROPERTY=LO:HI, such as pkah=9.5:")
    return name.strip(), window(ends)


output = click.option(
    "-o", "--output", metavar="FILE", help="Write to a .csv, .tsv, .xlsx, .sdf or .jsonl file."
)
prop = click.option(
    "--property",
    "property_name",
    metavar="NAME",
    default="logp",
    show_default=True,
    help="logp, bp, mp, pkah, logs, or one from socrates.toml.",
)
column = click.option("--column", metavar="NAME", help="The column of structures, if it is not found.")
typed = click.option(
    "-s",
    "--smiles",
    "typed",
    metavar="SMILES_OR_NAME",
    multiple=True,
    help="A molecule, in place of a file. Repeatable.",
)
repredict = click.option(
    "--repredict", is_flag=True, help="Predict measured molecules too, with their own cases hidden."
)
measured_file = stacked(
    column,
    click.option("--value-column", metavar="NAME", help="The column of measured values, if it is not found."),
    click.option("--unit", metavar="UNIT", help="The values' unit, if the header does not give it."),
    click.option("--salts-as-parent", is_flag=True, help="Take a salt's value for its parent's."),
)
running = stacked(
    output,
    click.option("--models", type=names, metavar="A,B", help="Only these models of socrates.toml."),
    click.option("--budget", type=usd, metavar="USD", help="A hard cap on the campaign's whole cost."),
    click.option("-y", "--yes", is_flag=True, help="Spend without asking."),
    click.option("--detach", is_flag=True, help="Print the campaign's id and leave it to the workers."),
)
campaign = stacked(
    prop,
    running,
    click.option("--dry-run", is_flag=True, help="Quote calls, cost and time, and spend nothing."),
    click.option(
        "--runs",
        type=click.IntRange(1, 100),
        default=1,
        show_default=True,
        help="How often each model is asked.",
    ),
    click.option(
        "--pack", "packs", type=pack_sizes, metavar="N", help="Items a prompt.  [default: 1; for screen, 8]"
    ),
    click.option("--fresh", is_flag=True, help="Ask anew instead of reusing stored replies."),
    click.option(
        "--protocol",
        type=click.Choice(["full", "paper"], case_sensitive=False),
        default="full",
        show_default=True,
        help="paper: no local estimate in prompts, pack 1, plain mean or majority.",
    ),
)
