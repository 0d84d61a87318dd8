/** Opens a file of tensors in any format that the weight lab reads. Its content tells which, and not its name. */
import fs from 'node:fs';
import path from 'node:path';
import { groups } from 'd3-array';
import { refusal } from '../../system/errors.ts';
import { readSlice, statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { FormatFault } from '../cursor.ts';
import { listZip } from '../zip-directory.ts';
import { listGguf } from './gguf.ts';
import { listArrays, NPY_MAGIC } from './npy.ts';
import { findPickle, LEGACY_MAGIC, listTorchLegacy, listTorchZip } from './pytorch.ts';
import { listTensors, refuseOtherFormats, type StoredTensor } from './safetensors.ts';

export type TensorFormat = 'safetensors' | 'GGUF' | 'PyTorch' | 'NumPy';

export interface TensorFile {
  format: TensorFormat;
  tensors: StoredTensor[];
  notes: string[];
}

/** The endings of the formats other than safetensors. `.bin` is also that of token files. */
export const OTHER_ENDINGS = /\.(gguf|pt|pth|ckpt|bin|npz|npy)$/i;

/** The format that a file's first bytes show, if it is not safetensors. A zip is told by its first entry. */
export function otherFormatOf(file: string): TensorFormat | undefined {
  if (!statIfPresent(file)?.isFile()) return undefined;
  const bytes = readSlice(file, 0, 1024);
  const start = bytes.toString('latin1');
  // A text may start with these letters too, but not with a version's zero bytes.
  if (start.startsWith('GGUF') && start.slice(4, 8).includes('\0')) return 'GGUF';
  if (start.startsWith(NPY_MAGIC)) return 'NumPy';
  if (start.startsWith('\x80') && start.slice(0, 32).includes(LEGACY_MAGIC)) return 'PyTorch';
  if (!start.startsWith('PK\x03\x04') || start.length < 30) return undefined;
  const first = start.slice(30, 30 + bytes.readUInt16LE(26));
  return first.endsWith('.npy')
    ? 'NumPy'
    : /(^|\/)(data\.pkl|version|data\/\d+)$/.test(first)
      ? 'PyTorch'
      : undefined;
}

function sharingNotes(tensors: StoredTensor[]): string[] {
  const placeOf = ({ position, bytes, layout }: StoredTensor) =>
    [position, bytes, layout?.entry?.position, layout?.strides].join();
  const shared = groups(
    tensors.filter(({ bytes }) => bytes > 0),
    placeOf,
  ).filter(([, same]) => same.length > 1);
  if (shared.length === 0) return [];
  const more = shared.length > 1 ? `, as do ${shared.length - 1} more sets of tensors` : '';
  return [
    `${formatList(
      shared[0][1].map(({ name }) => name),
      3,
    )} share their values${more}. Each is counted.`,
  ];
}

function described(
  format: TensorFormat,
  { tensors, unread }: { tensors: StoredTensor[]; unread: string[] },
): TensorFile {
  const what = format === 'NumPy' ? 'arrays of plain numbers' : 'dense tensors of a type that Anneal knows';
  const notes = unread.length > 0 ? [`Only ${what} are read, and not ${formatList(unread, 4)}.`] : [];
  return { format, tensors, notes: [...notes, ...sharingNotes(tensors)] };
}

function openZip(file: string, fileBytes: number): TensorFile {
  const places = listZip(file, fileBytes);
  const pickle = findPickle(places);
  if (pickle) return described('PyTorch', listTorchZip(file, places, pickle));
  // macOS adds a hidden file beside each one that it zips.
  const arrays = places.filter(({ name }) => name.endsWith('.npy') && !name.startsWith('__MACOSX/'));
  if (arrays.length > 0) return described('NumPy', listArrays(file, arrays));
  const message = `${file} is a zip file, but neither PyTorch's nor NumPy's.`;
  throw refusal('no-weights', message, 'Unzip it, and open the weights in it.');
}

function openByContent(file: string, format: TensorFormat | undefined): TensorFile {
  const [start, bytes] = [readSlice(file, 0, 32), fs.statSync(file).size];
  if (start.toString('latin1').startsWith('PK\x03\x04')) return openZip(file, bytes);
  if (format === 'GGUF') return { format, tensors: listGguf(file, bytes), notes: [] };
  if (format === 'PyTorch') return described(format, listTorchLegacy(file, bytes));
  if (format === 'NumPy') {
    const whole = {
      name: path.basename(file),
      position: 0,
      bytes,
      storedBytes: bytes,
      deflated: false,
      crc32: 0,
    };
    return described(format, listArrays(file, [whole]));
  }
  if (start[8] === 0x7b || !OTHER_ENDINGS.test(file))
    return { format: 'safetensors', tensors: listTensors(file), notes: [] };
  if (start.length < 32) throw new FormatFault(`it is cut off after ${start.length} bytes`);
  if (start[0] !== 0x80) refuseOtherFormats(file, start);
  throw refusal(
    'no-weights',
    `${file} is not weights as safetensors, GGUF, torch.save or NumPy write them.`,
    'Save the weights in one of these formats.',
  );
}

/** Only headers are read. */
export function openTensorFile(file: string): TensorFile {
  const format = otherFormatOf(file);
  try {
    const opened = openByContent(file, format);
    if (opened.tensors.length > 0 || opened.format === 'safetensors') return opened;
    throw refusal(
      'no-weights',
      [`${file} holds no tensors.`, ...opened.notes].join(' '),
      "Give the file of the model's weights.",
    );
  } catch (error) {
    if (!(error instanceof FormatFault)) throw error;
    const message = `${file} is not a whole ${format ?? 'weights'} file: ${error.message}.`;
    throw refusal('bad-weights', message, 'Copy or download it again.');
  }
}
