"""Held-out accuracy of the local estimate: python benchmarks/local_accuracy.py DATA_FOLDER [TRIAL ...]

The folder holds logp_train.csv, logp_test.csv, logp_amines_87.csv, pkah.csv and logs.csv.
The family of every scored molecule is taken out of the cases.
"""

import csv
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from shared.cases.case import Case
from shared.cases.defaults import default_cases
from shared.chemistry.identity import family_of
from shared.chemistry.standardize import Structure, standardize_smiles
from shared.method.local_estimates import LocalEstimates
from shared.settings.properties import built_in_properties
from worker.local.estimator import Estimator, fit_estimator

PROPERTIES = built_in_properties()
FOLDS = 5

Scored = tuple[np.ndarray, LocalEstimates]  # measured values, and their estimates


def read_cases(path: Path, column: str, split: str | None = None) -> list[Case]:
    """One case for each structure. A salt's value is not its parent's, so salts are left out."""
    cases = {}
    with path.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines):
            structure = standardize_smiles(row["smiles"])
            if isinstance(structure, Structure) and not structure.was_salt and row.get("split") == split:
                smiles = structure.smiles
                cases[smiles] = Case(smiles, float(row[column]), path.name, family_of(smiles))
    return list(cases.values())


def held_out(name: str, library: list[Case], scored: list[Case]) -> Scored:
    hidden = {case.family for case in scored}
    known = {case.smiles: case.value for case in library if case.family not in hidden}
    estimator = Estimator.load(fit_estimator(PROPERTIES[name], list(known), list(known.values())))
    return np.array([case.value for case in scored]), estimator.estimate([case.smiles for case in scored])


def fold(cases: list[Case], number: int) -> list[Case]:
    return [case for case in cases if zlib.crc32(case.family.encode()) % FOLDS == number]


def one_fold(name: str, cases: list[Case]) -> Scored:
    return held_out(name, cases, fold(cases, 0))


def all_folds(name: str, library: list[Case], scored: list[Case]) -> Scored:
    measured, estimates = zip(*(held_out(name, library, fold(scored, n)) for n in range(FOLDS)), strict=True)
    return np.concatenate(measured), np.concatenate(estimates)


def summary(measured: np.ndarray, estimates: LocalEstimates) -> str:
    errors, inside = np.abs(estimates["value"] - measured), estimates["in_domain"]
    covered = (estimates["low"] <= measured) & (measured <= estimates["high"])
    line = f"{len(measured)} scored, MAE {errors.mean():.3f}, coverage {covered.mean():.1%}"
    if not inside.all():
        line += f"; {1 - inside.mean():.1%} out of domain, with MAE {errors[~inside].mean():.3f}"
    if np.isfinite(estimates["crippen"]).all():
        line += f"; Crippen's MAE {np.abs(estimates['crippen'] - measured).mean():.3f}"
    return line


def with_pairs(measured: np.ndarray, estimates: LocalEstimates) -> str:
    """Pairs with equal measurements are left out, and equal estimates count half."""
    first, second = np.triu_indices(len(measured), 1)
    gap = (measured[first] - measured[second]).round(6)
    lines = [summary(measured, estimates)]
    for field in ("value", "crippen"):
        right = (
            1 + np.sign(gap) * np.sign((estimates[field][first] - estimates[field][second]).round(6))
        ) / 2
        every, close = right[gap != 0], right[(gap != 0) & (np.abs(gap) < PROPERTIES["logp"].close)]
        lines.append(
            f"  ordered by {field}: {every.mean():.1%} of all pairs, {close.mean():.1%} of close ones"
        )
    return "\n".join(lines)


def few_cases(count: int, cases: list[Case], scored: list[Case]) -> Scored:
    """Pool 200 fits, each to a few cases drawn at random."""
    random = np.random.default_rng(0)
    results = []
    for _ in range(200):
        drawn = [cases[row] for row in random.choice(len(cases), count, replace=False)]
        known = {case.family for case in drawn}
        others = [scored[row] for row in random.choice(len(scored), 40, replace=False)]
        results.append(held_out("logp", drawn, [case for case in others if case.family not in known]))
    measured, estimates = zip(*results, strict=True)
    return np.concatenate(measured), np.concatenate(estimates)


def trials(folder: Path) -> dict[str, Callable[[], str]]:
    def logp(name: str) -> list[Case]:
        return read_cases(folder / f"logp_{name}.csv", "logp")

    def defaults(name: str) -> list[Case]:
        return default_cases(PROPERTIES[name])

    def pkah(split: str) -> list[Case]:
        return read_cases(folder / "pkah.csv", "pkah", split)

    amines = logp("amines_87")
    return {
        "logp": lambda: summary(*held_out("logp", logp("train"), logp("test"))),
        "logp-default": lambda: summary(*held_out("logp", defaults("logp"), logp("test"))),
        "amines": lambda: with_pairs(*all_folds("logp", defaults("logp") + amines, amines)),
        "ten-cases": lambda: summary(*few_cases(10, logp("train"), logp("test"))),
        "ten-amines": lambda: summary(*few_cases(10, amines, amines)),
        "bp": lambda: summary(*one_fold("bp", defaults("bp"))),
        "mp": lambda: summary(*one_fold("mp", defaults("mp"))),
        "pkah": lambda: summary(*held_out("pkah", pkah("train"), pkah("test"))),
        "logs": lambda: summary(*one_fold("logs", read_cases(folder / "logs.csv", "logs"))),
    }


if __name__ == "__main__":
    available = trials(Path(sys.argv[1]))
    for trial in sys.argv[2:] or available:
        print(f"{trial}: {available[trial]()}", flush=True)
