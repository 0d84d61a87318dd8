"""The transformers side of `npm run verify`. Usage: transformers_peer.py REQUEST_FILE. Prints one JSON value.

The work "make" saves a GPT-2 with random weights, in the form that the request describes. "check" loads a folder, and
gives its token ids, its logits and the losses of some AdamW steps.
"""

import json
import os
import sys

import torch
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

with open(sys.argv[1], encoding="utf-8") as source:
    request = json.load(source)
folder = request["folder"]


def make():
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([request["text"]], 400, special_tokens=["<|endoftext|>"], show_progress=False)
    size = {"n_positions": 48, "n_embd": 48, "n_layer": 2, "n_head": 3, "bos_token_id": 0, "eos_token_id": 0}
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=tokenizer.get_vocab_size(), **size, **request.get("config", {})))
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    if request.get("offset"):  # All logits of a trained GPT-2 share a large offset, which the softmax removes.
        model.transformer.ln_f.bias.data += 2
        model.lm_head.weight.data -= 1
    model.to(getattr(torch, request.get("dtype", "float32")))
    model.save_pretrained(folder, max_shard_size=request.get("shards", "1GB"))
    if request.get("bare"):
        file = os.path.join(folder, "model.safetensors")
        bare = {name.removeprefix("transformer."): tensor.clone() for name, tensor in load_file(file).items()}
        save_file(bare, file, {"format": "pt"})
    if request.get("merges"):
        tokenizer.save_model(folder)
    else:
        tokenizer.save(os.path.join(folder, "tokenizer.json"))
    return {}


def check():
    model, loading = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    ids = AutoTokenizer.from_pretrained(folder)(request["text"], verbose=False)["input_ids"]
    sequences, length, update = request["sequences"], request["length"], request["update"]
    stream = torch.tensor(ids)

    def batch(step):
        windows = stream.unfold(0, length + 1, length)[step : step + sequences]
        return model(windows[:, :-1]).logits.flatten(0, 1), windows[:, 1:].flatten()

    # Evaluation mode only turns dropout off. The zero biases of a model that has none stay out of training.
    model.eval()
    logits = batch(0)[0].flatten().tolist()
    trained = [each for name, each in model.named_parameters() if request["bias"] or not name.endswith(".bias")]
    groups = [
        {"params": [each for each in trained if each.ndim == 2], "weight_decay": update["weightDecay"]},
        {"params": [each for each in trained if each.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, update["learningRate"], betas=(0.9, update["beta2"]))
    losses = []
    for step in range(request["steps"]):
        loss = torch.nn.functional.cross_entropy(*batch(step))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        losses.append(loss.item())
    astray = [str(name) for kind in ("missing_keys", "unexpected_keys", "mismatched_keys") for name in loading[kind]]
    return {"astray": astray, "ids": ids, "logits": logits, "losses": losses}


print(json.dumps({"make": make, "check": check}[request["work"]]()))
