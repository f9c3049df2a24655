"""The commands that write and check the settings."""

import click

from shared.errors import SettingsError


@click.command()
def init() -> None:
    """Write a socrates.toml with the five model families. Those whose key is set are enabled."""
    from producer.console import say
    from shared.settings.config import config_path, read_config
    from shared.settings.starter import starter_config

    path, text = config_path(), starter_config()
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise SettingsError(f"{path} exists, and is left as it is. Edit it, or move it away first.") from None
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None
    if models := read_config().models.values():
        enabled = ", ".join(f"{model.name} ({model.host})" for model in models)
        say(f"Wrote {path}. Campaigns will now send structures to {enabled}.")
        say("Check the model ids and prices in it, then run `socrates doctor`.")
    else:
        say(f"Wrote {path}. No provider's key is set, so every model in it is commented out.")
        say("Set a key and uncomment its model, then run `socrates doctor`.")


@click.command()
def doctor() -> int:
    """Check the settings, the services and each model, and say what to mend.

    Each model gets one small real call, which costs a little. Exit 1 if anything is wrong.
    """
    from producer.console import counted, say
    from producer.doctor import examine

    failures = 0
    for finding in examine():
        failures += not finding.ok
        say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject}: {finding.text}", stderr=False)
    say(f"{counted(failures, 'thing')} to mend." if failures else "All is well.")
    return 1 if failures else 0


COMMANDS = (init, doctor)
