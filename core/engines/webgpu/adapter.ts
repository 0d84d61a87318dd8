/** Loads Dawn, the implementation of WebGPU in the package `webgpu`, and opens this machine's adapter. */
import { createRequire } from 'node:module';
import type * as Dawn from 'webgpu';
import { appPath } from '../../system/paths.ts';

/** Dawn stops once nothing refers to it. */
let dawn: GPU | undefined;

/** The fastest that there is, which may be a software one. An adapter gives one device. */
export function requestAdapter(): Promise<GPUAdapter | null> {
  // A worker runs from a copy in the workspace, which has no packages beside it.
  dawn ??= (createRequire(appPath('package.json'))('webgpu') as typeof Dawn).create([]);
  return dawn.requestAdapter({ powerPreference: 'high-performance' });
}
