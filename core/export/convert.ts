/** Turns a checkpoint into the content of a GGUF file, a tensor at a time. */
import { sum } from 'd3-array';
import { encodeBlocks } from '../formats/tensors/block-types.ts';
import { dtypeOf } from '../formats/tensors/dtypes.ts';
import { FP16_OVERFLOW, narrowFloat16 } from '../formats/tensors/floats.ts';
import { encodeGguf, type GgufKeys } from '../formats/tensors/gguf.ts';
import { countOf, type StoredTensor } from '../formats/tensors/safetensors.ts';
import type { Checkpoint } from '../models/checkpoint.ts';
import { refusal } from '../system/errors.ts';
import { bytesOf } from '../system/files.ts';
import { formatList } from '../system/units.ts';
import { exportGpt2 } from './gpt2.ts';
import { EMBEDDING, OWN_HEAD, POSITIONS, type ExportedModel, type ExportedTensor } from './layout.ts';
import { exportLlama } from './llama.ts';
import { exportTokenizer, prefixed } from './tokenizer.ts';
import type { ExportType } from './types.ts';

/** llama.cpp's numbers for the type that most of a file has. */
const FILE_TYPES = { f32: 0, f16: 1, q4_0: 2, q8_0: 7 };
const BLOCK = 32;

type Dtype = Uppercase<ExportType>;

/** A model as llama.cpp has it, whatever type it will be written in. */
export interface Conversion {
  keys: GgufKeys;
  tensors: ExportedTensor[];
  notes: string[];
}

function exportModel({ config, tensors }: Checkpoint): ExportedModel {
  const stored = (name: string) => tensors.get(name) as StoredTensor;
  return config.architecture === 'gpt2' ? exportGpt2(config, stored) : exportLlama(config, stored);
}

/** One more row, the mean of the others. In the head, its logit is then the mean of theirs, and so never the largest. */
function withMeanRow({ name, shape: [height, width], rows }: ExportedTensor): ExportedTensor {
  function* extended() {
    const sums = new Float64Array(width);
    for (const part of rows()) {
      for (let i = 0; i < part.length; i++) sums[i % width] += part[i];
      yield part;
    }
    yield Float32Array.from(sums, (total) => total / height);
  }
  return { name, shape: [height + 1, width], rows: extended };
}

/** Refuses what llama.cpp would not run as Anneal does. No weights are read. */
export function convert(checkpoint: Checkpoint, name: string): Conversion {
  const { config } = checkpoint;
  const model = exportModel(checkpoint);
  const tokenizer = exportTokenizer(checkpoint.tokenizer, config.vocabSize);
  const sizes = {
    context_length: config.blockSize,
    embedding_length: config.nEmbd,
    feed_forward_length: config.nInner,
    block_count: config.nLayer,
    'attention.head_count': config.nHead,
  };
  const grows = (tensor: ExportedTensor) =>
    tokenizer.addsEndToken && [EMBEDDING, OWN_HEAD].includes(tensor.name);
  return {
    keys: {
      'general.architecture': model.architecture,
      'general.name': name,
      ...prefixed(model.architecture, { ...sizes, ...model.keys }),
      ...tokenizer.keys,
    },
    tensors: model.tensors.map((tensor) => (grows(tensor) ? withMeanRow(tensor) : tensor)),
    notes: [...checkpoint.notes, ...tokenizer.notes],
  };
}

/** As in llama.cpp's quantiser, vectors and positions stay exact, and the head gets more than four bits. */
function wantedType({ name, shape }: ExportedTensor, type: ExportType, head: string): Dtype {
  if (shape.length === 1 || name === POSITIONS) return 'F32';
  return type === 'q4_0' && name === head ? 'Q8_0' : (type.toUpperCase() as Dtype);
}

function encode(name: string, dtype: Dtype, values: Float32Array): Uint8Array {
  const limit = dtype === 'F32' ? Infinity : FP16_OVERFLOW;
  for (let i = 0; i < values.length; i++) {
    if (Math.abs(values[i]) < limit) continue;
    if (Number.isFinite(values[i]))
      throw refusal(
        'beyond-fp16',
        `${name} holds ${values[i]}, which is too large for ${dtype}.`,
        'Export the model as f32.',
      );
    throw refusal(
      'not-finite',
      `${name} holds ${values[i]}, so the model cannot run.`,
      'Export a checkpoint from before its training diverged.',
    );
  }
  if (dtype === 'F32') return bytesOf(values);
  return dtype === 'F16' ? bytesOf(narrowFloat16(values)) : encodeBlocks(dtype, values);
}

export interface GgufPlan {
  bytes: number;
  notes: string[];
  /** `onProgress` is told the share of the weights that is done. */
  content: (onProgress: (fraction: number) => void) => Iterable<Uint8Array>;
}

export function planGguf(conversion: Conversion, type: ExportType): GgufPlan {
  const head = conversion.tensors.some(({ name }) => name === OWN_HEAD) ? OWN_HEAD : EMBEDDING;
  const tensors = conversion.tensors.map((tensor) => {
    const wanted = wantedType(tensor, type, head);
    const fits = !dtypeOf({ dtype: wanted }).block || tensor.shape[1] % BLOCK === 0;
    return { ...tensor, dtype: fits ? wanted : ('F16' as const), fits };
  });
  const unfit = tensors.filter(({ fits }) => !fits);
  const widths = formatList([...new Set(unfit.map(({ shape }) => String(shape[1])))]);
  const fallback = `${type.toUpperCase()} needs rows that are a multiple of ${BLOCK} long. The matrices with rows of ${widths} are F16: ${formatList(
    unfit.map(({ name }) => name),
    2,
  )}.`;
  const keys = {
    ...conversion.keys,
    'general.file_type': FILE_TYPES[type],
    'general.quantization_version': 2,
  };

  function content(onProgress: (fraction: number) => void) {
    const total = sum(tensors, countOf);
    let done = 0;
    function* partsOf({ name, dtype, rows }: (typeof tensors)[number]) {
      for (const values of rows()) {
        yield encode(name, dtype, values);
        onProgress((done += values.length) / total);
      }
    }
    return encodeGguf(
      keys,
      tensors.map((tensor) => ({ ...tensor, parts: () => partsOf(tensor) })),
    );
  }
  const withoutData = encodeGguf(
    keys,
    tensors.map((tensor) => ({ ...tensor, parts: () => [] })),
  );
  const bytes =
    sum(withoutData, ({ length }) => length) +
    sum(tensors, (tensor) => (countOf(tensor) * dtypeOf(tensor).bits) / 8);
  return { bytes, notes: [...conversion.notes, ...(unfit.length > 0 ? [fallback] : [])], content };
}
