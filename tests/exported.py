"""Runs an exported program beside its model."""

import onnxruntime
import torch
from torch.testing import assert_close


def assert_same(program, model, inputs):
    module = program.module()
    for x in inputs:
        assert_close(module(x), model(x))


def assert_same_in_onnx(program, model, inputs):
    converted = torch.onnx.export(program, verbose=False).model_proto
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    for x in inputs:
        (output,) = session.run(None, {session.get_inputs()[0].name: x.numpy()})
        assert_close(torch.from_numpy(output), model(x), atol=1e-4, rtol=1e-4)
