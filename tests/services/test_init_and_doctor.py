import tomllib

import pytest
import redis

from shared.errors import SettingsError
from shared.settings.environment import read_environment
from tests.harness import five_models
from tests.servers import free_port, redis_server
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

KEY = "sk-a-secret-key-0123456789"


def findings(result):
    """(verdict, text) by subject."""
    lines = [line.split(maxsplit=1) for line in result.out.splitlines()]
    return {rest.partition(": ")[0]: (verdict, rest.partition(": ")[2]) for verdict, rest in lines}


def test_init_enables_the_models_with_a_key_and_never_overwrites(socrates):
    assert "send structures to deepseek" in socrates("init", DEEPSEEK_API_KEY=KEY).err
    written = (socrates.folder / "socrates.toml").read_text()
    assert list(tomllib.loads(written)["models"]) == ["deepseek"] and KEY not in written
    assert "exists" in socrates("init", code=2).err
    assert (socrates.folder / "socrates.toml").read_text() == written
    assert "commented out" in socrates("init", SOCRATES_CONFIG="other.toml").err
    assert "Cannot write" in socrates("init", code=2, SOCRATES_CONFIG="no/folder.toml").err


def test_doctor_makes_one_call_a_model_and_says_what_it_may_cost(socrates):
    with Simulator(five_models(key=KEY)) as simulator:
        socrates.configure(simulator)
        result = socrates("doctor")
        assert [stats.calls for stats in simulator.stats().values()] == [1] * 5
        assert simulator.total("bill") <= float(result.err.split("at most ")[1].split()[0])
    assert len(findings(result)) == 9 and "All is well" in result.err


def test_doctor_names_each_model_s_fault_and_its_cure(socrates):
    models = {
        name: SimulatedModel(provider="deepseek", key=KEY) for name in ("good", "key", "id", "far", "none")
    }
    models["poor"] = SimulatedModel(provider="moonshot", key=KEY, balance=0.0)
    models["chatty"] = SimulatedModel(fault_rate=1.0, faults=("not_json",))
    with Simulator(models) as simulator:
        far = {"base_url": f"http://127.0.0.1:{free_port()}/v1"}
        socrates.configure(simulator, id={"model": "retired"}, far=far)
        result = socrates(
            "doctor", code=1, SIMULATED_KEY_KEY="sk-wrong-secret-9876543210", SIMULATED_NONE_KEY=""
        )
    found = findings(result)
    assert found["model good"][0] == "ok" and "6 things to mend" in result.err
    for name, cure in {
        "key": "check the key in SIMULATED_KEY_KEY",
        "poor": "top it up",
        "id": "does not serve retired",
        "far": "cannot be reached",
        "none": "set SIMULATED_NONE_KEY",
        "chatty": "not JSON",
    }.items():
        assert found[f"model {name}"][0] == "FAIL" and cure in found[f"model {name}"][1]
    assert "secret" not in result.out + result.err


def test_doctor_goes_on_past_every_fault_of_the_settings_and_services(socrates):
    socrates.write("socrates.toml", "[models.kimi\n")
    result = socrates(
        "doctor",
        code=1,
        SOCRATES_BROKER_URL=f"redis://:secret@127.0.0.1:{free_port()}/0",
        SOCRATES_DATABASE_URL=f"postgresql://socrates:secret@127.0.0.1:{free_port()}/socrates",
        SOCRATES_RETRIEVAL_URL=f"http://127.0.0.1:{free_port()}",
    )
    verdicts = {subject: verdict for subject, (verdict, _) in findings(result).items()}
    assert verdicts == dict.fromkeys(("config", "broker", "retrieval", "database"), "FAIL")
    assert "secret" not in result.out + result.err


def test_doctor_finds_eviction_a_wrong_password_and_no_worker(socrates):
    with redis_server() as server, redis.Redis.from_url(server.url) as client:
        socrates.env |= {"SOCRATES_BROKER_URL": server.url, "SOCRATES_DATABASE_URL": "sqlite:///own.db"}
        client.config_set("maxmemory-policy", "allkeys-lru")
        found = findings(socrates("doctor", code=1))
        assert "Set maxmemory-policy to noeviction" in found["broker"][1]
        assert "socrates worker" in found["workers"][1]
        client.config_set("requirepass", "another")
        assert "Mend the password" in findings(socrates("doctor", code=1))["broker"][1]


@pytest.mark.parametrize("variable", ["SOCRATES_BROKER_URL", "SOCRATES_DATABASE_URL"])
@pytest.mark.parametrize("password", ["my@secret", "secret/1", "1/secret", "secret#1", "1?secret", "[secret"])
def test_a_password_that_breaks_its_url_is_not_shown(monkeypatch, tmp_path, variable, password):
    monkeypatch.setenv("SOCRATES_HOME", str(tmp_path))
    monkeypatch.setenv(variable, f"redis://user:{password}@127.0.0.1:1/0")
    with pytest.raises(SettingsError, match=f"{variable}.*percent-encode") as refusal:
        read_environment()
    assert "secret" not in str(refusal.value)
