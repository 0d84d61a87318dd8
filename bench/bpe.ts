/** Learning a 4,096-token BPE on 10 MB and encoding that text, against Hugging Face's `tokenizers` on all cores. */
import fs from 'node:fs';
import path from 'node:path';
import { TextReader } from '../core/data/reader.ts';
import { collectSources } from '../core/data/sources.ts';
import { trainBpe } from '../core/data/tokenizers/bpe-training.ts';
import { encodeStream } from '../core/data/tokenizers/streaming.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { rounded, run, scratch } from './harness.ts';
import { torchPython } from './peers.ts';
import { proseLike } from './prose.ts';

const VOCABULARY = 4096;
const ROUNDS = 3;

interface Tokenized {
  learning: number;
  encoding: number;
  tokens: number;
}

function tokenize(file: string): Tokenized {
  const { sources } = collectSources([file], {});
  const began = performance.now();
  const tokenizer = trainBpe(new TextReader().read(sources), VOCABULARY);
  const learned = performance.now();
  let tokens = 0;
  for (const part of encodeStream(tokenizer, new TextReader().read(sources))) tokens += part.tokens.length;
  return { learning: (learned - began) / 1000, encoding: (performance.now() - learned) / 1000, tokens };
}

export async function benchBpe(): Promise<void> {
  const python = await torchPython();
  const file = process.env.ANNEAL_BPE_TEXT ?? path.join(scratch, 'prose.txt');
  if (!process.env.ANNEAL_BPE_TEXT) fs.writeFileSync(file, proseLike());
  const [ours, theirs]: Tokenized[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(tokenize(file));
    const { stdout } = await run(python, [appPath('bench', 'tokenizers_bpe.py'), file, String(VOCABULARY)]);
    theirs.push(JSON.parse(stdout) as Tokenized);
  }
  console.log(`A BPE of ${VOCABULARY} tokens, in seconds: the median of ${ROUNDS} rounds`);
  console.table(
    (['learning', 'encoding', 'tokens'] as const).map((figure) => {
      const [anneal, tokenizers] = [ours, theirs].map((rounds) => median(rounds.map((each) => each[figure])));
      return {
        figure,
        Anneal: rounded(anneal),
        tokenizers: rounded(tokenizers),
        ratio: rounded(anneal / tokenizers),
      };
    }),
  );
}
