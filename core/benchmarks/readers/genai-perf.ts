/** genai-perf and aiperf: one run in a transposed table, in sections that each start with "Metric". */
import type { Row } from '../../formats/tables/csv.ts';
import type { Fields } from '../../formats/tables/json-layouts.ts';
import { hasAllFields, IN_MS, type Entry, type Reader } from './reader.ts';

const isHeading = ({ cells: [first, second] }: Row) =>
  /^\s*metric\s*$/i.test(first) && /^\s*(avg|value)\s*$/i.test(second);
const slug = (text: string) =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');

export const isTransposedRun = (rows: Row[]): boolean =>
  rows.slice(0, 10).some(isHeading) &&
  rows.some(({ cells }) => /^\s*Request (Latency|Throughput)/i.test(cells[0]));

/** As one record, with names such as time_to_first_token_ms_avg. A section on GPUs has labels before its "Metric". */
export function untransposed(rows: Row[]): Fields {
  const record = new Map<string, string>();
  let heading: string[] = [];
  for (const { cells: row } of rows) {
    if (row.some((cell) => /^metric$/i.test(cell))) heading = row.map(slug);
    else if (heading.length > 0) {
      const labels = heading.indexOf('metric') + 1;
      const name = slug(row.slice(0, labels).join(' '));
      row.forEach(
        (cell, at) =>
          at >= labels &&
          cell &&
          record.set(heading[at] === 'value' ? name : `${name}_${heading[at] ?? at}`, cell),
      );
    }
  }
  return Object.fromEntries(record);
}

function read(record: Fields, flat: Parameters<Reader['read']>[1]): { entries: Entry[] } {
  const cells = flat.cells(record);
  const find = (pattern: RegExp): [string, number] | null => {
    const found = [...cells.keys()].map((name) => pattern.exec(name)).find(Boolean);
    if (!found) return null;
    const unit = found[1] ?? cells.get(found[0].replace(/avg$/, 'unit'));
    return [found[0], IN_MS[unit === 'sec' ? 's' : unit] ?? 1];
  };
  const metrics = {
    common_ttft_ms: find(/^time_to_first_token(?:_(\w?s|sec))?_avg$/),
    common_latency_ms: find(/^request_latency(?:_(\w?s|sec))?_avg$/),
    common_tokens_per_s: find(/^output_token_throughput_(?:per_sec|tokens_sec|avg)$/),
    common_items_per_s: find(/^request_throughput_(?:per_sec|requests_sec|avg)$/),
  };
  return { entries: [{ cells, repetition: null, family: 'llm_serving', metrics }] };
}

/** Both also write the run as JSON. */
export const genaiPerf: Reader = {
  format: 'genai-perf',
  recognises: (record) => hasAllFields(record.request_latency, 'unit', 'avg'),
  read,
};

/** Only aiperf gives a metric's sum. */
export const aiperf: Reader = {
  format: 'aiperf',
  recognises: (record) =>
    'request_latency_ms_sum' in record || ('aiperf_version' in record && genaiPerf.recognises(record)),
  read,
};
