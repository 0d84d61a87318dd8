/** Small pictures of what each condition does, all of the same corner of one tensor and on one colour scale. */
import fs from 'node:fs';
import path from 'node:path';
import { readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { pngOf } from '../analysis/export.ts';
import { drawPicture, scaleOf } from '../analysis/picture.ts';
import { gridOf } from '../model/grid.ts';
import type { Altered } from '../model/source.ts';

const SIDE = 96;
const PREVIEWS = 'previews';
export const PREVIEW_VIEWS = ['values', 'difference'] as const;

export const previewFile = (folder: string, id: string, view: string): string =>
  path.join(folder, PREVIEWS, `${id}-${view}.png`);

/** Differences are magnified this many times. */
const MAGNIFIED = 4;

export function previewer(
  folder: string,
  tensor: StoredTensor,
): (id: string, read: Altered) => Promise<void> {
  const { columns, rows } = gridOf(tensor.shape, 'values');
  const region = { x: 0, y: 0, width: Math.min(SIDE, columns), height: Math.min(SIDE, rows) };
  const scale = scaleOf({ tensor, view: 'values', read: readValues });
  fs.mkdirSync(path.join(folder, PREVIEWS));
  return async (id, read) => {
    for (const view of PREVIEW_VIEWS) {
      const picture = drawPicture(
        { tensor, view, read },
        region,
        region,
        view === 'values' ? scale : scale / MAGNIFIED,
      );
      fs.writeFileSync(previewFile(folder, id, view), await pngOf(picture));
    }
  };
}
