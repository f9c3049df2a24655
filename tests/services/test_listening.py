import subprocess

import pytest

from tests.servers import require_program

OWN_NETWORK = ("unshare", "--net", "--map-root-user")


@pytest.mark.parametrize(
    ("command", "host", "secrets", "says"),
    [
        ("retrieval", "0.0.0.0", {}, "Set SOCRATES_RETRIEVAL_TOKEN"),
        ("retrieval", "0", {"SOCRATES_RETRIEVAL_TOKEN": " "}, "Set SOCRATES_RETRIEVAL_TOKEN"),
        ("flower", "::", {}, "Set SOCRATES_FLOWER_AUTH"),
        ("flower", "0.0.0.0", {"SOCRATES_FLOWER_AUTH": "admin:"}, "must be user:password"),
        ("flower", "0.0.0.0", {"SOCRATES_FLOWER_AUTH": "password"}, "must be user:password"),
    ],
)
def test_off_loopback_a_service_does_not_start_without_its_secret(socrates, command, host, secrets, says):
    """In an empty network namespace, so that a broken guard would expose nothing."""
    require_program("unshare")
    if subprocess.run([*OWN_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    process = socrates.start(command, "--host", host, prefix=OWN_NETWORK, **secrets)
    assert process.wait(timeout=60) == 2
    assert says in process.log.read_text()
