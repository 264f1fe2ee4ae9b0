"""What the `sdcz` command does."""


class CommandError(Exception):
    """A failure that the user can mend. The message says how."""
