// The end of a step, for all parameters at once: sums the lanes' gradients, clips them and applies AdamW in place.
#pragma once
#include <cmath>
#include "simd.h"
#include "team.h"

struct Parameter {
  long size;
  bool decays;
  float *weight, *m, *v;
  std::vector<float*> gradients;  // One for each lane. The first becomes their sum.
};

// As core/optim/adamw.ts and core/engines/interface/step.ts define them.
struct Update {
  float keep, stepSize, epsilon, beta2, beta1, maxNorm, normGuard;
};

// Returns the gradient's norm before clipping.
inline float adamW(int threads, const std::vector<Parameter>& parameters, const Update update) {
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
  const float norm = std::sqrt(squares), clip = std::min(1.0f, update.maxNorm / (norm + update.normGuard));

  eachStretch([=](const Stretch& stretch) {
    const Parameter& of = *stretch.of;
    float *weight = of.weight + stretch.start, *m = of.m + stretch.start, *v = of.v + stretch.start;
    const float *gradient = of.gradients[0] + stretch.start, keep = of.decays ? update.keep : 1;
    const Update by = update;
    const float factor = clip;
    eachVector(stretch.count, [&](auto i) {
      const Vec clipped = i.get(gradient) * factor;
      const Vec first = i.get(m) + (clipped - i.get(m)) * (1 - by.beta1);
      const Vec second = i.get(v) + (clipped * clipped - i.get(v)) * (1 - by.beta2);
      i.set(m, first), i.set(v, second);
      i.set(weight, i.get(weight) * keep - first * by.stepSize / (squareRoot(second) + by.epsilon));
    });
  });
  return norm;
}
