// Muon's Newton-Schulz iteration, which core/optim/muon.ts has in primitives: X ← p(XXᵀ) X, with p(A) = a + bA + cA².
// Here only A = XXᵀ is iterated, as A ← p(A) A p(A), and X is multiplied once by the product of all the p(A). These
// are small, commute and are symmetric, so half of each product is computed. In all, that is half of the arithmetic.
#pragma once
#include <cmath>
#include "matmul.h"

struct NewtonSchulz {
  long iterations;
  float normGuard, a, b, c;
};

// For factors whose product is known to be symmetric. Its rows are `stride` apart, and padded to whole quads.
inline void symmetricProduct(long side, long depth, Matrix left, Matrix right, float* product, long stride) {
  blockedProduct(side, side, depth, left, right, {product, stride, false}, true);
  for (long row = 0; row < side; row += 4) {
    for (long column = 0; column < row; column += 4)
      transposeQuads(product + row * stride + column, stride, product + column * stride + row, stride);
    for (long i = row + 1; i < row + 4; i++)
      for (long j = row; j < i; j++) product[j * stride + i] = product[i * stride + j];
  }
}

// Adds `factor` times the orthogonalized `x` to `sum`.
inline void addOrthogonalized(const NewtonSchulz by, long rows, long columns, Matrix x, float factor, Result sum) {
  // A stride that is a power of two would crowd the cache.
  const long side = std::min(rows, columns), stride = roundUp(side, 32) + 16, size = roundUp(side, 4) * stride;
  static thread_local Scratch scratch;
  float *gram = scratch.reserve(4 * size), *step = gram + size, *total = step + size, *spare = total + size;
  const auto view = [=](const float* square) { return Matrix{square, stride, 1}; };
  const auto multiply = [=](const float* left, const float* right, float* product) {
    symmetricProduct(side, side, view(left), view(right), product, stride);
  };
  const auto scale = [=](float* square, float by) {
    eachVector(size, [&](auto i) { i.set(square, i.get(square) * by); });
  };

  const Matrix wide = rows <= columns ? x : x.transposed();
  symmetricProduct(side, std::max(rows, columns), wide, wide.transposed(), gram, stride);
  double squares = 0;
  for (long i = 0; i < side; i++) squares += gram[i * stride + i];
  const float inverseNorm = 1 / (std::sqrt(squares) + by.normGuard);
  scale(gram, inverseNorm * inverseNorm);

  for (long iteration = 0; iteration < by.iterations; iteration++) {
    multiply(gram, gram, step);
    eachVector(size, [&](auto i) { i.set(step, i.get(step) * by.c + i.get(gram) * by.b); });
    for (long i = 0; i < side; i++) step[i * stride + i] += by.a;
    if (iteration + 1 < by.iterations) multiply(gram, step, spare), multiply(step, spare, gram);
    if (iteration == 0) std::swap(total, step);
    else multiply(step, total, spare), std::swap(total, spare);
  }
  scale(total, factor * inverseNorm);
  if (rows <= columns) blockedProduct(rows, columns, side, view(total), x, sum);
  else blockedProduct(rows, columns, side, x, view(total), sum);
}
