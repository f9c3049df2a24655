"""Gets the user's agreement to pay, when neither --yes nor --budget gave it."""

import sys

import click

from producer.console import dollars
from producer.following.quote import Quote
from shared.campaigns.record import to_nano
from shared.errors import InputError

UNASKED_USD = 1.0


def agree_on_budget(quote: Quote) -> int | None:
    """The cap to run under. What runs unasked is capped, so that retries cannot carry it further."""
    unpriced = [each.model.name for each in quote.models if not each.model.priced]
    if not unpriced and quote.most_usd <= UNASKED_USD:
        return to_nano(UNASKED_USD)
    if not quote.may_call:
        return None
    concern = (
        f"There is no price for {', '.join(unpriced)}"
        if unpriced
        else f"This may cost {dollars(quote.most_usd)}"
    )
    if not sys.stdin.isatty():
        options = "--yes" if unpriced else "--budget USD to cap it, or --yes"
        raise InputError(f"{concern}, and there is no terminal to ask in. Add {options}. Nothing was spent.")
    if not click.confirm(f"{concern}. Go on?", err=True):
        raise InputError("Nothing was spent.")
    return None
