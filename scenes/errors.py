"""The error that users can mend."""


class InputError(ValueError):
    """Bad input, or a file that cannot be read or written. The message names the cause and the fix."""
