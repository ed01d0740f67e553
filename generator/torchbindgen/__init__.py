"""Turns libtorch C++ modules into real torch.nn.Modules.

The public surface is the `regenerate-bindings` command, the formats that it reads and the
packages that it generates. Everything in this import package is internal.
"""

__version__ = "0.1.0"
