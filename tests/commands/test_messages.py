"""What the commands say when a result could mislead."""

import os
import signal
import subprocess
import time

from tests.harness import COMMAND, ROOT, new_amines, wait_until

AMINES = ROOT / "examples" / "amines.csv"


def test_a_screen_says_when_its_list_is_padded_or_empty(socrates):
    assert "with p_selected under 0.5" in socrates("screen", AMINES, "--window", "0:1", "--top", 20).err
    assert "past reading and the filters" in socrates("screen", AMINES, "--top", 5, "--min-weight", 900).err
    assert "likely to meet" in socrates("screen", AMINES, "--window", "9:10").err


def test_an_import_shows_up_a_wrong_structure_and_wild_replicates(socrates):
    sheet = socrates.write("lab.csv", "name,smiles,logp\nDEA,CCNCC,-1.43\nMEA,NCCO,-1.31\nMEA,NCCO,1.29\n")

    told = socrates("cases", "import", sheet).err

    assert "CCNCC is not what DEA usually means" in told and "what MEA" not in told
    assert "Overrides diethylamine, CCNCC" in told
    assert "replicates disagree" in socrates("predict", "-s", "NCCO").rows[0]["note"]


def test_names_that_could_mean_several_molecules_are_refused(socrates):
    rows = socrates("predict", socrates.write("names.csv", "name\nPIP\nmethylpiperazine\npiperazine\n")).rows

    assert [row["status"] for row in rows] == ["invalid", "invalid", "ok"]
    assert "use -s" in socrates("predict", "MDEA", code=2).err


def test_a_closed_pipe_is_not_taken_for_an_unanswered_file(socrates):
    command = [COMMAND, "predict", socrates.molecules(new_amines(2000))]
    with subprocess.Popen(command, env=socrates.env, cwd=socrates.folder, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()

    assert process.returncode == -signal.SIGPIPE


def test_sigterm_to_the_whole_group_during_a_fit_stops_cleanly(socrates):
    process = socrates.start("predict", "-s", "NCCO", "--repredict")
    wait_until(lambda: socrates.query("SELECT 1 FROM tasks WHERE kind = 'fit' AND state = 'running'"))
    time.sleep(1.0)  # until the pool is at work

    os.killpg(process.pid, signal.SIGTERM)

    assert process.wait(120) == 3
    assert "Traceback" not in process.log.read_text()
