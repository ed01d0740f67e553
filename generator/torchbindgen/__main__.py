"""`python -m torchbindgen` is `regenerate-bindings`."""

from torchbindgen.cli import main

main(prog_name="regenerate-bindings")
