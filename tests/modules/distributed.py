"""Trains one model in one process, and in two that each see half of the batch."""

import os

import torch
from torch import distributed

from modules.comparing import encoder_layer, mlp


def build(seed):
    from torchcpp import nn

    torch.manual_seed(seed)
    return nn.Sequential(encoder_layer(nn), mlp(nn))


def train(model, columns):
    torch.manual_seed(7)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for batch in torch.randn(3, 5, 4, 4):
        optimizer.zero_grad()
        model(batch[:, columns]).square().mean().backward()
        optimizer.step()
    return [parameter.detach() for parameter in model.parameters()]


def worker(rank, folder):
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    # The ranks start apart, so rank 0's weights must reach C++ in rank 1.
    model = torch.nn.parallel.DistributedDataParallel(build(seed=rank))
    torch.save(train(model, slice(2 * rank, 2 * rank + 2)), f"{folder}/{rank}.pt")
    distributed.barrier()
    distributed.destroy_process_group()


def main(folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.multiprocessing.start_processes(worker, (folder,), nprocs=2, start_method="fork")
    torch.save(train(build(seed=0), slice(None)), f"{folder}/alone.pt")
