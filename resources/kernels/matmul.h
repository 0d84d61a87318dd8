// Matrix products, blocked as Goto and van de Geijn (2008) describe: a tile of the result stays in registers, a few
// rows of A in the first cache, and a packed block of B in the second.
#pragma once
#include <array>
#include <utility>
#include "simd.h"
#include "team.h"

#if WIDTH == 16 || defined(__aarch64__)
constexpr int TILE_VECTORS = 4;  // There are 32 registers.
#else
constexpr int TILE_VECTORS = 2;
#endif
constexpr long TILE_ROWS = 6;
constexpr long PANEL = TILE_VECTORS * WIDTH;

// A view of a matrix. One of the two strides is 1.
struct Matrix {
  const float* data;
  long rowStride, columnStride;
  Matrix from(long row, long column) const {
    return {data + row * rowStride + column * columnStride, rowStride, columnStride};
  }
  Matrix transposed() const { return {data, columnStride, rowStride}; }
};

// A matrix cut into panels of PANEL columns, each contiguous. The last is padded with zeros.
struct Packed {
  const float* data;
  long panelStride;
  Packed fromRow(long row) const { return {data + row * PANEL, panelStride}; }
};

INLINE long packedSize(long rows, long columns) { return rows * roundUp(columns, PANEL); }

typedef float Quad __attribute__((vector_size(16)));
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int32_t QuadOrder __attribute__((vector_size(16)));
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, QuadOrder{__VA_ARGS__})
#endif

INLINE void transposeQuads(const float* from, long stride, float* to, long toStride = PANEL) {
  Quad a, b, c, d;
  std::memcpy(&a, from, 16), std::memcpy(&b, from + stride, 16);
  std::memcpy(&c, from + 2 * stride, 16), std::memcpy(&d, from + 3 * stride, 16);
  Quad abLow = SHUFFLE(a, b, 0, 4, 1, 5), abHigh = SHUFFLE(a, b, 2, 6, 3, 7);
  Quad cdLow = SHUFFLE(c, d, 0, 4, 1, 5), cdHigh = SHUFFLE(c, d, 2, 6, 3, 7);
  a = SHUFFLE(abLow, cdLow, 0, 1, 4, 5), b = SHUFFLE(abLow, cdLow, 2, 3, 6, 7);
  c = SHUFFLE(abHigh, cdHigh, 0, 1, 4, 5), d = SHUFFLE(abHigh, cdHigh, 2, 3, 6, 7);
  std::memcpy(to, &a, 16), std::memcpy(to + toStride, &b, 16);
  std::memcpy(to + 2 * toStride, &c, 16), std::memcpy(to + 3 * toStride, &d, 16);
}

inline Packed pack(Matrix b, long rows, long columns, float* to) {
  const long whole = columns / PANEL * PANEL;
  const long quickRows = rows / 4 * 4;
  if (b.columnStride == 1) {
    for (long row = 0; row < quickRows; row += 4)
      for (long column = 0; column < whole; column += PANEL)
        for (long r = row; r < row + 4; r++)
          for (long v = 0; v < PANEL; v += WIDTH)
            store(to + column * rows + r * PANEL + v, load(b.from(r, column).data + v));
  } else {
    for (long column = 0; column < whole; column += PANEL)
      for (long row = 0; row < quickRows; row += 4)
        for (long c = 0; c < PANEL; c += 4)
          transposeQuads(b.from(row, column + c).data, b.columnStride, to + column * rows + row * PANEL + c);
  }
  for (long column = 0; column < columns; column += PANEL)
    for (long row = column < whole ? quickRows : 0; row < rows; row++)
      for (long c = 0; c < PANEL; c++)
        to[column * rows + row * PANEL + c] = column + c < columns ? *b.from(row, column + c).data : 0;
  return {to, rows * PANEL};
}

// Where a product goes: over what is there, or added to it.
struct Result {
  float* data;
  long rowStride;
  bool add;
  Result from(long row, long column) const { return {data + row * rowStride + column, rowStride, add}; }
};

template <int ROWS, int VECTORS>
void tile(long depth, const float* a, long rowStride, long step, const float* b, const Result& c) {
  Vec sums[ROWS][VECTORS];
#pragma GCC unroll 6
  for (int row = 0; row < ROWS; row++) {
#pragma GCC unroll 4
    for (int v = 0; v < VECTORS; v++) sums[row][v] = Vec{};
    __builtin_prefetch(c.data + row * c.rowStride, 1);
  }
#pragma GCC unroll 2
  for (const float* end = b + depth * PANEL; b != end; a += step, b += PANEL) {
#pragma GCC unroll 6
    for (int row = 0; row < ROWS; row++) {
#pragma GCC unroll 4
      for (int v = 0; v < VECTORS; v++) sums[row][v] += a[row * rowStride] * load(b + v * WIDTH);
    }
  }
  const Result to = c;
#pragma GCC unroll 6
  for (int row = 0; row < ROWS; row++) {
#pragma GCC unroll 4
    for (int v = 0; v < VECTORS; v++) {
      float* at = to.data + row * to.rowStride + v * WIDTH;
      store(at, to.add ? sums[row][v] + load(at) : sums[row][v]);
    }
  }
}

template <size_t... I>
constexpr auto tilesOfEverySize(std::index_sequence<I...>) {
  return std::array{&tile<I / TILE_VECTORS + 1, I % TILE_VECTORS + 1>...};
}
constexpr auto TILES = tilesOfEverySize(std::make_index_sequence<TILE_ROWS * TILE_VECTORS>{});

