"""Starts the simulator in a process of its own, and talks to it."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import msgspec

from tests.simulator.answers import Mind, true_value
from tests.simulator.model import SimulatedModel
from tests.simulator.stats import ModelStats, Request

_ROOT = Path(__file__).parents[2]


class Simulator:
    """`truth` is keyed by SMILES as the prompts write them. `record` keeps every request."""

    def __init__(self, models, truth=None, *, host="127.0.0.1", port=0, record=False, seed=0):
        self.models = dict(models)
        self.truth = {smiles: float(value) for smiles, value in (truth or {}).items()}
        self.host, self.port = host, port
        self._record, self._seed = record, seed
        self._lock = threading.Lock()

    def __enter__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "tests.simulator.server"],
            cwd=_ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # a Ctrl-C aimed at the product must not reach it
        )
        self.pid = self._process.pid
        setup = {"models": self.models, "truth": self.truth, "host": self.host, "port": self.port}
        self.port = self._ask(setup | {"record": self._record, "seed": self._seed}, int)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    @property
    def base_url(self):
        return f"http://{self.host}:{self.port}/v1"

    @property
    def env(self):
        """The environment variables that hold the keys which `toml` names."""
        return {_key_variable(name): model.key for name, model in self.models.items() if model.key}

    def table(self, name, **settings):
        """One model's table in socrates.toml, with its prices but not its limits. None removes a setting."""
        model = self.models[name]
        table = {
            "provider": model.provider,
            "model": name,
            "base_url": self.base_url,
            "api_key_env": _key_variable(name) if model.key else None,
            "account": model.account,
            "price_in": model.price_in,
            "price_out": model.price_out,
            "price_cached": model.price_cached,
        }
        return {setting: value for setting, value in (table | settings).items() if value is not None}

    def toml(self, **settings):
        """A socrates.toml. `toml(timeout=2, kimi={"rpm": 60})` sets timeout for all, and rpm for kimi."""
        common = {setting: value for setting, value in settings.items() if setting not in self.models}
        lines = []
        for name in self.models:
            table = self.table(name, **common | settings.get(name, {}))
            lines.append(f"[models.{json.dumps(name)}]" if "." in name else f"[models.{name}]")
            lines += [*(f"{setting} = {_toml_value(value)}" for setting, value in table.items()), ""]
        return "\n".join(lines)

    def stats(self):
        """ModelStats by model name."""
        return self._ask(["stats"], dict[str, ModelStats])

    def total(self, count):
        """One of the counts, such as "calls" or "bill", summed over the models."""
        return sum(getattr(stats, count) for stats in self.stats().values())

    def requests(self):
        assert self._record, "start the simulator with record=True"
        return self._ask(["requests"], list[Request])

    def update(self, name, **changes):
        self.models[name] = SimulatedModel(**msgspec.structs.asdict(self.models[name]) | changes)
        self._ask(["update", name, self.models[name]], None)

    def reset(self):
        """Zero the counts, the bills and the recorded requests."""
        self._ask(["reset"], None)

    def true_value(self, smiles):
        return true_value(smiles, self.truth)

    def value(self, name, task, smiles, seed=None):
        """What this model answers, worked out without a call."""
        return Mind(name, self.models[name], self.truth).value(task, smiles, seed)

    def _ask(self, command, reply_type):
        with self._lock:
            self._process.stdin.write(msgspec.json.encode(command) + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        assert line, "the simulator has ended; see its standard error"
        return msgspec.json.decode(line, type=reply_type)


def _key_variable(name):
    return "SIMULATED_" + "".join(letter if letter.isalnum() else "_" for letter in name.upper()) + "_KEY"


def _toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml_value(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)
