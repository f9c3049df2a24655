import os
import pty
import subprocess

from tests.commands.lab import UNSEEN, assert_quote_held, models
from tests.harness import COMMAND

DEAR = {"price_in": 100.0, "price_out": 400.0}


def in_terminal(socrates, *arguments, answer):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, answer.encode())
        return subprocess.run(
            [COMMAND, *map(str, arguments)],
            stdin=terminal,
            cwd=socrates.folder,
            env=socrates.env,
            capture_output=True,
            text=True,
            timeout=300,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_a_dear_campaign_is_quoted_within_a_fifth_and_runs_only_with_consent(small, panel):
    simulator = panel(models("qwen", "glm", **DEAR), qwen={"concurrency": 1})
    source = small.molecules(UNSEEN[:10])
    quote = small("predict", source, "--dry-run", "-o", "out.csv").out
    assert "concurrency 1" in quote and f"Sent to 127.0.0.1:{simulator.port}" in quote

    refused = small("predict", source, code=2)
    assert "no terminal" in refused.err and "--budget" in refused.err and not refused.out
    declined = in_terminal(small, "predict", source, answer="\n")
    assert declined.returncode == 2 and "Go on?" in declined.stderr and not declined.stdout.strip()
    assert not simulator.total("calls")
    assert not small.query("select id from campaigns") and not (small.folder / "out.csv").exists()

    agreed = in_terminal(small, "predict", source, answer="y\n")
    assert agreed.returncode == 0 and agreed.stdout.startswith("id,smiles,status")
    assert_quote_held(quote, simulator)


def test_a_model_with_no_price_is_not_asked_unasked(small, panel):
    simulator = panel(models("kimi", price_in=None, price_out=None))
    assert "no price for kimi" in small("predict", "-s", UNSEEN[0], code=2).err
    assert "a budget cannot hold it" in small("predict", "-s", UNSEEN[0], "--budget", 5, code=2).err
    assert not simulator.total("calls")


def test_a_screen_whose_first_round_is_stored_still_needs_consent_for_later_ones(small, panel):
    simulator = panel(models("kimi", price_in=None, price_out=None))
    screen = ("screen", small.molecules(UNSEEN[:40]), "--window", "3.2:")
    small(*screen, "--yes")
    simulator.reset()
    result = small(*screen, code=2)
    assert "In all: 0 calls" in result.err and "no price for kimi" in result.err
    assert not simulator.total("calls")
