import pytest

from shared.errors import SettingsError
from shared.settings.config import read_config

MODEL = '[models.%s]\nprovider = "moonshot"\nmodel = "kimi-k3"\n'
FOAM = '[properties.foam]\ndescription = "foam"\n'


@pytest.fixture
def configured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SOCRATES_CONFIG", raising=False)

    def read(text, encoding="utf-8"):
        (tmp_path / "socrates.toml").write_text(text, encoding=encoding)
        return read_config()

    return read


def test_with_no_file_there_is_no_panel_but_a_named_file_must_exist(configured, monkeypatch):
    monkeypatch.setenv("MOONSHOT_API_KEY", "lying-around")
    assert read_config().panel(None) == ()
    monkeypatch.setenv("SOCRATES_CONFIG", "absent.toml")
    with pytest.raises(SettingsError, match=r"absent\.toml"):
        read_config()


def test_the_panel_keeps_the_files_order(configured):
    config = configured("".join(MODEL % name for name in "cab"), "utf-8-sig")
    assert [model.name for model in config.panel(["b", "c"])] == ["c", "b"]


def test_a_property_is_defined_or_changed(configured):
    config = configured(FOAM + "plausible = [0, 9]\n[properties.logp]\nclose = 0.3\n")
    assert config.property_named("Foam").plausible == (0, 9)
    assert (config.property_named("logp").close, config.property_named("logp").baseline) == (0.3, "crippen")
    with pytest.raises(SettingsError, match=r"Choose from logp.*foam"):
        config.property_named("logd")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[models", "socrates.toml"),
        ("[model.kimi]", "unknown field `model`"),
        ("attempts = 0", "attempts"),
        (MODEL % "mean", "output column"),
        (FOAM, "plausible"),
        (FOAM + "plausible = [9, 0]", "lowest, highest"),
        (FOAM + "plausible = [0, inf]", "finite"),
        (FOAM + "plausible = [0, 9]\nclose = 0", "close"),
        (FOAM + "plausible = [0, 9]\ndecimals = 400", "decimals"),
        ("[properties.Foam]", "lower-case"),
        ('[properties.bp]\nunit = "K"', "`unit` cannot change"),
    ],
)
def test_a_mistake_is_named(configured, text, cause):
    with pytest.raises(SettingsError, match=cause):
        configured(text)
