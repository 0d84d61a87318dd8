"""Prints the best rate, in GFLOP/s, at which NumPy's BLAS multiplies large fp32 matrices on all cores."""

import timeit

import numpy as np

SIDE = 2048
matrix = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
print(2 * SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10)) / 1e9)
