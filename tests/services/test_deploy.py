"""No Docker engine or systemd runs here: their files are validated, and their commands run on loopback."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from shared.store.schema import fits
from tests.harness import COMMAND, ROOT, Socrates, new_amines, wait_until
from tests.servers import find_program, free_port, postgres_server, require_program
from tests.services.observing import get, scrape, wait_for_http
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "socrates-worker.service").read_text().replace("/opt/socrates-mol/bin/socrates", COMMAND)
SECRETS = {
    "REDIS_PASSWORD": "redis-secret",
    "POSTGRES_PASSWORD": "postgres-secret",
    "SOCRATES_RETRIEVAL_TOKEN": "retrieval-secret",
    "SOCRATES_FLOWER_AUTH": "operator:flower-secret",
}


def compose_config(**variables):
    files = ["--file", DEPLOY / "compose.yaml", "--env-file", DEPLOY / "compose.env.example"]
    command = [require_program("docker-compose"), *files, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    refusal = compose_config(**SECRETS | {missing: ""})
    assert refusal.returncode and missing in refusal.stderr


def test_compose_publishes_on_loopback_and_gives_keys_to_workers_alone():
    services = json.loads(compose_config(**SECRETS, ARK_API_KEY="sk-ark").stdout)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert [name for name, service in services.items() if "sk-ark" in str(service)] == ["worker"]
    assert not any("secret" in str((each["command"], each.get("healthcheck"))) for each in services.values())
    assert not {"ports", "container_name"} & set(services["worker"])  # either would stop it from scaling


def test_the_image_holds_the_packages_and_does_not_run_as_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    copied = {
        name for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.M) for name in line.split()
    }
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert copied > {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        project["project"]["readme"],
    }
    assert int(re.findall(r"^USER (\d+)$", dockerfile, re.M)[-1]) > 0


def test_systemd_accepts_the_unit(tmp_path):
    (unit := tmp_path / "socrates-worker.service").write_text(UNIT)
    verdict = subprocess.run(
        [require_program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )
    assert verdict.returncode == 0 and unit.name not in verdict.stderr, verdict.stderr


def test_the_commands_of_compose_and_systemd_make_a_working_cluster(tmp_path, used_home):
    require_program("redis-server")
    with ExitStack() as running:
        postgres = running.enter_context(postgres_server())
        with psycopg.connect(postgres.url.replace("+psycopg", ""), autocommit=True) as connection:
            connection.execute("CREATE DATABASE socrates")
        ports = {"5432": postgres.port} | {port: free_port() for port in ("6379", "8750", "5555")}

        def on_loopback(text):
            """The only change: hosts and ports."""
            text = re.sub(
                r"0\.0\.0\.0|CLUSTER_HOST|(?<=[@/])(redis|postgres|retrieval)(?=:\d)", "127.0.0.1", text
            )
            return re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), text)

        config = compose_config(**SECRETS, MOONSHOT_API_KEY="sk-for-compose").stdout
        services = json.loads(on_loopback(config).replace("$$", "$"))["services"]
        socrates = Socrates(tmp_path)
        folders = (Path(sys.executable).parent, Path(find_program("pg_isready")).parent, os.environ["PATH"])
        path = {"PATH": os.pathsep.join(map(str, folders))}

        def is_healthy(name):
            kind, *command = services[name]["healthcheck"]["test"]
            environment = services[name]["environment"] | path
            return not subprocess.run(command, shell=kind == "CMD-SHELL", env=environment).returncode

        redis = subprocess.Popen(services["redis"]["command"], env=services["redis"]["environment"] | path)
        running.callback(redis.wait)
        running.callback(redis.kill)
        running.callback(socrates.close)
        wait_until(lambda: is_healthy("redis") and is_healthy("postgres"))
        started = [
            socrates.start(*services[name]["command"], **services[name]["environment"])
            for name in ("retrieval", "flower", "worker")
        ]

        settings = on_loopback((DEPLOY / "worker.env.example").read_text())
        for word, secret in (SECRETS | {"THE_TOKEN": SECRETS["SOCRATES_RETRIEVAL_TOKEN"]}).items():
            settings = re.sub(rf"(?<=[:=]){word}", secret, settings)
        machine = dict(re.findall(r"^(\w+)=(.*)$", settings, re.M))
        unit = configparser.ConfigParser(interpolation=None)
        unit.read_string(UNIT)
        _, *arguments = shlex.split(
            unit["Service"]["ExecStart"].replace("$WORKER_OPTIONS", machine["WORKER_OPTIONS"])
        )
        started.append(socrates.start(*arguments, **machine | {"DEEPSEEK_API_KEY": "sk-for-systemd"}))

        flower = f"http://127.0.0.1:{ports['5555']}"
        wait_for_http(flower)
        wait_for_http(f"http://127.0.0.1:{ports['8750']}/health")
        assert is_healthy("retrieval") and get(f"{flower}/metrics").status_code == 401

        # Each worker has one of the two keys, and the machine that submits has neither.
        models = {
            "kimi": SimulatedModel(key="sk-for-compose"),
            "deepseek": SimulatedModel(key="sk-for-systemd"),
        }
        simulator = running.enter_context(Simulator(models))
        keys = {"kimi": {"api_key_env": "MOONSHOT_API_KEY"}, "deepseek": {"api_key_env": "DEEPSEEK_API_KEY"}}
        socrates.write("socrates.toml", simulator.toml(**keys))
        socrates.env |= machine
        # Stored fits are copied in, which spares the cluster from making them again.
        copy_fits(Socrates(tmp_path / "used", used_home), socrates)
        rows = socrates("predict", socrates.molecules(new_amines(4)), "--yes").rows
        assert [(row["status"], row["models_answered"]) for row in rows] == [("ok", "2")] * 4
        assert "workers: 2 running" in socrates("doctor").out
        login = tuple(SECRETS["SOCRATES_FLOWER_AUTH"].split(":"))
        assert scrape(flower, auth=login)["socrates_items_finished_total",] == 4

        postgres.stop()
        assert scrape(flower, auth=login)["socrates_database_up",] == 0
        assert get(f"http://127.0.0.1:{ports['8750']}/health").status_code == 503
        postgres.start()

        for process in started:
            process.terminate()
        assert {process.wait(timeout=60) for process in started} == {0}
        assert not any("-secret" in process.log.read_text() for process in started)


def copy_fits(source, target):
    with source.database() as database, database.reading() as connection:
        rows = [dict(row) for row in connection.execute(fits.select()).mappings()]
    with target.database() as database, database.writing() as connection:
        connection.execute(fits.insert(), rows)
