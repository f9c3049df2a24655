import tomllib

import msgspec
import pytest

from shared.errors import SettingsError
from shared.settings.models import ModelSettings, parse_model
from shared.settings.presets import presets
from shared.settings.starter import starter_config

KEY = "sk-0123456789abcdefghijKLMNOP"
KIMI = {"provider": "moonshot", "model": "kimi-k3"}
QWEN = {"provider": "dashscope", "model": "qwen3.7-plus"}


def model(table=QWEN, **settings):
    return parse_model("m", table | settings)


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for preset in presets().values():
        for variable in preset.key_variables:
            monkeypatch.delenv(variable, raising=False)


def test_settings_survive_json_and_hold_no_key(monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", f" {KEY}\n")
    settings = model(rpm=100, price_in=1, price_out=2, extra={"top_p": 0.9}, omit=["seed"])
    assert settings.find_key() == KEY
    stored = msgspec.json.encode(settings)
    assert KEY not in f"{stored} {settings} {vars(settings)}"
    assert {settings: 1}[msgspec.json.decode(stored, type=ModelSettings)] == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": KEY},
        {"token": KEY[3:]},
        {"api_key_env": KEY},
        {"api_key_env": KEY[3:]},
        {"api_key_env": "0123456789ABCDEF0123456789ABCDEF"},
        {"base_url": f"https://user:{KEY[3:]}@example.com/v1"},
        {"base_url": f"https://example.com/v1?key={KEY[3:]}"},
        {"base_url": f"https://example.com/{KEY}/v1"},
        {"extra": {"headers": {"Authorization": KEY[3:]}}},
        {"region": KEY},
        {KEY: True},
    ],
)
def test_a_pasted_key_is_refused_and_not_repeated(settings):
    with pytest.raises(SettingsError, match="environment variable") as refusal:
        model(**settings)
    assert "0123456789" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rmp": 3}, "did you mean rpm"),
        ({"rpm": 0}, "rpm: expected"),
        ({"tpm": float("inf")}, "tpm: expected"),
        ({"timeout": float("nan")}, "timeout: expected"),
        ({"provider": "kimi"}, "provider must be one of moonshot"),
        ({"region": "europe"}, "china or international"),
        ({"price_in": 1}, "both price_in and price_out"),
        ({"price_in": 1, "price_out": 1, "price_cached": 2}, "price_cached"),
        ({"base_url": "localhost:8000"}, "base_url must be an address"),
        ({"base_url": "http://host:port/v1"}, "base_url must be an address"),
        (KIMI | {"temperature": 0.3}, "fixes the temperature"),
        ({"temperature": 2}, "at most 1.99"),
        ({"extra": {"max_tokens": 9999}}, "lift the output cap"),
        ({"extra": {"n": 4}}, "lift the output cap"),
        ({"extra": {"options": {"num_predict": -1}}}, "lift the output cap"),
        ({"extra": {"stream": True}}, "each call sets it"),
        ({"extra": {"top_p": float("nan")}}, "JSON cannot carry"),
        ({"omit": ["max_tokens"]}, "every call needs"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(SettingsError, match=rf"\[models.m\].*{message}"):
        model(**settings)


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({}, ("DASHSCOPE_API_KEY",)),
        ({"region": "international"}, ("DASHSCOPE_API_KEY",)),
        ({"base_url": "https://ws1.cn-beijing.maas.aliyuncs.com/v1"}, ("DASHSCOPE_API_KEY",)),
        ({"base_url": "http://dashscope.aliyuncs.com/v1"}, ()),
        ({"base_url": "https://dashscope.aliyuncs.com.example.com/v1"}, ()),
        ({"base_url": "http://127.0.0.1:8000/v1"}, ()),
        ({"base_url": "https://example.com/v1", "api_key_env": "MY_KEY"}, ("MY_KEY",)),
    ],
)
def test_a_presets_key_is_for_its_own_hosts(settings, variables):
    assert model(**settings).key_variables == variables
    assert model(**settings).has_key() == (not variables)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_address_may_be_typed_in_several_ways(ending):
    assert model(base_url=f"http://box:80/v1{ending}").endpoint == "http://box:80/v1/chat/completions"


def test_models_share_a_quota_by_account():
    assert model(KIMI).quota_name == model(KIMI, model="kimi-k3.1-pro").quota_name
    assert model(KIMI).quota_name != model(KIMI, api_key_env="SECOND_KEY").quota_name
    assert model().quota_name != model(model="qwen3.8-flash").quota_name
    assert model(account="lab").quota_name == model(model="qwen3.8-flash", account="lab").quota_name


def test_the_fingerprint_follows_what_shapes_an_answer():
    same = model(rpm=1, price_in=1, price_out=1, timeout=5, api_key_env="OTHER")
    assert same.answer_fingerprint == model().answer_fingerprint
    changes = [{}, {"model": "x"}, {"temperature": 0.2}, {"thinking": True}, {"extra": {"top_p": 0.5}}]
    changes += [{"region": "international"}, {"omit": ["seed"]}]
    assert len({model(**change).answer_fingerprint for change in changes}) == len(changes)


def test_caps_costs_and_quota_tokens():
    assert model().output_cap(8) - model().output_cap(1) == 7 * 400
    assert model(KIMI).output_cap(1) == model(thinking=True).output_cap(1) == model().output_cap(1) + 4096
    assert model(provider="zhipu", model="glm-4-plus").output_cap(50) == 4095
    assert model(price_in=3, price_out=15, price_cached=0.3).cost(1000, 100, 400) == pytest.approx(0.00342)
    assert model(price_in=3, price_out=15).cost(1000, 100, 400) == pytest.approx(0.0045)
    assert model().cost(1000, 100) == 0
    assert (model().quota_tokens(1000, 100, 500), model(KIMI).quota_tokens(1000, 100, 500)) == (1100, 1500)


def test_the_starter_enables_the_models_that_have_a_key(monkeypatch):
    assert tomllib.loads(starter_config()) == {}
    monkeypatch.setenv("ZHIPUAI_API_KEY", KEY)
    assert list(tomllib.loads(starter_config())["models"]) == ["glm"]
    for preset in presets().values():
        monkeypatch.setenv(preset.key_variables[0], KEY)
    tables = tomllib.loads(starter_config())["models"]
    assert list(tables) == ["kimi", "qwen", "deepseek", "doubao", "glm"]
    assert all(parse_model(name, table).priced for name, table in tables.items())
    assert KEY not in starter_config()


def test_a_provider_and_its_region_may_be_typed_in_any_case():
    model = parse_model("m", {"provider": "DashScope", "region": "China", "model": "Qwen-Plus"})
    assert (model.provider, model.region, model.model) == ("dashscope", "china", "Qwen-Plus")
