/** cuDNN's flash attention, which XLA reaches through custom calls: causal, in bf16, with no dropout. */
import type { Kernels } from '../../nn/kernels.ts';
import type { Ops } from '../../nn/ops.ts';
import { range, type Module, type TensorType, type Value } from './stablehlo.ts';

const WORKSPACE: TensorType = { type: 'ui8', shape: [0] };

/** One of attention's products. Its right side is [sequences, tokens, heads, head width]; the left may be scores. */
const productOf = (left: 'tokens first' | 'scores', leftSummed: number, rightSummed: number) => ({
  lhs_batch_dimensions: left === 'scores' ? [0, 1] : [0, 2],
  lhs_contracting_dimensions: [leftSummed],
  rhs_batch_dimensions: [0, 2],
  rhs_contracting_dimensions: [rightSummed],
});

const FORWARD = {
  bmm1_dot_dimension_numbers: productOf('tokens first', 3, 3),
  bmm2_dot_dimension_numbers: productOf('scores', 3, 1),
};
const BACKWARD = {
  bmm1_grad_gemm1_dot_dimension_numbers: productOf('scores', 2, 1),
  bmm1_grad_gemm2_dot_dimension_numbers: productOf('scores', 3, 1),
  bmm2_grad_gemm1_dot_dimension_numbers: productOf('scores', 2, 1),
  bmm2_grad_gemm2_dot_dimension_numbers: productOf('tokens first', 3, 3),
};

/** XLA's `CudnnfMHABackendConfig`, as JSON. */
function backendConfig(scores: number[], scale: number, products: object): string {
  const cudnn_fmha_backend_config = {
    algorithm: { algo_id: 0, math_type: 'TENSOR_OP_MATH', tuning_knobs: { 17: 1, 24: 0 }, workspace_size: 0 },
    is_flash_attention: true,
    mask_type: 'CAUSAL',
    fmha_scale: scale,
    dropout_rate: 0,
    max_seg_per_batch: 1,
    intermediate_tensor_shape: {
      element_type: 'BF16',
      dimensions: scores,
      is_dynamic_dimension: scores.map(() => false),
      layout: { minor_to_major: [3, 2, 1, 0] },
    },
    ...products,
  };
  return JSON.stringify({ cudnn_fmha_backend_config });
}

const layoutText = (minorToMajor: number[]) =>
  `dense<[${minorToMajor.join(', ')}]> : tensor<${minorToMajor.length}xindex>`;
const rowMajor = ({ shape }: TensorType) => layoutText(range(shape.length).reverse());

export function cudnnAttention(module: Module, ops: Ops<Value>): Kernels<Value>['attention'] {
  return (qkv, { sequences, heads, scale, mask }, training) => {
    if (mask) throw new Error("cuDNN's attention cannot apply Anneal's dropout masks.");
    const parts = qkv.length === 1 ? ops.split(qkv[0], 3, 1) : qkv;
    const [rows, width] = parts[0].shape;
    const [length, headWidth] = [rows / sequences, width / heads];
    const toHeads = (x: Value) =>
      module.reshape(module.convert(x, 'bf16'), [sequences, length, -1, headWidth]);
    const toRows = (x: Value) => module.reshape(x, [rows, -1]);
    const headsFirst = ({ shape }: Value): TensorType => ({
      type: 'bf16',
      shape: [sequences, shape[2], length, headWidth],
    });
    const hasHeads = ({ shape }: TensorType) => shape.length === 4;

    /** Results are declared with heads first, and laid out with tokens first: the transpose back moves nothing. */
    function call(target: string, inputs: Value[], types: TensorType[], products: object): Value[] {
      const results = [...types, WORKSPACE];
      const config = backendConfig([sequences, heads, length, length], scale, products);
      const layouts = results.map((type) => (hasHeads(type) ? layoutText([3, 1, 2, 0]) : rowMajor(type)));
      const attributes = [
        `call_target_name = "__cudnn$${target}"`,
        'api_version = 2 : i32',
        `backend_config = ${JSON.stringify(config)}`,
        `operand_layouts = [${inputs.map(rowMajor).join(', ')}]`,
        `result_layouts = [${layouts.join(', ')}]`,
      ];
      const outputs = module.emit('custom_call', inputs, results, attributes);
      return types.map((type, i) =>
        hasHeads(type) ? module.transpose(outputs[i], [0, 2, 1, 3]) : outputs[i],
      );
    }

    const [q, k, v] = parts.map(toHeads);
    const logSums: TensorType[] = training ? [{ type: 'f32', shape: [sequences, heads, length] }] : [];
    const [output, saved] = call('fmhaSoftmax', [q, k, v], [headsFirst(q), ...logSums], FORWARD);
    return {
      value: toRows(output),
      backward(dOutput) {
        const inputs = [q, k, v, saved, toHeads(dOutput), output];
        const gradients = call('fmhaSoftmaxBackward', inputs, [q, k, v].map(headsFirst), BACKWARD).map(
          toRows,
        );
        return qkv.length === 1 ? [module.concatenate(gradients, 1)] : gradients;
      },
    };
  };
}
