"""The `regenerate-bindings` command: arguments, configuration, progress and messages."""

from torchbindgen.cli.commands import main

__all__ = ["main"]
