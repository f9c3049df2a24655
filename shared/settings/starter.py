"""The socrates.toml that `socrates init` writes."""

from shared.settings.models import ModelSettings
from shared.settings.presets import Starter, presets

_HEADER = """\
# The panel: each [models.NAME] table is a language model that campaigns send structures to.
# Keys never stand in this file; they are read from the environment.
# Check each model id and price with its provider, then run `socrates doctor`.
#
# Add your account's limits to a table if you know them; otherwise they are found by trial:
#   rpm = 100
#   tpm = 2_000_000
#   concurrency = 15
"""


def starter_config() -> str:
    """One model of each family. Those whose key is not in the environment are commented out."""
    tables = [_table(provider, preset.starter) for provider, preset in presets().items() if preset.starter]
    return "\n".join([_HEADER, *tables])


def _table(provider: str, starter: Starter) -> str:
    model = ModelSettings(name=starter.name, provider=provider, model=starter.model)
    lines = [f"[models.{model.name}]", f'provider = "{provider}"', f'model = "{model.model}"']
    if len(set(model.preset.urls.values())) > 1:
        lines.append(f'region = "{model.region}"  # or "international": where the key was issued')
    lines.append(f"price_in = {starter.price_in}  # USD per million tokens ({starter.priced})")
    lines.append(f"price_out = {starter.price_out}")
    if starter.price_cached is not None:
        lines.append(f"price_cached = {starter.price_cached}")

    variable = " or ".join(model.key_variables)
    if model.has_key():
        lines.insert(0, f"# Its key is read from {variable}.")
    else:
        lines = [f"# {line}" for line in (f"To use this model, set {variable} and uncomment:", *lines)]
    return "\n".join(lines) + "\n"
