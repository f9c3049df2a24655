"""Divides the cases among processes: amines get their own, and none gets more than it can factorise."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from worker.local.features import Features
from worker.local.kernel import Floats, scale_of

MOST_CASES = 14_000  # for one process: 0.8 GB
_MOST_IN_CORE, _MOST_IN_REGION = 6_500, 8_000  # once there are several
_FEWEST_APART = 35  # from here on, amines are better estimated from amines alone

Rows = NDArray[np.int32]


class Region(msgspec.Struct, frozen=True):
    """A process answers for its core, and also learns from the cases around it."""

    members: Rows  # the core first
    core: int


def divide(features: Features, order: Rows) -> tuple[list[Region], NDArray[np.int16]]:
    """The regions, and which one answers by [whether a molecule is an amine, its nearest case].

    Cores keep the given order of the cases.
    """
    points = scale_of(features.descriptors, features.atoms).coordinates(features.descriptors).astype(float)
    amines, others = order[features.amine[order]], order[~features.amine[order]]
    if min(len(amines), len(others)) < _FEWEST_APART:
        amines, others = order[:0], order

    def regions_of(group: Rows, neighbours: int) -> list[Region]:
        if len(group) + neighbours <= MOST_CASES:
            return [_surround(group, neighbours, points, order)]
        cores = _halve(group, points)
        return [_surround(core, _MOST_IN_REGION - len(core), points, order) for core in cores]

    regions = regions_of(others, min(len(amines), max(MOST_CASES - len(others), 0)))
    first_for_amines = len(regions) if len(amines) else 0
    if len(amines):
        regions += regions_of(amines, 0)
    routes = np.repeat(np.array([[0], [first_for_amines]], np.int16), len(order), axis=1)
    for number, region in enumerate(regions):
        kind = int(number >= first_for_amines) if len(amines) else slice(None)
        routes[kind, region.members[: region.core]] = number
    return regions, routes


def _halve(rows: Rows, points: Floats) -> list[Rows]:
    """Cut across the direction of greatest spread until the pieces are small enough."""
    if len(rows) <= _MOST_IN_CORE:
        return [rows]
    direction = np.linalg.eigh(np.cov(points[rows].T)).eigenvectors[:, -1]
    along = np.argsort(points[rows] @ direction, kind="stable")
    return [piece for half in np.array_split(along, 2) for piece in _halve(rows[np.sort(half)], points)]


def _surround(core: Rows, neighbours: int, points: Floats, order: Rows) -> Region:
    outside = order[~np.isin(order, core)]
    distances = ((points[outside] - points[core].mean(axis=0)) ** 2).sum(axis=1)
    nearest = outside[np.argsort(distances, kind="stable")[:neighbours]]
    return Region(np.concatenate((core, nearest)), len(core))
