"""The environment, socrates.toml, properties and provider presets."""
