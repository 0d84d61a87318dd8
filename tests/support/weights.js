/** Weights to test with. The files are written here, so that they do not depend on Anneal's own writer. */
import fs from 'node:fs';
import path from 'node:path';
import { listTensors, readFloats } from '../../core/formats/tensors/safetensors.ts';
import { fixture, readJson, scratch, scratchFile } from './scratch.js';

export const PROSE = Array.from(
  { length: 300 },
  (_, i) =>
    `The smith heats the ${['iron', 'steel', 'glass'][i % 3]} and lets it cool for ${i % 11} hours.\n`,
).join('');

const ARRAYS = {
  F32: Float32Array,
  F64: Float64Array,
  I32: Int32Array,
  U8: Uint8Array,
  F16: Uint16Array,
  BF16: Uint16Array,
};

/** From [name, {dtype, shape, values or bytes}] pairs. The values of F16 and BF16 are their bits. */
export function safetensorsBytes(tensors, { pad = 0, metadata } = {}) {
  let offset = 0;
  const data = [];
  const entries = tensors.map(([name, { dtype, values, shape = [values.length], bytes }]) => {
    data.push(Buffer.from(bytes ?? ARRAYS[dtype].from(values).buffer));
    const data_offsets = [offset, (offset += data.at(-1).length)];
    return `${JSON.stringify(name)}:${JSON.stringify({ dtype, shape, data_offsets })}`;
  });
  if (metadata !== undefined) entries.push(`"__metadata__":${JSON.stringify(metadata)}`);
  const header = Buffer.from(`{${entries.join(',')}}${' '.repeat(pad)}`);
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header, ...data]);
}

export const safetensors = (tensors, options) =>
  scratchFile('model.safetensors', safetensorsBytes(tensors, options));

/** Bell-shaped, as trained weights are. */
export function noise(count, seed = 1, deviation = 0.05) {
  const uniform = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return Float32Array.from(
    { length: count },
    () => 2 * deviation * (uniform() + uniform() + uniform() - 1.5),
  );
}

export const matrix = (rows, columns, seed) => ({
  dtype: 'F32',
  shape: [rows, columns],
  values: noise(rows * columns, seed),
});

/** A copy, so that what is made of it can lie beside it. */
export function gpt2Folder() {
  const folder = path.join(scratch(), 'small gpt');
  fs.cpSync(fixture('gpt2'), folder, { recursive: true });
  return folder;
}

/** The tensors of the recorded GPT-2, as `safetensorsBytes` takes them. */
export const gpt2Tensors = () =>
  listTensors(fixture('gpt2/model.safetensors')).map((tensor) => [
    tensor.name,
    { dtype: 'F32', shape: tensor.shape, values: readFloats(tensor) },
  ]);

/** A copy with changes to its config, where null removes a key. `ownHead` adds a head that is half the embedding. */
export function gpt2With(changes, ownHead = false) {
  const folder = gpt2Folder();
  const config = Object.entries({ ...readJson(folder, 'config.json'), ...changes }).filter(
    ([key]) => changes[key] !== null,
  );
  fs.writeFileSync(path.join(folder, 'config.json'), JSON.stringify(Object.fromEntries(config)));
  if (ownHead) {
    const [, embedding] = gpt2Tensors().find(([name]) => name.endsWith('wte.weight'));
    const head = { ...embedding, values: embedding.values.map((value) => value / 2) };
    fs.writeFileSync(
      path.join(folder, 'model.safetensors'),
      safetensorsBytes([...gpt2Tensors(), ['lm_head.weight', head]]),
    );
  }
  return folder;
}
