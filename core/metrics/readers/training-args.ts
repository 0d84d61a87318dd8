/** The hyperparameters that transformers saves beside trainer_state.json: training_args.bin and config.json. */
import path from 'node:path';
import { Cursor, FormatFault } from '../../formats/cursor.ts';
import { Instance, PythonName, readPickle, type Pickled } from '../../formats/pickle.ts';
import { isObject, parsePythonJson } from '../../formats/python-json.ts';
import { findPickle } from '../../formats/tensors/pytorch.ts';
import { listZip, readEntry } from '../../formats/zip-directory.ts';
import { errorCode } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { LogSink } from './reader.ts';
import { addSetting, MAX_DEPTH, MAX_SETTING_NODES } from './values.ts';
import { MAX_SETTINGS_FILE_BYTES, readWholeFile } from './whole-file.ts';

/** The state of the process, and not a choice of the user's. */
const INTERNAL = /^_|^(?:distributed_state|deepspeed_plugin|hf_deepspeed_config)$/;

function plainData(root: Pickled): unknown {
  let left = MAX_SETTING_NODES;
  function plain(value: Pickled, depth: number): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (depth > MAX_DEPTH || --left < 0) return undefined;
    if (value instanceof PythonName) return value.name;
    // An enum is its class, called with its value.
    if (value instanceof Instance)
      return plain(value.state ?? value.entries ?? value.args[0] ?? null, depth + 1);
    left -= Array.isArray(value) ? value.length : value.size;
    if (Array.isArray(value)) return value.map((item) => plain(item, depth + 1));
    return Object.fromEntries(
      [...value].flatMap(([key, item]) =>
        typeof key === 'string' && !INTERNAL.test(key) ? [[key, plain(item, depth + 1)]] : [],
      ),
    );
  }
  return plain(root, 0);
}

/** The pickle is read as data, and nothing in it is run. */
function readTrainingArgs(file: string, size: number): unknown {
  const pickle = findPickle(listZip(file, size));
  if (!pickle || pickle.bytes > MAX_SETTINGS_FILE_BYTES) return undefined;
  return plainData(readPickle(Cursor.inBytes(readEntry(file, pickle))));
}

const readConfig = (file: string) => parsePythonJson(readWholeFile(file, MAX_SETTINGS_FILE_BYTES).text);

/** They get the names that they have in the Trainer's event files. */
export function addSavedArguments(folder: string, sink: LogSink): void {
  const files = [
    { name: 'training_args.bin', prefix: '', read: readTrainingArgs },
    { name: 'config.json', prefix: 'model_config', read: readConfig },
  ];
  for (const { name, prefix, read } of files) {
    let settings: unknown;
    try {
      const stat = statIfPresent(path.join(folder, name));
      if (!stat?.isFile()) continue;
      if (stat.size <= MAX_SETTINGS_FILE_BYTES) settings = read(path.join(folder, name), stat.size);
    } catch (error) {
      if (!(error instanceof FormatFault) && !errorCode(error)) throw error;
    }
    if (isObject(settings)) addSetting(sink, prefix, settings);
    else sink.fault('the hyperparameters in a file beside it cannot be read', name);
  }
}
