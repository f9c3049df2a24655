"""Runs the `socrates` command as a user does: in a process of its own, with its own home and folder."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sql

from shared.store.migrate import open_database
from tests.simulator.model import SimulatedModel

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("socrates"))
FAMILIES = {"kimi": "moonshot", "qwen": "dashscope", "deepseek": "deepseek", "doubao": "ark", "glm": "zhipu"}


def five_models(**settings):
    """The paper's five families, each with a price and a bias of its own."""
    defaults = {"price_in": 1.0, "price_out": 4.0}
    return {
        name: SimulatedModel(**{"provider": provider, "bias": 0.05 * (place - 2), **defaults, **settings})
        for place, (name, provider) in enumerate(FAMILIES.items())
    }


def new_amines(count):
    """Different standard SMILES, none of them a default case."""
    from shared.chemistry.standardize import standardize_smiles

    ends = [
        "CC(C)O",
        "CC(O)CC",
        "CCOC",
        "CCC(C)N",
        "CC(C)(C)O",
        "CCOCCO",
        "CC(F)F",
        "CCSC",
        "CC1CCC1",
        "CCC#N",
    ]
    found = {}
    for length in range(1, 60):
        for first, left in enumerate(ends):
            for right in ends[first:]:
                for branch in ("C", "CC", "CO", "OC"):
                    found[standardize_smiles(f"N({left})({right}){'C' * length}C({branch})C").smiles] = None
                    if len(found) == count:
                        return list(found)
    raise ValueError(f"there are only {len(found)}")


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def json(self):
        return json.loads(self.out)


class Socrates:
    """`socrates("predict", path)` runs a command and checks its exit code."""

    def __init__(self, folder, template_home=None, **env):
        self.folder, self.home = Path(folder), Path(folder) / "home"
        self.folder.mkdir(parents=True, exist_ok=True)
        if template_home:
            shutil.copytree(template_home, self.home)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("SOCRATES_") and "API_KEY" not in name
        }
        self.env = inherited | {"SOCRATES_HOME": str(self.home)} | env
        self._started = []

    def __call__(self, *arguments, code=0, stdin="", timeout=300, **env):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments, prefix=(), **env):
        """In the background, with what it prints in the file `.log` of the process. `close` kills it."""
        log = self.folder / f"{arguments[0]}-{len(self._started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*prefix, COMMAND, *map(str, arguments)],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        self._started.append(process)
        return process

    def start_workers(self, count, *arguments, **options):
        before = len(self.status()["workers"])
        workers = [self.start("worker", *arguments, **options) for _ in range(count)]
        wait_until(lambda: len(self.status()["workers"]) >= before + count)
        return workers

    def close(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def configure(self, simulator, top="", **settings):
        """Write a socrates.toml for the simulator's models, after the lines `top`."""
        self.write("socrates.toml", f"{top}\n{simulator.toml(**settings)}")
        self.env |= simulator.env

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def molecules(self, smiles, name="molecules.csv"):
        return self.write(name, "id,smiles\n" + "".join(f"m{n},{each}\n" for n, each in enumerate(smiles, 1)))

    def measurements(self, values, name="measured.csv", column="logp"):
        return self.write(
            name, f"smiles,{column}\n" + "".join(f"{each},{value}\n" for each, value in values.items())
        )

    def status(self):
        return self("status", "--json").json

    @contextmanager
    def database(self):
        database = open_database(
            self.env.get("SOCRATES_DATABASE_URL") or f"sqlite:///{self.home / 'socrates.db'}"
        )
        try:
            yield database
        finally:
            database.close()

    def query(self, statement):
        with self.database() as database, database.reading() as connection:
            return connection.execute(sql.text(statement)).all()
