"""Morgan count fingerprints, held as sets of tokens so that Tanimoto similarity is a matter of overlap.

Counts rather than bits, because with bits octylamine and dodecylamine are the same molecule.
"""

from collections.abc import Iterable
from itertools import chain

import msgspec
import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator

_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2)
_PERCEIVE = Chem.SanitizeFlags.SANITIZE_PROPERTIES | Chem.SanitizeFlags.SANITIZE_SYMMRINGS


class Tokens(msgspec.Struct, frozen=True):
    """The tokens of many molecules, end to end."""

    keys: NDArray[np.uint64]
    sizes: NDArray[np.int64]  # how many belong to each molecule


def parse_standard(smiles: str) -> Chem.Mol:
    """Parse a standard SMILES, four times faster than usual: its aromaticity is taken as written."""
    molecule = Chem.MolFromSmiles(smiles, sanitize=False)
    Chem.SanitizeMol(molecule, _PERCEIVE)
    return molecule


def morgan_counts(molecule: Chem.Mol) -> dict[int, int]:
    counts: dict[int, int] = _MORGAN.GetSparseCountFingerprint(molecule).GetNonzeroElements()
    return counts


def tokens_of(fingerprints: Iterable[dict[int, int]]) -> Tokens:
    """One token for each occurrence of each environment: the first CH2, the second CH2, and so on."""
    listed = list(fingerprints)
    environments = np.fromiter(chain.from_iterable(listed), np.uint64)
    counts = np.fromiter(chain.from_iterable(each.values() for each in listed), np.int64)
    occurrence = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    keys = np.repeat(environments, counts) << np.uint64(32) | occurrence.astype(np.uint64)
    return Tokens(keys, np.array([sum(each.values()) for each in listed], np.int64))


def fingerprint(smiles: Iterable[str]) -> Tokens:
    return tokens_of(morgan_counts(parse_standard(each)) for each in smiles)
