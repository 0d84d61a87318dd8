// The end of a step, for all parameters at once: sums the lanes' gradients, clips them, and applies AdamW or Muon in
// place.
#pragma once
#include <cmath>
#include "muon.h"
#include "simd.h"
#include "team.h"

struct Parameter {
  long size;
  bool decays;
  float *weight, *m, *v;          // Under Muon, m is the momentum and v is null.
  std::vector<float*> gradients;  // One for each lane. The first becomes their sum.
  long rows = 0, parts = 0;       // Under Muon: it is that many matrices, side by side.
};

// As core/optim and core/engines/interface/step.ts define them.
struct Update {
  float keep, stepSize, epsilon, beta2, beta1, maxNorm, normGuard, gradientScale = 1;
  float rate = 0, momentum = 0;
  NewtonSchulz newtonSchulz{};
};

// Each matrix is one thread's work, and the largest go first.
inline void moveMatrices(int threads, const std::vector<Parameter>& parameters, const Update& update) {
  struct Part {
    const Parameter* of;
    long columns, start;
  };
  std::vector<Part> parts;
  for (const Parameter& each : parameters)
    for (long part = 0; part < each.parts; part++) {
      const long columns = each.size / each.rows / each.parts;
      parts.push_back({&each, columns, part * columns});
    }
  const auto cost = [](const Part& part) { return part.of->rows * part.columns * std::min(part.of->rows, part.columns); };
  std::sort(parts.begin(), parts.end(), [&](const Part& a, const Part& b) { return cost(a) > cost(b); });
  std::atomic<size_t> next{0};
  parallel(threads, parts.size(), parts.empty() ? 0 : cost(parts[0]), [&](long, long) {
    for (size_t index; (index = next++) < parts.size();) {
      const auto [of, columns, start] = parts[index];
      const long stride = columns * of->parts;
      addOrthogonalized(update.newtonSchulz, of->rows, columns, {of->gradients[0] + start, stride, 1},
                        -update.rate * std::sqrt(float(std::max(of->rows, columns))), {of->weight + start, stride, true});
    }
  });
}

// Returns the gradient's norm before clipping.
inline float clipAndUpdate(int threads, const std::vector<Parameter>& parameters, const Update update) {
  const long STRETCH = 4096;
  struct Stretch {
    const Parameter* of;
    long start, count;
    float squares;
  };
  std::vector<Stretch> stretches;
  for (const Parameter& parameter : parameters)
    for (long start = 0; start < parameter.size; start += STRETCH)
      stretches.push_back({&parameter, start, std::min(STRETCH, parameter.size - start), 0});
  const auto eachStretch = [&](auto body) {
    parallel(threads, stretches.size(), STRETCH, [&](long first, long end) {
      for (long index = first; index < end; index++) body(stretches[index]);
    });
  };

  eachStretch([](Stretch& stretch) {
    const auto& lanes = stretch.of->gradients;
    float* const total = lanes[0] + stretch.start;
    for (size_t lane = 1; lane < lanes.size(); lane++) {
      const float* more = lanes[lane] + stretch.start;
      eachVector(stretch.count, [&](auto i) { i.set(total, i.get(total) + i.get(more)); });
    }
    stretch.squares = dot(total, total, stretch.count);
  });
  double squares = 0;
  for (const Stretch& stretch : stretches) squares += stretch.squares;
  const float norm = float(std::sqrt(squares)) * update.gradientScale;
  const float clip = std::min(1.0f, update.maxNorm / (norm + update.normGuard)) * update.gradientScale;

  eachStretch([=](const Stretch& stretch) {
    const Parameter& of = *stretch.of;
    float *weight = of.weight + stretch.start, *m = of.m + stretch.start, *gradient = of.gradients[0] + stretch.start;
    const float keep = of.decays ? update.keep : 1;
    const Update by = update;
    const float factor = clip;
    if (!of.v) {
      // The gradient makes way for the momentum with Nesterov's look-ahead, which is then orthogonalized.
      return eachVector(stretch.count, [&](auto i) {
        const Vec clipped = i.get(gradient) * factor, momentum = i.get(m) + (clipped - i.get(m)) * (1 - by.momentum);
        i.set(m, momentum), i.set(gradient, clipped + (momentum - clipped) * by.momentum);
        i.set(weight, i.get(weight) * keep);
      });
    }
    float* const v = of.v + stretch.start;
    eachVector(stretch.count, [&](auto i) {
      const Vec clipped = i.get(gradient) * factor;
      const Vec first = i.get(m) + (clipped - i.get(m)) * (1 - by.beta1);
      const Vec second = i.get(v) + (clipped * clipped - i.get(v)) * (1 - by.beta2);
      i.set(m, first), i.set(v, second);
      i.set(weight, i.get(weight) * keep - first * by.stepSize / (squareRoot(second) + by.epsilon));
    });
  });
  moveMatrices(threads, parameters, update);
  return norm;
}
