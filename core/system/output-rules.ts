/** What an output that the user names may replace, and what its name may end in. Every export obeys these two rules. */
import path from 'node:path';
import { z } from 'zod';
import { refusal } from './errors.ts';
import { fileId, statIfPresent } from './files.ts';
import { formatAlternatives } from './units.ts';

/** Part of the input of each call that writes a named output. */
export const replaceInput = {
  /** Replace whatever is there, be it one of the inputs. */
  overwrite: z.boolean().default(false),
  /** Replace nothing, but refuse with `out-exists`, so that the window can ask. */
  askFirst: z.boolean().default(false),
};
export type ReplaceOptions = { overwrite?: boolean; askFirst?: boolean };

function ancestry(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file ? [file] : [file, ...ancestry(parent)];
}

/**
 * An output may replace an earlier export, but not one of the `inputs` from which it is made, by whatever link it is
 * reached. If `out` is a folder, it is taken to be replaced whole, with the inputs that lie in it.
 */
export function checkReplaceable(out: string, inputs: Iterable<string>, options: ReplaceOptions): void {
  const there = statIfPresent(out);
  // A device, such as /dev/stdout, is written to and not replaced.
  if (options.overwrite || !there || !(there.isFile() || there.isDirectory())) return;
  const id = fileId(out);
  const isOut = (file: string) => fileId(file) === id;
  const input = [...inputs].find((file) => (there.isFile() ? isOut(file) : ancestry(file).some(isOut)));
  const code = options.askFirst ? 'out-exists' : 'out-taken';
  const hint = 'Give another name{terminal:, or add {setting:overwrite} to replace it}.';
  if (input !== undefined) {
    const relation = isOut(input) ? 'is one of the inputs' : `holds the input ${input}`;
    throw refusal(code, `${out} ${relation}, which would be lost.`, hint);
  }
  if (options.askFirst) throw refusal(code, `${out} exists already.`, hint);
}

/** The endings from which users and other programs take a file's format. Any other, such as `.v2`, is part of a name. */
const FORMAT_ENDINGS = new Set(
  `7z arrow avif bin bmp bz2 ckpt csv db docx duckdb eps feather ggml gguf gif gz h5 hdf5 htm html jpeg jpg json
   jsonl keras mat md msgpack ndjson npy npz ods onnx parquet pb pdf pickle pkl png ps pt pth safetensors sqlite svg svgz
   tar tex tflite tgz tif tiff toml tsv webp xls xlsx xml xz yaml yml zip zst`.split(/\s+/),
);

/**
 * Returns the one of `formats` that the name ends in, or undefined if it names no format. A name that promises any
 * other is refused. `what` completes "Anneal writes …", as in "an SVG file".
 */
export function formatOfName<Format extends string>(
  out: string,
  formats: readonly Format[],
  what: string,
): Format | undefined {
  const ending = path.extname(out).slice(1).toLowerCase();
  const format = formats.find((each) => each === ending);
  if (format !== undefined || !FORMAT_ENDINGS.has(ending)) return format;
  const endings = formatAlternatives(formats.map((each) => `.${each}`));
  throw refusal(
    'bad-ending',
    `${path.basename(out)} ends in .${ending}, but Anneal writes ${what} here.`,
    formats.length > 0 ? `End the name in ${endings}.` : 'Give a name without that ending.',
  );
}
