/** Reads the form's number of GPUs or of nodes. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import { MAX_GPUS, MAX_NODES } from '../../../core/launch/spec/allocation.ts';

/** Blank and 1 are the default, and so give no value. */
export function readCount(setting: 'gpus' | 'nodes', text: string): { value?: number; problem?: string } {
  const most = setting === 'gpus' ? MAX_GPUS : MAX_NODES;
  const { value = 1, problem } = readTypedNumber(text, { whole: true });
  if (problem || value < 1 || value > most) return { problem: `Type a whole number from 1 to ${most}.` };
  return value > 1 ? { value } : {};
}
