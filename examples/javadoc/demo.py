"""Run `regenerate-bindings` in this folder first."""

import sys

import torch

sys.path.insert(0, "generated")
import filters

blur = filters.Blur2d(window=2)
print(blur(torch.arange(9.0).reshape(3, 3)).tolist())
print(list(blur.state_dict()))
