/** How a tensor is laid out as a picture. */

export const VIEWS = ['values', 'high', 'low', 'codec'] as const;
export type View = (typeof VIEWS)[number] | 'difference';

/** The study lays all weights out in rows of this many. */
export const STUDY_IMAGE_WIDTH = 1024;

/** In values. A region may start between two, and reach beyond the tensor. */
export interface Region {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A row for each index of the first axis. A vector is wrapped, and so is any tensor in the `codec` view. */
export function pictureLayout(shape: number[], view: View): { columns: number; rows: number } {
  const count = shape.reduce((product, side) => product * side, 1);
  const sides = shape.filter((side) => side !== 1);
  const wrapped = view === 'codec' ? STUDY_IMAGE_WIDTH : 2 ** Math.ceil(Math.log2(Math.sqrt(count)) + 0.5);
  const columns = Math.max(
    1,
    view === 'codec' || sides.length < 2 ? Math.min(count, wrapped) : count / sides[0] || 1,
  );
  return { columns, rows: Math.ceil(count / columns) };
}

/** From a place in the flattened tensor to its index on each axis. */
export function coordinatesOf(shape: number[], place: number): number[] {
  return shape.map(
    (side, axis) => Math.floor(place / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % side,
  );
}

export const COLOURS = {
  negative: [33, 102, 172],
  zero: [247, 247, 247],
  positive: [178, 24, 43],
  nan: [0, 0, 0],
  infinite: [0, 200, 83],
};
