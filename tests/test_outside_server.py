"""The product against a server that we did not write: `transformers serve`, with a tiny real model.

Opt in by setting TRANSFORMERS_COMMAND to the `transformers` executable of an environment that has
`transformers[serving]` and PyTorch. The model is too small to be right, so this shows only that the protocol
works, and that nonsense stays out of the consensus.
"""

import json
import os
import subprocess

import httpx
import pytest

from shared.settings.properties import built_in_properties
from tests.harness import wait_until
from tests.servers import free_port

COMMAND = os.environ.get("TRANSFORMERS_COMMAND")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOLECULES = ["CC(O)CN(C)CCOC", "CCC(O)CNCCSC"]  # no default case, so that the model is asked

pytestmark = pytest.mark.skipif(not COMMAND, reason="TRANSFORMERS_COMMAND is not set")


@pytest.fixture
def server_url(tmp_path):
    port, log = free_port(), tmp_path / "transformers.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [COMMAND, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)],
            stdout=output,
            stderr=output,
        )

    def is_up():
        assert server.poll() is None, log.read_text()
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        wait_until(is_up, seconds=600)  # the first start downloads the model
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_the_protocol_works_and_nonsense_reaches_no_consensus(socrates, server_url):
    socrates.write(
        "socrates.toml",
        f"""attempts = 2

[models.smol]
provider = "openai"
model = "{MODEL}"
base_url = "{server_url}"
max_output_tokens = 48
concurrency = 1
""",
    )
    result = socrates("predict", socrates.molecules(MOLECULES), "--yes", code=None, timeout=900)
    calls = socrates.query("select id, outcome, problem, model_id, tokens_in, tokens_out, reply from calls")
    print(result.code, result.err, result.out, *calls, sep="\n")

    assert len(calls) >= 2 * len(MOLECULES)  # a prior and a posterior, or two attempts at a prior
    for call in calls:
        assert call.outcome in ("ok", "cut_off", "blank"), call.problem
        assert call.model_id.startswith(MODEL)
        assert call.tokens_in > 100 and call.tokens_out > 0
    assert any(call.reply for call in calls)

    lowest, highest = built_in_properties()["logp"].plausible
    sound_calls = {call.id for call in calls if call.outcome == "ok" and not call.problem}
    posteriors = []
    for answer in socrates.query("select step, call_id, body from answers"):
        value = json.loads(answer.body)["value"]
        assert answer.call_id in sound_calls and lowest <= value <= highest
        if answer.step == "posterior":
            posteriors.append(value)

    assert len(result.rows) == len(MOLECULES)
    answered = [row for row in result.rows if row["models_answered"] == "1"]
    means = sorted(float(row["logp_mean"]) for row in answered)
    assert means == pytest.approx(sorted(posteriors), abs=0.01)
    for row in result.rows:
        if row not in answered:
            assert row["status"] != "ok" and row["note"]
            assert row["logp_smol"] == row["logp_mean"] == ""
            assert row["logp_estimate"] in ("", row["logp_local"])
