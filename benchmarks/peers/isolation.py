"""Peers run only in a network namespace that has nothing but loopback."""

import json
import os
import subprocess
from collections.abc import Sequence

from tests.harness import ROOT


def run_isolated(command: Sequence[str]) -> int:
    # Others than root need a user namespace. They keep their own id there, since PostgreSQL refuses root.
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    return subprocess.run(["unshare", "--net", *as_user, *with_loopback, *command], cwd=ROOT).returncode


def require_isolation() -> None:
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if others := [link["ifname"] for link in links if link.get("ifname", "lo") != "lo"]:
        raise SystemExit(f"No peer runs while there is a network besides loopback: {', '.join(others)}.")
