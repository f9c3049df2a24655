import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import redis

from tests.harness import new_amines, wait_until
from tests.servers import free_port
from tests.services.observing import addresses, has_ended, kill, newest_campaign, service_processes
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel


def test_a_detached_campaign_outlives_down_and_no_call_is_paid_twice(stack):
    models = {
        "kimi": SimulatedModel(key="sk-kimi-secret-0123456789", latency=1.0),
        "qwen": SimulatedModel(key="sk-qwen-secret-0123456789"),
    }
    with Simulator(models) as simulator:
        stack.configure(simulator)
        first = stack("up", "--slots", 4, SIMULATED_QWEN_KEY="")
        assert "SIMULATED_QWEN_KEY is not set" in first.err and "KIMI" not in first.err
        assert [worker["slots"] for worker in stack.status()["workers"]] == [4]

        up, processes = addresses(stack), service_processes(stack)
        assert up["flower_url"] in first.out and up["retrieval_url"] in first.out
        broker = urlsplit(up["broker_url"])
        with pytest.raises(redis.AuthenticationError):
            redis.Redis(broker.hostname, broker.port).ping()
        assert (stack.home / "services" / "addresses.json").stat().st_mode & 0o077 == 0
        listening = {
            each.laddr.ip
            for process in processes.values()
            for each in process.net_connections()
            if each.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
        command_lines = [" ".join(process.cmdline()) for process in processes.values()]

        again = stack("up")
        assert again.out == first.out and service_processes(stack) == processes

        molecules = stack.molecules(new_amines(6))
        campaign = stack("predict", molecules, "--yes", "--detach").out.strip()
        wait_until(lambda: simulator.stats()["kimi"].calls)
        stack("down")
        assert all(map(has_ended, processes.values())) and stack.status()["workers"] == []
        assert stack.query("SELECT id FROM calls WHERE outcome IS NULL") == []

        assert f"Campaign {campaign} goes on" in stack("up").err
        wait_until(lambda: newest_campaign(stack)["state"] == "finished")
        assert [row["status"] for row in stack("export", campaign).rows] == ["ok"] * 6
        assert simulator.total("calls") == 6 * 2 * 2

        doctor = stack("doctor")
        assert "no eviction" in doctor.out and "workers: 1 running" in doctor.out

    logs = [path.read_text() for path in (stack.home / "logs").iterdir()]
    shown = "".join([first.out, first.err, again.err, doctor.out, *command_lines, *logs])
    for secret in (broker.password, up["retrieval_token"], "-secret-"):
        assert secret not in shown


def test_up_replaces_what_died_and_a_dead_broker_is_not_waited_for(stack):
    stack("up")
    before = service_processes(stack)
    kill(before["retrieval"])
    assert "retrieval ended without" in stack("doctor", code=1).out
    stack("up", "--workers", 2)
    after = service_processes(stack)
    assert {name for name in after if after[name] != before.get(name)} == {"retrieval", "worker-2"}

    kill(after["broker"])
    assert stack("predict", "-s", "CCN(CCO)CCOC").rows[0]["status"] == "ok"
    assert "socrates up" in stack("predict", "-s", "CCN(CCO)CCOC", "--detach", code=2).err
    stack("down")
    assert all(map(has_ended, after.values()))


def test_down_leaves_alone_a_process_that_took_over_a_pid(socrates):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        (socrates.home / "services").mkdir()
        for name in ("broker", "worker-1"):
            (socrates.home / "services" / f"{name}.pid").write_text(str(bystander.pid))
        assert "Nothing was running" in socrates("down").err
        bystander.communicate(b"\n")
    assert bystander.returncode == 0 and service_processes(socrates) == {}


def test_a_half_start_is_undone(stack):
    broken = stack.folder / "broken" / "flower"
    broken.mkdir(parents=True)
    (broken / "__init__.py").write_text("raise SystemExit('this Flower is broken')")
    failed = stack("up", code=2, PYTHONPATH=str(broken.parent))
    assert "flower service did not start" in failed.err and "this Flower is broken" in failed.err
    assert [path.name for path in (stack.home / "services").iterdir()] == ["control.lock"]
    in_home = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(stack.home)]
    wait_until(lambda: all(map(has_ended, in_home)), seconds=10)


def test_up_says_why_it_cannot_start(socrates):
    assert "apt install redis-server" in socrates("up", code=2, PATH=str(socrates.folder)).err
    cluster = {
        "SOCRATES_BROKER_URL": f"redis://127.0.0.1:{free_port()}",
        "SOCRATES_DATABASE_URL": "sqlite:///other.db",
    }
    assert "socrates worker" in socrates("up", code=2, **cluster).err


def test_up_does_not_start_a_second_quota_beside_an_embedded_campaign(stack):
    with Simulator({"kimi": SimulatedModel(latency=60)}) as simulator:
        stack.configure(simulator)
        embedded = stack.start("predict", "-s", "CCN(CCO)CCOC", "--yes")
        wait_until(lambda: simulator.total("calls"))
        assert "socrates resume" in stack("up", code=2).err
        assert embedded.poll() is None and service_processes(stack) == {}
