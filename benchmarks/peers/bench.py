"""What the rows share: sizes, molecules, scratch folders and our own command."""

import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import msgspec
from rdkit import Chem, rdBase

from benchmarks import rig
from shared.chemistry.standardize import Structure, standardize_smiles
from tests.harness import Socrates
from tests.servers import postgres_server, redis_server

LATENCY = 0.2
PACK = 8


class Sizes(msgspec.Struct, frozen=True, kw_only=True):
    asked: int  # molecules at pack 1
    asked_in_packs: int
    in_flight: tuple[int, ...]  # the levels that each peer is tried at
    peer_seconds: int  # at each level
    window: int  # seconds over which the provider counts requests
    predicted: int  # molecules of the local prediction
    library_lines: int | None
    training_lines: int | None


FULL = Sizes(
    asked=1500,
    asked_in_packs=5000,
    in_flight=(128, 384, 1000),
    peer_seconds=8,
    window=60,
    predicted=30_000,
    library_lines=None,
    training_lines=None,
)
QUICK = Sizes(
    asked=100,
    asked_in_packs=200,
    in_flight=(128,),
    peer_seconds=8,
    window=5,
    predicted=300,
    library_lines=1000,
    training_lines=300,
)


class Bench:
    def __init__(self, data: Path, envs: Path, scratch: Path, sizes: Sizes) -> None:
        self.data, self.envs, self.sizes = data, envs, sizes
        self._scratch, self._started = scratch, time.monotonic()
        self._molecules: dict[str, str] = {}  # as the file spells them, by standard SMILES
        self._unread = iter(random.Random(0).sample(self.library, len(self.library)))

    def say(self, message: str) -> None:
        print(f"[{time.monotonic() - self._started:4.0f} s] {message}", file=sys.stderr)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @cached_property
    def library(self) -> list[str]:
        return rig.library(self.data)

    def molecules(self, count: int) -> list[str]:
        """A fixed random sample that plain RDKit and we can both read. No two are the same to us."""
        with rdBase.BlockLogs():
            while len(self._molecules) < count:
                smiles = next(self._unread)
                if Chem.MolFromSmiles(smiles) and isinstance(found := standardize_smiles(smiles), Structure):
                    self._molecules.setdefault(found.smiles, smiles)
        return list(self._molecules.values())[:count]

    @cached_property
    def _fitted_home(self) -> Path:
        socrates = Socrates(self.new_folder())
        fit(socrates)
        return socrates.home

    def embedded(self, *, fresh: bool = False) -> closing[Socrates]:
        """With no stored reply. Unless fresh, its home holds the default library and its fit."""
        return closing(Socrates(self.new_folder(), None if fresh else self._fitted_home))

    @contextmanager
    def cluster(self, workers: int) -> Iterator[Socrates]:
        with redis_server() as redis, postgres_server() as postgres:
            urls = {"SOCRATES_BROKER_URL": redis.url, "SOCRATES_DATABASE_URL": postgres.url}
            with closing(Socrates(self.new_folder(), **urls)) as socrates:
                socrates.start_workers(workers)
                yield socrates


def fit(socrates: Socrates) -> None:
    socrates("predict", "-s", "CC(O)CN(C)CCOC", timeout=900)  # no case, so it needs the local model
