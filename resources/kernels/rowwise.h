// The layers that treat each token alone, each in one trip through memory. core/nn/layers.ts has the same
// arithmetic in primitives, and the tests hold the two together.
#pragma once
#include <cmath>
#include "simd.h"
#include "team.h"

template <class Body>
void eachRow(int threads, long rows, long width, Body body) {
  parallel(threads, rows, width, [&](long first, long end) {
    for (long row = first; row < end; row++) body(row);
  });
}

// `moments` gets each row's mean and inverse deviation. Without CENTERED it is RMSNorm, which takes the mean as 0.
template <bool CENTERED>
void layerNorm(int threads, long rows, long width, float epsilon, const float* input, const float* gain,
               float* output, float* moments) {
  eachRow(threads, rows, width, [=](long row) {
    const float* x = input + row * width;
    Vec total{}, squares{};
    if (CENTERED) eachVector(width, [&](auto i) { total += i.get(x); });
    const float mean = CENTERED ? sum(total) / width : 0;
    eachVector(width, [&](auto i) {
      const Vec centered = i.get(x, mean) - mean;
      squares += centered * centered;
    });
    const float inverse = 1 / std::sqrt(sum(squares) / width + epsilon);
    eachVector(width, [&](auto i) { i.set(output + row * width, (i.get(x) - mean) * inverse * i.get(gain)); });
    moments[2 * row] = mean, moments[2 * row + 1] = inverse;
  });
}

// `earlier` is the gradient that the input already has, or null.
template <bool CENTERED>
void layerNormBackward(int threads, long rows, long width, const float* input, const float* gain, const float* moments,
                       const float* dOutput, const float* earlier, float* dInput, float* dGain) {
  const long GROUP = 32, groups = divideUp(rows, GROUP);
  static thread_local Scratch scratch;
  float* const partials = scratch.reserve(groups * width);
  eachRow(threads, groups, GROUP * width, [=](long group) {
    float* const partial = partials + group * width;
    std::fill_n(partial, width, 0.0f);
    for (long row = group * GROUP; row < std::min(rows, (group + 1) * GROUP); row++) {
      const float *x = input + row * width, *dy = dOutput + row * width;
      const float mean = moments[2 * row], inverse = moments[2 * row + 1];
      Vec total{}, along{};
      eachVector(width, [&](auto i) {
        const Vec normal = (i.get(x) - mean) * inverse, dNormal = i.get(dy) * i.get(gain);
        total += dNormal, along += dNormal * normal;
        i.set(partial, i.get(partial) + i.get(dy) * normal);
      });
      const float shift = CENTERED ? sum(total) / width : 0, slope = sum(along) / width * inverse;
      eachVector(width, [&](auto i) {
        const Vec dx = (i.get(dy) * i.get(gain) - shift - (i.get(x) - mean) * slope) * inverse;
        i.set(dInput + row * width, earlier ? dx + i.get(earlier + row * width) : dx);
      });
    }
  });
  eachVector(width, [&](auto i) {
    Vec total{};
    for (long group = 0; group < groups; group++) total += i.get(partials + group * width);
    i.set(dGain, total);
  });
}

// `cos` and `sin` are [rows, pairs]. With a `direction` of -1, it turns back.
inline void rotate(int threads, long rows, long width, long pairs, float direction, const float* input,
                   const float* cos, const float* sin, float* output) {
  eachRow(threads, rows, width, [=](long row) {
    for (long at = row * width; at < (row + 1) * width; at += 2 * pairs)
      eachVector(pairs, [&](auto i) {
        const Vec a = i.get(input + at), b = i.get(input + at + pairs);
        const Vec along = i.get(cos + row * pairs), across = i.get(sin + row * pairs) * direction;
        i.set(output + at, a * along - b * across), i.set(output + at + pairs, b * along + a * across);
      });
  });
}

struct Activated {
  Vec value, slope;
};

