/** llama.cpp's llama-bench, as JSON, JSON Lines or CSV. Reading a prompt and generating are different families. */
import { listOf } from '../../formats/tables/json-layouts.ts';
import { alias, hasAllFields, repetitions, type Entry, type Reader } from './reader.ts';

export const llamaBench: Reader = {
  format: 'llama-bench',
  engine: 'llama.cpp',
  recognises: (record) => hasAllFields(record, 'n_prompt', 'n_gen', 'avg_ts'),
  read({ samples_ns: times, samples_ts: rates, ...rest }, flat) {
    const cells = alias(
      alias(flat.cells(rest), 'model', 'model_type', 'model_filename'),
      'timestamp_utc',
      'test_time',
    );
    alias(cells, 'engine_version', 'build_commit');
    const [prompt, generated, depth] = ['n_prompt', 'n_gen', 'n_depth'].map((name) =>
      Number(cells.get(name) ?? 0),
    );
    const test = [prompt && `pp${prompt}`, generated && `tg${generated}`].filter(Boolean).join('+');
    cells.put('test_case', depth ? `${test} @ d${depth}` : test, 'found');
    const family =
      prompt && generated ? 'llama_prompt_and_generation' : prompt ? 'llama_prompt' : 'llama_generation';
    const from = (rate: string, time: string): Partial<Entry> => ({
      family,
      metrics: { common_tokens_per_s: [rate, 1], common_latency_ms: [time, 1e-6] },
    });
    const count = Math.max(listOf(times).length, listOf(rates).length);
    const measured = Array.from({ length: count }, (_, i) =>
      flat.cells({ samples_ns: listOf(times)[i], samples_ts: listOf(rates)[i] }),
    );
    return {
      entries: repetitions(cells, measured, from('samples_ts', 'samples_ns'), from('avg_ts', 'avg_ns')),
    };
  },
};
