/** Logs of `nvidia-smi --query-gpu --format=csv`. Units leave the names and the cells, for a column of their own. */
import { isMissingValue } from '../../formats/numbers.ts';
import { Cells } from '../reading/cells.ts';
import { alias, type Reader } from './reader.ts';

const FIELD = /^(?:utilization|memory|temperature|power|clocks|fan|pcie)\.[\w.]+(?: \[.+\])?$/;

/** A new one for each file, since it counts each GPU's samples. */
export function nvidiaSmi(): Reader {
  const counts = new Map<string | undefined, number>();
  return {
    format: 'nvidia-smi',
    recognises: (record) => Object.keys(record).some((name) => FIELD.test(name)),
    read(record, flat) {
      const cells = new Cells();
      for (const [heading, text] of flat.cells(record)) {
        if (isMissingValue(text)) continue;
        const [, name, unitOfColumn] = /^(.+?)(?: \[([^[\]]+)\])?$/.exec(heading) as string[];
        const [, value = text, unit = unitOfColumn] = /^(-?[\d.]+) ?(%|[KMG]iB|W|[MG]Hz)$/.exec(text) ?? [];
        cells.put(name, value, 'other').put(`${name}_unit`, unit, 'other');
      }
      const gpu = cells.get('uuid') ?? cells.get('index') ?? cells.get('pci.bus_id');
      counts.set(gpu, (counts.get(gpu) ?? 0) + 1);
      return {
        entries: [
          {
            cells: alias(cells, 'gpu_name', 'name'),
            repetition: counts.get(gpu) as number,
            family: 'gpu_telemetry',
          },
        ],
      };
    },
  };
}
