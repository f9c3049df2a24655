"""The work that needs no language model: local prediction, and the nearest cases."""

import gzip
import re
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.peers.bench import Bench, fit
from benchmarks.peers.environments import CHEMPROP, peer_variables
from benchmarks.peers.table import Line, ratio_line
from tests.harness import ROOT, Socrates, read_rows

LOCAL_METHOD = """**Local prediction.** The wall time of the whole command, file to file, on the same \
cores and the same random sample of `library_100k`: different molecules that both can read. Our fit is \
cached, and our output also holds an interval and the nearest case. Chemprop has its default architecture, \
trained for one epoch, since its speed does not depend on how long it was trained; its figure is the best \
of its defaults and of larger batches with its faster featuriser."""
NEAREST_METHOD = """**Nearest cases.** `benchmarks/nearest_cases.py`, in CPU time, one query at a time. \
Ours runs from a SMILES to the best few above 0.1; RDKit's is the bulk call alone."""

_CHEMPROP_SETTINGS = {
    "defaults": (),
    "cuik-molmaker, batches of 256": ("--use-cuikmolmaker-featurization", "--batch-size", "256"),
}


def local_prediction(bench: Bench) -> list[Line]:
    count = bench.sizes.predicted
    with bench.embedded() as socrates:
        file = socrates.molecules(bench.molecules(count))
        measured = (bench.data / "logp_train.csv").read_text("utf-8").splitlines(keepends=True)
        training = socrates.write("logp_train.csv", "".join(measured[: bench.sizes.training_lines]))
        bench.say("Socrates-Mol, local prediction")
        ours = {"default library": _our_seconds(socrates, file)}
        bench.say("Socrates-Mol, importing, fitting and predicting again")
        socrates("cases", "import", training)
        fit(socrates)
        ours["after importing `logp_train.csv`"] = _our_seconds(socrates, file)
    theirs, settings = _best_chemprop_seconds(bench, training, file)
    peer = f"{CHEMPROP}, {settings}"
    return [
        ratio_line(f"molecules/s, local, {count:,} in a file, {cases}", count / took, peer, count / theirs, 2)
        for cases, took in ours.items()
    ]


def _our_seconds(socrates: Socrates, file: Path) -> float:
    started = time.monotonic()
    socrates("predict", file, "-o", "out.csv", timeout=900)
    seconds = time.monotonic() - started
    _require_all_predicted(file, socrates.folder / "out.csv", "logp_estimate")
    return seconds


def _best_chemprop_seconds(bench: Bench, training: Path, file: Path) -> tuple[float, str]:
    folder = bench.new_folder()

    def chemprop(*arguments: str | Path) -> float:
        command = [CHEMPROP.program(bench.envs, "chemprop"), *arguments, "--smiles-columns", "smiles"]
        variables = peer_variables(folder)
        started = time.monotonic()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"Chemprop failed:\n{done.stderr[-3000:]}")
        return time.monotonic() - started

    bench.say(f"{CHEMPROP}, training")
    one_epoch = ("--epochs", "1", "--warmup-epochs", "0")
    chemprop("train", "-i", training, "--target-columns", "logp", "-o", "trained", *one_epoch)
    timings = []
    for name, options in _CHEMPROP_SETTINGS.items():
        model = ("--model-paths", "trained/model_0/best.pt")
        timings.append((chemprop("predict", "-i", file, "-o", "out.csv", *model, *options), name))
        _require_all_predicted(file, folder / "out.csv", "logp")
        bench.say(f"{CHEMPROP}, {name}: {timings[-1][0]:.1f} s")
    return min(timings)


def _require_all_predicted(given: Path, output: Path, column: str) -> None:
    """Also removes the output, so that the next run cannot pass on it."""
    wanted, predicted = len(read_rows(given)), sum(bool(row[column]) for row in read_rows(output))
    output.unlink()
    if predicted != wanted:
        raise SystemExit(f"Only {predicted} of {wanted} rows have a value in {column}.")


def nearest_cases(bench: Bench) -> list[Line]:
    bench.say("Nearest cases")
    library = bench.new_folder() / "library.smi.gz"
    library.write_bytes(gzip.compress("\n".join(bench.library[: bench.sizes.library_lines]).encode(), 1))
    command = [sys.executable, "-m", "benchmarks.nearest_cases", str(library)]
    said = subprocess.check_output(command, cwd=ROOT, text=True)
    (cases,) = re.findall(r"([\d,]+) cases", said)
    (theirs,) = re.findall(r"BulkTanimotoSimilarity.*: ([\d.]+) CPU-ms", said)
    ((ours, ratio),) = re.findall(r"one at a time: ([\d.]+) CPU-ms a query, ([\d.]+)x", said)
    work, peer = f"ms a query, nearest among {cases} cases", "RDKit's `BulkTanimotoSimilarity`"
    return [Line(work, ours, peer, theirs, f"{ratio}x", "2x", float(theirs) >= 2 * float(ours))]
