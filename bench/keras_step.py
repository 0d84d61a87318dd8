"""Times a training step of Anneal's default model, written in Keras. Prints one JSON value.

Usage: keras_step.py CONFIG_JSON BATCH_SIZE STEPS
"""

import json
import statistics
import sys
import time

import keras
import numpy as np
import tensorflow as tf
from keras import layers

config, batch_size, steps = json.loads(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
width, heads, context, rate = config["n_embd"], config["n_head"], config["block_size"], config["dropout"]


def dense(units, **options):
    return layers.Dense(units, use_bias=False, **options)


def norm():
    return layers.LayerNormalization(epsilon=1e-5, center=False)


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.norms = [norm(), norm()]
        self.attention = layers.MultiHeadAttention(heads, width // heads, dropout=rate, use_bias=False)
        self.mlp = keras.Sequential([dense(4 * width, activation="gelu"), dense(width)])
        self.dropout = layers.Dropout(rate)

    def call(self, x, training=False):
        normal = self.norms[0](x)
        x += self.dropout(self.attention(normal, normal, use_causal_mask=True, training=training), training=training)
        return x + self.dropout(self.mlp(self.norms[1](x)), training=training)


class Gpt(keras.Model):
    def __init__(self):
        super().__init__()
        self.tokens = layers.Embedding(config["vocab_size"], width)
        self.positions = layers.Embedding(context, width)
        self.dropout = layers.Dropout(rate)
        self.blocks = [Block() for _ in range(config["n_layer"])]
        self.norm = norm()

    def call(self, ids, training=False):
        x = self.dropout(self.tokens(ids) + self.positions(tf.range(context)), training=training)
        for block in self.blocks:
            x = block(x, training=training)
        return tf.matmul(self.norm(x), self.tokens.embeddings, transpose_b=True)


model = Gpt()
model(np.zeros((1, context), np.int32))
optimizer = keras.optimizers.AdamW(3e-4, beta_2=0.95, weight_decay=0.1, global_clipnorm=1.0)


@tf.function
def step(windows):
    with tf.GradientTape() as tape:
        logits = model(windows[:, :-1], training=True)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(windows[:, 1:], logits))
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return loss


random = np.random.default_rng(0)
times = []
for _ in range(steps):
    began = time.perf_counter()
    float(step(random.integers(config["vocab_size"], size=(batch_size, context + 1), dtype=np.int32)))
    times.append(1000 * (time.perf_counter() - began))

print(json.dumps({"step_ms": statistics.median(times), "params": model.count_params(), "keras": keras.__version__}))
