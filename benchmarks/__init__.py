"""Measures torchbindgen beside hand-written bindings. Run it with `make bench`."""
