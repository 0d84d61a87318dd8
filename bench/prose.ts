/** Text for the tokenizers' benchmarks. */
import { uniformStream } from '../core/nn/random.ts';

export const PROSE_BYTES = 10_000_000;

/** Made-up words that are as unevenly used as a language's (Zipf's law), since BPE's work grows with their number. */
export function proseLike(): string {
  const uniform = uniformStream([1, 0]);
  const skewed = (count: number) => Math.floor((count + 1) ** uniform()) - 1;
  const letter = (letters: string) => letters[skewed(letters.length)];
  const syllable = () =>
    letter('tnsrhldcmfpgwybvkxjqz') + letter('eaoiué') + (uniform() < 0.4 ? letter('nrstld') : '');
  const lexicon = Array.from({ length: 150_000 }, (_, rank) =>
    Array.from({ length: 1 + Math.floor(uniform() * Math.log10(rank + 1)) }, syllable).join(''),
  );
  const words: string[] = [];
  for (let bytes = 0; bytes < PROSE_BYTES; bytes += Buffer.byteLength(words[words.length - 1]))
    words.push(lexicon[skewed(lexicon.length)] + (uniform() < 0.85 ? ' ' : uniform() < 0.6 ? ', ' : '.\n'));
  return words.join('');
}
