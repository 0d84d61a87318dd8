// Vectors of floats, in the vector extension that GCC and Clang share. One source serves every instruction set.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#if defined(WIDTH)  // Given by a test, to run another machine's vector width here.
#elif defined(__AVX512F__)
#define WIDTH 16
#elif defined(__AVX2__)
#define WIDTH 8
#else
#define WIDTH 4
#endif

#define INLINE inline __attribute__((always_inline))

typedef float Vec __attribute__((vector_size(4 * WIDTH)));
typedef uint32_t Bits __attribute__((vector_size(4 * WIDTH)));

INLINE long divideUp(long count, long size) { return (count + size - 1) / size; }
INLINE long roundUp(long count, long size) { return divideUp(count, size) * size; }

INLINE Vec splat(float value) { return value - Vec{}; }
INLINE Vec larger(Vec a, Vec b) { return a > b ? a : b; }
INLINE Vec absolute(Vec x) { return (Vec)((Bits)x & 0x7fffffff); }

INLINE Vec load(const float* from) {
  Vec x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

INLINE void store(float* to, Vec x) { std::memcpy(to, &x, sizeof x); }

INLINE Vec squareRoot(Vec x) {
  float lanes[WIDTH];
  store(lanes, x);
  for (int i = 0; i < WIDTH; i++) lanes[i] = __builtin_sqrtf(lanes[i]);
  return load(lanes);
}

template <class Combine>
INLINE float reduce(Vec x, Combine combine) {
  float lanes[WIDTH];
  store(lanes, x);
#pragma GCC unroll 4
  for (int half = WIDTH / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++) lanes[i] = combine(lanes[i], lanes[i + half]);
  return lanes[0];
}

INLINE float sum(Vec x) { return reduce(x, [](float a, float b) { return a + b; }); }
INLINE float largest(Vec x) { return reduce(x, [](float a, float b) { return a > b ? a : b; }); }

// e^x for x ≤ 0, to about one unit in the last place, and exactly 0 from where it would be denormal. NaN stays NaN.
INLINE Vec expNegative(Vec x) {
  const float rounder = 12582912.0f;  // 1.5 × 2^23: adding it leaves the nearest integer in the low bits.
  Vec shifted = x * 1.44269504f + rounder;
  Vec n = shifted - rounder;
  Vec r = x - n * 0.693359375f + n * 2.12194440e-4f;  // x − n ln 2, with ln 2 in two parts
  Vec series = ((((r * (1.0f / 5040) + 1.0f / 720) * r + 1.0f / 120) * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f;
  Vec power = (Vec)(((Bits)shifted + 127) << 23);
  return x < -87.0f ? Vec{} : ((series * r + 1.0f) * r + 1.0f) * power;
}

// A place in an array, with a whole vector after it.
struct Whole {
  long at;
  INLINE Vec get(const float* array, float = 0) const { return load(array + at); }
  INLINE void set(float* array, Vec x) const { store(array + at, x); }
};

// The last, short vector of an array. It reads as if padded with `padding`.
struct Tail {
  long at, count;
  INLINE Vec get(const float* array, float padding = 0) const {
    Vec x = splat(padding);
    std::memcpy(&x, array + at, 4 * count);
    return x;
  }
  INLINE void set(float* array, Vec x) const { std::memcpy(array + at, &x, 4 * count); }
};

// Calls `body` with each place in [0, count), a vector at a time.
template <class Body>
INLINE void eachVector(long count, Body body) {
  long at = 0;
  for (; at + WIDTH <= count; at += WIDTH) body(Whole{at});
  if (at < count) body(Tail{at, count - at});
}

INLINE float dot(const float* a, const float* b, long count) {
  Vec total{};
  eachVector(count, [&](auto i) { total += i.get(a) * i.get(b); });
  return sum(total);
}

// Working memory on a cache line's boundary. It only grows, so a thread's own is allocated once.
class Scratch {
  std::vector<float> memory;

 public:
  float* reserve(long count) {
    if (long(memory.size()) < count + 16) memory.resize(count + 16);
    return reinterpret_cast<float*>((reinterpret_cast<uintptr_t>(memory.data()) + 63) & ~uintptr_t{63});
  }
};
