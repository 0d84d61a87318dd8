// Causal attention and its gradient, a head at a time. It reads the heads where they lie in the tokens' rows, and
// computes only the half of the scores that the mask leaves.
#pragma once
#include <cmath>
#include "dropout.h"
#include "matmul.h"

// q, k and v, or their gradients.
using Qkv = std::array<Result, 3>;

struct Attention {
  long sequences, length, heads, keyValueHeads, headWidth;
  float scale;
  const Dropout* dropout;  // Null for none.

  long width() const { return heads * headWidth; }

  // The weights that the backward pass needs are kept as a triangle for each head, its rows padded to whole
  // vectors. A weight that was dropped is stored negated.
  static long rowStart(long row) {
    const long band = row / WIDTH;
    return WIDTH * (band + 1) * (band * WIDTH / 2 + row % WIDTH);
  }
  long savedSize() const { return sequences * heads * rowStart(length); }

  // Of a scratch row: room for zeros past the diagonal, and not a power of two, which would crowd the cache.
  long scoreStride() const { return roundUp(length + TILE_ROWS, 2 * WIDTH) + WIDTH; }

  // Where a head starts, in q and the output and in k and v. `member` counts the heads that share those k and v.
  struct Head {
    long item, member, row, column, keyColumn;
    Result of(const Qkv& all, int part) const { return all[part].from(row, part == 0 ? column : keyColumn); }
    Matrix read(const Qkv& all, int part) const { return {of(all, part).data, all[part].rowStride, 1}; }
  };

  // A group stays on one thread, since its heads add to the same gradients.
  template <class Body>
  void eachHead(int threads, Body body) const {
    const long group = heads / keyValueHeads;
    const double cost = group * length * length * (1 + headWidth / 8.0);
    parallel(threads, sequences * keyValueHeads, cost, [&](long first, long end) {
      for (long item = first * group; item < end * group; item++) {
        const long head = item % heads;
        body(Head{item, head % group, item / heads * length, head * headWidth, head / group * headWidth});
      }
    });
  }

  // Turns the scores of token `row` into its weights, followed by zeros.
  INLINE void softmax(long item, long row, float* scores, float* saved) const {
    const long padded = roundUp(row + 1, WIDTH);
    Vec columns;
    for (int lane = 0; lane < WIDTH; lane++) columns[lane] = lane;
    Vec most = columns <= float(row % WIDTH) ? load(scores + padded - WIDTH) : splat(-INFINITY);
    store(scores + padded - WIDTH, most);
    for (long i = 0; i < padded - WIDTH; i += WIDTH) most = larger(most, load(scores + i));
    const float top = largest(most), factor = scale;
    Vec total{};
    for (long i = 0; i < padded; i += WIDTH) {
      const Vec weights = expNegative((load(scores + i) - top) * factor);
      store(scores + i, weights);
      total += weights;
    }
    const float share = 1 / sum(total);
    const float* kept =
        dropout ? dropout->factors(item / heads, (item % heads * length + row) * length, row + 1) : nullptr;
    for (long i = 0; i < padded; i += WIDTH) {
      const Vec weights = load(scores + i) * share, factors = kept ? load(kept + i) : splat(1);
      store(scores + i, weights * factors);
      if (saved) store(saved + i, factors > 0.0f ? weights : -weights);
    }
    clearBeyond(scores + padded);
  }

  // A tile that straddles the diagonal reads this far past a row's last weight.
  static INLINE void clearBeyond(float* end) {
    for (long i = 0; i < TILE_ROWS - 1; i += WIDTH) store(end + i, Vec{});
  }

  // `saved` may be null.
  void forward(int threads, const Qkv& qkv, float* output, float* saved) const {
    eachHead(threads, [&](Head head) {
      static thread_local Scratch keyScratch, valueScratch, scoreScratch;
      const long item = head.item, inOutput = head.row * width() + head.column;
      const Matrix q = head.read(qkv, 0), k = head.read(qkv, 1), v = head.read(qkv, 2);
      const Packed keys = pack(k.transposed(), headWidth, length, keyScratch.reserve(packedSize(headWidth, length)));
      const Packed values = pack(v, length, headWidth, valueScratch.reserve(packedSize(length, headWidth)));
      const long stride = scoreStride();
      float* const scores = scoreScratch.reserve(TILE_ROWS * stride);
      for (long top = 0; top < length; top += TILE_ROWS) {
        const long end = std::min(length, top + TILE_ROWS);
        strip(end - top, roundUp(end, WIDTH), headWidth, q.from(top, 0), keys, {scores, stride, false});
        for (long row = top; row < end; row++)
          softmax(item, row, scores + (row - top) * stride,
                  saved ? saved + item * rowStart(length) + rowStart(row) : nullptr);
        strip(end - top, headWidth, end, {scores, stride, 1}, values,
              Result{output + inOutput, width(), false}.from(top, 0));
      }
    });
  }

