/** The summary of one of Anneal's own runs. */
import { alias, hasAllFields, type Reader } from './reader.ts';

export const annealRun: Reader = {
  format: 'anneal',
  engine: 'anneal',
  recognises: (record) => hasAllFields(record, 'step_ms', 'params', 'config', 'args'),
  read({ engine, ...record }, flat) {
    const cells = alias(
      flat.cells({ ...record, anneal_engine: engine, workload: 'training' }),
      'batch_size',
      'args_batch_size',
    );
    const [layers, width, context, batch, ms] = [
      'config_n_layer',
      'config_n_embd',
      'args_block_size',
      'batch_size',
      'step_ms',
    ].map((name) => Number(cells.get(name)));
    cells.put('model', `GPT, ${layers} × ${width}, context ${context}`, 'found');
    if (ms > 0) cells.put('tokens_per_second', String(Math.round((1000 * batch * context) / ms)), 'found');
    return {
      entries: [
        { cells, repetition: null, family: 'training', metrics: { common_latency_ms: ['step_ms', 1] } },
      ],
    };
  },
};
