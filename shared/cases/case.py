"""A case, and what the models have learned from it."""

import msgspec

DEFAULT_SET = "default"


class Case(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A molecule with a measured value and its source."""

    smiles: str  # standard
    value: float
    source: str
    family: str  # the same for stereoisomers, tautomers and salts: what a fold hides together
    name: str = ""
    spread: float = 0.0  # standard deviation of the replicates
    replicates: int = 1
    set_name: str = DEFAULT_SET
    shared: bool = True  # whether it may enter a prompt


class Reflection(msgspec.Struct, frozen=True):
    """One model's account of its error on a case, or on a pair of cases."""

    subject: tuple[str, ...]  # one standard SMILES, or two
    model: str
    prior: float | str  # a value, or for a pair "a" or "b"
    measured: float  # for a pair, a less b
    cause: str
    rule: str
    made_from: tuple[str, ...]  # every case whose value stood in the prompt, pack-mates included
