/** Reads our trainer's metrics as named series. The source's option is the number of tokens in a step. */
import { readLineBytes } from '../jobs/store/log.ts';
import { parseMetricsLine, requireKnownVersion } from './log.ts';
import type { LogReader } from './readers/reader.ts';

const PAGE_BYTES = 1 << 20;

export const trainerReader: LogReader = {
  format: 'trainer',
  read({ file, offset, option }, sink) {
    const tokensPerStep = Number(option);
    for (let page; (page = readLineBytes(file, offset, PAGE_BYTES)).length > 0; offset += page.length)
      for (const line of page.toString('utf8', 0, page.length - 1).split('\n')) {
        const row = parseMetricsLine(line);
        if (!row) sink.fault('a damaged line is left out', `about byte ${offset}`);
        else if ('from_step' in row) {
          requireKnownVersion(row, file);
          sink.restart(row.from_step + 1);
        } else {
          // JSON has written NaN as null.
          const add = (name: string, value: number | null) =>
            sink.add(name, row.step, value ?? NaN, row.elapsed ?? NaN);
          add('loss', row.loss);
          add('lr', row.lr);
          add('grad_norm', row.grad_norm);
          add('step_ms', row.step_ms);
          if (tokensPerStep > 0 && row.step_ms > 0)
            add('tokens_per_second', (1000 * tokensPerStep) / row.step_ms);
          if (row.val_loss === undefined) continue;
          add('val_loss', row.val_loss);
          for (const [source, loss] of Object.entries(row.val_by_source ?? {}))
            add(`val_loss/${source}`, loss);
        }
      }
    return { offset };
  },
};
