"""The one error that users are meant to read."""


class Refusal(ValueError):
    """Input that Sentinel cannot use. The message names the cause and the fix, and is shown as it is."""
