"""Runs a function on both ranks of a process group, over the loopback interface."""

import os

import torch
from torch import distributed


def in_two_processes(work, folder):
    """The processes are forked, so `work` may be a closure. Its exception is raised here."""

    def rank(number):
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        distributed.init_process_group("gloo", f"file://{folder}/store", rank=number, world_size=2)
        work()
        distributed.barrier()
        distributed.destroy_process_group()

    torch.multiprocessing.start_processes(rank, nprocs=2, start_method="fork")
