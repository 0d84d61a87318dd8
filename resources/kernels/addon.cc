// A Node addon that gives TensorFlow the fused ops for the CPU. core/engines/tensorflow/fused-ops.ts puts them into
// graphs, and is the other half of each op's order of inputs and attributes.
//
// A run that an earlier version began is resumed by that version's code, which calls these ops. So an op is never
// removed, and keeps its arguments.
#include <node_api.h>
#include <optional>
#include "attention.h"
#include "rowwise.h"
#include "tensorflow.h"
#include "update.h"

namespace {

void requireIds(Tensor ids, long count, long limit, long least = 0) {
  const int32_t* first = ids.ints();
  const auto known = [=](int32_t id) { return id >= least && id < limit; };
  require(ids.size() == count && std::all_of(first, first + count, known), "A token is outside the vocabulary.");
}

// a, b, and perhaps a sum to add the product to. ints: whether a, and whether b, is transposed.
void matMulOp(Call& call) {
  const Tensor a = call.input(0), b = call.input(1);
  const bool flipA = call.ints[0], flipB = call.ints[1], add = call.inputs() > 2;
  const long rows = flipA ? a.columns() : a.rows(), depth = flipA ? a.rows() : a.columns();
  const long columns = flipB ? b.rows() : b.columns();
  require(b.size() == depth * columns && (!add || call.input(2).size() == rows * columns), "The shapes differ.");
  const Matrix left{a.floats(), a.columns(), 1}, right{b.floats(), b.columns(), 1};
  float* const product = add ? call.reuse(0, call.input(2)) : call.allocate(0, {rows, columns});
  matmul(call.threads, rows, columns, depth, flipA ? left.transposed() : left, flipB ? right.transposed() : right,
         {product, columns, add});
}

// rows, ids, and perhaps a table to add them to. ints: the table's rows.
void scatterAddOp(Call& call) {
  const Tensor rows = call.input(0), ids = call.input(1);
  const long count = call.ints[0], width = rows.columns();
  requireIds(ids, rows.rows(), count);
  float* const table = call.inputs() > 2 ? call.reuse(0, call.input(2)) : call.allocate(0, {count, width});
  if (call.inputs() == 2) std::fill_n(table, count * width, 0.0f);
  scatterAdd(rows.rows(), width, rows.floats(), ids.ints(), table);
}

// x, gain → y, moments. floats: epsilon. A row of x may be several times as wide as the gain.
template <bool CENTERED>
void layerNormOp(Call& call) {
  const Tensor x = call.input(0), gain = call.input(1);
  const long rows = x.size() / gain.size();
  layerNorm<CENTERED>(call.threads, rows, gain.size(), call.floats[0], x.floats(), gain.floats(),
                      call.allocate(0, {x.rows(), x.columns()}), call.allocate(1, {rows, 2}));
}

// x, gain, moments, dy, and perhaps x's gradient so far → dx, dGain
template <bool CENTERED>
void layerNormBackwardOp(Call& call) {
  const Tensor x = call.input(0), gain = call.input(1);
  layerNormBackward<CENTERED>(call.threads, x.size() / gain.size(), gain.size(), x.floats(), gain.floats(),
                              call.input(2).floats(), call.input(3).floats(),
                              call.inputs() > 4 ? call.input(4).floats() : nullptr,
                              call.allocate(0, {x.rows(), x.columns()}), call.allocate(1, {gain.size()}));
}

// x, cos, sin → y. floats: the direction.
void rotateOp(Call& call) {
  const Tensor x = call.input(0), cos = call.input(1);
  rotate(call.threads, x.rows(), x.columns(), cos.size() / x.rows(), call.floats[0], x.floats(), cos.floats(),
         call.input(2).floats(), call.allocate(0, {x.rows(), x.columns()}));
}

// gate, up → y
void swiGluOp(Call& call) {
  const Tensor gate = call.input(0);
  swiGlu(call.threads, gate.rows(), gate.columns(), gate.floats(), call.input(1).floats(),
         call.allocate(0, {gate.rows(), gate.columns()}));
}

// gate, up, dy → dGate, dUp
void swiGluBackwardOp(Call& call) {
  const Tensor gate = call.input(0);
  const long rows = gate.rows(), width = gate.columns();
  swiGluBackward(call.threads, rows, width, gate.floats(), call.input(1).floats(), call.input(2).floats(),
                 call.allocate(0, {rows, width}), call.allocate(1, {rows, width}));
}

// x → y, and the slopes in x's place. ints: whether it is the tanh form.
void geluOp(Call& call) {
  const Tensor x = call.input(0);
  (call.ints[0] ? gelu<tanhGelu> : gelu<exactGelu>)(call.threads, x.rows(), x.columns(), call.reuse(1, x),
                                                    call.allocate(0, {x.rows(), x.columns()}));
}

// logits, targets → losses, and their gradients in the logits' place. floats: each loss's weight.
void crossEntropyOp(Call& call) {
  const Tensor logits = call.input(0), targets = call.input(1);
  requireIds(targets, logits.rows(), logits.columns(), -1);
  crossEntropy(call.threads, logits.rows(), logits.columns(), call.reuse(1, logits), targets.ints(), call.floats[0],
               call.allocate(0, {logits.rows(), 1}));
}

// An op with dropout takes the noise as its last input, the mask's scale as its last float, and as its last ints
// the stream, the site, the blocks for each sequence and the threshold.
Dropout dropoutOf(Call& call) {
  const auto* noise = reinterpret_cast<const uint32_t*>(call.input(call.inputs() - 1).ints());
  const auto* layout = reinterpret_cast<const uint32_t*>(&call.ints.back() - 3);
  return {noise[0], noise[1], noise[2], layout[0], layout[1], layout[2], int16_t(call.ints.back()), call.floats.back()};
}

// x, and perhaps a residual → y. ints: sequences.
void dropoutOp(Call& call) {
  const Tensor x = call.input(0);
  const long sequences = call.ints[0];
  dropout(call.threads, dropoutOf(call), sequences, x.size() / sequences, x.floats(),
          call.inputs() > 2 ? call.input(1).floats() : nullptr, call.allocate(0, {x.rows(), x.columns()}));
}

// q, k and v come as PARTS tensors: three, or one that has them side by side. `data` gives the memory of each.
template <int PARTS, class Data>
Qkv qkvOf(Call& call, Data data) {
  const auto part = [&](int index) { return Result{data(index), call.input(index).columns(), false}; };
  const Result first = part(0);
  if (PARTS == 3) return {first, part(1), part(2)};
  return {first, first.from(0, first.rowStride / 3), first.from(0, first.rowStride / 3 * 2)};
}

// ints: sequences, heads. floats: the scale of the scores.
template <int PARTS>
Attention attentionOf(Call& call, std::optional<Dropout>& mask) {
  const Tensor q = call.input(0);
  const long sequences = call.ints[0], heads = call.ints[1], headWidth = q.columns() * PARTS / 3 / heads;
  const long keyValueHeads = PARTS == 3 ? call.input(1).columns() / headWidth : heads;
  if (call.ints.size() > 2) mask = dropoutOf(call);
  return {sequences, q.rows() / sequences, heads, keyValueHeads, headWidth, call.floats[0], mask ? &*mask : nullptr};
}

// qkv → output, and if a second is asked for, what the gradient needs
template <int PARTS>
void attentionOp(Call& call) {
  std::optional<Dropout> mask;
  const Attention attention = attentionOf<PARTS>(call, mask);
  attention.forward(call.threads, qkvOf<PARTS>(call, [&](int index) { return call.input(index).floats(); }),
                    call.allocate(0, {call.input(0).rows(), attention.width()}),
                    call.outputs() > 1 ? call.allocate(1, {attention.savedSize()}) : nullptr);
}

// qkv, output, saved, dOutput → dQkv
template <int PARTS>
void attentionBackwardOp(Call& call) {
  std::optional<Dropout> mask;
  const auto given = [&](int index) { return call.input(index).floats(); };
  const auto fresh = [&](int index) {
    const Tensor like = call.input(index);
    return call.allocate(index, {like.rows(), like.columns()});
  };
  attentionOf<PARTS>(call, mask).backward(call.threads, qkvOf<PARTS>(call, given), given(PARTS), given(PARTS + 1),
                                          given(PARTS + 2), qkvOf<PARTS>(call, fresh));
}

// keep, stepSize, epsilon, beta2, gradientScale, and with Muon its rate and momentum; then for each parameter its weight,
// its m and v or its momentum, and each lane's gradient → the norm.
// ints: lanes, and Muon's iterations or 0; then for each parameter whether it decays, and Muon's parts or 0.
// floats: beta1, the largest norm, the norm's guard; with Muon its norm's guard, and a, b and c.
void updateOp(Call& call) {
  int at = 0;
  const auto next = [&] { return call.input(at++).floats(); };
  const auto& floats = call.floats;
  Update update{*next(), *next(), *next(), *next(), floats[0], floats[1], floats[2], *next()};
  if (call.ints[1] > 0) {
    update.rate = *next(), update.momentum = *next();
    update.newtonSchulz = {call.ints[1], floats[3], floats[4], floats[5], floats[6]};
  }
  std::vector<Parameter> parameters;
  for (size_t index = 2; index < call.ints.size(); index += 2) {
    const Tensor weight = call.input(at);
    const long parts = call.ints[index + 1];
    parameters.push_back(
        {weight.size(), call.ints[index] != 0, next(), next(), parts ? nullptr : next(), {}, weight.rows(), parts});
    for (int lane = 0; lane < call.ints[0]; lane++) parameters.back().gradients.push_back(next());
  }
  *call.allocate(0, {}) = clipAndUpdate(call.threads, parameters, update);
}

// For earlier versions. keep, stepSize, epsilon, beta2; then for each parameter its weight, m, v and each lane's
// gradient → the norm. ints: whether each parameter decays. floats: beta1, the largest norm, the norm's guard.
void adamWOp(Call& call) {
  const int SCALARS = 4, count = call.ints.size(), each = (call.inputs() - SCALARS) / count;
  const auto floats = [&](int index) { return call.input(index).floats(); };
  std::vector<Parameter> parameters;
  for (int index = 0, at = SCALARS; index < count; index++, at += each) {
    parameters.push_back({call.input(at).size(), call.ints[index] != 0, floats(at), floats(at + 1), floats(at + 2), {}});
    for (int lane = 3; lane < each; lane++) parameters.back().gradients.push_back(floats(at + lane));
  }
  const Update update{*floats(0), *floats(1), *floats(2), *floats(3), call.floats[0], call.floats[1], call.floats[2]};
  *call.allocate(0, {}) = clipAndUpdate(call.threads, parameters, update);
}

napi_value defineOps(napi_env env, napi_callback_info) {
  static std::once_flag once;
  try {
    std::call_once(once, [] {
      defineOp<matMulOp>("AnnealMatMul");
      defineOp<scatterAddOp>("AnnealScatterAdd");
      defineOp<layerNormOp<true>>("AnnealLayerNorm");
      defineOp<layerNormBackwardOp<true>>("AnnealLayerNormBackward");
      defineOp<layerNormOp<false>>("AnnealRmsNorm");
      defineOp<layerNormBackwardOp<false>>("AnnealRmsNormBackward");
      defineOp<rotateOp>("AnnealRotate");
      defineOp<swiGluOp>("AnnealSwiGlu");
      defineOp<swiGluBackwardOp>("AnnealSwiGluBackward");
      defineOp<geluOp>("AnnealGelu");
      defineOp<crossEntropyOp>("AnnealCrossEntropy");
      defineOp<dropoutOp>("AnnealDropout");
      defineOp<attentionOp<1>>("AnnealAttention");
      defineOp<attentionBackwardOp<1>>("AnnealAttentionBackward");
      defineOp<attentionOp<3>>("AnnealGroupedAttention");
      defineOp<attentionBackwardOp<3>>("AnnealGroupedAttentionBackward");
      defineOp<updateOp>("AnnealUpdate", true);
      defineOp<adamWOp>("AnnealAdamW", true);
    });
  } catch (const std::exception& error) {
    napi_throw_error(env, nullptr, error.what());
  }
  return nullptr;
}

// The widest build of this addon that the CPU can run.
const char* instructionSet() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return "base";
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? "avx512" : "avx2";
#else
  return "base";
#endif
}

}  // namespace

NAPI_MODULE_INIT() {
  napi_value define, widest;
  napi_create_string_utf8(env, instructionSet(), NAPI_AUTO_LENGTH, &widest);
  napi_set_named_property(env, exports, "widest", widest);
  napi_create_function(env, "defineOps", NAPI_AUTO_LENGTH, defineOps, nullptr, &define);
  napi_set_named_property(env, exports, "defineOps", define);
  return exports;
}