// x Φ(x). The tail of Φ is formula 26.2.17 of Abramowitz and Stegun, good to 7.5e-8, and shares the slope's e^x.
INLINE Activated exactGelu(Vec x) {
  const Vec density = expNegative(x * x * -0.5f) * 0.39894228f;
  const Vec t = 1.0f / (absolute(x) * 0.2316419f + 1.0f);
  const Vec tail =
      ((((t * 1.330274429f - 1.821255978f) * t + 1.781477937f) * t - 0.356563782f) * t + 0.319381530f) * t * density;
  const Vec cdf = x < 0.0f ? tail : 1.0f - tail;
  return {x * cdf, x * density + cdf};
}

// x σ(ax + bx³)
INLINE Activated tanhGelu(Vec x) {
  const float a = 1.59576912f, b = 0.044715f * a;
  const Vec squared = x * x, small = expNegative(-absolute((squared * b + a) * x));
  const Vec upper = 1.0f / (small + 1.0f), lower = small * upper;
  const Vec gate = x < 0.0f ? lower : upper;
  return {x * gate, upper * lower * x * (squared * (3 * b) + a) + gate};
}

// x σ(x)
INLINE Activated silu(Vec x) {
  const Vec small = expNegative(-absolute(x)), upper = 1.0f / (small + 1.0f), lower = small * upper;
  const Vec gate = x < 0.0f ? lower : upper;
  return {x * gate, upper * lower * x + gate};
}

inline void swiGlu(int threads, long rows, long width, const float* gate, const float* up, float* output) {
  eachRow(threads, rows, width, [=](long row) {
    const long at = row * width;
    eachVector(width, [&](auto i) { i.set(output + at, silu(i.get(gate + at)).value * i.get(up + at)); });
  });
}

inline void swiGluBackward(int threads, long rows, long width, const float* gate, const float* up, const float* dOutput,
                           float* dGate, float* dUp) {
  eachRow(threads, rows, width, [=](long row) {
    const long at = row * width;
    eachVector(width, [&](auto i) {
      const Activated opened = silu(i.get(gate + at));
      const Vec dy = i.get(dOutput + at);
      i.set(dGate + at, dy * i.get(up + at) * opened.slope), i.set(dUp + at, dy * opened.value);
    });
  });
}

// Replaces `values` by the slopes at them.
template <Activated (*activate)(Vec)>
void gelu(int threads, long rows, long width, float* values, float* output) {
  eachRow(threads, rows, width, [=](long row) {
    float *x = values + row * width, *y = output + row * width;
    eachVector(width, [&](auto i) {
      const Activated result = activate(i.get(x));
      i.set(y, result.value), i.set(x, result.slope);
    });
  });
}

// Replaces each row of `logits` by the gradient of `weight` times its loss. A negative target has no loss.
inline void crossEntropy(int threads, long rows, long width, float* logits, const int32_t* targets, float weight,
                         float* losses) {
  eachRow(threads, rows, width, [=](long row) {
    float* const x = logits + row * width;
    if (targets[row] < 0) return std::fill_n(x, width, 0.0f), void(losses[row] = 0);
    Vec most = splat(-INFINITY), total{};
    eachVector(width, [&](auto i) { most = larger(most, i.get(x, -INFINITY)); });
    const float top = largest(most), wanted = x[targets[row]] - top;
    eachVector(width, [&](auto i) {
      const Vec odds = expNegative(i.get(x, -INFINITY) - top);
      i.set(x, odds);
      total += odds;
    });
    const float share = weight / sum(total);
    eachVector(width, [&](auto i) { i.set(x, i.get(x) * share); });
    x[targets[row]] -= weight;
    losses[row] = std::log(sum(total)) - wanted;
  });
}

inline void scatterAdd(long rows, long width, const float* values, const int32_t* ids, float* table) {
  for (long row = 0; row < rows; row++) {
    float* const to = table + ids[row] * width;
    eachVector(width, [&](auto i) { i.set(to, i.get(to) + i.get(values + row * width)); });
  }
}
