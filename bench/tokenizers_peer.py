"""What transformers makes of a model's folder, for bench/verify/tokenizers.ts. Its argument is a request in JSON."""

import json
import sys

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

with open(sys.argv[1], encoding="utf-8") as source:
    request = json.load(source)
text, messages = request["text"], request["messages"]


def read(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    chat = tokenizer.chat_template and tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)
    prompt = (chat or tokenizer(messages[-1]["content"]))["input_ids"]
    return tokenizer, {"prompt": prompt, "end": tokenizer.eos_token_id}


tokenizer, given = read(request["folder"])
rewritten, saved = read(request["saved"])
# transformers replaces some steps of a tokenizer.json by those of the class that its configuration names.
given["ids"] = Tokenizer.from_file(request["folder"] + "/tokenizer.json").encode(text, add_special_tokens=False).ids
saved["ids"] = rewritten(text, add_special_tokens=False)["input_ids"]

model = AutoModelForCausalLM.from_pretrained(request["folder"], dtype=torch.float32)
greedy = {"do_sample": False, "repetition_penalty": 1.0, "max_new_tokens": request["maxTokens"]}
tokens = model.generate(torch.tensor([given["prompt"]]), **greedy)[0, len(given["prompt"]) :]
print(json.dumps({"given": given, "saved": saved, "greedy": tokenizer.decode(tokens, skip_special_tokens=True)}))
