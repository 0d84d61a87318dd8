/** The limit on how much of a data set is fetched, as users type it. */
import { readTypedNumber, type TypedNumber } from '../formats/typed-number.ts';

export const DEFAULT_MAX_SIZE = 5e9;

/** In bytes, from 500MB, 1.5 GB, 2GiB, 10k or a bare number of bytes. */
export function readSizeLimit(text: string): TypedNumber {
  if (text.trim() === '') return {};
  const [, amount = '', prefix = '', binary] = /^(.*?\d)\s*(?:([kmgt])(i)?)?b?$/i.exec(text.trim()) ?? [];
  const { value, problem } = readTypedNumber(amount);
  if (problem?.includes('may mean')) return { problem };
  const unit = (binary ? 1024 : 1000) ** (prefix ? 1 + 'kmgt'.indexOf(prefix.toLowerCase()) : 0);
  return value && value > 0
    ? { value: Math.round(value * unit) }
    : { problem: 'Type a size, such as 500 MB or 2 GB.' };
}
