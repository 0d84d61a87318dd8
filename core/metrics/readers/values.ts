/** Puts nested values into a sink: numbers as points of series, and anything as settings. */
import { isObject } from '../../formats/python-json.ts';
import type { LogSink } from './reader.ts';

export const MAX_DEPTH = 16;
/** A pickle and YAML can refer to one value many times, and so stand for far more than their size. */
export const MAX_SETTING_NODES = 50_000;
export const MAX_SETTING_LENGTH = 1000;

const shortened = (text: string, most: number) =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;

/** A script's settings often hold these, and runs are shown and exported. */
const SECRET =
  /(?:^|[._/-])(?:(?:hub|hf|auth|access|api)[_-]?token|(?:api|secret|access)[_-]?key|password|secret)$/i;

export const NO_STEP = 'a step is no number';
export const noNumber = (name: string): string => `a value of "${shortened(name, 60)}" is no number`;

export interface Place {
  step: number;
  time: number;
  where: () => string;
}

/** Nested objects are named with slashes. */
export function addValue(sink: LogSink, name: string, value: unknown, place: Place, depth = 0): void {
  if (typeof value === 'number') sink.add(name, place.step, value, place.time);
  else if (!isObject(value) || depth === MAX_DEPTH) sink.fault(noNumber(name), place.where());
  else for (const key of Object.keys(value)) addValue(sink, `${name}/${key}`, value[key], place, depth + 1);
}

function listText(value: unknown, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth >= MAX_DEPTH) return '…';
  const parts: string[] = [];
  let length = 0;
  for (const [key, item] of Object.entries(value)) {
    const part = (Array.isArray(value) ? '' : `${JSON.stringify(key)}: `) + listText(item, depth + 1);
    parts.push(part);
    if ((length += part.length + 2) > MAX_SETTING_LENGTH) break;
  }
  return Array.isArray(value) ? `[${parts.join(', ')}]` : `{${parts.join(', ')}}`;
}

/** Nested objects are named with dots. A list, NaN and the infinities become text, which JSON can store. */
export function addSetting(sink: LogSink, name: string, value: unknown, depth = 0): void {
  if (isObject(value) && depth < MAX_DEPTH)
    for (const key of Object.keys(value))
      addSetting(sink, name ? `${name}.${key}` : key, value[key], depth + 1);
  else if (name === '' || value === undefined || (typeof value === 'string' && SECRET.test(name))) return;
  else if (
    value === null ||
    typeof value === 'boolean' ||
    (typeof value === 'number' && Number.isFinite(value))
  )
    sink.setting(name, value);
  else
    sink.setting(
      name,
      shortened(typeof value === 'string' ? value : listText(value, depth), MAX_SETTING_LENGTH),
    );
}