// Up to TILE_ROWS rows of a product.
inline void strip(long rows, long columns, long depth, Matrix a, Packed b, Result c) {
  for (long column = 0; column < columns; column += PANEL, b.data += b.panelStride) {
    const long width = std::min(PANEL, columns - column);
    const auto multiply = TILES[(rows - 1) * TILE_VECTORS + divideUp(width, WIDTH) - 1];
    if (width % WIDTH == 0) {
      multiply(depth, a.data, a.rowStride, a.columnStride, b.data, c.from(0, column));
      continue;
    }
    float padded[TILE_ROWS * PANEL];
    multiply(depth, a.data, a.rowStride, a.columnStride, b.data, {padded, PANEL, false});
    for (long row = 0; row < rows; row++) {
      float* to = c.from(row, column).data;
      for (long i = 0; i < width; i++) to[i] = c.add ? padded[row * PANEL + i] + to[i] : padded[row * PANEL + i];
    }
  }
}

// A transposed A has a strip's values far apart, where they would evict each other from the cache.
inline void packStrips(Matrix a, long rows, long depth, float* to) {
  for (long first = 0; first < depth; first += 8)
    for (long row = 0; row < rows; row += TILE_ROWS)
      for (long k = first; k < std::min(depth, first + 8); k++) {
        float* into = to + row * depth + k * TILE_ROWS;
        if (row + TILE_ROWS <= rows) std::memcpy(into, a.from(row, k).data, 4 * TILE_ROWS);
        else std::memcpy(into, a.from(row, k).data, 4 * (rows - row));
      }
}

constexpr long BLOCK_DEPTH = 256;
constexpr long BLOCK_FLOATS = 48 * 1024;
constexpr long BLOCK_ROWS = 1536;

inline long evenPart(long count, long most, long multiple) {
  return roundUp(divideUp(count, divideUp(count, most)), multiple);
}

// With `lowerHalf`, most of what lies above the diagonal is left out.
inline void blockedProduct(long rows, long columns, long depth, Matrix a, Matrix b, Result c, bool lowerHalf = false) {
  static thread_local Scratch aScratch, bScratch;
  const long blockDepth = evenPart(depth, BLOCK_DEPTH, 4);
  const long blockColumns = evenPart(columns, BLOCK_FLOATS / blockDepth, PANEL);
  const long blockRows = evenPart(rows, BLOCK_ROWS, TILE_ROWS);
  float* const panels = bScratch.reserve(packedSize(blockDepth, blockColumns));
  float* const strips = a.columnStride == 1 ? nullptr : aScratch.reserve(blockRows * blockDepth);
  for (long top = 0; top < rows; top += blockRows) {
    const long height = std::min(blockRows, rows - top);
    for (long k = 0; k < depth; k += blockDepth) {
      const long deep = std::min(blockDepth, depth - k);
      const Result to{c.from(top, 0).data, c.rowStride, c.add || k > 0};
      if (strips) packStrips(a.from(top, k), height, deep, strips);
      for (long left = 0; left < columns; left += blockColumns) {
        const long width = std::min(blockColumns, columns - left);
        const Packed block = pack(b.from(k, left), deep, width, panels);
        for (long row = 0; row < height; row += TILE_ROWS) {
          const Matrix part = strips ? Matrix{strips + row * deep, 1, TILE_ROWS} : a.from(top + row, k);
          const long wanted = lowerHalf ? std::min(width, roundUp(top + row + TILE_ROWS, WIDTH) - left) : width;
          strip(std::min(TILE_ROWS, height - row), wanted, deep, part, block, to.from(row, left));
        }
      }
    }
  }
}

// Sampling multiplies one row by every weight. Packing would read the weights twice.
inline void rowProduct(long columns, long depth, const float* a, Matrix b, Result c) {
  if (!c.add) std::fill_n(c.data, columns, 0.0f);
  if (b.columnStride != 1) {
    for (long column = 0; column < columns; column++) c.data[column] += dot(a, b.from(0, column).data, depth);
    return;
  }
  for (long k = 0; k < depth; k++) {
    const float factor = a[k], *row = b.from(k, 0).data;
    eachVector(columns, [&](auto i) { i.set(c.data, i.get(c.data) + factor * i.get(row)); });
  }
}

inline void matmul(int threads, long rows, long columns, long depth, Matrix a, Matrix b, Result c) {
  const double cyclesEach = depth / (2.0 * WIDTH);
  if (rows > columns) {
    return parallel(threads, divideUp(rows, TILE_ROWS), TILE_ROWS * columns * cyclesEach, [&](long first, long end) {
      const long top = first * TILE_ROWS;
      blockedProduct(std::min(rows, end * TILE_ROWS) - top, columns, depth, a.from(top, 0), b, c.from(top, 0));
    });
  }
  // A short product is bound by reading B.
  parallel(threads, divideUp(columns, PANEL), (rows + 8) * PANEL * cyclesEach, [&](long first, long end) {
    const long left = first * PANEL, width = std::min(columns, end * PANEL) - left;
    if (rows == 1) rowProduct(width, depth, a.data, b.from(0, left), c.from(0, left));
    else blockedProduct(rows, width, depth, a, b.from(0, left), c.from(0, left));
  });
}
