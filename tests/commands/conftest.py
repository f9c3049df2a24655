from contextlib import ExitStack

import pytest

from tests.commands.lab import CASES, TRUTH
from tests.harness import Socrates
from tests.simulator.handle import Simulator


@pytest.fixture(scope="session")
def small_home(tmp_path_factory):
    """A home whose only cases are the lab's, shared. Its fits take no time."""
    socrates = Socrates(tmp_path_factory.mktemp("small"))
    socrates("cases", "remove", "--set", "default")
    socrates("cases", "import", socrates.measurements(CASES, "lab.csv"), "--share")
    return socrates.home


@pytest.fixture
def small(tmp_path, small_home):
    command = Socrates(tmp_path / "small", small_home)
    yield command
    command.close()


@pytest.fixture
def panel(small):
    """`panel(models)` starts a recording simulator, and configures `small` to ask it."""
    with ExitStack() as stack:

        def start(models, truth=TRUTH, top="", **settings):
            simulator = stack.enter_context(Simulator(models, truth, record=True))
            small.configure(simulator, top, **settings)
            return simulator

        yield start
