/** What the GPU's benchmarks train: a preset, on made-up text with a vocabulary of a given size. */
import fs from 'node:fs';
import path from 'node:path';
import { trainFlags } from '../../core/train/settings/command-line.ts';
import type { Settings } from '../../core/train/settings/settings.ts';
import { scratch } from '../harness.ts';

const TEXT_LENGTH = 1_000_000;
/** Unicode's two largest blocks of ideographs hold a vocabulary as large as GPT-2's. */
const [FIRST_BLOCK, FIRST_BLOCK_SIZE, SECOND_BLOCK] = [0x4e00, 20_992, 0x20000];

export const flagsOnGpu = (data: string, settings: Partial<Settings>): string[] =>
  trainFlags({ data: [data], settings: { ...settings, engine: 'xla', device: 'gpu' } });

/** A step takes as long whatever the text says. */
export function textWith(characters: number): string {
  const character = (index: number) =>
    String.fromCodePoint(
      index < FIRST_BLOCK_SIZE ? FIRST_BLOCK + index : SECOND_BLOCK + index - FIRST_BLOCK_SIZE,
    );
  const file = path.join(scratch, `text-${characters}.txt`);
  fs.writeFileSync(file, Array.from({ length: TEXT_LENGTH }, (_, at) => character(at % characters)).join(''));
  return file;
}
