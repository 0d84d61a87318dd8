/** The trainer_state.json that transformers' Trainer writes into each checkpoint, with all that it has logged. */
import fs from 'node:fs';
import path from 'node:path';
import { isObject, parsePythonJson } from '../../formats/python-json.ts';
import { readSlice } from '../../system/files.ts';
import type { LogReader, LogSink } from './reader.ts';
import { addSavedArguments } from './training-args.ts';
import { addSetting, addValue, NO_STEP } from './values.ts';
import { readWholeFile } from './whole-file.ts';

const MAX_TRAINER_STATE_BYTES = 100e6;
const SETTINGS = [
  'max_steps',
  'num_train_epochs',
  'train_batch_size',
  'logging_steps',
  'eval_steps',
  'save_steps',
];

function addHistory(history: unknown[], sink: LogSink): void {
  history.forEach((entry, index) => {
    const where = () => `entry ${index + 1} of log_history`;
    if (!isObject(entry) || !Number.isFinite(entry.step)) return sink.fault(NO_STEP, where());
    const place = { step: entry.step as number, time: NaN, where };
    for (const key of Object.keys(entry))
      if (key !== 'step' && entry[key] !== null) addValue(sink, key, entry[key], place);
  });
}

/** The entries that are whole in a file that is not. */
function salvageHistory(text: string): unknown[] {
  const entries = text.slice(Math.max(0, text.indexOf('"log_history"'))).match(/\{[^{}]*\}/g) ?? [];
  return entries.map(parsePythonJson).filter((entry) => isObject(entry) && 'step' in entry);
}

export const trainerStateReader: LogReader = {
  format: 'trainer-state',
  isRewritten: true,
  read({ file, isFinished }, sink) {
    const remedy = 'Log less often, or to TensorBoard, whose files may have any size.';
    const { text, offset } = readWholeFile(file, MAX_TRAINER_STATE_BYTES, remedy);
    const state = parsePythonJson(text);
    if (state === undefined) {
      const isClosed = text.includes('}') && text.split('{').length === text.split('}').length;
      if (!isFinished && !isClosed) return null;
      sink.fault('the file is cut off or damaged, so only its whole entries were read', 'log_history');
      addHistory(salvageHistory(text), sink);
    } else if (isObject(state) && Array.isArray(state.log_history)) {
      addHistory(state.log_history, sink);
      for (const name of SETTINGS) addSetting(sink, name, state[name] ?? undefined);
      addSetting(sink, '', state.trial_params);
    } else if (Array.isArray(state)) addHistory(state, sink);
    else sink.fault('the file has no log_history', 'line 1');
    addSavedArguments(path.dirname(file), sink);
    return { offset };
  },
};

export interface StateSurvey {
  /** How far the run had come. */
  step: number;
  isWhole: boolean;
  /** The first entry of its history, which all states of one run share. */
  opening?: string;
  savedAt: number;
}

/** For a file as transformers writes it, its two ends tell. */
export function surveyTrainerState(file: string): StateSurvey {
  const { size, mtimeMs: savedAt } = fs.statSync(file);
  const head = readSlice(file, 0, 1 << 13).toString();
  const step = /^ {2}"global_step": (\d+),/m.exec(head)?.[1];
  const run = { opening: /"log_history":\s*\[\s*(\{[^{}]*\})/.exec(head)?.[1].replace(/\s/g, ''), savedAt };
  const isEnded = /\n\}\s*$/.test(readSlice(file, Math.max(0, size - 16), 16).toString());
  if (step || size > MAX_TRAINER_STATE_BYTES) return { ...run, step: Number(step ?? 0), isWhole: isEnded };
  const state = parsePythonJson(readWholeFile(file, MAX_TRAINER_STATE_BYTES).text);
  return { ...run, step: (isObject(state) && Number(state.global_step)) || 0, isWhole: state !== undefined };
}
