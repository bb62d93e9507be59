"""The `halluguard` command. Heavy imports wait inside the commands, so that `--help` is instant."""

from halluguard.cli.app import main

__all__ = ["main"]
