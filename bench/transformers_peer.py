"""The transformers side of `npm run verify`. Usage: transformers_peer.py REQUEST_FILE. Prints one JSON value.

The work "make" saves a model with random weights, in the form that the request describes. "check" loads a folder, and
gives its token ids, its logits and the losses of some steps of AdamW or Muon.
"""

import json
import os
import sys

import torch
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

with open(sys.argv[1], encoding="utf-8") as source:
    request = json.load(source)
folder = request["folder"]


def make():
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([request["text"]], 400, special_tokens=["<|endoftext|>"], show_progress=False)
    size = {"max_position_embeddings": 48, "hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    size |= {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}
    if "type" in request:
        size["intermediate_size"] = 80
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(request.get("type", "gpt2"), **size | request.get("config", {})))
    for parameter in model.parameters():
        parameter.data += request.get("deviation", 0.05) * torch.randn_like(parameter)
    if request.get("offset"):  # All logits of a trained GPT-2 share a large offset, which the softmax removes.
        model.transformer.ln_f.bias.data += 2
        model.lm_head.weight.data -= 1
    model.to(getattr(torch, request.get("dtype", "float32")))
    model.save_pretrained(folder, max_shard_size=request.get("shards", "1GB"))
    if request.get("bare"):
        file = os.path.join(folder, "model.safetensors")
        bare = {name.removeprefix("transformer."): tensor.clone() for name, tensor in load_file(file).items()}
        save_file(bare, file, {"format": "pt"})
    if request.get("older"):
        config = model.config.to_diff_dict()
        config["rope_scaling"] = config.pop("rope_parameters")
        config["rope_theta"] = config["rope_scaling"].pop("rope_theta")
        with open(os.path.join(folder, "config.json"), "w", encoding="utf-8") as file:
            json.dump(config, file)
    if request.get("merges"):
        tokenizer.save_model(folder)
    else:
        tokenizer.save(os.path.join(folder, "tokenizer.json"))
    return {}


def muon(matrices, update):
    """torch.optim.Muon, with each part of a matrix as a parameter of its own. Returns the function that steps it."""
    # It iterates in bfloat16, whose rounding would hide a small error.
    if not request.get("bfloat16"):
        torch.Tensor.bfloat16 = torch.Tensor.clone
    parts = [[torch.nn.Parameter(part) for part in matrix.data.chunk(count, 1)] for matrix, count in matrices]
    optimizer = torch.optim.Muon(sum(parts, []), update["learningRate"], update["weightDecay"], update["momentum"], adjust_lr_fn="match_rms_adamw")

    def step():
        for (matrix, count), own in zip(matrices, parts):
            for part, gradient in zip(own, matrix.grad.chunk(count, 1)):
                part.grad = gradient
        optimizer.step()

    return step


def check():
    model, loading = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    ids = AutoTokenizer.from_pretrained(folder)(request["text"], verbose=False, add_special_tokens=False)["input_ids"]
    sequences, length, update = request["sequences"], request["length"], request["update"]
    stream = torch.tensor(ids)

    def batch(step):
        windows = stream.unfold(0, length + 1, length)[step : step + sequences]
        return model(windows[:, :-1]).logits.flatten(0, 1), windows[:, 1:].flatten()

    # Evaluation mode only turns dropout off.
    model.eval()
    logits = batch(0)[0].flatten().tolist()
    named = {name.removeprefix(model.base_model_prefix + "."): each for name, each in model.named_parameters()}
    trained = [named[each["name"]] for each in request["trained"]]
    to_muon = [each for each in request["trained"] if each["group"] == "matrix" and request["optimizer"] == "muon"]
    others = [named[each["name"]] for each in request["trained"] if each not in to_muon]
    groups = [
        {"params": [each for each in others if each.ndim == 2], "weight_decay": update["weightDecay"]},
        {"params": [each for each in others if each.ndim == 1], "weight_decay": 0},
    ]
    updates = [torch.optim.AdamW(groups, update["learningRate"], betas=(0.9, update["beta2"])).step]
    if to_muon:
        updates.append(muon([(named[each["name"]], each["parts"]) for each in to_muon], update))
    losses = []
    for step in range(request["steps"]):
        loss = torch.nn.functional.cross_entropy(*batch(step))
        model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        for apply in updates:
            apply()
        losses.append(loss.item())
    astray = [str(name) for kind in ("missing_keys", "unexpected_keys", "mismatched_keys") for name in loading[kind]]
    return {"astray": astray, "ids": ids, "logits": logits, "losses": losses}


print(json.dumps({"make": make, "check": check}[request["work"]]()))
