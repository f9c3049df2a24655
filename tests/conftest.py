import fcntl

import pytest
from hypothesis import settings

from tests.harness import Socrates
from tests.servers import postgres_server, redis_server

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def used_home(tmp_path_factory, worker_id):
    """A home with the default library and its fit, made once for all test processes."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared if worker_id == "master" else shared.parent) / "used"
    with folder.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            Socrates(folder)("predict", "-s", "CN(CCO)CCO", "--dry-run")
    return folder / "home"


@pytest.fixture
def socrates(tmp_path, used_home):
    """The command, embedded."""
    command = Socrates(tmp_path, used_home)
    yield command
    command.close()


@pytest.fixture
def cluster(tmp_path):
    """The command on a Redis (`.redis`) and a PostgreSQL (`.postgres`) of its own, with no worker yet."""
    with redis_server() as redis, postgres_server() as postgres:
        command = Socrates(
            tmp_path / "cluster", SOCRATES_BROKER_URL=redis.url, SOCRATES_DATABASE_URL=postgres.url
        )
        command.redis, command.postgres = redis, postgres
        yield command
        command.close()
