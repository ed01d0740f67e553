import pytest
import torch


@pytest.fixture
def export(zoo):
    torch.manual_seed(0)
    return zoo.export
