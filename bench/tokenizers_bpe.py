"""Times Hugging Face's tokenizers at learning a byte-level BPE and encoding its text. Prints one JSON value.

Usage: tokenizers_bpe.py TEXT_FILE VOCABULARY
"""

import json
import sys
import time

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

file, vocabulary = sys.argv[1], int(sys.argv[2])
tokenizer = Tokenizer(models.BPE())
tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
alphabet = pre_tokenizers.ByteLevel.alphabet()

began = time.perf_counter()
tokenizer.train([file], trainers.BpeTrainer(vocab_size=vocabulary, initial_alphabet=alphabet, show_progress=False))
learned = time.perf_counter()
with open(file, encoding="utf-8") as text:
    # In parts, so that it can use every core; and without offsets, which Anneal does not work out either.
    parts = ["".join(lines) for lines in iter(lambda: text.readlines(10_000), [])]
tokens = sum(len(encoding.ids) for encoding in tokenizer.encode_batch_fast(parts))

print(json.dumps({"learning": learned - began, "encoding": time.perf_counter() - learned, "tokens": tokens}))
