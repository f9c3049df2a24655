import pytest

from tests.servers import require_program


@pytest.fixture
def stack(socrates):
    """The command, with `down` at the end whatever happened."""
    require_program("redis-server", "valkey-server")
    yield socrates
    socrates("down")