  // From the gradient of token `row`'s kept weights to that of its scores, in place. Also restores those weights.
  INLINE void softmaxBackward(long row, const float* saved, float rowSum, float* grads, float* kept) const {
    const long padded = roundUp(row + 1, WIDTH);
    const float keptScale = dropout ? dropout->scale : 1, factor = scale;
    for (long i = 0; i < padded; i += WIDTH) {
      const Vec stored = load(saved + i), survivors = larger(stored, Vec{}) * keptScale;
      store(kept + i, survivors);
      store(grads + i, (survivors * load(grads + i) - absolute(stored) * rowSum) * factor);
    }
    clearBeyond(kept + padded), clearBeyond(grads + padded);
  }

  void backward(int threads, const Qkv& qkv, const float* output, const float* saved, const float* dOutput,
                const Qkv& dQkv) const {
    eachHead(threads, [&](Head head) {
      // Queries go a band at a time, so that the scratch stays in the cache however long the context is.
      const long BAND = 22 * TILE_ROWS, stride = scoreStride(), size = packedSize(length, headWidth);
      static thread_local Scratch packScratch, valueScratch, scoreScratch;
      const long item = head.item, inOutput = head.row * width() + head.column;
      const Matrix q = head.read(qkv, 0), k = head.read(qkv, 1), v = head.read(qkv, 2);
      const Matrix mixed{output + inOutput, width(), 1}, dMixed{dOutput + inOutput, width(), 1};
      const Result dQ = head.of(dQkv, 0), dK = head.of(dQkv, 1), dV = head.of(dQkv, 2);
      float* const panels = packScratch.reserve(3 * size);
      const Packed queries = pack(q, length, headWidth, panels), keys = pack(k, length, headWidth, panels + size);
      const Packed incoming = pack(dMixed, length, headWidth, panels + 2 * size);
      const Packed values =
          pack(v.transposed(), headWidth, length, valueScratch.reserve(packedSize(headWidth, length)));
      float* const dScores = scoreScratch.reserve(2 * BAND * stride);
      float* const kept = dScores + BAND * stride;

      for (long band = 0; band < length; band += BAND) {
        const long bandEnd = std::min(length, band + BAND);
        for (long top = band; top < bandEnd; top += TILE_ROWS) {
          const long end = std::min(bandEnd, top + TILE_ROWS);
          float* const grads = dScores + (top - band) * stride;
          strip(end - top, roundUp(end, WIDTH), headWidth, dMixed.from(top, 0), values, {grads, stride, false});
          for (long row = top; row < end; row++) {
            // Softmax needs Σ dWeights × weights, which equals this far smaller sum.
            const float rowSum = dot(dMixed.from(row, 0).data, mixed.from(row, 0).data, headWidth);
            softmaxBackward(row, saved + item * rowStart(length) + rowStart(row), rowSum,
                            dScores + (row - band) * stride, kept + (row - band) * stride);
          }
          strip(end - top, headWidth, end, {grads, stride, 1}, keys, dQ.from(top, 0));
        }
        for (long key = 0; key < bandEnd; key += TILE_ROWS) {
          const long count = std::min(TILE_ROWS, bandEnd - key), query = std::max(key, band);
          const long corner = (query - band) * stride + key;
          const bool add = key < band || head.member > 0;
          const auto at = [&](Result grad) { return Result{grad.from(key, 0).data, grad.rowStride, add}; };
          strip(count, headWidth, bandEnd - query, {dScores + corner, 1, stride}, queries.fromRow(query), at(dK));
          strip(count, headWidth, bandEnd - query, {kept + corner, 1, stride}, incoming.fromRow(query), at(dV));
        }
      }
    });
  }
};
