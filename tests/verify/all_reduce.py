"""A rank that adds up every rank's number over gloo. With "hold" it then waits to be stopped.

At SIGTERM each rank saves, which takes two seconds. With "stubborn", the last one ignores that signal.
"""
import os
import signal
import sys
import time

import torch
import torch.distributed as dist

if "RANK" in os.environ:
    dist.init_process_group("gloo")
else:
    # Started by srun alone, as Lightning expects.
    dist.init_process_group("gloo", rank=int(os.environ["SLURM_PROCID"]), world_size=int(os.environ["SLURM_NTASKS"]))
rank, size = dist.get_rank(), dist.get_world_size()


def say(text):
    os.write(1, f"rank {rank} of {size} {text}\n".encode())


def save(*_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(2)
    say("saved")
    os._exit(0)


signal.signal(signal.SIGTERM, signal.SIG_IGN if "stubborn" in sys.argv and rank == size - 1 else save)
total = torch.tensor(rank + 1)
dist.all_reduce(total)
say(f"sum {total.item()} on {os.environ.get('SLURMD_NODENAME', 'server')} sees {os.environ['CUDA_VISIBLE_DEVICES']}")
while "hold" in sys.argv:
    time.sleep(0.2)
dist.destroy_process_group()
