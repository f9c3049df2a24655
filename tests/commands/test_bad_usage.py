import subprocess

from tests.commands.lab import UNSEEN, models
from tests.harness import COMMAND

REFUSALS = {
    "predict": "FILE or -s",
    "predict absent.csv --yes": "absent.csv",
    "predict molecules.csv --yes -o absent/out.csv": "no folder",
    "predict molecules.csv --yes -o molecules.csv": "never overwritten",
    "predict molecules.csv --yes --models gpt": "No model 'gpt'",
    "predict molecules.csv --yes --protocol paper --pack 8": "one item a prompt",
    "predict molecules.csv --pack 0": "a pack holds 1 to",
    "screen molecules.csv": "Say what to select",
    "screen molecules.csv --window 3:1": "3 is not below 1",
    "screen molecules.csv --top 1 --yes --require pkah=9.5:": "cases import FILE --property pkah",
}


def test_bad_usage_is_named_with_exit_2_before_anything_is_spent(small, panel):
    simulator = panel(models("kimi", key="a-key"))
    source = small.molecules(UNSEEN[:3])
    before = source.read_text()
    for line, cause in REFUSALS.items():
        result = small(*line.split(), code=2)
        assert cause in result.err and not result.out, line
    assert "SIMULATED_KIMI_KEY" in small("predict", source, "--yes", code=2, SIMULATED_KIMI_KEY="").err
    with source.open() as redirected:
        command = [COMMAND, "predict", "-", "--yes", "-o", source]
        done = subprocess.run(command, stdin=redirected, cwd=small.folder, env=small.env, capture_output=True)
    assert done.returncode == 2 and b"never overwritten" in done.stderr

    assert source.read_text() == before
    assert not simulator.total("calls")
    assert not small.query("select id from campaigns")
