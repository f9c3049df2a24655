"""The peers, each in a virtual environment of its own, since their pins conflict."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec

from benchmarks.peers.isolation import require_isolation


class Peer(msgspec.Struct, frozen=True):
    name: str
    requirements: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.requirements[0].partition('==')[2]}"

    def program(self, envs: Path, name: str) -> Path:
        return envs / self.name.lower() / "bin" / name


LITELLM = Peer("LiteLLM", ("litellm==1.115.1", "redis"))
CURATOR = Peer("Curator", ("bespokelabs-curator==0.1.31",))
LM_DELUGE = Peer("lm-deluge", ("lm-deluge==0.0.168",))
CHEMPROP = Peer("Chemprop", ("chemprop==2.3.1", "torch==2.13.0"))
CLIENTS = (LITELLM, CURATOR, LM_DELUGE)

_NO_CONTACT = {
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "0",
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_MODE": "PRODUCTION",  # or it loads a .env file
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "NO_PROXY": "127.0.0.1,localhost",
}
_NO_CONNECTION_LIMIT = {"AIOHTTP_CONNECTOR_LIMIT": "0", "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "0"}


def install(peer: Peer, envs: Path) -> None:
    python = peer.program(envs, "python")
    receipt, wanted = python.parents[1] / "installed.txt", "\n".join(peer.requirements)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing {peer}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *peer.requirements], check=True, stdout=sys.stderr)
    receipt.write_text(wanted)


def peer_variables(home: Path) -> dict[str, str]:
    """The whole environment of a peer's process: it sees none of the user's keys or settings."""
    require_isolation()
    return {"PATH": os.defpath, "HOME": str(home), "LANG": "C.UTF-8"} | _NO_CONTACT | _NO_CONNECTION_LIMIT
