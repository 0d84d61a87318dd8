"""Anneal's GPT-2 and Qwen3, written for speed in PyTorch: fused attention, and one product for q, k and v."""

import torch
from torch import nn
from torch.nn import functional


class Gpt2Block(nn.Module):
    def __init__(self, config):
        super().__init__()
        width, self.heads, self.rate = config["n_embd"], config["n_head"], config["dropout"]
        self.norm = nn.LayerNorm(width, bias=False)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.mix = nn.Sequential(nn.Linear(width, width, bias=False), nn.Dropout(self.rate))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width, bias=False),
            nn.Linear(width, 4 * width, bias=False),
            nn.GELU(),
            nn.Linear(4 * width, width, bias=False),
            nn.Dropout(self.rate),
        )

    def forward(self, x):
        qkv = self.qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*qkv.unbind(), dropout_p=self.rate, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Qwen3Block(nn.Module):
    """It has no dropout, and a key-value head for each head."""

    def __init__(self, config):
        super().__init__()
        width, inner, self.heads = config["n_embd"], config["n_inner"], config["n_head"]
        head_width = width // self.heads
        self.norms = nn.ModuleList(nn.RMSNorm(each, 1e-6) for each in (width, head_width, head_width, width))
        self.qkv, self.mix = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.gate_up, self.down = nn.Linear(width, 2 * inner, bias=False), nn.Linear(inner, width, bias=False)
        angles = torch.outer(torch.arange(config["block_size"]), 1e4 ** -(torch.arange(0, head_width, 2) / head_width))
        self.register_buffer("cos", angles.cos()[:, None])
        self.register_buffer("sin", angles.sin()[:, None])

    def matrices(self):
        """Each weight, and how many of Muon's matrices lie in it."""
        return [(self.qkv.weight, 3), (self.mix.weight, 1), (self.gate_up.weight, 2), (self.down.weight, 1)]

    def placed(self, x, norm):
        a, b = norm(x.float()).chunk(2, -1)
        return torch.cat([a * self.cos - b * self.sin, b * self.cos + a * self.sin], -1).to(x.dtype)

    def forward(self, x):
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (3, self.heads, -1)).unbind(2)
        qkv = [each.transpose(1, 2) for each in (self.placed(q, self.norms[1]), self.placed(k, self.norms[2]), v)]
        x = x + self.mix(functional.scaled_dot_product_attention(*qkv, is_causal=True).transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.norms[3](x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Model(nn.Module):
    def __init__(self, config, padding):
        super().__init__()
        width, is_gpt2 = config["n_embd"], config.get("arch", "gpt2") == "gpt2"
        self.tokens = nn.Parameter(0.02 * torch.randn(config["vocab_size"] + padding, width))
        self.positions = nn.Parameter(0.02 * torch.randn(config["block_size"], width)) if is_gpt2 else None
        self.blocks = [(Gpt2Block if is_gpt2 else Qwen3Block)(config) for _ in range(config["n_layer"])]
        norm = nn.LayerNorm(width, bias=False) if is_gpt2 else nn.RMSNorm(width, 1e-6)
        self.body = nn.Sequential(nn.Dropout(config["dropout"]), *self.blocks, norm)

    def forward(self, ids, targets):
        x = functional.embedding(ids, self.tokens)
        hidden = self.body(x if self.positions is None else x + self.positions)
        return functional.cross_entropy(functional.linear(hidden, self.tokens).flatten(0, 1), targets.flatten())
