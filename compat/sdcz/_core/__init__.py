"""What every library shares: argument conversion and checks, statuses, opaque objects and settings."""
