/** The readers of other tools' logs, as targets for the fuzzer. */
import fs from 'node:fs';
import path from 'node:path';
import { findPickle } from '../../core/formats/tensors/pytorch.ts';
import { writeZip } from '../../core/formats/zip.ts';
import { listZip, readEntry } from '../../core/formats/zip-directory.ts';
import { findLogs } from '../../core/metrics/readers/find.ts';
import { linesReader } from '../../core/metrics/readers/lines.ts';
import { readerOf } from '../../core/metrics/readers/names.ts';
import { wandbSources } from '../../core/metrics/readers/wandb.ts';
import { record } from '../support/event-records.js';
import { collect, collectGrowing } from '../support/log-readers.ts';
import { fixture } from '../support/scratch.js';

const recorded = (format, ...runs) =>
  runs.flatMap((run) =>
    findLogs(fixture(`logs/${run}`)).flatMap(({ file, reader }) =>
      reader.format === format ? fs.readFileSync(file) : [],
    ),
  );

/** It is read when half of it is there, when all is, and when it is finished. */
const growing = (name, samples, reader = readerOf(name)) => ({
  samples,
  parse: (bytes, folder) => collectGrowing(path.join(folder, name), reader, bytes, [bytes.length >> 1]),
});

/** The first record of each length, without its frame. */
function eventsIn(bytes) {
  const events = new Map();
  for (let at = 0, length; at < bytes.length; at += length + 16) {
    length = bytes.readUInt32LE(at);
    if (!events.has(length)) events.set(length, bytes.subarray(at + 12, at + 12 + length));
  }
  return [...events.values()];
}

export const LOG_TARGETS = {
  'metrics-lines': growing(
    'a',
    () => ['{"step": 1, "loss": NaN, "val": {"a": -1e-3}, "_timestamp": 5}\n'.repeat(3)],
    linesReader,
  ),
  'metrics-csv': growing('metrics.csv', () => [
    ...recorded('lightning', 'lightning-csv'),
    'Run\n\nepoch;loss\n1;2,5\n2;nan\n3;1,5\n4;1,25\n5;1,0\n',
  ]),
  hparams: growing('hparams.yaml', () => recorded('settings', 'lightning-csv')),
  'trainer-state': growing('trainer_state.json', () => recorded('trainer-state', 'transformers')),
  'event-file': growing('events.out.tfevents.1', () => recorded('tensorboard', 'torch', 'tf-v1')),
  event: {
    samples: () => recorded('tensorboard', 'tf-summary', 'tf-dtypes', 'transformers').flatMap(eventsIn),
    // In a new frame, since the checksum of the old one would stop every change.
    parse: (bytes, folder) => collectGrowing(path.join(folder, 'a'), readerOf('tfevents'), record(bytes), []),
  },
  'training-args': {
    samples() {
      const file = fixture('logs/transformers/checkpoint-6/training_args.bin');
      return [readEntry(file, findPickle(listZip(file, fs.statSync(file).size)))];
    },
    async parse(bytes, folder) {
      await writeZip(path.join(folder, 'training_args.bin'), [{ name: 'a/data.pkl', content: bytes }]);
      fs.writeFileSync(path.join(folder, 'trainer_state.json'), '{"log_history": []}');
      collect(path.join(folder, 'trainer_state.json'));
    },
  },
  wandb: {
    samples: () => [
      '"Wall Time","a - _step","a - loss","a - loss__MIN","b - loss"\n"1","0","2.5","2.5",""\n"2","1","NaN","","3"\n',
      '"Name","State","lr","_step","val/loss"\n"a","finished","0.1","10","2.5"\n',
      `,summary,config,name\n0,"{'_step': 5, 'loss': nan}","{'a': {'b': (True, None)}, 'c': 'd\\n'}",a\n`,
      ',loss,_step,_timestamp\n0,2.5,0,1700000000.5\n',
    ],
    parse(bytes, folder) {
      const file = path.join(folder, 'a.csv');
      fs.writeFileSync(file, bytes);
      for (const { source } of wandbSources(file) ?? []) collect(file, source.reader, source.option);
    },
  },
};
