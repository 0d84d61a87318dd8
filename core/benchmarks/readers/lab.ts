/** The lab's own JSON: `env` or `meta`, and `points` that each have `reps`, an `agg`, or both. */
import { fieldsOf, isFields, listOf } from '../../formats/tables/json-layouts.ts';
import { Cells, type Flattener } from '../reading/cells.ts';
import { repetitions, type Entry, type Reader } from './reader.ts';

const membersOf = (value: unknown) => (isFields(value) ? Object.values(value) : listOf(value));

function readPoint(point: unknown, flat: Flattener): Entry[] {
  const { reps, agg, vram, ...settings } = isFields(point) ? point : { agg: point };
  const list = membersOf(reps);
  const common = flat.cells(settings, '', new Cells().set('n_reps', String(list.length)), 'point');
  if (list.length === 0) {
    const cells = flat.cells(vram, isFields(vram) ? 'vram' : 'vram_used_mib', flat.cells(agg));
    return [
      {
        cells: flat.cells(isFields(reps) ? null : reps, 'reps', cells).putAll(common, 'point'),
        repetition: null,
      },
    ];
  }
  const { used_mib, ...others } = fieldsOf(vram);
  flat.cells(isFields(vram) ? (used_mib ?? others.median) : vram, 'vram_used_mib', common, 'vram');
  if (isFields(vram)) flat.cells(others, 'point_vram', common);
  if (agg != null) flat.cells(agg, 'agg', common);
  return repetitions(
    common,
    list.map((rep) => flat.cells(rep)),
  );
}

export const lab: Reader = {
  format: 'lab',
  isLab: true,
  recognises: (record) => 'points' in record && typeof record.points === 'object',
  read({ env, meta, points, ...rest }, flat) {
    const cells = new Cells();
    for (const [origin, part] of Object.entries({ env, meta, top: rest })) {
      flat.cells(part, isFields(part) ? '' : origin, cells, origin);
      // What vLLM logs while it loads comes before its version.
      const { vllm_version: version } = fieldsOf(part);
      if (!cells.has('engine_version') && (typeof version === 'string' || typeof version === 'number'))
        flat.cells(String(version).trim().split('\n').at(-1), 'engine_version', cells);
    }
    const list = membersOf(points);
    if (list.length === 0) flat.warnings.problem('It has no points, so it gives no rows.');
    return { meta: cells, entries: list.flatMap((point) => readPoint(point, flat)) };
  },
};
