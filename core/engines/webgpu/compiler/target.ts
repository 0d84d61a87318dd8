/** What shaders are written for. They keep to the limits that every adapter has, but for the size of a buffer. */

export interface Target {
  /** The most that a shader can be given as one array. */
  bindingBytes: number;
  /** The fewest threads of a subgroup; 1 where subgroups are not used. */
  subgroupSize: number;
  /** Whether the forward pass multiplies in f16. */
  isHalf: boolean;
  busy: { groups: number; splitFrom: number };
}

/**
 * A product aims at so many workgroups, and splits its sums for that if they have so many terms. With the self-check's
 * figures, its small model takes every path that a large one takes on a GPU.
 */
export const BUSY = { gpu: { groups: 256, splitFrom: 1024 }, selfCheck: { groups: 3, splitFrom: 128 } };

/** Arrays that one shader can be given. */
export const MOST_BINDINGS = 8;
export const MOST_WORKGROUPS = 65_535;
export const WORKGROUP_BYTES = 16_384;
/** Of an array's start in its buffer. */
export const ALIGNMENT_BYTES = 256;

/** A usual desktop GPU, for plans that are made without one. */
export const USUAL_TARGET: Target = {
  bindingBytes: 2 ** 31 - 4,
  subgroupSize: 32,
  isHalf: false,
  busy: BUSY.gpu,
};
