"""The error that a user can act on."""


class InputError(ValueError):
    """Bad input. The message says what was wrong, where, and what to do."""
