/**
 * A WebGPU device whose shaders are rewritten to check themselves, since the engine turns Dawn's guards off. An index
 * past an array's end is noted, and a workgroup's memory starts as large numbers, which spoil any result that uses them.
 */
import { requestAdapter } from '../../core/engines/webgpu/adapter.ts';
import { USAGE } from '../../core/engines/webgpu/device.ts';
import { openDevice } from '../../core/engines/webgpu/engine.ts';

const BINDING = 99;

/** Puts the index of each `name[…]` through `checked`. */
function withChecks(code, name, length) {
  const start = new RegExp(`\\b${name}\\[(?!checked)`).exec(code);
  if (!start) return code;
  const from = start.index + start[0].length;
  let to = from;
  for (let depth = 0; depth > 0 || code[to] !== ']'; to++)
    depth += Number(code[to] === '[') - Number(code[to] === ']');
  const checked = `${code.slice(0, from)}checked(u32(${code.slice(from, to)}), ${length})${code.slice(to)}`;
  return withChecks(checked, name, length);
}

function rewritten(original) {
  const shared = [...original.matchAll(/var<workgroup> (\w+): array<(\w+), (\d+)>/g)];
  const lengths = [
    ...[...original.matchAll(/var<storage, \w+> (\w+):/g)].map(([, name]) => [name, `arrayLength(&${name})`]),
    ...shared.map(([, name, , length]) => [name, length]),
  ];
  const spoiled = shared.map(
    ([, name, type, length]) => `for (var n = 0; n < ${length}; n++) { ${name}[n] = ${type}(60000); }`,
  );
  return lengths
    .reduce((code, [name, length]) => withChecks(code, name, length), original)
    .replace(
      /let thread = .*;/,
      (line) => `${line} if (thread == 0) { ${spoiled.join(' ')} } workgroupBarrier();`,
    ).concat(`
      @group(0) @binding(${BINDING}) var<storage, read_write> strayed: f32;
      fn checked(index: u32, length: u32) -> u32 {
        if (index >= length) { strayed = 1; }
        return min(index, length - 1);
      }`);
}

/**
 * As `openDevice`. `hasStrayed` tells whether any index so far was past its array's end. It also runs shaders that are
 * written for f16: on an adapter without that, in fp32.
 */
export async function openCheckedDevice(wanted) {
  const adapter = await requestAdapter();
  const hasF16 = adapter.features.has('shader-f16');
  const method = { ...wanted, precision: hasF16 ? 'f16' : 'fp32' };
  const runnable = (code) => (hasF16 ? code : code.replace('enable f16;', '').replaceAll('vec4h', 'vec4f'));
  const { limits, info } = adapter;
  const requestDevice = ({ requiredLimits, ...others }) =>
    adapter.requestDevice({
      ...others,
      requiredLimits: { ...requiredLimits, maxStorageBuffersPerShaderStage: 9 },
    });
  const { device, target } = await openDevice({ limits, info, requestDevice }, method);
  const { gpu } = device;
  const buffer = gpu.createBuffer({ size: 4, usage: USAGE.storage | USAGE.copyFrom });
  const change = (name, changes) => {
    const original = gpu[name].bind(gpu);
    Object.defineProperty(gpu, name, { value: (given) => original({ ...given, ...changes(given) }) });
  };
  const withEntry = (entry) => (given) => ({ entries: [...given.entries, { binding: BINDING, ...entry }] });
  change('createShaderModule', ({ code }) => ({ code: rewritten(runnable(code)) }));
  change('createBindGroupLayout', withEntry({ visibility: 4, buffer: { type: 'storage' } }));
  change('createBindGroup', withEntry({ resource: { buffer } }));
  const hasStrayed = async () => (await device.submit({ read: [{ buffer, offset: 0, size: 4 }] }))[0][0] > 0;
  return { device, target: { ...target, isHalf: false }, hasF16, hasStrayed };
}
