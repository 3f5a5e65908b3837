"""The error that stands for a user's mistake."""


class UsageError(Exception):
    """Bad usage or input. The command line shows the message alone and exits with 2."""
