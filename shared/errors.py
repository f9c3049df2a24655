"""The errors whose message is meant for the user."""


class SocratesError(Exception):
    """Something the user can mend. The message names the cause and the cure; the exit code is 2."""


class InputError(SocratesError):
    """A file, column or option cannot be used as given."""


class SettingsError(SocratesError):
    """The configuration or the environment is wrong, or a key is missing."""


class ServiceError(SocratesError):
    """The database, the broker or another service cannot be reached or started."""
