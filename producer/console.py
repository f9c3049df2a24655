"""Messages for the user. They go to standard error, and no text in them is read as markup."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = True) -> "Console":
    """One for each stream, since a message must know of the progress bars to print above them."""
    return _console(stderr)


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 160
    return made


def plain(text: str) -> str:
    """Without the characters by which a file or a provider could steer the terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def say(message: str, *, stderr: bool = True) -> None:
    console(stderr=stderr).print(plain(message), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float) -> str:
    return f"{usd:,.2f} USD" if usd >= 0.1 or not usd else f"{usd:.4f} USD"


def duration(seconds: float) -> str:
    for unit, length, from_count in (("days", 86400, 3), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if seconds >= from_count * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"
