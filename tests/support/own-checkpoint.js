/** A small checkpoint of Anneal's own, the same every time, which transformers has been recorded on. */
import fs from 'node:fs';
import path from 'node:path';
import { trainingCharacters } from '../../core/data/split.ts';
import { fitTokenizer } from '../../core/data/tokenize.ts';
import { checkpointFiles, descriptionFiles } from '../../core/models/checkpoint.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { byName } from '../../core/nn/network.ts';
import { uniformStream } from '../../core/nn/random.ts';
import { sha256, writeFlushed } from '../../core/system/files.ts';

const TEXT = "  The smith doesn't hurry: 42 × 2.\n鋼は冷える 🔥\tslowly .\n".repeat(2);

export function ownCheckpoint(kind, parent) {
  const alphabet = [...new Set(TEXT)].sort((a, b) => a.codePointAt(0) - b.codePointAt(0));
  const training = [...TEXT].slice(0, trainingCharacters([...TEXT].length)).join('');
  const { tokenizer } = fitTokenizer({ kind, vocabSize: 264 }, alphabet, [training]);
  const config = freshConfig({ vocabSize: tokenizer.vocabSize, blockSize: 3, nLayer: 1, nHead: 2, nEmbd: 8 });
  const uniform = uniformStream([1, 0]);
  const weights = byName(networkOf(config).parameters, ({ size }) =>
    Float32Array.from({ length: size }, () => uniform() - 0.5),
  );
  const files = Object.entries(checkpointFiles(config, weights, descriptionFiles(config, 0, tokenizer)));
  const folder = path.join(parent, kind);
  fs.mkdirSync(folder);
  for (const [name, parts] of files) writeFlushed(path.join(folder, name), parts);
  return {
    folder,
    digest: sha256(files.flat(2)),
    text: TEXT,
    shape: { sequences: 1, length: 3, dropout: 0, layout: { microBatch: 1, lanes: 1, threads: 1 } },
    update: { learningRate: 0.01, beta2: 0.95, momentum: 0.95, weightDecay: 0.1 },
  };
}
