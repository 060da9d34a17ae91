"""The one error that is the user's to fix; anything else is our bug."""


class SupervisorError(Exception):
    """An expected failure. Its message names the cause and the fix."""
