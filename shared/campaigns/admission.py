"""Decides how far into a campaign a budget reaches, so that a stop leaves whole molecules."""

from collections.abc import Sequence
from typing import NamedTuple

_MARGIN = 1.25


class PackCost(NamedTuple):
    worst: int
    worst_call: int
    expected: int


def fits_alone(packs: Sequence[PackCost], room: int) -> bool:
    """Whether the last of a budget should finish these packs if nothing else runs.

    Worst cases are several times the usual cost, so by them alone much of a small budget would go unused.
    Each call is still reserved at its worst, so a wrong guess leaves a molecule unfinished, never a debt.
    """
    likely = sum(min(pack.worst, pack.expected * _MARGIN) for pack in packs)
    return likely + max(pack.worst_call for pack in packs) <= room
