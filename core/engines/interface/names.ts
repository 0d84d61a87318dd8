/** The engines as users name them. `registry.ts` has an entry for each. */

export const ENGINE_LABELS = {
  native: 'Native engine',
  xla: 'XLA engine',
  webgpu: 'WebGPU engine',
  portable: 'Portable engine',
};
export type EngineName = keyof typeof ENGINE_LABELS;
export const ENGINE_NAMES = Object.keys(ENGINE_LABELS) as EngineName[];

export type Device = 'cpu' | 'gpu';

export const ENGINE_OPTIONS: ('auto' | EngineName)[] = ['auto', ...ENGINE_NAMES];
export const DEVICE_OPTIONS: ('auto' | Device)[] = ['auto', 'cpu', 'gpu'];

export interface EngineRequest {
  engine: 'auto' | EngineName;
  device: 'auto' | Device;
  xla?: 'auto' | 'on' | 'off';
}

/** The settings that bear on the method. */
export interface MethodRequest {
  xla: 'auto' | 'on' | 'off';
  precision: 'auto' | 'fp32' | 'bf16';
  deterministic: 'on' | 'off';
  dropout: number;
}
