"""A simulated provider on loopback, for tests and benchmarks. Its answers are no model's.

from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

with Simulator({"kimi": SimulatedModel(latency=0.2, rpm=600)}, truth={"NCCO": -1.31}) as sim:
    config.write_text(sim.toml(rpm=600))
    ...
    assert sim.stats()["kimi"].refusals == 0
"""
