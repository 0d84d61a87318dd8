"""Times a training step of Anneal's model, written in PyTorch: GPT-2 with fused AdamW, or Qwen3 with Muon.

Usage: BENCH_CORES=N BENCH_MODE=eager|compiled [BENCH_DEVICE=cuda|gpu] [BENCH_PRECISION=fp32] \\
    torch_step.py CONFIG_JSON BATCH_SIZE STEPS [WARMUP]
Prints one JSON value. The device `gpu` is whichever PyTorch has: CUDA, ROCm, MPS or XPU.

On a CPU the time is the median step's. With WARMUP it is the mean over the steps after those, and nothing waits for the
device in between. A GPU is used as nanoGPT uses one: bf16 under autocast, TF32, batches copied from pinned memory, and a
large vocabulary padded to a multiple of 64. With BENCH_PRECISION=fp32 it has neither bf16 nor TF32.

Eager mode takes torch.optim.Muon. Compiled mode takes a faster Muon, which multiplies the matrices of one shape as a batch
and is compiled too. Both iterate in bf16 on a GPU, and in fp32 on a CPU.
"""

import contextlib
import json
import os
import statistics
import sys
import time

import torch
from torch import nn
from torch_models import Model


def any_gpu():
    # ROCm goes by the name of CUDA.
    kinds = {"cuda": torch.cuda, "mps": torch.backends.mps, "xpu": getattr(torch, "xpu", None)}
    found = [name for name, kind in kinds.items() if kind and kind.is_available()]
    return found[0] if found else sys.exit(f"PyTorch {torch.__version__} finds no GPU.")


config, batch_size, steps = json.loads(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
width, context = config["n_embd"], config["block_size"]
compiled = os.environ["BENCH_MODE"] == "compiled"
RATE, WEIGHT_DECAY = 3e-4, 0.1
warmup = int(sys.argv[4]) if len(sys.argv) > 4 else None
device = os.environ.get("BENCH_DEVICE", "cpu")
device = any_gpu() if device == "gpu" else device
on_gpu = device != "cpu"
reduced = on_gpu and os.environ.get("BENCH_PRECISION") != "fp32"
padding = -config["vocab_size"] % 64 if on_gpu and config["vocab_size"] > 1000 else 0
torch.set_num_threads(int(os.environ["BENCH_CORES"]))
torch.set_float32_matmul_precision("high" if reduced else "highest")


def torch_muon(matrices):
    if not reduced:
        torch.Tensor.bfloat16 = torch.Tensor.clone
    parts = [[nn.Parameter(part) for part in weight.data.chunk(count)] for weight, count in matrices]
    optimizer = torch.optim.Muon(sum(parts, []), RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")

    def update():
        for (weight, count), own in zip(matrices, parts):
            for part, gradient in zip(own, weight.grad.chunk(count)):
                part.grad = gradient
        optimizer.step()

    return update


def move_together(weights, gradients, momentum):
    gradient = torch.cat(gradients).view_as(momentum)
    x = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)
    is_tall = x.size(1) > x.size(2)
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)).to(torch.bfloat16 if reduced else torch.float32)
    x = x.mT if is_tall else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    moves = (x.mT if is_tall else x).flatten(0, 1).split([len(weight) for weight in weights])
    for weight, move in zip(weights, moves):
        weight.mul_(1 - RATE * WEIGHT_DECAY).sub_(move, alpha=0.2 * RATE * x.size(2) ** 0.5)


def batched_muon(matrices):
    by_shape = {}
    for weight, count in matrices:
        by_shape.setdefault((len(weight) // count, weight.size(1)), []).append(weight)
    groups = [(weights, torch.zeros_like(torch.cat(weights)).view(-1, *shape)) for shape, weights in by_shape.items()]
    move = torch.compile(move_together, dynamic=False)

    def update():
        for weights, momentum in groups:
            move([weight.data for weight in weights], [weight.grad for weight in weights], momentum)

    return update


model = Model(config, padding).to(device)
parameters = list(model.parameters())
matrices = [each for block in model.blocks for each in block.matrices()] if config.get("arch") == "qwen3" else []
others = [each for each in parameters if all(each is not weight for weight, _ in matrices)]
groups = [
    {"params": [each for each in others if each.ndim == 2], "weight_decay": WEIGHT_DECAY},
    {"params": [each for each in others if each.ndim == 1], "weight_decay": 0},
]
updates = [torch.optim.AdamW(groups, RATE, betas=(0.9, 0.95), fused=True).step]
if matrices:
    updates.append((batched_muon if compiled else torch_muon)(matrices))
forward = torch.compile(model) if compiled else model
# MPS has no pinned memory, and a copy from any other would wait for the device. So its batches are drawn there.
is_copied = device in ("cuda", "xpu")


def to_device(ids):
    return ids.contiguous().pin_memory().to(device, non_blocking=True) if is_copied else ids.contiguous()


def seconds_for(count):
    began = time.perf_counter()
    for _ in range(count):
        windows = torch.randint(config["vocab_size"], (batch_size, context + 1), device="cpu" if is_copied else device)
        with torch.autocast(device, torch.bfloat16) if reduced else contextlib.nullcontext():
            loss = forward(to_device(windows[:, :-1]), to_device(windows[:, 1:]))
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        for update in updates:
            update()
        model.zero_grad()
    loss.item()
    return time.perf_counter() - began


if warmup is None:
    seconds = statistics.median(seconds_for(1) for _ in range(steps))
else:
    seconds_for(warmup)
    seconds = seconds_for(steps - warmup) / (steps - warmup)

result = {
    "step_ms": 1000 * seconds,
    "params": sum(each.numel() for each in parameters) - padding * width,
    "memory_bytes": torch.cuda.max_memory_reserved() if device == "cuda" else None,
    "device": getattr(torch, device).get_device_name() if device in ("cuda", "xpu") else device.upper(),
    "version": torch.__version__,
}
print(json.dumps(result))
